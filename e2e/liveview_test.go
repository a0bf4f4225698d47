package e2e

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/synlynk/synlynk/e2e/rig"
	"github.com/synlynk/synlynk/internal/job"
)

// terminal is a command on an emulated screen.
type terminal struct {
	p         *rig.Project
	cmd       *exec.Cmd
	keys, tty *os.File
	screen    *vt.SafeEmulator
	modes     term.State // before the command began
}

func onTerminal(p *rig.Project, columns int, args ...string) *terminal {
	keys, tty, err := pty.Open()
	p.Must(err)
	p.T.Cleanup(func() { _, _ = keys.Close(), tty.Close() })
	p.Must(pty.Setsize(keys, &pty.Winsize{Rows: 40, Cols: uint16(columns)}))
	modes, err := term.GetState(int(tty.Fd()))
	p.Must(err)
	v := &terminal{p, p.Command("synlynk", args...), keys, tty, vt.NewSafeEmulator(columns, 40), *modes}
	v.cmd.Stdin, v.cmd.Stdout, v.cmd.Stderr, v.cmd.Env = tty, tty, tty, append(v.cmd.Env, "NO_COLOR=1")
	p.Must(v.cmd.Start())
	go func() { _, _ = io.Copy(v.screen, keys) }() // both end with the terminal
	go func() { _, _ = io.Copy(keys, v.screen) }()
	return v
}

// press types, and waits until the screen shows a text.
func (v *terminal) press(typed, shows string) {
	v.p.T.Helper()
	_, err := v.keys.WriteString(typed)
	v.p.Must(err)
	v.p.Until("the screen shows "+shows, func() bool { return strings.Contains(v.screen.Render(), shows) })
}

// awaitEnd waits for the command, which must give the terminal back as it found it.
func (v *terminal) awaitEnd() {
	v.p.T.Helper()
	v.p.Must(v.cmd.Wait())
	v.p.Until("the first screen is back", func() bool { return !v.screen.IsAltScreen() && !v.screen.CursorHidden() })
	if after, err := term.GetState(int(v.tty.Fd())); err != nil || *after != v.modes {
		v.p.T.Errorf("the terminal's modes are %+v (%v), want %+v", after, err, v.modes)
	}
}

func TestAReviewStepsThroughWhatAwaitsTheUser(t *testing.T) {
	p := staffed(t, "a")
	commitFile(p, "a_test.go", "package a\n\nfunc TestA() {}\n")
	good, risky := done(p, "echo novelty >made"+proposing("Make it")), done(p, "rm a_test.go"+proposing("Drop the test"))
	poor, skipped, failed := done(p, "touch poor"), done(p, "touch skipped"), p.Do("a", "sh: touch failed; exit 1")
	before := p.Git("rev-parse", "main")
	v := onTerminal(p, 80, "jobs", "review")
	v.press("", "+novelty")
	v.press("e", "Subject of "+good.ID+": Make it")
	v.press(" well\r", "  Make it well")
	v.press("L", "Land "+good.ID)
	v.press("y", "Concerns")
	v.press("L", "has concerns")
	v.press("a", "Lift the concerns of "+risky.ID)
	v.press("y", risky.ID+" is accepted")
	v.press("L", "Land "+risky.ID)
	v.press("y", "touch poor")
	v.press("D", "Discard "+poor.ID)
	v.press("y", "touch skipped")
	v.press("s", "touch failed")
	p.OK("queue", "pause")
	v.press("rsh: touch Leq", "sh: touch Leq") // keys are text while a reply is typed
	v.press("\r", "That was the last")
	v.awaitEnd()
	wantFiles(t, "the history", subjects(p, before), "Make it well", "Drop the test")
	if p.Git("branch", "--list", poor.Branch) != "" || p.Job("jobs", "show", skipped.ID).Lane != job.LaneReady || p.Jobs("jobs")[0].ParentID != failed.ID {
		t.Errorf("the review left:\n%s", p.OK("jobs", "--all"))
	}
}

func TestLiveViewReadsLandsAndCancelsAndGivesTheTerminalBack(t *testing.T) {
	t.Parallel()
	p := rig.New(t, nil)
	for _, args := range [][]string{{"jobs", "--watch"}, {"jobs", "--watch", "--json"}} {
		if r := p.Run(args...); r.Code != 2 || !strings.Contains(r.Stderr, "--watch") {
			t.Errorf("%q with no terminal exited %d: %s", args, r.Code, r.Stderr)
		}
	}
	p.StandIn("writer", "text", "receipt; echo novelty > made.txt; echo I made it")
	p.StandIn("sleeper", "text", "receipt; echo dozing; sleep 120")

	view := onTerminal(p, 80, "jobs", "--watch")
	press := view.press
	press("", "No jobs.")
	made := p.Do("writer", "Make a file.", "--verify", "test -e made.txt")
	press("", "❯ "+made.ID+"  writer  verified") // with no colour between them
	press("\r", "I made it")
	press("d", "+novelty")
	press("qL", "Land "+made.ID+" on main? y/n")
	press("y", made.ID+" landed on main")
	if got := p.Read("made.txt"); got != "novelty\n" {
		t.Errorf("after the land, made.txt holds %q", got)
	}

	asleep := p.Job("dispatch", "sleeper", "--task", "Sleep.")
	press("", "❯ "+asleep.ID)
	press("c", "Cancel "+asleep.ID)
	press("y", asleep.ID+" cancelled")
	p.Want(p.Job("jobs", "show", asleep.ID), "cancelled")

	orphan := p.Job("dispatch", "sleeper", "--task", "Sleep again.")
	press("l", "log of "+asleep.ID)
	press("q", orphan.ID)
	killSupervisor(p, orphan)
	press("", "failed/lost") // no other command has run, so the view found it

	p.Must(view.cmd.Process.Signal(syscall.SIGTERM))
	view.awaitEnd()
}
