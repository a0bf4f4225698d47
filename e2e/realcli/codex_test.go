package realcli

import (
	"strings"
	"testing"
)

func TestUnguardedCodexsEditIsCommittedThoughItsSandboxCannotCommit(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "codex", obey("echo made > made.txt; git add made.txt"))
	j := f.do("Make a file and commit it.", "--no-guard")
	f.Want(j, "completed")
	if said := f.toolOutput(); !strings.Contains(said, "index.lock") {
		t.Errorf("the sandbox should have kept git from its index:\n%s", said)
	}
	f.wantOnBranch(j, map[string]string{"made.txt": "made"})
}
