package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/synlynk/synlynk/internal/git"
	"github.com/synlynk/synlynk/internal/plain"
	"github.com/synlynk/synlynk/internal/problem"
	"github.com/synlynk/synlynk/internal/proc"
	"github.com/synlynk/synlynk/internal/project"
	"github.com/synlynk/synlynk/internal/store"
)

// envLanding marks the processes that a project's land has started.
const envLanding = "SYNLYNK_LANDING"

// lander tries one job's work on its base, in a worktree that nobody else uses.
type lander struct {
	*Jobs
	Landing
	asked LandOptions
	docs  project.Docs
	job   store.Job
	work  string // the commit to land
}

// landingMark is a file that exists while a land has a worktree or a process.
func (js *Jobs) landingMark() string { return filepath.Join(js.project.Local(), "landing") }

func (js *Jobs) landingTree() (git.Worktree, error) {
	dir, err := js.project.Worktrees()
	return git.Worktree{Repo: *js.project.Repo, Path: filepath.Join(dir, "synlynk-landing")}, err
}

func (js *Jobs) endLanding(leader proc.ID) {
	proc.Family{Leader: leader, Mark: envLanding + "=" + js.project.Local()}.End(termGrace)
}

// clearLanding ends a land's processes and removes its worktree, which holds nobody's work. The caller has the land lock.
func (js *Jobs) clearLanding() error {
	js.endLanding(proc.ID{})
	tree, err := js.landingTree()
	if err == nil {
		err = tree.Remove()
	}
	if err == nil {
		err = os.Remove(js.landingMark())
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// try lands the work on the branch as it stands now.
func (l *lander) try(ctx context.Context) error {
	repo, j, into := l.project.Repo, l.job, l.Into
	onto, err := repo.Tip(into)
	if err != nil {
		return err
	}
	if onto == "" {
		return problem.Refusal("no_base", "there is no branch %q to land %s on", plain.Line(into), j.ID).
			Fix("name one: `synlynk jobs land %s --into BRANCH`", l.ID)
	}
	if held, err := repo.Contains(onto, l.work); err != nil || held {
		l.Commit, l.Detail = onto, "Its work was there already."
		return err
	}
	if origin := l.dropped(j, l.work, onto); origin != "" && !l.asked.Force && into == strings.TrimPrefix(j.Base, "refs/heads/") {
		return problem.Refusal("base_rewritten", "%s no longer has %.12s, from which %s started, so a merge would bring back what was taken out", into, origin, j.ID).
			Fix("see `git log %s..%.12s`, then run `git rebase --onto %[1]s %.12[2]s` on %[3]s, or pass --force", into, origin, j.Branch)
	}
	merged, err := l.merge(ctx, onto)
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := repo.Advance(into, onto, merged, "synlynk: land "+j.ID); errors.Is(err, git.ErrMoved) {
		return err
	} else if err != nil {
		return problem.Refusal("checkout_busy", "%s could not be moved: %w", into, err).
			Fix("commit or stash what is in the way, then run `synlynk jobs land %s`", l.ID)
	}
	l.Commit = merged
	return nil
}

// dropped is the commit from which a job started, if its work still has that commit and its base no longer does.
func (js *Jobs) dropped(j store.Job, work, base string) string {
	origin := cmp.Or(j.Private.Origin, j.BaseSHA)
	if kept, _ := js.project.Repo.Contains(base, origin); kept { // in doubt, ask
		return ""
	}
	if carried, err := js.project.Repo.Contains(work, origin); err == nil && !carried {
		return ""
	}
	return origin
}

// merge returns the merge of the work into a commit, if the verify command passes on it.
func (l *lander) merge(ctx context.Context, onto string) (merged string, err error) {
	command := verifyCommand(store.Options{Verify: cmp.Or(l.asked.Verify, l.job.Private.Options.Verify)}, l.docs.Settings)
	if forward, err := l.project.Repo.Contains(l.work, onto); err != nil || forward && command == "" {
		return l.work, err
	}
	tree, err := l.landingTree()
	if err == nil {
		err = errors.Join(l.clearLanding(), l.project.ClaimWorktrees(filepath.Dir(tree.Path)))
	}
	if err == nil {
		err = os.WriteFile(l.landingMark(), nil, 0o600)
	}
	if err != nil {
		return "", err
	}
	defer func() {
		if err := l.clearLanding(); err != nil {
			l.warn(err.Error())
		}
	}()
	if err := tree.Create(onto); err != nil {
		return "", err
	}
	// A sandboxed job's work never runs outside a sandbox, and setup may need the network, so it is set up from the base alone.
	confined := l.job.Private.Options.Sandbox
	if confined && command != "" {
		if err := l.furnish(ctx, tree, onto); err != nil {
			return "", err
		}
	}
	subject, _, _ := strings.Cut(commitMessage(l.job, l.project.Env), "\n")
	merged, conflicts, err := tree.Merge(l.work, fmt.Sprintf("Merge %s: %s", l.ID, subject))
	if err != nil {
		return "", err
	}
	if len(conflicts) > 0 {
		l.Conflicts = conflicts
		return "", l.refuse("conflict", "its work conflicts with %s in %s", l.Into, listed(conflicts))
	}
	if command == "" {
		return merged, nil
	}
	if !confined {
		if err := l.furnish(ctx, tree, merged); err != nil {
			return "", err
		}
	}
	tree.Confined = confined
	return merged, l.verify(ctx, tree, command)
}

func (l *lander) run(ctx context.Context, tree git.Worktree, command string) store.Check {
	_ = os.MkdirAll(l.folder(l.job.ID), 0o700) // the check reports a log that it cannot make
	return checker{
		command: command, limit: l.docs.Settings.VerifyTimeout.Duration(), tree: tree, log: l.file(l.job.ID, landingFile),
		env: l.project.Env.With(envLanding, l.project.Local()), note: func(string) {}, sweep: l.endLanding,
	}.run(ctx)
}

// furnish readies the worktree as a job's would be.
func (l *lander) furnish(ctx context.Context, tree git.Worktree, commit string) error {
	settings := l.docs.Settings.Worktree
	b := builder{Jobs: l.Jobs, order: order{Copy: settings.Copy, Setup: settings.Setup}, tree: tree, note: func(string) {}}
	b.runSetup = func(bool) error {
		if setup := l.run(ctx, tree, settings.Setup); !setup.Passed() {
			return problem.Refusal("setup", "worktree.setup %s on the merge with %s", failure(setup), l.Into).Fix("its output is in %s", setup.Log)
		}
		return nil
	}
	_, err := b.furnish(commit)
	return err
}

func (l *lander) verify(ctx context.Context, tree git.Worktree, command string) error {
	check := l.run(ctx, tree, command)
	switch l.Verify = &check; {
	case check.Passed() || ctx.Err() != nil:
		return ctx.Err()
	case check.Unrunnable():
		return problem.Refusal("verify", "the verify command %s", failure(check)).Fix("install it, or name another with --verify")
	}
	return l.refuse("verify", "on its merge with %s, the verify command %s", l.Into, failure(check))
}

// refuse records that the work does not go with its base, for `jobs` to show and an agent to put right.
func (l *lander) refuse(code, format string, args ...any) error {
	refusal := problem.Refusal(code, format, args...).Fix("send it back to an agent: `synlynk jobs reconcile %s`", l.job.ID)
	_, err := l.store.UpdateJob(l.job.ID, func(j *store.Job) {
		j.LandRefusal = &store.LandRefusal{Into: l.Into, Detail: refusal.Error(), Conflicts: l.Conflicts, Verify: l.Verify}
	})
	return errors.Join(refusal, err)
}

// ReconcileRequest asks for a job that makes a finished one's work go with its
// base as that is now. synlynk merges the base in, and the agent resolves what is left.
func (js *Jobs) ReconcileRequest(id string) (Request, error) {
	j, err := js.deliverable(id, true)
	if err != nil {
		return Request{}, err
	}
	if j.LandedAt != nil {
		return Request{}, problem.Refusal("landed", "%s has landed, so there is nothing to reconcile", j.ID).Fix("dispatch a new job for what is left")
	}
	work, err := js.workOf(j)
	if err != nil {
		return Request{}, err
	}
	r, err := js.again(j)
	if err != nil {
		return r, err
	}
	if j.LandRefusal != nil {
		r.parent.Base = j.LandRefusal.Into
	}
	if r.merges, err = js.project.Repo.Commit(r.parent.Base); err != nil || r.merges == "" {
		return r, cmp.Or[error](err, problem.Refusal("no_base", "there is no branch %q any more", r.parent.Base).
			Fix("run `synlynk jobs land %s --into BRANCH` first", j.ID))
	}
	// Merging a rewritten base in does not take out what it dropped, so a land must still ask.
	if r.parent.Private.Origin = ""; r.parent.Base == j.Base {
		r.parent.Private.Origin = js.dropped(j, work, r.merges)
	}
	r.Resume, r.continues = "", true
	return r, nil
}

// reconciling is what the prompt says to a job into whose worktree the base is merged. refusal may be nil.
func reconciling(base string, refusal *store.LandRefusal) string {
	trouble := plain.Line(base) + " has moved on since."
	if refusal != nil && refusal.Verify != nil {
		trouble = "It passed alone, but not on its merge with " + plain.Line(base) + ". " + Findings(*refusal.Verify)
	} else if refusal != nil {
		trouble = "It could not land: " + refusal.Detail + "."
	}
	return "The task below has been done on this branch, and what is left is to reconcile it with its base. " + trouble + "\n\n" +
		"The base has now been merged into this folder. Resolve any conflict markers (`git status` lists the files), keep what both sides " +
		"meant, and make the whole work again. Do not abort the merge; it is committed for you."
}
