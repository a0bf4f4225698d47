package worktree

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/job/joblog"
	"github.com/synlynk/synlynk/internal/job/records"
	"github.com/synlynk/synlynk/internal/sys/git"
	"github.com/synlynk/synlynk/internal/sys/plain"
)

// A squash leaves a job's commits out of its base, so git does not know that the base has their work. It would merge a
// job that was built on them from too old a commit: that conflicts, or brings back a file which the later job removed.

// Knowing is base as git must see it to merge it with work. If base has landed some of work's commits without them, that is
// a new commit, with base's files and those as further parents. stacked lists the work that base has beyond what is on record.
func Knowing(ctx context.Context, rec records.Jobs, base, work string, stacked ...string) (string, error) {
	repo := rec.Project.Repo
	landed, err := landedWork(ctx, rec, base, work)
	if landed = append(landed, stacked...); err != nil || len(landed) == 0 {
		return base, err
	}
	all, allErr := repo.CountBeyond(ctx, work, base)
	rest, err := repo.CountBeyond(ctx, work, append(landed, base)...)
	if err = cmp.Or(allErr, err); err != nil || rest == all {
		return base, err
	}
	parents := []string{base}
	for _, commit := range slices.Backward(landed) {
		if fewer, err := repo.CountBeyond(ctx, work, append(parents, commit)...); err != nil {
			return "", err
		} else if fewer < all {
			if parents, all = append(parents, commit), fewer; all == rest {
				break
			}
		}
	}
	return repo.Make(ctx, git.Draft{Tree: base, Parents: parents, Message: "Take note of work that has landed"}, false)
}

// landedWork lists the work of the jobs that base's commits name, since it left work. What has been reverted is left out.
func landedWork(ctx context.Context, rec records.Jobs, base, work string) (commits []string, err error) {
	h, err := readHistory(ctx, rec, base, work)
	for _, l := range h.lands {
		if h.revertedBy[l.Commit] == "" {
			commits = append(commits, l.Work)
		}
	}
	return commits, err
}

// history is what a stretch of a branch's commits say of lands.
type history struct {
	lands      []job.Landed // each with the commit that it now has there
	revertedBy map[string]string
}

var revertsCommit = plain.Pattern(`(?m)^This reverts commit ([0-9a-f]{40,})`)

// readHistory reads the commits of base that another commit lacks.
func readHistory(ctx context.Context, rec records.Jobs, base, since string) (history, error) {
	log, err := rec.Project.Repo.Log(ctx, "--ignore-missing", "--grep=^"+job.Trailer+": ", "--grep=^"+job.UndoTrailer+": ", "--grep=^This reverts commit ", base, "--not", since)
	h := history{revertedBy: map[string]string{}}
	commitOf, original := map[string]string{}, map[string]string{} // of each job, and of each revert
	for _, commit := range log {
		var reverted string
		if found := revertsCommit().FindStringSubmatch(commit.Message); found != nil {
			reverted = found[1]
		}
		for line := range strings.Lines(commit.Message) {
			switch trailer, id, _ := strings.Cut(strings.TrimSpace(line), ": "); trailer {
			case job.UndoTrailer:
				reverted = cmp.Or(commitOf[id], reverted)
			case job.Trailer:
				j, _ := rec.DB.Job(id) // it may be a job of someone else's
				if work := workIn(j, commit); work != "" {
					h.lands, commitOf[id] = append(h.lands, job.Landed{Work: work, Commit: commit.ID}), commit.ID
				}
			}
		}
		if first, again := original[reverted]; again && h.revertedBy[first] != "" { // it reverts a revert
			original[commit.ID], h.revertedBy[first] = first, ""
		} else if reverted != "" {
			original[commit.ID] = cmp.Or(first, reverted)
			h.revertedBy[original[commit.ID]] = commit.ID
		}
	}
	return h, err
}

