package job

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/synlynk/synlynk/internal/git"
	"github.com/synlynk/synlynk/internal/plain"
	"github.com/synlynk/synlynk/internal/secret"
	"github.com/synlynk/synlynk/internal/store"
)

// saveLimit bounds the saving of work, in which a git filter may hang.
const saveLimit = 10 * time.Minute

// endAfter ends the job's processes each time that limit passes, until stop is called.
func (js *Jobs) endAfter(limit time.Duration, j store.Job) (stop func()) {
	done, ticker := make(chan struct{}), time.NewTicker(limit)
	go func() {
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
				js.end(j, js.family(j))
			}
		}
	}()
	return func() { ticker.Stop(); close(done) }
}

// saveWork commits what the agent left, and records what the branch holds.
func (js *Jobs) saveWork(j *store.Job) (w store.Work, err error) {
	if err := js.project.NeedRepo(); err != nil {
		return w, err
	}
	tree, start := js.worktree(*j), j.Private.Start
	if start == nil {
		if _, whole := tree.Sealed(); !whole || j.Continues() || js.unused(*j) {
			return w, js.discardUnused(*j)
		}
		start = &store.Start{Commit: cmp.Or(j.Private.Tip, j.BaseSHA)} // the row lost its latest changes, as in a power cut
		j.Private.Start = start
	}
	tree.Repo.Env = tree.Repo.Env.With(EnvID, j.ID) // so that git and its filters are the job's to sweep
	tree.DropStaleLocks()
	switch {
	case j.Private.Options.ReadOnly:
		j.Private.Tip = j.BaseSHA
		return w, nil
	case j.Private.Saved != nil: // whatever has changed since is the verify command's
		if err := tree.Reseal(j.LeftUncommitted); err != nil {
			js.warn(err.Error())
		}
		return *j.Private.Saved, nil
	}
	var saved git.Saved
	if tree.Exists() {
		saved, err = tree.Save(commitMessage(*j, js.project.Env), baseline(*j).Droppings)
	} else {
		err = errors.New("its worktree was removed")
	}
	if err != nil { // what the agent committed itself still counts
		saved.Tip, _ = tree.Repo.Tip(j.Branch)
	}
	j.Private.Tip, j.LeftUncommitted = cmp.Or(saved.Tip, start.Commit), saved.Left
	var listErr, markErr, keepErr error
	j.FilesChanged, listErr = tree.Repo.ChangedFiles(j.BaseSHA, j.Private.Tip)
	w.Elsewhere = slices.DeleteFunc(saved.Elsewhere, func(commit string) bool { return slices.Contains(start.Elsewhere, commit) })
	w.Active = j.Private.Tip != start.Commit || !slices.Equal(saved.Left, start.Left) || len(w.Elsewhere) > 0
	w.Markers, markErr = tree.Repo.WithMarkers(j.Private.Tip, j.Private.Conflicts)
	if err != nil || saved.Head != start.Commit { // else the agent left history alone, and git need not be asked
		w.Rewrote, keepErr = keepReplaced(tree.Repo, *j)
	}
	if err = errors.Join(err, listErr, markErr, keepErr); err != nil || w.Active {
		return w, err
	}
	remotes, err := tree.Repo.RemoteTips(j.Branch)
	w.Active = remotes != start.Remotes
	return w, err
}

// keepReplaced holds the commit at which a job began under a ref, if its branch no longer has it.
func keepReplaced(repo git.Repo, j store.Job) (ref string, err error) {
	began := j.Private.Start.Commit
	if j.Private.Tip == began {
		return "", nil
	}
	if held, err := repo.Contains(j.Private.Tip, began); err != nil || held {
		return "", err
	}
	ref = "refs/synlynk/replaced/" + j.ID
	return ref, repo.Keep(ref, began)
}

// unused reports that no harness was started for a job.
// Its row alone cannot be trusted to say so.
func (js *Jobs) unused(j store.Job) bool {
	_, err := os.Stat(js.file(j.ID, startedFile))
	return errors.Is(err, fs.ErrNotExist)
}

// discardUnused removes what a job made if no harness ever ran in it. A
// resumed job's worktree stays if it is whole, and its branch always does.
func (js *Jobs) discardUnused(j store.Job) error {
	if j.StartedAt == nil {
		return nil
	}
	lock, err := js.lockTree(j)
	if err != nil {
		return err
	}
	defer lock.Release()
	tree, resumed := js.worktree(j), j.Continues()
	if _, sealed := tree.Sealed(); resumed && (sealed || !tree.Registered()) {
		return nil
	}
	tree.DropStaleLocks()
	if err := tree.Remove(); err != nil || resumed {
		return err
	}
	tip, err := tree.Repo.Tip(j.Branch)
	if err != nil || tip == "" {
		return err
	}
	return tree.DeleteBranch(tip)
}

func commitMessage(j store.Job, env []string) string {
	subject, _, _ := strings.Cut(strings.TrimSpace(secret.Text(j.Task, env)), "\n")
	return plain.Cut(plain.Line(subject), 72) + "\n\nSynlynk-Job: " + j.ID + "\nSynlynk-Agent: " + j.Agent
}
