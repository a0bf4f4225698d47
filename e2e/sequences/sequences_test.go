package sequences

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/synlynk/synlynk/e2e/rig"
	"github.com/synlynk/synlynk/internal/job/land"
)

var (
	firstSeed = flag.Uint64("sequences.seed", 1, "the seed of the first sequence; each later one has the next")
	count     = flag.Uint64("sequences.count", 30, "how many sequences to run")
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestNoSequenceLosesALine(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*count; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			play(rig.New(t, nil), &writer{Rand: rand.New(rand.NewPCG(seed, 0))})
		})
	}
}

func play(p *rig.Project, w *writer) {
	p.Open(p.Root) // the agent's script plays the user too
	shell := func(script string) []string {
		return strings.Fields(p.Capture(p.Command("sh", "-c", words+script)).Stdout)
	}
	noted := func(lists ...string) (lines []string) {
		for _, list := range lists {
			lines = append(lines, strings.Fields(p.Read(p.Home+"/"+list))...)
		}
		return lines
	}
	want := func(what string, lines []string, places ...[]string) {
		p.T.Helper()
		held := slices.Concat(places...)
		if lost := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(held, line) }); len(lost) > 0 {
			p.T.Errorf("%s: %s", what, lost)
		}
	}

	shell(w.history())
	began := noted("users")
	agent, morning := w.agent(), w.morning()
	p.StandIn("a", "text", "receipt; exec >&2"+words+agent)
	j := p.Do("a", "Work")
	p.T.Logf("the agent:\n%s\nthe user:\n%s\n%s %q %s", agent, morning, j.Verdict(), j.LeftUncommitted, j.Detail)
	if j.Verdict() != "completed" && !strings.Contains(j.Detail, "onflict") {
		p.T.Fatal("only a conflict may fail it")
	}
	branch, removed := shell("at "+j.Branch), noted("removed")
	want("the branch lacks what it started with", began, branch, removed)
	if !w.takesSide && j.Verdict() == "completed" { // a conflict shows both sides
		want("the branch has lines that the agent only looked at", only(onSide, branch))
	}
	left, committed := only(byAgent, noted("left")), only(byAgent, noted("committed"))
	if len(j.LeftUncommitted) == 0 && !strings.Contains(j.Detail, "off the job's branch") {
		want("neither on the branch nor named", slices.Concat(left, committed), branch, noted("removed", "discarded"))
	}

	shell(morning)
	before, status := p.Git("rev-parse", "main"), p.Git("status", "--porcelain")
	if j.Concerns.OnlyAnAnswer() { // its commits may add up to nothing
		p.OK("jobs", "accept", j.ID)
	}
	args := []string{"jobs", "land", j.ID}
	if j.Verdict() != "completed" || len(j.LeftUncommitted) > 0 {
		args = append(args, "--force")
	}
	l := rig.JSON[struct{ Landings []land.Landing }](p, args...).Landings[0]
	p.T.Logf("the land: %s %s", l.Code, l.Detail)
	main := shell("at main")
	want("main lost", noted("users"), main, removed)
	want("the checkout lost", noted("checkout"), shell("present"), removed)
	switch {
	case !slices.Contains([]string{"", "conflict", "checkout_busy", "nothing_to_land"}, l.Code):
		p.T.Error("the land was refused for no good reason")
	case p.Git("status", "--porcelain") != status || !slices.Contains(shell("git rev-list --first-parent main"), before):
		p.T.Error("the checkout is not as the user had it, or main is not the first parent")
	case l.Landed:
		want("main lacks the agent's", only(byAgent, branch), main)
		if j.Verdict() == "completed" && len(shell("git grep -lE '^(<<<<<<<|>>>>>>>) ' main")) > 0 {
			p.T.Error("conflict markers landed")
		}
	}

	p.OK("jobs", "clean")
	anywhere := shell(`git log --all --reflog --patch -m | sed -n 's/^+//p'; cd ` + j.Worktree + ` && present`)
	want("in no place at all", slices.Concat(left, committed), anywhere, noted("removed", "discarded"))
}

func only(by string, lines []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !strings.HasPrefix(line, by) })
}
