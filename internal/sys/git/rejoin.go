package git

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/synlynk/synlynk/internal/sys/safefile"
)

// Rejoin imports the work of an isolated worktree, and makes it an ordinary one again, with its HEAD, its index and any open operation
// as the agent left them. Of the user's refs only its own branch moves. If it is killed at any point, calling it again gives the same result.
func (w Worktree) Rejoin(ctx context.Context) error {
	if err := w.Reclaim(); err != nil {
		return err
	}
	raw, err := os.ReadFile(w.loanPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var l loan
	if err == nil {
		err = json.Unmarshal(raw, &l)
	}
	if err == nil && w.Confined {
		err = w.disarm(l)
	}
	if err == nil && exists(filepath.Join(w.privateAdmin(), "HEAD")) { // without it, the files are all that is left
		err = w.importWork(context.WithoutCancel(ctx), l)
	}
	if errors.Is(err, errUnsafe) {
		err = errors.Join(err, safefile.RemoveTree(w.privateRepo()))
	}
	if err == nil || errors.Is(err, errIncomplete) || errors.Is(err, errUnsafe) { // to try that again would not help
		_ = w.Relink() // the agent may have put a repository of its own there
		err = errors.Join(err, os.Remove(w.loanPath()))
	}
	if err != nil {
		return fmt.Errorf("import from its private git folder: %w", err)
	}
	return nil
}

func (w Worktree) importWork(ctx context.Context, l loan) error {
	var err error
	if w.Confined {
		err = w.importConfinedObjects(ctx)
	} else {
		err = w.ShareObjects()
	}
	if err != nil {
		return err
	}
	now, head, err := w.privateRefs(ctx, l)
	if err == nil && w.Confined {
		err = w.vet(ctx, l, now)
	}
	if err != nil {
		return err
	}
	own, moves := "refs/heads/"+w.Branch, w.Repo.reflog(ctx, w.privateAdmin(), "HEAD")
	left := w.leftAside(ctx, l, now)
	// All that the branch, HEAD and its log will lead to.
	var needed []string
	for _, m := range moves[min(l.Moves, len(moves)):] {
		needed = appendNew(needed, m.to)
	}
	if now[own] != l.Refs[own] && now[own] != "" {
		needed = appendNew(needed, now[own])
	}
	incomplete := w.needWhole(ctx, needed)
	// `git worktree repair` gives the worktree back to the user's side, where the agent then goes on.
	wentOn := !l.Returning && len(w.Repo.reflog(ctx, w.admin(), "HEAD")) != l.Moves
	moved := now[own] == l.Refs[own] && head != own
	if !wentOn && !moved && incomplete == nil {
		if moved, err = w.moveOwnBranch(ctx, l.Refs[own], now[own]); err != nil {
			return err
		}
	}
	if !moved && now[own] != l.Refs[own] && now[own] != "" {
		left.branches = appendNew(left.branches, now[own])
	}
	// HEAD may be on a branch that the user has too, such as main. Another ref then stands in for that.
	var standIn string
	if head != "" && (head != own || !moved) {
		if standIn = w.asideRef(keptRefs, cmp.Or(now[head], "unborn")); now[head] != "" {
			left.branches = appendNew(left.branches, now[head])
		}
	}
	if wentOn {
		left.unvisited = appendNew(left.unvisited, left.branches...)
	}
	if err := cmp.Or(w.keepAside(ctx, left), incomplete); err != nil || wentOn {
		return err
	}
	if l.Returning = true; len(moves) != l.Moves {
		if err := w.writeLoan(l); err != nil {
			return err
		}
	}
	if err := mirrorState(w.privateAdmin(), w.admin(), standIn == "" || w.Repo.hasReftable(), !w.Confined); err != nil || standIn == "" {
		return err
	}
	return w.pointHead(ctx, standIn)
}

// pointHead puts HEAD on a ref, and adds nothing to its log.
func (w Worktree) pointHead(ctx context.Context, ref string) error {
	if w.Repo.hasReftable() {
		return runner{dir: w.admin(), env: w.Repo.Env, args: []string{"--git-dir=" + w.admin()}}.do(ctx, "symbolic-ref", "HEAD", ref)
	}
	return safefile.WriteDerived(filepath.Join(w.admin(), "HEAD"), "ref: "+ref+"\n")
}

// privateRefs lists the private repository's branches, tags and notes, and names the ref that HEAD is on, if it is on one.
// Where the agent has not packed them, that takes no process.
func (w Worktree) privateRefs(ctx context.Context, l loan) (now refs, head string, err error) {
	// Whatever the agent has made of its settings, git must be able to read them, and must run nothing that they name.
	if err := os.WriteFile(filepath.Join(w.privateRepo(), "config"), []byte(l.Config), 0o666); err != nil {
		return nil, "", err
	}
	if w.Repo.hasReftable() {
		now, err = w.privateGit().listRefs(ctx, "refs/heads", "refs/tags", "refs/remotes", "refs/notes")
		head, _, headErr := w.privateGit().ask(ctx, "symbolic-ref", "--quiet", "HEAD")
		return now, head, errors.Join(err, headErr)
	}
	packed, _ := os.ReadFile(filepath.Join(w.privateRepo(), "packed-refs")) // without it, all are loose
	now = refs{}
	for line := range strings.Lines(string(packed)) {
		if object, name, ok := strings.Cut(strings.TrimSpace(line), " "); ok && object != "#" {
			now[name] = object
		}
	}
	loose := looseRefs(w.privateRepo())
	for name, object := range now { // the packed ones are replaced for the next attempt, which is to have the agent's own
		if l.Refs[name] == "" && loose[name] == "" && filepath.IsLocal(name) && strings.HasPrefix(filepath.Clean(name), "refs/") {
			if err := writeBelow(filepath.Join(w.privateRepo(), name), []byte(object+"\n"), 0o666); err != nil {
				return nil, "", err
			}
		}
	}
	maps.Copy(now, loose)
	maps.DeleteFunc(now, func(name, value string) bool {
		return name == "refs/stash" || strings.HasSuffix(name, ".lock") || value == ""
	})
	text, err := os.ReadFile(filepath.Join(w.privateAdmin(), "HEAD"))
	if head, symbolic := strings.CutPrefix(strings.TrimSpace(string(text)), "ref: "); symbolic {
		return now, head, err
	}
	return now, "", err
}

// moveOwnBranch gives the user's copy of the worktree's branch the agent's commit, and reports whether it has that.
// It does not if someone else has moved the branch meanwhile, or the agent has deleted it.
func (w Worktree) moveOwnBranch(ctx context.Context, lent, now string) (bool, error) {
	if now == "" {
		return false, nil
	}
	ref := "refs/heads/" + w.Branch
	if text, _ := os.ReadFile(filepath.Join(w.Repo.CommonDir, ref)); strings.TrimSpace(string(text)) == now { // which spares most jobs a process
		return true, nil
	}
	err := w.Repo.git().do(ctx, "update-ref", "-m", "synlynk: import work", ref, now, lent)
	if err == nil {
		return true, nil
	}
	tip, tipErr := w.Repo.Tip(ctx, w.Branch)
	if tipErr != nil || tip == lent {
		return false, errors.Join(err, tipErr)
	}
	return tip == now, nil
}
