package guard

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestDeniedFindsThePathInEachToolsWords(t *testing.T) {
	p := Policy{Write: []string{"/w"}, Hidden: []string{"/h/.ssh"}}
	for line, want := range map[string]string{
		"cat: /h/.ssh/id: Permission denied":                                   "read /h/.ssh/id",
		"cat: ~/.ssh/id: Permission denied":                                    "read /h/.ssh/id",
		"/bin/sh: 1: cannot create /h/a b/x: Permission denied":                "write /h/a b/x",
		"bash: line 1: ../r/x: Read-only file system":                          "write /r/x",
		"mkdir: cannot create directory ‘/h/.tool’: Permission denied":         "write /h/.tool",
		"Error: EACCES: permission denied, open '/h/it/x'":                     "write /h/it/x",
		"PermissionError: [Errno 13] Permission denied: '/h/x'":                "write /h/x",
		"go: open /h/go/bin/x: permission denied":                              "write /h/go/bin/x",
		"java.io.FileNotFoundException: /h/x (Permission denied)":              "write /h/x",
		"java.nio.file.AccessDeniedException: /h/x":                            "write /h/x",
		"error: could not lock config file /r/.git/config: Permission denied":  "write /r/.git/config",
		"/bin/sh: 1: run.sh: Permission denied":                                " ",
		"sh: 1: /w/run.sh: Permission denied":                                  " ",
		"remote: Permission denied to https://forge.example/r, and/or similar": " ",
	} {
		if path, access := p.Denied(line+"\n", "/w", "/h"); fmt.Sprint(access, " ", path) != want || len(Denials(nil, line)) != 1 {
			t.Errorf("%s: got %s %s, want %s", line, access, path, want)
		}
	}
}

func TestDenialsKeepsOnlyTheLatest(t *testing.T) {
	lines := Denials(nil, strings.Repeat("/old: Permission denied\nfine /x\n", 100)+"/new: Permission denied")
	if len(lines) != maxDenials || lines[maxDenials-1] != "/new: Permission denied" {
		t.Errorf("%q", lines)
	}
}

func TestSeatbeltTakesPathsOnlyAsParameters(t *testing.T) {
	const odd = `/a") (allow default) ("`
	args := SeatbeltArgs(Policy{Write: []string{odd}, Hidden: []string{"/h/.ssh"}})
	profile := args[slices.Index(args, "-p")+1]
	if strings.Contains(profile, odd) || !slices.Contains(args, "WRITE0="+odd) || strings.Count(profile, "(") != strings.Count(profile, ")") ||
		!strings.HasSuffix(profile, `(deny file-read-data file-write* (subpath (param "HIDDEN0")))`) {
		t.Errorf("%q", args)
	}
	if profile := strings.Join(SeatbeltArgs(Policy{}), " "); strings.Contains(profile, "file-read") {
		t.Errorf("with nothing hidden it denies reading: %s", profile)
	}
}

func TestATrialFailsWithNoGuard(t *testing.T) {
	trial, err := NewTrial(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ script, want string }{
		{"echo refused >&2; exit 3", "a write inside failed (exit 3: refused)"},
		{trial.Script() + "; rm " + trial.Outside + "/*", "a decoy credential could be read"},
		{trial.Script(), "a write outside succeeded"},
	} {
		if err := trial.Run(t.Context(), exec.Command("/bin/sh", "-c", c.script)); fmt.Sprint(err) != c.want {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestADenialMayNameItsPathBeforeItsCause(t *testing.T) {
	const named = "  failed to read configuration file `/h/.cargo/config.toml`\n"
	if lines := Denials(nil, named+"\nCaused by:\n  Permission denied (os error 13)\n"); !slices.Equal(lines, []string{named}) {
		t.Errorf("%q", lines)
	}
}
