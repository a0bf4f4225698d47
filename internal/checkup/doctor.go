package checkup

import (
	"context"
	"errors"
	"fmt"
	"go/version"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/synlynk/synlynk/internal/git"
	"github.com/synlynk/synlynk/internal/plain"
	"github.com/synlynk/synlynk/internal/problem"
	"github.com/synlynk/synlynk/internal/project"
	"github.com/synlynk/synlynk/internal/sandbox"
	"github.com/synlynk/synlynk/internal/store"
)

// Diagnosis is the outcome of a doctor's run.
type Diagnosis struct {
	Agents []Result `json:"agents"`
	Checks []Check  `json:"checks"` // of the machine and the project
}

// Healthy reports that no check failed.
func (d Diagnosis) Healthy() bool {
	return !AnyFailed(d.Checks) && !slices.ContainsFunc(d.Agents, func(r Result) bool { return AnyFailed(r.Checks) })
}

// Doctor checks the machine, the project, and the named agent or all of them.
// It goes on past a broken database or config, which are among the things it reports.
func Doctor(ctx context.Context, p project.Project, only string, warn func(string)) (d Diagnosis, err error) {
	db, dbErr := store.Open(p.Local())
	if dbErr == nil {
		defer func() { err = errors.Join(err, db.Close()) }()
		dbErr = db.QuickCheck()
	}
	database := Check{"database", Pass, "it is sound"}
	c := Checker{Project: p, DB: db, Warn: warn}
	if dbErr != nil {
		if _, known := errors.AsType[*problem.Error](dbErr); !known {
			dbErr = problem.Input("bad_database", "%s is damaged: %w", store.Path(p.Local()), dbErr).Fix("move it away; jobs' branches and the ledger stay")
		}
		database = failed(database.ID, dbErr)
	}
	if dbErr != nil || !p.Exists() { // the agents can be checked all the same, with nothing kept
		dir, err := os.MkdirTemp("", "synlynk-doctor-")
		if err != nil {
			return d, err
		}
		defer func() { _ = os.RemoveAll(dir) }() // it is only scratch
		if c.DB, err = store.Open(dir); err != nil {
			return d, err
		}
		defer func() { _ = c.DB.Close() }()
	}
	d.Checks = []Check{checkGit(p), checkConfig(p), database, checkDisk(p), c.checkWorktrees(dbErr == nil)}
	d.Checks = append(d.Checks, checkSandbox()...)
	d.Agents, err = c.each(ctx, only, func(v visit) error {
		findings := c.comply(ctx, v, remember(v.Help))
		if ctx.Err() != nil {
			return nil
		}
		return c.record(v, findings, store.HarnessEvent{Type: store.DoctorRun, Detail: v.Result.Status})
	})
	return d, err
}

func checkGit(p project.Project) Check {
	const id, oldest = "git", git.Oldest
	have, err := git.Version(p.Env)
	if err == nil && version.Compare("go"+have, "go"+oldest) < 0 {
		err = problem.Refusal("old_git", "git %s is too old", have).Fix("install git %s or later", oldest)
	}
	if err == nil {
		err = p.NeedRepo()
	}
	if err == nil {
		_, err = p.Repo.NeedCommit("HEAD")
	}
	if err != nil {
		return failed(id, err)
	}
	return Check{id, Pass, "git " + have + ", in a repository with a commit"}
}

// checkSandbox fails nothing, since only those who ask for a sandbox need one.
func checkSandbox() (checks []Check) {
	const id = "sandbox"
	for _, gap := range sandbox.Gaps() {
		checks = append(checks, Check{id, Skip, "--sandbox is refused: " + gap.String()})
	}
	if checks == nil {
		return []Check{{id, Pass, "bubblewrap can confine files, processes and the network"}}
	}
	return checks
}

func checkConfig(p project.Project) Check {
	const id = "config"
	d, err := p.Docs()
	if err == nil {
		err = p.Trusted(d.Settings.Grant)
	}
	if err != nil {
		return failed(id, err)
	}
	return Check{id, Pass, strings.Join(append([]string{"the settings are readable"}, d.Settings.Warnings...), "; ")}
}

func checkDisk(p project.Project) Check {
	const id, least = "disk", 500 << 20
	worktrees, err := p.Worktrees()
	if err != nil {
		return failed(id, err)
	}
	free := ^uint64(0)
	for _, dir := range []string{p.Local(), worktrees} {
		var fs unix.Statfs_t
		for unix.Statfs(dir, &fs) != nil && dir != filepath.Dir(dir) { // it may not have been made yet
			dir = filepath.Dir(dir)
		}
		if free = min(free, fs.Bavail*uint64(fs.Bsize)); free < least {
			return Check{id, Fail, fmt.Sprintf("only %d MB are free at %s; make room, as with `synlynk jobs clean`", free>>20, dir)}
		}
	}
	return Check{id, Pass, fmt.Sprintf("%.1f GB are free for logs and worktrees", float64(free)/(1<<30))}
}

// checkWorktrees counts finished jobs' worktrees, and fails on one that no job accounts for.
func (c Checker) checkWorktrees(databaseSound bool) Check {
	const id = "worktrees"
	dir, err := c.Project.Worktrees()
	if err != nil || !databaseSound {
		return Check{id, Skip, "it needs the database and a HOME"}
	}
	entries, _ := os.ReadDir(dir) // there is none before the first job
	finished := 0
	var unknown []string
	for _, e := range entries {
		if !e.IsDir() {
			continue
		}
		if j, err := c.DB.Job(e.Name()); err != nil {
			unknown = append(unknown, e.Name())
		} else if j.Status.Final() {
			finished++
		}
	}
	switch {
	case len(unknown) > 0:
		return Check{id, Fail, fmt.Sprintf("no job accounts for %s in %s; save what you need, then `git worktree remove` each",
			plain.Cut(strings.Join(unknown, ", "), 100), dir)}
	case finished > 0:
		return Check{id, Pass, plain.Count(finished, "worktree") + " of finished jobs left over; `synlynk jobs clean` removes them"}
	}
	return Check{id, Pass, "none is left over"}
}
