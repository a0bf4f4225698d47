// Package scratch makes throwaway projects that know nothing of the user's
// own settings, logins or state.
package scratch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/synlynk/synlynk/internal/agent/preflight"
	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/job/finish"
	"github.com/synlynk/synlynk/internal/job/plan"
	"github.com/synlynk/synlynk/internal/job/records"
	"github.com/synlynk/synlynk/internal/project"
	"github.com/synlynk/synlynk/internal/sys/git"
	"github.com/synlynk/synlynk/internal/sys/guard"
	"github.com/synlynk/synlynk/internal/sys/proc"
	"github.com/synlynk/synlynk/internal/sys/secret"
	"github.com/synlynk/synlynk/modeltest"
)

// Space is a temporary folder with a HOME and a repository in it. The caller removes Dir.
type Space struct {
	Dir, Home string
	Project   project.Project
}

// New commits files to a new repository. Of env, the project keeps only PATH.
func New(ctx context.Context, name string, env proc.Env, files map[string]string) (*Space, error) {
	dir, err := os.MkdirTemp("", "synlynk-"+name+"-")
	if err != nil {
		return nil, err
	}
	s := &Space{Dir: dir, Home: filepath.Join(dir, "home")}
	root := filepath.Join(dir, name)
	env = proc.Env{"PATH=" + env.Get("PATH"), "HOME=" + s.Home, "GIT_CONFIG_NOSYSTEM=1"}
	err = errors.Join(os.Mkdir(s.Home, 0o700), Write(root, files))
	if err == nil {
		err = git.Init(ctx, root, env)
	}
	if err == nil {
		s.Project, err = project.Find(root, env)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return s, nil
}

// Write writes files, keyed by their paths under dir.
func Write(dir string, files map[string]string) error {
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			return err
		}
	}
	return nil
}

// MaxLogMB keeps a CLI that floods from filling the temporary folder.
const MaxLogMB = 32

// Trial is a scratch project in which an installed agent CLI does ordinary jobs against a scripted model.
// It spends nothing, and the CLI is given none of the user's settings or credentials.
type Trial struct {
	Jobs  records.Jobs
	Model *modeltest.Server
	// Agent is the agent as jobs will run it. It has none of its profile's flags, which may name the user's own settings.
	Agent preflight.Agent
	space *Space
}

// Unable says why an agent cannot be tried, or is empty.
func Unable(a preflight.Agent) string {
	if a.Baseline.Scripted == nil {
		return "the " + a.Baseline.Name + " harness cannot be pointed at a scripted model"
	}
	return ""
}

// Start prepares a trial in which a job stalls after the given silence. Side
// requests, such as for a title, do not reach script and use no tokens.
func Start(ctx context.Context, a preflight.Agent, stall time.Duration, script modeltest.Script) (t *Trial, err error) {
	program, err := a.Program()
	if err != nil {
		return nil, err
	}
	t = &Trial{}
	if t.Model, err = modeltest.Start(func(r modeltest.Request) modeltest.Reply {
		if len(r.Tools) == 0 {
			return modeltest.Reply{Text: "A title"}
		}
		return script(r)
	}); err != nil {
		return nil, err
	}
	env := a.Environ()
	if t.space, err = New(ctx, "trial", env, map[string]string{
		"README.md": "# A scratch project\n", ".synlynk/config.json": fmt.Sprintf(`{"stall_timeout_minutes": %g, "max_log_mb": %d}`, stall.Minutes(), MaxLogMB),
	}); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	setup, p := a.Baseline.Scripted(t.Model.URL), t.space.Project
	for _, name := range []string{"LANG", "SHELL", "VOLTA_HOME", "ASDF_DATA_DIR", "MISE_DATA_DIR"} { // version managers' shims need theirs
		if value := env.Get(name); value != "" {
			p.Env = p.Env.With(name, value)
		}
	}
	// Whatever the CLI would still ask of the network goes to a proxy that is not there.
	const nowhere, local = "http://127.0.0.1:1", "127.0.0.1,localhost"
	p.Env = p.Env.WithAll(harmless(a.Env)).WithAll(setup.Env).WithAll(map[string]string{
		"HTTPS_PROXY": nowhere, "https_proxy": nowhere, "NO_PROXY": local, "no_proxy": local, "TMPDIR": filepath.Join(t.space.Dir, "tmp"),
	})
	t.Agent = a.In(p)
	t.Agent.Profile = project.Profile{Agent: a.Agent, Harness: a.Harness, File: a.File, Launch: project.Launch{Endpoints: []string{}}}
	if len(a.Command) > 0 {
		t.Agent.Command = append([]string{program}, a.PortableCommand()[1:]...)
		if own := a.Baseline.Program; len(own) == 1 && filepath.Base(program) == own[0] { // its arguments are flags like the profile's
			t.Agent.Command = t.Agent.Command[:1]
		}
	}
	if err = errors.Join(Write(t.space.Home, setup.Files), os.Mkdir(p.Env.Get("TMPDIR"), 0o700)); err == nil {
		t.Jobs, err = finish.Open(ctx, p, func(string) {}) // a verdict says what matters
	}
	if err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

// harmless is a profile's variables, less any that could be a key, an address or the user's own settings.
func harmless(env map[string]string) map[string]string {
	env = maps.Clone(env)
	maps.DeleteFunc(env, func(name, value string) bool {
		entry := name + "=" + value
		return secret.Text(entry, nil) != entry || strings.Contains(value, "://") || strings.Contains(name, "HOME") ||
			strings.Contains(name, "CONFIG") || strings.Contains(name, "_USE_") || strings.Contains(name, "MODEL")
	})
	return env
}

// GuardTrial is one for a job's command to run: it writes the current folder, and tries the checkout and a decoy of an SSH key.
func (t *Trial) GuardTrial() (guard.Trial, error) {
	trial := guard.Trial{Inside: ".", Outside: t.space.Project.Root, Decoy: filepath.Join(t.space.Home, ".ssh", "id_decoy")}
	return trial, trial.Plant()
}

// Dispatch starts a job. No alert that an earlier one raised blocks it.
func (t *Trial) Dispatch(ctx context.Context, r plan.Request) (job.Job, error) {
	r.Agent, r.As, r.Force = t.Agent.Agent, &t.Agent, true
	return plan.Submit(ctx, t.Jobs, r)
}

// Do runs a job to its verdict.
func (t *Trial) Do(ctx context.Context, r plan.Request) (job.Job, error) {
	j, err := t.Dispatch(ctx, r)
	if err == nil {
		_, err = finish.Wait(ctx, t.Jobs, j)
	}
	if err != nil {
		return j, err
	}
	return t.Jobs.Whole(j.ID)
}

// Close ends whatever still runs and removes the scratch folder.
func (t *Trial) Close() error {
	var errs []error
	if t.Jobs.DB != nil {
		errs = append(errs, finish.CancelAll(context.Background(), t.Jobs), t.Jobs.Close())
	}
	t.Model.Close()
	if t.space != nil {
		errs = append(errs, os.RemoveAll(t.space.Dir))
	}
	return errors.Join(errs...)
}
