package faults

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/synlynk/synlynk/e2e/rig"
	"github.com/synlynk/synlynk/internal/job/plan"
	"github.com/synlynk/synlynk/internal/sys/guard"
	"github.com/synlynk/synlynk/internal/sys/proc"
)

// ownProcesses lists the synlynk processes that carry this test's mark, by subcommand.
func (w *world) ownProcesses() map[string][]proc.ID {
	found := map[string][]proc.ID{}
	for _, id := range (proc.Family{Mark: rig.Mark(w.Dir)}).IDs() {
		// A fork that is about to become git or an agent has its parent's name, but one thread. One that has ended has neither.
		threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", id.PID))
		line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", id.PID))
		if args := strings.Split(string(line), "\x00"); len(threads) > 1 && len(args) > 2 && filepath.Base(args[0]) == "synlynk" {
			kind := args[1]
			if kind == "jobs" && args[2] != "" {
				kind = args[2]
			}
			if kind != guard.EnterCommand { // that one is about to become an agent too
				found[kind] = append(found[kind], id)
			}
		}
	}
	return found
}

// kill sends KILL to one live process, and reports whether there was one. It
// picks the kind first, so that brief commands are hit too, but a third go to supervisors, which have most at stake.
func (w *world) kill(random *rand.Rand) (hit bool) {
	running := w.ownProcesses()
	supervisorsTurn := 3*w.supervisorKills <= w.kills
	if len(running) == 0 || supervisorsTurn && len(running[plan.SuperviseCommand]) == 0 {
		return false
	}
	kind := pick(random, slices.Sorted(maps.Keys(running))...)
	if supervisorsTurn {
		kind = plan.SuperviseCommand
	}
	victim := pick(random, running[kind]...)
	w.note(func() {
		if hit = !w.killed[victim.PID] && victim.Alive() && syscall.Kill(victim.PID, syscall.SIGKILL) == nil; hit {
			w.killed[victim.PID] = true
			w.total.add("kills", kind)
			if w.kills++; kind == plan.SuperviseCommand {
				w.supervisorKills++
			}
		}
	})
	return hit
}

// reboot signals every process of the project at one instant: commands, the scheduler, supervisors, agents and git.
func (w *world) reboot(signal syscall.Signal) {
	family, frozen := proc.Family{Mark: rig.Mark(w.Dir)}, map[proc.ID]bool{}
	w.powered.Lock() // no command begins meanwhile
	defer w.powered.Unlock()
	for more := true; more; {
		more = false
		for _, id := range family.IDs() {
			if !frozen[id] {
				id.Signal(syscall.SIGSTOP)
				frozen[id], more = true, true
			}
		}
	}
	for id := range frozen {
		w.note(func() { w.killed[id.PID] = true })
		id.Signal(signal)
	}
	for id := range frozen {
		id.Signal(syscall.SIGCONT)
	}
	w.total.add("reboots", signal.String())
}