// workIn is the work of a job that a commit which names it holds, or empty. The user, or a forge, may have made that commit again.
func workIn(j job.Job, commit git.Logged) string {
	if i := slices.IndexFunc(j.Lands, func(l job.Landed) bool { return l.Commit == commit.ID }); i >= 0 {
		return j.Lands[i].Work
	}
	if i := slices.IndexFunc(j.Lands, func(l job.Landed) bool { return l.Confirmed }); i >= 0 && j.Pushed.Commit != commit.ID {
		return j.Lands[i].Work
	}
	// A commit that only saved an agent's edits names no agent, and may hold a part.
	if j.Pushed.Commit == commit.ID || !j.Pushed.Again && strings.Contains(commit.Message, "\nSynlynk-Agent: ") {
		return j.Pushed.Work
	}
	return ""
}

// LandBeneath is the latest commit of base that landed a part of some work without its commits, or empty.
func LandBeneath(ctx context.Context, rec records.Jobs, base, work string) (string, error) {
	h, err := readHistory(ctx, rec, base, work)
	for _, l := range slices.Backward(h.lands) {
		built, _ := rec.Project.Repo.Contains(ctx, work, l.Work) // it may have been collected
		if merged, _ := rec.Project.Repo.Contains(ctx, base, l.Work); built && !merged && l.Work != work && h.revertedBy[l.Commit] == "" {
			return l.Commit, err
		}
	}
	return "", err
}

// Fate is what has become of a land on its branch.
type Fate struct {
	// Gone says that the branch has neither its commit nor one that names its job.
	Gone       bool
	RevertedBy string
	// Merged says that the branch has the work's own commits, so that no merge would bring back what was reverted.
	Merged bool
}

// FateOf finds that of a land, on a branch that is now at base.
func FateOf(ctx context.Context, rec records.Jobs, base string, l job.Landed) (f Fate, err error) {
	h, err := readHistory(ctx, rec, base, l.From)
	f.Merged, _ = rec.Project.Repo.Contains(ctx, base, l.Work) // either may have been collected
	held, _ := rec.Project.Repo.Contains(ctx, base, l.Commit)  // likewise
	f.Gone, f.RevertedBy = !held && !f.Merged, h.revertedBy[l.Commit]
	for _, named := range h.lands {
		if named.Work == l.Work {
			f.Gone, f.RevertedBy = false, h.revertedBy[named.Commit]
		}
	}
	return f, err
}

// InBase reports whether base has all of some work, whether or not it has its commits.
func InBase(ctx context.Context, rec records.Jobs, base, work string) (bool, error) {
	if held, err := rec.Project.Repo.Contains(ctx, base, work); held || err != nil {
		return held, err
	}
	landed, err := landedWork(ctx, rec, base, work)
	if err != nil || len(landed) == 0 {
		return false, err
	}
	rest, err := rec.Project.Repo.CountBeyond(ctx, work, append(landed, base)...)
	return err == nil && rest == 0, err
}

// Vacate removes the worktree of a job that has landed, if that holds nothing else. Its branch stays, for `jobs clean`.
func Vacate(ctx context.Context, rec records.Jobs, j job.Job) {
	tree := Of(rec.Project, j)
	if j.Worktree == "" || !tree.Exists() || tree.Moved() || tree.Locked() || rec.Project.JobWorktree == tree.Path || len(j.LeftUncommitted) > 0 {
		return
	}
	held, err := lock(rec, j)
	if err != nil {
		return
	}
	defer held.Release()
	siblings, err := rec.DB.OnBranch(j.Branch)
	if err != nil || job.NeedAllFinished(siblings) != nil || siblings[len(siblings)-1].ID != j.ID {
		return
	}
	// Whatever is in doubt stays, and `jobs clean` says why.
	if unsaved, err := tree.Unsaved(ctx, joblog.HarnessOf(j).Droppings); err == nil && len(unsaved) == 0 && rescue(ctx, rec, tree, j) == nil {
		rec.WarnIf(tree.Remove())
	}
}
