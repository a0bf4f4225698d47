package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

const landJobs = 30

// BenchmarkLand lands 30 ready jobs among 1,000 files, with a verify command that takes 2 seconds.
func BenchmarkLand(b *testing.B) {
	b.Run("good", func(b *testing.B) {
		seconds, runs := landNight(b, -1)
		figure(b, "time", seconds, "s").wantUnder(b, 8)
		figure(b, "verify", runs, "runs").hold(b, "1 run", runs == 1)
	})
	b.Run("one-bad", func(b *testing.B) {
		seconds, runs := landNight(b, 13)
		figure(b, "time", seconds, "s").show(b)
		figure(b, "verify", runs, "runs").hold(b, "8 runs", runs <= 8)
	})
}

// landNight lands a night's jobs, of which the one at the index bad fails.
func landNight(b *testing.B, bad int) (seconds, verifyRuns float64) {
	p := newProject(b, sourceTree(1000))
	p.StandIn("maker", "text", `receipt; echo made >made-$$`)
	p.StandIn("breaker", "text", `receipt; echo >bad`)
	want := landJobs
	for n := range landJobs {
		agent := "maker"
		if n == bad {
			agent, want = "breaker", want-1
		}
		p.OK("dispatch", agent, "--task", fmt.Sprint("Make file ", n))
	}
	p.OK("jobs", "wait")
	before, began := p.Git("rev-parse", "main"), time.Now()
	r := p.Run("jobs", "land", "--ready", "--verify", "sleep 2; test ! -e bad")
	seconds = time.Since(began).Seconds()
	if got := p.Git("rev-list", "--count", before+"..main"); got != fmt.Sprint(want) {
		b.Fatalf("%s commits landed, want %d: %+v", got, want, r)
	}
	return seconds, float64(strings.Count(r.Stderr, "verifying "))
}
