package codex

import (
	"path/filepath"

	"github.com/synlynk/synlynk/internal/agent/harness"
	"github.com/synlynk/synlynk/internal/agent/harness/clisettings"
	"github.com/synlynk/synlynk/internal/agent/harness/projectfile"
)

// projectFiles lists what Codex obeys in a project. Its own trust is in a
// repository, whatever that comes to hold, and extends to every worktree.
func projectFiles() []projectfile.Rule {
	harmless := []string{
		"model", "review_model", "model_reasoning_effort", "plan_mode_reasoning_effort", "model_reasoning_summary", "model_verbosity",
		"model_context_window", "model_auto_compact_token_limit", "tool_output_token_limit", "personality",
		"developer_instructions", "compact_prompt", "project_doc_max_bytes", "project_doc_fallback_filenames",
		"hide_agent_reasoning", "show_raw_agent_reasoning", "agents.max_threads", "agents.max_depth", "tui",
	}
	return []projectfile.Rule{
		{Path: ".codex/config.toml", Format: projectfile.TOML, Harmless: harmless},
		// A subagent's file is one more layer of settings.
		{Path: ".codex/agents/**/*.toml", Format: projectfile.TOML, Harmless: append([]string{"name", "description", "nickname_candidates"}, harmless...)},
		{Path: ".codex/hooks.json", Format: projectfile.JSON, Harmless: []string{"$schema", "description"}},
		// A rule can let a command out of the sandbox.
		{Path: ".codex/rules"},
		{Path: ".agents/plugins"},
		// A skill's dependencies are MCP servers, which Codex can install.
		{Path: "{.agents,.codex}/skills/**/agents/openai.yaml", Format: projectfile.YAML, Harmless: []string{"interface", "policy"}},
	}
}

// trustAlike repeats for a worktree what the user has told Codex of their checkout, if anything.
func trustAlike(host harness.Host, worktree string) []string {
	var own struct {
		Projects map[string]struct {
			Trust string `toml:"trust_level"`
		} `toml:"projects"`
	}
	_ = clisettings.ReadTOML(filepath.Join(homeOf(harness.Invocation{Host: host}), "config.toml"), &own) // Codex reports one that cannot be read
	level := own.Projects[host.Project].Trust
	if level != "trusted" && level != "untrusted" {
		return nil
	}
	return []string{"-c", `projects={` + quote(worktree) + `={trust_level="` + level + `"}}`}
}
