package e2e

import (
	"regexp"
	"strings"
	"testing"
)

func TestJobsAreGroupedByWhatTheyWaitFor(t *testing.T) {
	p := staffed(t, "a")
	ready, landed, conflicting := done(p, "touch ready", "--verify", "true"), done(p, "echo 1 >file"), done(p, "echo 2 >file")
	p.Run("jobs", "land", landed.ID, conflicting.ID)
	idle, failed := done(p, "true"), p.Do("a", "sh: touch edit", "--verify", "false")
	arm(p, "work")
	running := begin(p, "pause work")
	awaitPause(p, "work")
	out := p.OK("jobs")
	wantFiles(t, out, regexp.MustCompile(`(?m)^(job-\w+|[A-Z][a-z ]+ \(\d\))`).FindAllString(out, -1),
		"Ready to land (1)", ready.ID, "Needs a decision (2)", failed.ID, conflicting.ID, "Under way (1)", running.ID, "Nothing to do (1)", idle.ID)
	wantIn(p, strings.Join(strings.Fields(out), " "), "verified", "cannot land", "synlynk jobs reconcile "+conflicting.ID, "synlynk jobs retry "+failed.ID)
}
