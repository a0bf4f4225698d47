package farm

import (
	"slices"
	"strings"

	"github.com/synlynk/synlynk/e2e/rig"
	"github.com/synlynk/synlynk/internal/sys/proc"
)

// Shell is an agent that every worker has. It gives the receipt, and runs what follows "do: " on each line of its task.
const Shell = "shell"

const shell = `[ "$1" != --version ] || exec echo 1.0.0
prompt=$(cat)
printf '%s\n' "$prompt" | receipt
eval "$(printf '%s\n' "$prompt" | sed -n 's/^do: //p')"`

// Worker is a machine of the pool, with a HOME, a PATH and an environment of its own.
type Worker struct {
	*rig.Project
	*process
	Name string
	// Through is a command that is given the worker's command line, and execs it.
	Through []string

	pool *Pool
}

// Machine makes a worker that has yet to be started, so that a test can give it more agents.
func (p *Pool) Machine(name string) *Worker {
	p.T.Helper()
	w := &Worker{Project: rig.New(p.T, nil), Name: name, pool: p}
	w.Env = w.Env.With("TEMPORAL_ADDRESS", p.Server.Address())
	w.Open(p.Dir) // where jobs signal to their test
	w.StandIn(Shell, "text", shell)
	return w
}

// Worker starts a worker that has only Shell.
func (p *Pool) Worker(name string, flags ...string) *Worker {
	p.T.Helper()
	return p.Machine(name).Start(flags...)
}

// Start returns once the worker polls. It serves the pool's remote unless flags has --repo.
// It may be started again once it has ended, and is killed when the test ends.
func (w *Worker) Start(flags ...string) *Worker {
	w.T.Helper()
	if !slices.Contains(flags, "--repo") {
		flags = append([]string{"--repo", w.pool.Remote}, flags...)
	}
	started, err := start(w.Home, w.Env, slices.Concat(w.Through, []string{w.pool.program(), "worker", "--pool", w.pool.Name, "--name", w.Name}, flags))
	w.Must(err)
	w.process = started
	w.T.Cleanup(func() {
		started.Kill()
		if w.T.Failed() {
			log := started.Log()
			w.T.Logf("the log of %s ends:\n%s", w.Name, log[max(len(log)-4000, 0):])
		}
		w.pool.Await(w.Name+" has left no process", func() bool { return len(w.Processes()) == 0 })
	})
	w.Must(w.await(func(log string) bool { return strings.Contains(log, "msg=polling") }))
	return w
}

// Processes lists the worker and all that it has started.
func (w *Worker) Processes() []proc.ID { return proc.Family{Mark: rig.Mark(w.Dir)}.IDs() }
