package gemini

import (
	"cmp"
	"slices"
	"strings"

	"github.com/synlynk/synlynk/internal/agent/harness"
	"github.com/synlynk/synlynk/internal/agent/harness/clisettings"
)

func guard() harness.Guard {
	return harness.Guard{
		Logins:   []string{"oauth_creds.json", "gemini-credentials.json", "mcp-oauth-tokens*.json", ".env"},
		Settings: []string{"settings.json", "GEMINI.md"},
		Clouds: func(_ harness.Request, h harness.Host) []harness.Cloud {
			s, _, _ := readSettings(h) // the CLI reports a file that cannot be read
			if how := s.signIn(h); how == "vertex-ai" || how == "compute-default-credentials" {
				return []harness.Cloud{harness.Google}
			}
			return nil
		},
		AskedToConfine: func(r harness.Request, h harness.Host) bool {
			s, _, _ := readSettings(h) // likewise
			setting := cmp.Or(h.Getenv("GEMINI_SANDBOX"), string(s.Tools.Sandbox))
			return clisettings.HasFlag(slices.Concat(r.Command, r.Flags), "--sandbox", "-s") ||
				!slices.Contains([]string{"", "0", "false", "null", `""`}, strings.ToLower(setting))
		},
	}
}

// vendorHosts lists those of the way of signing in, whatever a .env file may say.
func vendorHosts(_ harness.Request, h harness.Host) []string {
	switch s, _, _ := readSettings(h); s.signIn(h) { // the CLI reports a file that cannot be read
	case "vertex-ai":
		return harness.VertexHosts(h.Getenv("GOOGLE_CLOUD_LOCATION"))
	case "gemini-api-key":
		return []string{"generativelanguage.googleapis.com:443"}
	case "oauth-personal":
		return []string{"cloudcode-pa.googleapis.com:443"}
	}
	return nil
}
