package confine

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/synlynk/synlynk/internal/sys/plain"
	"github.com/synlynk/synlynk/internal/sys/proc"
	"github.com/synlynk/synlynk/internal/sys/safefile"
	"github.com/synlynk/synlynk/internal/sys/secret"
)

// Package managers keep tokens in the files that also name their mirrors. Such a file is
// hidden only if it holds one, and where the tool can be told so, it gets a copy without it.

// toolSettings lists those files, as expand takes them, each with the variable that names another.
func toolSettings() []struct{ paths, variable string } {
	return []struct{ paths, variable string }{
		{"~/.npmrc $NPM_CONFIG_USERCONFIG $npm_config_userconfig", "NPM_CONFIG_USERCONFIG"},
		{"~/.pip/pip.conf $XDG_CONFIG_HOME/pip/pip.conf $PIP_CONFIG_FILE", "PIP_CONFIG_FILE"},
		{"$XDG_CONFIG_HOME/go/env", "GOENV"},
		{"~/.yarnrc ~/.yarnrc.yml ~/.bunfig.toml $XDG_CONFIG_HOME/pnpm/rc $XDG_CONFIG_HOME/uv/uv.toml $CARGO_HOME/config.toml ~/.condarc ~/.bundle/config ~/.nuget/NuGet/NuGet.Config", ""},
	}
}

// credentialEntry matches a line that sets one, Bundler's and conda's forms of that, and the elements of Maven and NuGet.
var credentialEntry = plain.Pattern(`(?im)^[^#;<\n]*((token|passw|passphrase|secret|_auth|authident|authorization|api[_.-]?key|signing[._]?key)[\w.-]*|pass|\.key)["']?[ \t]*[=:].*\n?` +
	`|^BUNDLE_\w+__(COM|ORG|IO|NET|DEV)\w*:.*\n?|^.*://\S+/t/\S+.*\n?` +
	`|(?s:<server>.*?</server>|<packageSourceCredentials>.*?</packageSourceCredentials>|<apikeys>.*?</apikeys>)|<[\w.-]*(passw|passphrase|token|secret)[\w.-]*>[^<]*</[\w.-]+>`)

// withoutCredentials is a tool's settings, less the entries that hold a credential.
func withoutCredentials(text string) string {
	return secret.WithoutLogins(credentialEntry().ReplaceAllString(text, ""))
}

// hideSettings hides a file of settings if it holds a credential, and then gives its text without that.
func (r *rights) hideSettings(path string) (clean string, hidden bool) {
	file, err := safefile.Read(path, safefile.MaxDocument)
	if err != nil || file.Info == nil || r.opened(path) { // what cannot be read here is no worse off inside
		return "", false
	}
	if clean = withoutCredentials(file.Text); clean == file.Text {
		return "", false
	}
	r.hide(path)
	return clean, true
}

// copySettings hides the credentials of package managers, and points them at what is left of their settings.
func (r *rights) copySettings(env proc.Env, top string) {
	for _, tool := range toolSettings() {
		for _, path := range expand(env, tool.paths) {
			if clean, hidden := r.hideSettings(path); hidden && tool.variable != "" {
				copied := filepath.Join(r.temp, "settings", tool.variable)
				r.files[copied], r.env = clean, r.env.Without(strings.ToLower(tool.variable)).With(tool.variable, copied)
			}
		}
	}
	for _, path := range expand(env, "~/.netrc $NETRC") {
		if exists(path) && !r.opened(path) { // Go stops at one that it cannot read
			r.env = r.env.With("NETRC", os.DevNull)
		}
	}
	for _, m2 := range expand(env, "~/.m2") {
		if clean, hidden := r.hideSettings(filepath.Join(m2, "settings.xml")); hidden { // before 3.9, only its home can be named
			home := filepath.Join(r.temp, "settings", "maven")
			r.shadow(m2, filepath.Join(home, ".m2"), "repository", "wrapper", "toolchains.xml")
			r.files[filepath.Join(home, ".m2", "settings.xml")] = clean
			r.env = r.env.With("MAVEN_OPTS", strings.TrimSpace(env.Get("MAVEN_OPTS")+" -Duser.home="+home))
		}
	}
	// Gradle always gets a home of its own. Through the user's, it would hand the build to a daemon outside the guard.
	for _, users := range expand(env, "$GRADLE_USER_HOME") {
		if !exists(users) && !inUse(env, top, gradleSigns) {
			continue
		}
		const properties = "gradle.properties"
		home := filepath.Join(r.temp, "settings", "gradle")
		r.shadow(users, home, "caches", "wrapper", "jdks", "init.d", "init.gradle", "init.gradle.kts")
		if clean, hidden := r.hideSettings(filepath.Join(users, properties)); hidden {
			r.files[filepath.Join(home, properties)] = clean
		} else {
			r.shadow(users, home, properties)
		}
		r.env = r.env.With("GRADLE_USER_HOME", home)
	}
}

// shadow gives a folder links to some entries of another.
func (r *rights) shadow(from, to string, names ...string) {
	for _, name := range names {
		r.links[filepath.Join(to, name)] = filepath.Join(from, name)
	}
}

// writeCopies makes the files and links afresh. The job may have changed its temporary folder, so none is followed out of that.
func (r *rights) writeCopies() error {
	if len(r.files)+len(r.links) == 0 {
		return nil
	}
	temp, err := os.OpenRoot(r.temp)
	if err != nil {
		return err
	}
	err = temp.RemoveAll("settings")
	inside := func(path string) string {
		name := strings.TrimPrefix(path, r.temp+"/")
		err = errors.Join(err, temp.MkdirAll(filepath.Dir(name), 0o700))
		return name
	}
	for path, text := range r.files {
		name := inside(path)
		err = errors.Join(err, temp.WriteFile(name, []byte(text), 0o600))
	}
	for path, target := range r.links {
		if name := inside(path); exists(target) {
			err = errors.Join(err, temp.Symlink(target, name))
		}
	}
	return errors.Join(err, temp.Close())
}
