package claude

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/synlynk/synlynk/internal/agent/harness"
	"github.com/synlynk/synlynk/internal/agent/harness/clisettings"
	"github.com/synlynk/synlynk/internal/sys/safefile"
)

// vendorURL serves both API keys and account logins.
const vendorURL = "https://api.anthropic.com"

// settings is the part of a settings file that can redirect requests, or confine commands.
type settings struct {
	Env     map[string]json.RawMessage `json:"env"` // strings, numbers or booleans
	Gateway string                     `json:"forceLoginGatewayUrl"`
	Sandbox struct {
		Enabled *bool `json:"enabled"`
	} `json:"sandbox"`
}

func endpoints(r harness.Request, host harness.Host) []string {
	if len(r.Command) > 0 && filepath.Base(r.Command[0]) != "claude" {
		return nil // A wrapper may send requests anywhere.
	}
	layers, ok := loadSettings(slices.Concat(r.Command, r.Flags), host)
	if !ok || slices.ContainsFunc(layers, func(s settings) bool { return s.Gateway != "" }) {
		return nil
	}
	url := baseURL(variables(layers, host))
	if url == "" {
		return nil
	}
	return []string{url}
}

// lookup gives a variable's value.
type lookup func(name string) string

// variables are as the CLI sees them: a settings file outranks the environment.
func variables(layers []settings, host harness.Host) lookup {
	return func(name string) string {
		for _, layer := range layers {
			if raw, found := layer.Env[name]; found {
				return scalar(raw)
			}
		}
		return host.Getenv(name)
	}
}

func (v lookup) on(name string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(v(name)))
}

// baseURL is where model requests go, or "" when that is not known. Without an
// explicit URL, a cloud provider's host depends on the model and on the
// provider's own configuration.
func baseURL(getenv lookup) string {
	on := getenv.on
	switch {
	case getenv("ANTHROPIC_UNIX_SOCKET") != "", on("CLAUDE_CODE_USE_GATEWAY"), on("CLAUDE_CODE_USE_MANTLE"):
		return ""
	case on("CLAUDE_CODE_USE_BEDROCK"):
		return getenv("ANTHROPIC_BEDROCK_BASE_URL")
	case on("CLAUDE_CODE_USE_VERTEX"):
		return getenv("ANTHROPIC_VERTEX_BASE_URL")
	case on("CLAUDE_CODE_USE_FOUNDRY"):
		return getenv("ANTHROPIC_FOUNDRY_BASE_URL")
	case on("CLAUDE_CODE_USE_ANTHROPIC_AWS"):
		return getenv("ANTHROPIC_AWS_BASE_URL")
	case on("CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD"):
		return getenv("ANTHROPIC_GOOGLE_CLOUD_BASE_URL")
	}
	return cmp.Or(getenv("ANTHROPIC_BASE_URL"), vendorURL)
}

// loadSettings reads the settings in force, strongest first. It reports false
// when one of them cannot be read.
func loadSettings(args []string, host harness.Host) (layers []settings, ok bool) {
	ok = true
	read := func(path string) {
		var s settings
		ok = clisettings.ReadStrictJSON(path, &s) == nil && ok
		layers = append(layers, s)
	}

	for _, path := range managedSettings() {
		read(path)
	}
	switch value := clisettings.FlagValue(args, "--settings", ""); {
	case strings.HasPrefix(strings.TrimSpace(value), "{"):
		var s settings
		ok = json.Unmarshal([]byte(value), &s) == nil && ok
		layers = append(layers, s)
	case value != "":
		read(safefile.From(host.Project, value))
	}
	sources := clisettings.FlagValue(args, "--setting-sources", "")
	switch {
	case slices.Contains(args, "--restricted"):
		sources = ""
	case !clisettings.HasFlag(args, "--setting-sources"):
		sources = "local,project,user"
	}
	if host.Project != "" && strings.Contains(sources, "local") {
		read(filepath.Join(host.Project, ".claude", "settings.local.json"))
	}
	if host.Project != "" && strings.Contains(sources, "project") {
		read(filepath.Join(host.Project, ".claude", "settings.json"))
	}
	if strings.Contains(sources, "user") {
		dir := sandbox().Home(host)
		ok = ok && filepath.IsAbs(dir)
		read(filepath.Join(dir, "settings.json"))
	}
	return layers, ok
}

// managedSettings is the administrator's files, strongest first.
func managedSettings() []string {
	dir := "/etc/claude-code"
	if runtime.GOOS == "darwin" {
		dir = "/Library/Application Support/ClaudeCode"
	}
	paths, _ := filepath.Glob(dir + "/managed-settings.d/*.json") // Only a bad pattern fails.
	slices.Reverse(paths)
	return append(paths, dir+"/managed-settings.json")
}
