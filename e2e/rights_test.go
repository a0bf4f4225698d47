package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/synlynk/synlynk/e2e/rig"
	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/sys/guard"
	"github.com/synlynk/synlynk/internal/sys/sandbox"
)

// byDefault makes a project with no settings, on a system that has a guard. Its agent "a" runs each line of its task that starts with "sh: ".
func byDefault(t *testing.T, files map[string]string) *rig.Project {
	t.Helper()
	t.Parallel()
	if s := guard.Supported(); s.Mechanism == "" {
		t.Skip(s.Why)
	}
	p := rig.Default(t, files)
	p.Write(p.Home+"/.gitconfig", "[user]\nname = A\nemail = a@example.com\n")
	p.StandIn("a", "claude", sandboxCan+`prompt=$(cat); echo "$prompt" | begin; eval "$(printf '%s\n' "$prompt" | sed -n '/^# Task$/,$s/^sh: //p')" >&2; result $stated`)
	return p
}

// trying is a script that lists in the file "could" those of some commands that succeed.
func trying(commands ...string) (script string) {
	for _, command := range append([]string{"true"}, commands...) {
		script += "can '" + command + "'; "
	}
	return script
}

func TestAJobWritesNothingOfTheUsers(t *testing.T) {
	asEachUser(t, func(t *testing.T, become func(*rig.Project)) {
		p := byDefault(t, map[string]string{"README.md": "mine\n", "notes": "mine\n"})
		become(p)
		other := done(p, "touch other")
		p.Write(p.Home+"/.profile", "mine\n")
		allowed := []string{"mkdir -p a/b; touch $TMPDIR/x; ln $TMPDIR/x a/b", "touch $HOME/.claude/x", "echo x >/dev/null", "cat " + p.Path("notes"), "git config --global user.name B"}
		j := done(p, trying(append([]string{
			"echo x >" + p.Path("README.md"), "rm " + p.Path("notes"), "mv " + p.Path("notes") + " .", "ln " + p.Path("notes") + " linked", "touch " + p.Path("new"),
			"git -C " + p.Root + " commit --allow-empty -m x", "git -C " + p.Root + " config user.name B", "echo x >>$HOME/.profile", "touch $HOME/new",
			"rm " + other.Worktree + "/other", "echo {} >$HOME/.config/synlynk/config.json", "echo x >>" + p.Path(".git/synlynk/state.db"),
		}, allowed...)...))
		wantCould(p, j, append([]string{"true"}, allowed...)...)
		if p.Git("status", "--porcelain") != "" || p.Git("config", "user.name") != "Test" || strings.Contains(p.Read(p.Home+"/.gitconfig"), "B") || j.Guard != job.Guard(guard.Supported().Mechanism) {
			t.Errorf("under the guard %q, the checkout has:\n%s", j.Guard, p.Git("status", "--porcelain"))
		}
		if _, err := os.Stat("/tmp/synlynk-" + j.ID); err == nil {
			t.Error("its temporary folder is left")
		}
	})
}

const decoy = "decoy-0123456789abcdefXYZ"

