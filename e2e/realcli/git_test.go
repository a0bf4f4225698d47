package realcli

import (
	"flag"
	"slices"
	"strings"
	"testing"
)

var history = flag.String("history", "", "a repository whose commits the tests of open git operations start from")

func TestOnlyTheAgentsChangesLandWhateverItLeavesOpen(t *testing.T) {
	t.Parallel()
	const commit = "git add -A && git -c user.name=A -c user.email=a@example.com commit -qm Fix"
	for _, agent := range []string{"claude", "codex"} {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, agent, obey())
			if *history != "" {
				f.Git("fetch", "-q", *history, "HEAD")
				f.Git("reset", "-q", "--hard", "FETCH_HEAD")
			}
			for _, name := range []string{"one", "two", "three"} {
				f.Write(name, name+"\n")
				f.Git("add", name)
				f.Git("commit", "-qm", name)
			}
			wantClean := func() {
				t.Helper()
				if status := f.Git("status", "--porcelain"); status != "" {
					t.Errorf("the checkout shows %q", status)
				}
			}
			for _, c := range []struct{ file, script, printed string }{
				{"bisected", "echo fix >bisected && " + commit + " && git bisect start HEAD HEAD~4 && git bisect run test ! -e two", "is the first"},
				{"plain", "echo fix >plain && echo written", "written"},
			} {
				before := f.Git("rev-parse", "main")
				f.follow(obey(c.script))
				j := f.do("Fix it.", "--verify", "test -e three -a -e "+c.file)
				f.Want(j, "completed")
				wantClean()
				f.OK("jobs", "land", j.ID)
				wantClean()
				if landed := strings.Fields(f.Git("diff", "--name-only", before, "main")); !slices.Equal(landed, []string{c.file}) || !strings.Contains(f.toolOutput(), c.printed) {
					t.Errorf("%q landed, after git said:\n%s", landed, f.toolOutput())
				}
				f.OK("jobs", "clean")
				wantClean()
			}
		})
	}
}
