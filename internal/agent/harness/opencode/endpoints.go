package opencode

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/synlynk/synlynk/internal/agent/harness"
	"github.com/synlynk/synlynk/internal/agent/harness/clisettings"
	"github.com/synlynk/synlynk/internal/sys/plain"
)

// config is one layer of the CLI's settings.
type config struct {
	Model        string `json:"model"`
	DefaultAgent string `json:"default_agent"`
	Agent        map[string]struct {
		Model string `json:"model"`
	} `json:"agent"`
	Provider map[string]struct {
		Options struct {
			BaseURL string `json:"baseURL"`
		} `json:"options"`
	} `json:"provider"`
}

var envReference = plain.Pattern(`\{env:([^}]+)\}`)

// endpoints is the base URL that the settings give the model's provider.
// Without one, the host depends on the CLI's catalogue and on how the user signed in.
func endpoints(r harness.Request, h harness.Host) []string {
	// A resumed session keeps its own model.
	if r.Session != "" && r.Model == "" || clisettings.HasFlag(r.Flags, "--model", "-m", "--agent", "--attach") {
		return nil
	}
	layers, err := readLayers(h)
	if err != nil {
		return nil
	}
	provider := layers.provider(r, h)
	url := layers.setting(h, func(c config) string { return c.Provider[provider].Options.BaseURL })
	if url == "" || strings.Contains(url, "{") { // such as {file:...}, which may name a secret
		return nil
	}
	return []string{url}
}

// configs are the settings, in rising order of precedence.
type configs []config

func (layers configs) setting(h harness.Host, field func(config) string) (value string) {
	for _, layer := range layers {
		value = cmp.Or(field(layer), value)
	}
	return envReference().ReplaceAllStringFunc(value, func(reference string) string {
		return h.Getenv(reference[len("{env:") : len(reference)-1])
	})
}

// provider is that of the model which a request or the settings name, or empty.
func (layers configs) provider(r harness.Request, h harness.Host) string {
	agent := cmp.Or(layers.setting(h, func(c config) string { return c.DefaultAgent }), "build")
	model := cmp.Or(r.Model, clisettings.FlagValue(r.Flags, "--model", "-m"),
		layers.setting(h, func(c config) string { return c.Agent[agent].Model }),
		layers.setting(h, func(c config) string { return c.Model }))
	provider, _, _ := strings.Cut(model, "/")
	return provider
}

func readLayers(h harness.Host) (configs, error) {
	var paths []string
	add := func(base string, sub ...string) {
		if base != "" {
			folder := filepath.Join(base, filepath.Join(sub...))
			paths = append(paths, filepath.Join(folder, "opencode.json"), filepath.Join(folder, "opencode.jsonc"))
		}
	}
	if xdg := h.Getenv("XDG_CONFIG_HOME"); xdg != "" {
		add(xdg, "opencode")
	} else {
		add(h.Getenv("HOME"), ".config", "opencode")
	}
	if path := h.Getenv("OPENCODE_CONFIG"); path != "" {
		paths = append(paths, path)
	}
	if off := strings.ToLower(h.Getenv("OPENCODE_DISABLE_PROJECT_CONFIG")); off != "1" && off != "true" {
		add(h.Project)
		add(h.Project, ".opencode")
	}
	add(h.Getenv("HOME"), ".opencode")
	add(h.Getenv("OPENCODE_CONFIG_DIR"))

	layers := make([]config, len(paths)+1)
	for i, path := range paths {
		if err := clisettings.ReadJSON(path, &layers[i]); err != nil {
			return nil, err
		}
	}
	inline := cmp.Or(h.Getenv(inlineConfig), "{}")
	return layers, clisettings.ParseJSON([]byte(inline), &layers[len(paths)])
}
