package confine

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/synlynk/synlynk/internal/sys/proc"
)

func TestSettingsLoseOnlyTheirCredentials(t *testing.T) {
	for text, want := range map[string]string{
		"registry=https://m/\r\n//m/:_authToken=abc\r\nfund=false":                "registry=https://m/\r\nfund=false",
		"[global]\nindex-url = https://me:p@ss@m/simple\n":                        "[global]\nindex-url = https://m/simple\n",
		"npmScopes:\n  a:\n    npmAuthToken: abc\n":                               "npmScopes:\n  a:\n",
		"signing.password=x\norg.gradle.jvmargs=-Xmx2g\n":                         "org.gradle.jvmargs=-Xmx2g\n",
		"<servers><server>\n<password>x</password>\n</server></servers><mirrors>": "<servers></servers><mirrors>",
		"# token = none\ncredential-provider = \"cargo:token\"\n":                 "# token = none\ncredential-provider = \"cargo:token\"\n",
	} {
		if got := withoutCredentials(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestExpand(t *testing.T) {
	home := filepath.Join(t.TempDir(), "a [home]")
	if err := os.MkdirAll(home+"/.config/chrome-beta", 0o700); err != nil {
		t.Fatal(err)
	}
	env := proc.Env{"HOME=" + home, "LIST=/a:relative:/b"}
	want := []string{home + "/.ssh", home + "/.config/chrome-beta", "/a/x", "/b/x", "/etc/x"}
	if got := expand(env, "~/.ssh $XDG_CONFIG_HOME/chrome* ~/none* $LIST/x $UNSET/x /etc/x"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := expand(nil, "~/.ssh $XDG_CONFIG_HOME/gh"); got != nil {
		t.Errorf("with no HOME, got %q", got)
	}
}
