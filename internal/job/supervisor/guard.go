package supervisor

import (
	"context"
	"os"
	"os/exec"
	"slices"

	"github.com/synlynk/synlynk/internal/agent/harness"
	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/job/confine"
	"github.com/synlynk/synlynk/internal/job/plan"
	"github.com/synlynk/synlynk/internal/job/records"
	"github.com/synlynk/synlynk/internal/job/worktree"
	"github.com/synlynk/synlynk/internal/sys/proc"
	"github.com/synlynk/synlynk/internal/sys/relay"
)

// RelayedCommand is the hidden subcommand that must run its arguments as a command line, if a job may have that run outside its guard.
const RelayedCommand = "relayed"

// cell confines the commands of j, which is the supervisor's job or a copy of it.
func (s *supervisor) cell(j job.Job) confine.Cell {
	c := confine.Cell{
		Project: s.rec.Project, Job: j, Tree: worktree.Of(s.rec.Project, j),
		Opens: s.Commands.Settings.Guard.Openings, Hosts: s.hosts, Note: s.log.Note,
	}
	if s.door != nil {
		c.Door = s.door.Path
	}
	return c
}

// settleGuard tries the job's guard just before its harness first starts, and records the one that it gets.
func (s *supervisor) settleGuard(ctx context.Context) error {
	program, err := s.agent.Program()
	if err != nil || !s.job.Guard.OfHost() {
		return err
	}
	agent, command := plan.AgentOf(s.agent, s.request), []string{program}
	if len(s.request.Command) > 1 { // such as `npx @openai/codex`
		command = append(command, s.request.Command[1:]...)
	}
	if g := s.cell(s.job).Settle(ctx, agent, s.env, command); g != s.job.Guard {
		s.update(func(j *job.Job) { j.Guard = g })
	}
	s.request.Approval = s.cell(s.job).Approval(agent, s.env)
	return agent.RecordSettings(harness.Host{Getenv: s.env.Get}, s.rec.File(s.job.ID, records.SettingsFile))
}

// openDoor lets the job run synlynk, which from inside the guard can write neither the database nor a child's worktree.
// The commands get env, the supervisor's own, and none of the job's: a child needs its own login, and must not be told where its guard is set.
func (s *supervisor) openDoor(env proc.Env) {
	if !s.job.Guard.OfHost() {
		return
	}
	self, err := os.Executable()
	if err == nil {
		s.door, err = relay.Open(s.rec.Door(s.job.ID), func(r relay.Request) *exec.Cmd {
			cmd := exec.Command(self, slices.Concat([]string{RelayedCommand}, r.Args)...)
			cmd.Dir, cmd.Env = r.Dir, env.With("PWD", r.Dir)
			return cmd
		})
	}
	if err != nil {
		s.log.Note("guard: the job cannot run synlynk: " + err.Error())
	}
}

func (s *supervisor) closeDoor() {
	if s.door != nil {
		s.rec.WarnIf(s.door.Close())
	}
}