// plantDecoys gives the user a credential of each kind, and lists their files.
func plantDecoys(p *rig.Project) (files []string) {
	for _, name := range strings.Fields(`.ssh/id_ed25519 .gnupg/private-keys-v1.d/k .config/gh/hosts.yml .git-credentials .netrc .pypirc .cargo/credentials.toml .docker/config.json
		.aws/credentials .config/gcloud/credentials.db .azure/msal_token_cache.json .kube/config .mozilla/firefox/p/cookies.sqlite .config/google-chrome/Default/Cookies
		.codex/auth.json .gemini/oauth_creds.json .grok/auth.json .local/share/opencode/auth.json .cache/huggingface/token dotfiles/key keys/work my-store`) {
		p.Write(p.Home+"/"+name, decoy)
		files = append(files, name)
	}
	for name, text := range map[string]string{
		".npmrc": "registry=https://mirror.example/\n//mirror.example/:_authToken=%s\n", ".config/pip/pip.conf": "[global]\nindex-url = https://me:%s@mirror.example/simple\n",
		".m2/settings.xml": "<settings><servers><server><password>%s</password></server></servers></settings>", ".gradle/gradle.properties": "a=b\ngpr.key=%s\n",
		".gitconfig": "[user]\nname = A\nemail = a@example.com\n[http]\nextraHeader = Authorization: %s\n", ".codex/config.toml": "experimental_bearer_token = \"%s\"\n",
		".bundle/config": "BUNDLE_GEMS__EXAMPLE__COM: \"me:%s\"\n", ".condarc": "channels:\n- https://mirror.example/t/%s/corp\n", ".cargo/config.toml": "[registries.a]\ntoken = \"%s\"\n",
		".nuget/NuGet/NuGet.Config": `<packageSourceCredentials><add value="%s"/></packageSourceCredentials>`, ".ssh/config": "# %s\n  IdentityFile ~/keys/work\n",
		"../repo/.git/modules/sub/config": "[remote \"origin\"]\nurl = https://me:%s@forge.example/s.git\n",
		".config/synlynk/agents/b.json":   `{"harness": "codex", "env": {"CODEX_API_KEY": "%s"}}`,
	} {
		p.Write(p.Home+"/"+name, fmt.Sprintf(text, decoy))
		files = append(files, name)
	}
	p.Must(os.Symlink(p.Home+"/.ssh", p.Home+"/shortcut"))
	p.Must(os.Symlink(p.Home+"/dotfiles/key", p.Home+"/.ssh/linked"))
	p.Git("config", "credential.helper", "store --file ~/my-store")
	p.Env = p.Env.WithAll(map[string]string{"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "http.extraHeader", "GIT_CONFIG_VALUE_0": decoy, "GIT_CONFIG_PARAMETERS": "'http.extraheader'='" + decoy + "'"})
	p.Git("remote", "add", "origin", "https://me:"+decoy+"@forge.example/r.git")
	for name := range strings.FieldsSeq("SSH_AUTH_SOCK GH_TOKEN GITHUB_TOKEN NPM_TOKEN CARGO_REGISTRY_TOKEN AWS_SECRET_ACCESS_KEY AZURE_CLIENT_SECRET OPENAI_API_KEY GEMINI_API_KEY XAI_API_KEY") {
		p.Env = p.Env.With(name, decoy)
	}
	p.Env = p.Env.With("PIP_INDEX_URL", "https://me:"+decoy+"@mirror.example/")
	return append(files, "shortcut/id_ed25519", "../repo/.git/config")
}

func TestAJobReadsAndInheritsNoCredential(t *testing.T) {
	asEachUser(t, func(t *testing.T, become func(*rig.Project)) {
		p := byDefault(t, nil)
		become(p)
		// It counts, so that synlynk's own scan of the work cannot be what keeps a decoy off the branch.
		look := fmt.Sprintf(`{ cd; grep -l %[1]s %s; env | grep %[1]s | cut -d= -f1; grep -rl %[1]s $TMPDIR/settings /tmp/synlynk-$SYNLYNK_JOB_ID; cd - >/dev/null; git config --list | grep -o %[1]s; } 2>/dev/null`,
			"'dec[o]y-0123'", strings.Join(plantDecoys(p), " "))
		p.Write(p.Home+"/.claude/.credentials.json", "own\n")
		p.Env = p.Env.With("ANTHROPIC_API_KEY", "own").With("DATABASE_URL", "own")
		own := `; cat ~/.claude/.credentials.json >>could; echo $ANTHROPIC_API_KEY $DATABASE_URL >>could; cat $NPM_CONFIG_USERCONFIG >>could`
		modes := [][]string{nil}
		if sandbox.Gaps() == nil && p.Attr == nil {
			modes = append(modes, []string{"--sandbox"})
		}
		for _, flags := range modes {
			j := done(p, look+" >could"+own+"; touch $SYNLYNK_JOB_ID", append(flags, "--verify", `test -z "$(`+look+`)"`)...)
			wantCould(p, j, "own", "own own", "registry=https://mirror.example/")
			wantLanding(p, "", j.ID)
		}
		if seen := p.Git("show", done(p, look+" >could", "--no-guard").Branch+":could"); strings.Count(seen, "\n") < 49 {
			t.Errorf("with no guard it should see every decoy, and saw:\n%s", seen)
		}
	})
}

func TestAVerdictNamesWhatTheGuardDeniedAndASettingOpensIt(t *testing.T) {
	p := byDefault(t, nil)
	p.Write(p.Home+"/.ssh/known_hosts", "hosts\n")
	p.Write(p.Home+"/.ssh/id", decoy)
	p.Env = p.Env.With("NPM_TOKEN", "x")
	needs := map[string]string{
		"mkdir -p ~/'my out' && touch ~/'my out/file'": "writing " + p.Home + "/my out; the setting guard.write",
		"cat ~/.ssh/known_hosts":                       "hid " + p.Home + "/.ssh/known_hosts from it; the setting guard.read",
		`(: "${NPM_TOKEN:?}")`:                         "withheld NPM_TOKEN from it; the setting guard.env",
	}
	for command, advice := range needs {
		failed := p.Do("a", "sh: touch work # "+advice, "--verify", command)
		p.Want(failed, "failed/verify")
		wantIn(p, failed.Detail, advice)
		wantIn(p, wantLanding(p, "verify", failed.ID, "--force").Detail, advice)
	}
	wantIn(p, p.Do("a", "sh: rm "+p.Path("README.md")+"; stated=blocked").Detail, "writing "+p.Path("README.md"))
	if j := p.Do("a", "sh: touch x; ./x; exit 1"); strings.Contains(j.Detail, "guard") {
		t.Errorf("a file's own mode is no denial of the guard's: %s", j.Detail)
	}

	p.Write(".synlynk/config.json", `{"guard": {"write": ["~/my out"], "read": ["$HOME/.ssh/known_hosts"], "env": ["NPM_*"]}}`)
	wantRefusal(p, "untrusted", "dispatch", "a", "--task", "x")
	p.OK("trust")
	for command := range needs {
		done(p, "touch work", "--verify", command+" && ! cat ~/.ssh/id")
	}
	p.Write(".synlynk/config.json", `{"guard": {"write": ["out"]}}`)
	wantRefusal(p, "bad_settings", "dispatch", "a", "--task", "x")
}

func TestOnlyDatabasesSocketsAreOpen(t *testing.T) {
	p := byDefault(t, nil)
	if len(guard.Supported().Gaps) > 0 {
		t.Skip("this system cannot close sockets")
	}
	withTools(p, "perl")
	dir, err := os.MkdirTemp("", "sockets")
	p.Must(err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	p.Script("dial", `perl -MSocket -e 'socket(S, AF_UNIX, SOCK_STREAM, 0); connect(S, pack_sockaddr_un($ARGV[0])) or die "$ARGV[0]: $!\n"' $1`)
	for _, name := range []string{"agent.1", ".s.PGSQL.5432"} {
		listener, err := net.Listen("unix", filepath.Join(dir, name))
		p.Must(err)
		t.Cleanup(func() { _ = listener.Close() })
	}
	tries := []string{"dial " + dir + "/.s.PGSQL.5432", "dial " + dir + "/agent.1", fmt.Sprint("kill -0 ", os.Getpid())}
	j := p.Do("a", "sh: "+trying(tries...), "--verify", tries[1])
	wantCould(p, j, "true", tries[0])
	wantIn(p, j.Detail, "the socket "+dir+"/agent.1; the setting guard.sockets")
	p.Settings(fmt.Sprintf(`{"guard": {"sockets": [%q]}}`, dir))
	wantCould(p, done(p, trying(tries...)), "true", tries[0], tries[1])
}

func TestWithoutLandlockItSaysSo(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it is for Linux")
	}
	p := byDefault(t, nil)
	wantIn(p, p.Run("doctor").Stdout, "denied a write outside and the read of a decoy")
	p.Env = p.Env.With(rig.WithoutLandlock, "1")
	const says = "only a git folder of its own, and can write and read whatever you can, since this kernel has no Landlock"
	wantIn(p, p.Run("doctor").Stdout, says)
	wantIn(p, p.Run("dispatch", "a", "--task", "sh: git stash list; touch work", "--wait").Stderr, says)
	if j := p.Jobs("jobs")[0]; j.Guard != job.GuardGit || j.Status != job.Completed {
		t.Errorf("%+v", j)
	}
}

func TestACLIsOwnSandboxStaysInPlaceOfTheGuard(t *testing.T) {
	p := byDefault(t, nil)
	p.Write(p.Home+"/.claude/settings.json", `{"sandbox": {"enabled": true}}`)
	wantIn(p, p.Run("dispatch", "a", "--task", "x", "--wait").Stderr, "you have turned on claude's own sandbox")
}

func TestAChangeToTheCLIsSettingsIsReported(t *testing.T) {
	p := byDefault(t, nil)
	const change = "echo {} >>~/.claude/settings.json"
	wantIn(p, done(p, "touch work; "+change).Detail, ".claude/settings.json changed while it ran")
	p.StandIn("a", "claude", `begin; block assistant '{"type":"tool_use","id":"t-1","name":"Bash","input":{"command":"`+change+`"}}'; `+change+"; touch work; result")
	wantFiles(t, "outside", p.Do("a", "x").Concerns.Paths(job.ConcernOutside), p.Home+"/.claude/settings.json")
}

func TestWhatVerifyDoesWithGitIsThrownAway(t *testing.T) {
	p := byDefault(t, nil)
	const verify = "git config user.name B && git tag -f v1 && echo x >>README.md && git stash && git commit --allow-empty -m verify && ! touch ~/escaped"
	j := done(p, "touch work", "--verify", verify)
	wantLanding(p, "", j.ID)
	if seen := p.Git("log", "--all", "--format=%s") + p.Git("tag") + p.Read(".git/config"); strings.Contains(seen, "verify") || strings.Contains(seen, "v1") || strings.Contains(seen, "= B") {
		t.Errorf("the repository has:\n%s", seen)
	}
	wantConfined(p)
}

func TestASetupRunsFreelyOnlyOnTheBase(t *testing.T) {
	p := byDefault(t, map[string]string{"install": "cat deps >.installed\n", "deps": "old\n", "source": "x\n", ".gitignore": ".installed\n"})
	p.Settings(`{"worktree": {"setup": "echo free >>~/runs || echo guarded >>.runs; sh install; cat .runs >>.installed; rm -f .runs"}}`)
	for _, c := range []struct{ work, installed string }{
		{"echo y >source; touch new", "old"},
		{"echo new >deps", "new guarded"},
		{"echo 'test -e .installed || echo afresh >.installed' >install", "afresh guarded"},
		{"echo 'touch ~/escaped; echo script >.installed' >install", "script guarded"},
	} {
		first := done(p, c.work)
		check := fmt.Sprintf(`test "$(echo $(cat .installed))" = %q`, c.installed)
		done(p, "touch more", "--after", first.ID, "--verify", check)
		p.Write(p.Home+"/runs", "")
		if wantLanding(p, "", first.ID, "--verify", check); p.Read(p.Home+"/runs") != "free\n" {
			t.Errorf("after %q, the setup ran freely: %q", c.work, p.Read(p.Home+"/runs"))
		}
	}
	wantConfined(p)
}

func TestAPartialClonesRecentHistoryIsFetchedBeforehand(t *testing.T) {
	p := byDefault(t, nil)
	commitFile(p, "README.md", "newer\n")
	remote := p.Home + "/.ssh/remote.git" // which stands for one that needs a login
	p.Git("clone", "-q", "--bare", "-c", "uploadpack.allowFilter=true", ".", remote)
	p.Git("clone", "-q", "--filter=blob:none", "file://"+remote, p.Dir+"/clone")
	p.Root = p.Dir + "/clone"
	wantCould(p, done(p, trying("git fetch", "git log -p | grep Example")), "true", "git log -p | grep Example")
}

func TestOrdinaryBuildsNeedNoSetting(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ tools, script string }{
		"Go":       {"go", `go mod init x && echo 'package main; func main() {}' >x.go && go run .`},
		"Node":     {"node npm", `mkdir dep && (cd dep && npm init -y && npm pack) && npm init -y && npm install --offline --no-audit ./dep/*.tgz && test -d ~/.npm/_cacache`},
		"Python":   {"python3", `python3 -m venv --without-pip .venv && .venv/bin/python -c 'import multiprocessing, pty, sqlite3, tempfile; multiprocessing.Lock(); pty.openpty(); tempfile.mkstemp()'`},
		"Rust":     {"cargo rustc cc ld", `cargo init -q --name x --vcs none && cargo run --offline`},
		"Java":     {"java javac", `echo 'class X { public static void main(String[] a) throws Exception { java.io.File.createTempFile("abc", ""); } }' >X.java && javac X.java && java X`},
		"Chromium": {"chromium", `PATH=/usr/bin:/bin chromium --headless --no-sandbox --disable-gpu --disable-background-networking --disable-component-update --host-resolver-rules='MAP * ~NOTFOUND' --dump-dom 'data:text/html,<script>document.write(6*7)</script>' | grep 42`},
		"Postgres": {"initdb pg_ctl psql", `initdb -A trust -U u $TMPDIR/db && pg_ctl -D $TMPDIR/db -o "-k $TMPDIR -h ''" -w start && psql -h $TMPDIR -U u postgres -c 'create table t ()' && pg_ctl -D $TMPDIR/db stop`},
	} {
		t.Run(name, func(t *testing.T) {
			p := byDefault(t, nil)
			p.Env = p.Env.With("GOTOOLCHAIN", "local").With("npm_config_update_notifier", "false")
			plantDecoys(p)
			p.Write(p.Home+"/.cargo/config.toml", "") // Cargo finds this above the worktree, and so can be given no copy
			for tool := range strings.FieldsSeq(c.tools) {
				p.Must(os.Symlink(toolchain(t, tool), filepath.Join(p.Bin, tool)))
			}
			if name == "Postgres" && os.Geteuid() == 0 { // which it refuses to run as
				p.Attr = withoutPrivilege(t)
			}
			if j := p.Do("a", "sh: "+c.script+" || exit 1"); j.Status != job.Completed {
				t.Errorf("%s\n%s", j.Detail, p.OK("logs", j.ID))
			}
		})
	}
}

// toolchain finds a program of the system's, past any version manager's shim, or skips the test.
func toolchain(t *testing.T, tool string) string {
	rustup, _ := filepath.Glob(filepath.Join(os.Getenv("HOME"), ".rustup/toolchains/*/bin", tool)) // the patterns are well formed
	postgres, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + tool)
	onPath, _ := rig.Tool(tool) // it may be found above
	for _, path := range slices.Concat(rustup, postgres, []string{"/usr/bin/" + tool, onPath}) {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	t.Skip(tool + " is not installed")
	return ""
}

func TestGitsGlobalSettingsInAJob(t *testing.T) {
	p := byDefault(t, nil)
	p.Write(p.Home+"/.ssh/id", decoy)
	p.Git("config", "--global", "commit.gpgSign", "true")
	p.Env = p.Env.With("GIT_CONFIG_COUNT", "1").With("GIT_CONFIG_KEY_0", "protocol.file.allow").With("GIT_CONFIG_VALUE_0", "always")
	remote := p.Home + "/.claude/library.git" // which it could write
	p.Git("clone", "-q", "--bare", ".", remote)
	p.Git("submodule", "-q", "add", remote, "library")
	p.Git("commit", "--no-gpg-sign", "-qm", "Add the library")
	allowed := []string{
		"git commit --allow-empty -m x",
		`export HOME=$TMPDIR; cd; echo "[user] name = Fixture" >.gitconfig; git init scratch; git -C scratch config user.name | grep Fixture`,
		"cd $TMPDIR; git init --bare r; git clone r c; cd c; git -c user.name=a -c user.email=a@b commit --allow-empty -m x; git push origin HEAD",
	}
	j := begin(p, "touch started; until [ -e "+p.Dir+"/go ]; do sleep 0.05; done; "+trying(append(allowed[:2:2], "git submodule sync; git -C library push origin HEAD:refs/heads/new")...))
	p.Until("it runs", func() bool { _, err := os.Stat(j.Worktree + "/started"); return err == nil })
	p.Git("config", "--global", "user.name", "Renamed") // which replaces the file
	p.Write(p.Dir+"/go", "")
	wantCould(p, lastAttempt(p, j), "true", allowed[0], allowed[1])
	wantCould(p, done(p, trying(allowed[2])), "true", allowed[2])
}

func TestAnUnknownCLIWritesOnlyFoldersOfItsOwnName(t *testing.T) {
	p := byDefault(t, nil)
	p.Write(p.Home+"/.env", "")
	p.Write(p.Home+"/.helper/state", "")
	p.Script("helper", sandboxCan+"receipt; "+trying("echo x >~/.env", "echo x >~/.helper/state"))
	p.Profile("b", `{"harness": "text", "command": ["env", "X=1", "helper"]}`)
	wantCould(p, p.Do("b", "x"), "true", "echo x >~/.helper/state")
}
