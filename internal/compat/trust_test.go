package compat

import (
	"testing"

	"github.com/synlynk/synlynk/internal/harness/catalog"
	"github.com/synlynk/synlynk/internal/project"
)

func TestEachCredentialHelperOfClaudeCodeNeedsTrust(t *testing.T) {
	const file = ".claude/settings.json"
	b, _ := catalog.Find("claude")
	for key, want := range map[string]bool{
		"apiKeyHelper": true, "awsAuthRefresh": true, "awsCredentialExport": true, "gcpAuthRefresh": true,
		"otelHeadersHelper": true, "proxyAuthHelper": true, "model": false,
	} {
		if g, ok := project.KeysGrant(file, `{"`+key+`": "x"}`, b.Guarded[file]); !ok || (g.File != "") != want {
			t.Errorf("%s: got %+v, %v", key, g, ok)
		}
	}
}
