package claude

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/synlynk/synlynk/internal/agent/harness"
	"github.com/synlynk/synlynk/internal/agent/harness/clisettings"
)

// guard leaves ~/.claude.json read-only, which the CLI tolerates.
func guard() harness.Guard {
	return harness.Guard{
		Folders: func(h harness.Host) []string {
			return []string{filepath.Join(h.XDG("XDG_CACHE_HOME", ".cache"), "claude-cli-nodejs")} // the logs of its MCP servers
		},
		Logins:   []string{".credentials.json", "backups"},
		Settings: []string{"settings.json", "CLAUDE.md"},
		Keys:     []string{"~/.claude.json", "~/.claude.json.backup", ".claude.json"},
		Env:      guardedEnv,
		Clouds:   clouds,
		AskedToConfine: func(r harness.Request, h harness.Host) bool {
			layers, _ := loadSettings(slices.Concat(r.Command, r.Flags), h) // the CLI skips a file that cannot be read
			i := slices.IndexFunc(layers, func(s settings) bool { return s.Sandbox.Enabled != nil })
			return i >= 0 && *layers[i].Sandbox.Enabled
		},
	}
}

func guardedEnv(h harness.Host, temp string) map[string]string {
	env := map[string]string{"CLAUDE_CODE_TMPDIR": temp}
	// At their first start some releases hang unless they can make that file, so it goes in the folder instead.
	if !clisettings.AnyExists(filepath.Join(h.Getenv("HOME"), ".claude.json")) {
		env["CLAUDE_CONFIG_DIR"] = sandbox().Home(h)
	}
	return env
}

func clouds(r harness.Request, h harness.Host) []harness.Cloud {
	layers, _ := loadSettings(slices.Concat(r.Command, r.Flags), h) // the CLI skips a file that cannot be read
	switch v := variables(layers, h); {
	case v.on("CLAUDE_CODE_USE_BEDROCK"), v.on("CLAUDE_CODE_USE_MANTLE"), v.on("CLAUDE_CODE_USE_ANTHROPIC_AWS"):
		return []harness.Cloud{harness.AWS}
	case v.on("CLAUDE_CODE_USE_VERTEX"), v.on("CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD"):
		return []harness.Cloud{harness.Google}
	case v.on("CLAUDE_CODE_USE_FOUNDRY"):
		return []harness.Cloud{harness.Azure}
	}
	return nil
}

// cloudHosts lists those of a cloud provider's region: for the model, and for signing in.
func cloudHosts(r harness.Request, h harness.Host) []string {
	layers, _ := loadSettings(slices.Concat(r.Command, r.Flags), h) // the CLI skips a file that cannot be read
	switch v := variables(layers, h); {
	case v.on("CLAUDE_CODE_USE_BEDROCK"):
		region := "." + cmp.Or(v("AWS_REGION"), v("AWS_DEFAULT_REGION"), "us-east-1") + ".amazonaws.com:443"
		return []string{"bedrock-runtime" + region, "bedrock" + region, "sts" + region, "portal.sso" + region}
	case v.on("CLAUDE_CODE_USE_VERTEX"):
		return harness.VertexHosts(cmp.Or(v("CLOUD_ML_REGION"), "us-east5"))
	case v.on("CLAUDE_CODE_USE_FOUNDRY") && v("ANTHROPIC_FOUNDRY_RESOURCE") != "":
		return []string{v("ANTHROPIC_FOUNDRY_RESOURCE") + ".services.ai.azure.com:443", "login.microsoftonline.com:443"}
	}
	return nil
}
