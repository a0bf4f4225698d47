package confine

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/synlynk/synlynk/internal/sys/proc"
)

// cache is where some tools keep what they download or build. Its lists are words, and a path is as expand takes it.
// Tokens and installed programs lie beside these folders, so each is named.
type cache struct {
	// signs are programs, or files at a worktree's top, that show the tools to be in use.
	signs string
	// needed are made if so, since a guarded tool cannot make them. others are opened only if they exist.
	needed, others string
}

func caches() []cache {
	return []cache{
		{"go", "$GOCACHE $GOMODCACHE $GOPATH/pkg $CACHE/go-build $CACHE/golangci-lint $CACHE/staticcheck",
			"$GOTMPDIR $GOLANGCI_LINT_CACHE $CACHE/gopls $CACHE/goimports $XDG_CONFIG_HOME/go/telemetry"},
		{"node", "~/.npm $npm_config_cache $NPM_CONFIG_CACHE $CACHE/node $CACHE/node-gyp $CACHE/ms-playwright $XDG_CACHE_HOME/puppeteer",
			"$COREPACK_HOME $PLAYWRIGHT_BROWSERS_PATH $CACHE/Cypress $CACHE/electron $CACHE/typescript $XDG_CACHE_HOME/prisma $CACHE/checkpoint-nodejs"},
		{"pnpm pnpm-lock.yaml", "$XDG_DATA_HOME/pnpm/store $PNPM_HOME/store $CACHE/pnpm $XDG_STATE_HOME/pnpm", "~/.pnpm-store ~/Library/pnpm/store"},
		{"yarn yarn.lock", "$CACHE/yarn ~/.yarn/berry $YARN_CACHE_FOLDER", "$XDG_DATA_HOME/yarn/berry ~/Library/Caches/Yarn"},
		{"bun", "~/.bun/install/cache", "$BUN_INSTALL/install/cache"},
		{"deno", "$CACHE/deno $DENO_DIR", ""},
		{"python3 python", "$CACHE/pip $PIP_CACHE_DIR $XDG_CACHE_HOME/uv $UV_CACHE_DIR $CACHE/virtualenv",
			"$XDG_DATA_HOME/virtualenv $XDG_DATA_HOME/uv/python $CACHE/black $CACHE/pylint $CACHE/matplotlib $CACHE/pip-tools $CACHE/pdm $CACHE/hatch $XDG_DATA_HOME/hatch " +
				"$XDG_CACHE_HOME/huggingface/hub $XDG_CACHE_HOME/huggingface/datasets $XDG_CACHE_HOME/torch ~/.conda/pkgs"},
		{"poetry", "$CACHE/pypoetry $POETRY_CACHE_DIR", ""},
		{"pipenv", "$CACHE/pipenv $XDG_DATA_HOME/virtualenvs", ""},
		{".pre-commit-config.yaml", "$XDG_CACHE_HOME/pre-commit $PRE_COMMIT_HOME", ""},
		{"cargo", "$CARGO_HOME/registry $CARGO_HOME/git $CARGO_TARGET_DIR", "$CARGO_HOME/.package-cache* $CARGO_HOME/.global-cache $CACHE/sccache $SCCACHE_DIR"},
		{"mvn mvnw", "~/.m2/repository ~/.m2/wrapper", ""},
		{gradleSigns, "$GRADLE_USER_HOME/caches $GRADLE_USER_HOME/wrapper $GRADLE_USER_HOME/jdks", "~/.konan $XDG_DATA_HOME/kotlin"},
		{"sbt", "~/.ivy2/cache ~/.sbt/boot $CACHE/coursier", ""},
		{"ccache", "$CACHE/ccache $CCACHE_DIR", "~/.ccache"},
		{"zig", "$XDG_CACHE_HOME/zig", ""},
		{"bazel", "$CACHE/bazel $CACHE/bazelisk", ""},
		{"dotnet", "~/.nuget/packages $XDG_DATA_HOME/NuGet", ""},
		{"", "", "$XDG_CACHE_HOME/fontconfig $XDG_CACHE_HOME/mesa_shader_cache* $XDG_CACHE_HOME/selenium $CACHE/composer $CACHE/mise ~/.bundle/cache ~/.pub-cache/hosted"},
	}
}

const gradleSigns = "gradle gradlew"

// inUse reports whether one of some signs is on PATH, or at the top of a worktree.
func inUse(env proc.Env, top, signs string) bool {
	return slices.ContainsFunc(strings.Fields(signs), func(sign string) bool {
		if exists(filepath.Join(top, sign)) {
			return true
		}
		_, err := env.LookPath(sign, top)
		return err == nil
	})
}

// cachePaths lists the caches that the work in a worktree may write, and those of them to make.
func cachePaths(env proc.Env, top string) (all, needed []string) {
	env = slices.Concat(storedFolders(env), env).With("CACHE", userCache(env))
	for _, c := range caches() {
		paths := expand(env, c.needed)
		if slices.ContainsFunc(paths, func(path string) bool { return !exists(path) }) && inUse(env, top, c.signs) {
			needed = append(needed, paths...)
		}
		all = slices.Concat(all, paths, expand(env, c.others))
	}
	return all, needed
}

// userCache is the system's own folder for a user's caches.
func userCache(env proc.Env) string {
	if runtime.GOOS == "darwin" {
		return filepath.Join(env.Get("HOME"), "Library", "Caches")
	}
	return env.XDG("XDG_CACHE_HOME", ".cache")
}

// storedFolders gives, as variables, the folders that `go env -w` and `npm config set cache` have stored.
func storedFolders(env proc.Env) (stored proc.Env) {
	for _, path := range expand(env, "$XDG_CONFIG_HOME/go/env ~/Library/Application?Support/go/env ~/.npmrc") {
		text, _ := os.ReadFile(path) // most users have neither
		for line := range strings.Lines(string(text)) {
			name, value, _ := strings.Cut(line, "=")
			if name, value = strings.TrimSpace(name), strings.TrimSpace(value); name == "cache" {
				stored = stored.With("npm_config_cache", value)
			} else if strings.HasPrefix(name, "GO") {
				stored = stored.With(name, value)
			}
		}
	}
	return stored
}

// tempPaths lists the folders for temporary files that all programs share.
func tempPaths(env proc.Env) []string { return expand(env, "/tmp /var/tmp /dev/shm $TMPDIR") }

// serviceSockets lists where the system answers look-ups and takes logs, and where packaged databases listen.
func serviceSockets(env proc.Env) []string {
	return expand(env, "/dev/log /run/nscd /run/systemd/journal /run/systemd/resolve /run/systemd/userdb /var/lib/sss/pipes /nix/var/nix/daemon-socket "+
		"/run/postgresql /run/mysqld /run/redis /run/valkey /run/mongodb")
}

// isDatabaseSocket goes by the names that the servers give theirs.
func isDatabaseSocket(path string) bool {
	return named([]string{".s.PGSQL.*", "mysql*.sock", "mariadb*.sock", "mongodb-*.sock", "redis*.sock", "valkey*.sock", "memcached*.sock"}, filepath.Base(path))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
