package gemini

import (
	"cmp"
	"encoding/json"
	"errors"
	"path/filepath"
	"runtime"

	"github.com/synlynk/synlynk/internal/agent/harness"
	"github.com/synlynk/synlynk/internal/agent/harness/clisettings"
)

type settings struct {
	Security struct {
		Auth struct {
			SelectedType string `json:"selectedType"`
		} `json:"auth"`
	} `json:"security"`
	Tools struct {
		Sandbox json.RawMessage `json:"sandbox"` // a boolean, or which one
	} `json:"tools"`
}

// signIn is the way of signing in that is in force, or empty.
func (s settings) signIn(h harness.Host) string {
	return cmp.Or(s.Security.Auth.SelectedType, authFromEnv(h))
}

// readSettings also lists the .env files that the CLI may read.
func readSettings(h harness.Host) (s settings, dotenvs []string, err error) {
	for _, folder := range []string{cmp.Or(h.Getenv("GEMINI_CLI_HOME"), h.Getenv("HOME")), h.Project} {
		if folder != "" {
			err = errors.Join(err, clisettings.ReadJSON(filepath.Join(folder, ".gemini", "settings.json"), &s))
			dotenvs = append(dotenvs, filepath.Join(folder, ".env"), filepath.Join(folder, ".gemini", ".env"))
		}
	}
	err = errors.Join(err, clisettings.ReadJSON(systemSettings(h), &s))
	return s, dotenvs, err
}

// endpoints follows the way of signing in, as each has its own host and variable.
func endpoints(_ harness.Request, h harness.Host) []string {
	s, dotenvs, err := readSettings(h)
	if err != nil {
		return nil
	}
	var variable, vendor string
	switch s.signIn(h) {
	case "gemini-api-key", "gateway":
		variable, vendor = "GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com"
	case "oauth-personal", "compute-default-credentials":
		variable, vendor = "CODE_ASSIST_ENDPOINT", "https://cloudcode-pa.googleapis.com"
	case "vertex-ai":
		variable = "GOOGLE_VERTEX_BASE_URL" // the vendor's host depends on the region
	default:
		return nil
	}
	if url := h.Getenv(variable); url != "" {
		return []string{url}
	}
	// A .env file may set the variable, but it holds keys too, so it stays unread.
	if vendor == "" || clisettings.AnyExists(dotenvs...) {
		return nil
	}
	return []string{vendor}
}

func systemSettings(h harness.Host) string {
	path := "/etc/gemini-cli/settings.json"
	if runtime.GOOS == "darwin" {
		path = "/Library/Application Support/GeminiCli/settings.json"
	}
	return cmp.Or(h.Getenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH"), path)
}

// authFromEnv is the CLI's own choice when no setting makes one.
func authFromEnv(h harness.Host) string {
	switch {
	case h.Getenv("GOOGLE_GENAI_USE_GCA") == "true":
		return "oauth-personal"
	case h.Getenv("GOOGLE_GENAI_USE_VERTEXAI") == "true":
		return "vertex-ai"
	case h.Getenv("GOOGLE_GEMINI_BASE_URL") != "", h.Getenv("GEMINI_API_KEY") != "":
		return "gemini-api-key"
	}
	return ""
}
