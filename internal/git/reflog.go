package git

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// move is one line of a reflog.
type move struct{ from, to, why string }

// reflog lists the moves of a ref of one git folder, oldest first.
func (r Repo) reflog(gitDir, ref string) []move {
	if _, err := os.Stat(filepath.Join(r.CommonDir, "reftable")); err == nil {
		return r.askReflog(gitDir, ref)
	}
	raw, _ := os.ReadFile(filepath.Join(gitDir, "logs", ref)) // with no reflog there is nothing to go by
	var moves []move
	for line := range strings.Lines(string(raw)) {
		who, why, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(who); len(fields) > 2 {
			moves = append(moves, move{fields[0], fields[1], why})
		}
	}
	return moves
}

// askReflog costs a process, and is for reftables, which only git can read.
func (r Repo) askReflog(gitDir, ref string) []move {
	g := runner{dir: r.Top, env: r.Env, args: []string{"--git-dir=" + gitDir}}
	out, _ := g.run("log", "--walk-reflogs", "--no-show-signature", "-z", "--format=%H %gs", ref, "--") // it fails where there is no such ref
	var moves []move
	var from string
	for _, entry := range slices.Backward(splitNUL(out)) {
		to, why, _ := strings.Cut(entry, " ")
		moves, from = append(moves, move{from, to, why}), to
	}
	return moves
}

func (r Repo) stashes() []move { return r.reflog(r.CommonDir, "refs/stash") }

// elsewhere finds the stashes made on the branch, and the commits made in the
// worktree that HEAD then walked away from and that tip does not hold.
func (w Worktree) elsewhere(tip string) []string {
	var commits []string
	for _, m := range w.Repo.stashes() {
		// Older releases name a stash after the last part of its branch.
		if strings.Contains(m.why, " "+w.Branch+":") || strings.Contains(m.why, " "+path.Base(w.Branch)+":") {
			commits = append(commits, m.to)
		}
	}
	made := map[string]bool{}
	for _, m := range w.Repo.reflog(w.admin(), "HEAD") {
		made[m.to] = made[m.to] || strings.HasPrefix(m.why, "commit")
		if strings.HasPrefix(m.why, "checkout:") && m.from != m.to && made[m.from] && !slices.Contains(commits, m.from) {
			if held, _ := w.Repo.Contains(tip, m.from); !held { // in doubt, name it
				commits = append(commits, m.from)
			}
		}
	}
	return commits
}

// Unreferenced picks the commits that neither a ref nor the list of stashes holds.
func (r Repo) Unreferenced(commits []string) []string {
	stashes := r.stashes()
	return slices.DeleteFunc(slices.Clone(commits), func(commit string) bool {
		holder, _ := r.git().run("for-each-ref", "--count=1", "--contains", commit) // in doubt, nothing holds it
		return holder != "" || slices.ContainsFunc(stashes, func(m move) bool { return m.to == commit })
	})
}
