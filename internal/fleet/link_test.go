package fleet_test

import (
	"os/exec"
	"strings"
	"testing"
)

func TestOnlyTheFleetsProgramLinksTemporal(t *testing.T) {
	t.Parallel()
	for pkg, want := range map[string]bool{"cmd/synlynk": false, "e2e/rig": false, "cmd/synlynk-fleet": true} {
		deps, err := exec.CommandContext(t.Context(), "go", "list", "-buildvcs=false", "-deps", "../../"+pkg).CombinedOutput()
		if err != nil {
			t.Fatalf("go list: %v\n%s", err, deps)
		}
		if got := strings.Contains(string(deps), "go.temporal.io/"); got != want {
			t.Errorf("%s links Temporal: %t, want %t", pkg, got, want)
		}
	}
}
