package worktree

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/sys/plain"
)

// SetUp gives a fresh checkout of commit its submodules, its copied files and its setup. It lists the copies.
//
// What commit has beyond base is a guarded job's work, and a setup that reads it may do that job's bidding. But a
// setup often needs the user's logins. So it runs freely on base, and again, confined, only if the work changes what it read.
// The second run starts as the first did, with only the caches filled: what was made from the base would pass for the work's.
func (b *Builder) SetUp(ctx context.Context, base, commit string) (copied []string, err error) {
	var work []string
	if base != commit && (b.Setup != "" || b.Job.Options.Sandbox) {
		if work, err = b.Tree.Repo.ChangedFiles(ctx, base, commit); err != nil {
			return nil, err
		}
	}
	if work = append(work, b.Between...); len(work) == 0 || b.Setup == "" {
		b.Serves = true
		if copied, err = b.addFiles(ctx, work); err == nil && b.Setup != "" {
			err = b.Run(false)
		}
		return copied, err
	}
	copied, holds, err := b.setUpOnBase(ctx, base, commit, work)
	if b.Serves = holds; holds || err != nil {
		return copied, err
	}
	if err := b.Tree.Scour(ctx, "HEAD"); err != nil {
		return nil, err
	}
	if copied, err = b.addFiles(ctx, work); err == nil {
		err = b.Run(true)
	}
	if err != nil && b.Offline && b.Tree.Scour(ctx, "HEAD") == nil {
		copied, _, err = b.setUpOnBase(ctx, base, commit, work)
	}
	return copied, err
}

// setUpOnBase runs the setup on base, and then puts the worktree back at commit. It reports whether what the setup did holds for that.
func (b *Builder) setUpOnBase(ctx context.Context, base, commit string, work []string) (copied []string, holds bool, err error) {
	if _, err := b.Tree.Switch(ctx, base); err != nil {
		return nil, false, err
	}
	if copied, err = b.addFiles(ctx, nil); err != nil {
		return nil, false, err
	}
	wasRead := watchReads(b.Tree.Path, work, b.Setup)
	holds = b.Run(false) == nil && !wasRead() // the work may be what mends the setup, or brings its script
	head, err := b.Tree.Head(ctx)
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return nil, false, err
	}
	if b.Tree.Branch != "" {
		commit = ""
	}
	kept, err := b.Tree.Switch(ctx, commit)
	if err == nil {
		b.FillSubmodules(ctx, work)
	}
	return slices.DeleteFunc(copied, func(path string) bool { return slices.Contains(work, path) }), holds && kept && head == base, err
}

// addFiles adds the submodules and the copies, and lists those.
func (b *Builder) addFiles(ctx context.Context, work []string) (copied []string, err error) {
	b.FillSubmodules(ctx, work)
	if copied, err = b.copyFiles(); err != nil {
		return nil, fmt.Errorf("worktree.copy: %w", err)
	}
	return copied, nil
}

// FillSubmodules checks out the submodules, given the files that jobs have changed.
func (b *Builder) FillSubmodules(ctx context.Context, work []string) {
	if b.Job.Options.Sandbox && slices.Contains(work, ".gitmodules") {
		b.Note("not checked out: the submodules, since a sandboxed job changed where they come from")
	} else if err := b.Tree.FillSubmodules(ctx); err != nil { // the task may not need the one that is out of reach
		b.Note("not checked out: " + err.Error())
	}
}

// usersBase is the commit that the user chose, beneath all that jobs have put in the one to be checked out:
// earlier attempts, the jobs that this one follows, the work that it reviews, or that of the job which dispatched it.
func (b *Builder) usersBase(commit string) (base string, err error) {
	j := b.Job
	if j.GuardHad() == job.GuardOff {
		return commit, nil
	}
	if b.RunBase != "" {
		return b.RunBase, nil
	}
	for j.Owner != "" && err == nil {
		j, err = b.Records.DB.Job(j.Owner)
	}
	if j.RunID != "" && j.Options.ReadOnly && err == nil {
		run, err := b.Records.DB.Run(j.RunID)
		return run.BaseSHA, err
	}
	if j.ID == b.Job.ID && b.built.Origin != "" {
		return b.built.Origin, err
	}
	return j.BaseOrigin(), err
}

// watchReads gives a test of whether a command has since read any of some paths in a worktree. It goes by their access times.
// One that is not there counts as read if the command names it or lists its folder, or package managers look for it. In doubt, it was read.
func watchReads(top string, paths []string, command string) (wasRead func() bool) {
	longAgo, always := time.Unix(1, 0), func() bool { return true }
	unread := func(path string) bool {
		var info unix.Stat_t
		return unix.Stat(path, &info) == nil && info.Atim.Sec == longAgo.Unix()
	}
	gauge := filepath.Join(top, ".git")
	if os.Chtimes(gauge, longAgo, time.Time{}) != nil {
		return always
	}
	if _, err := os.ReadFile(gauge); err != nil || unread(gauge) { // the file system keeps no such times
		return always
	}
	watched := map[string]bool{}
	for _, name := range paths {
		path := filepath.Join(top, name)
		info, err := os.Lstat(path)
		if err == nil && !info.Mode().IsRegular() || err != nil && (strings.Contains(command, filepath.Base(name)) || packageFile().MatchString(filepath.Base(name))) {
			return always
		}
		for ; err != nil && path != top; _, err = os.Lstat(path) {
			path = filepath.Dir(path)
		}
		if !watched[path] && os.Chtimes(path, longAgo, time.Time{}) != nil {
			return always
		}
		watched[path] = true
	}
	return func() bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(watched)), func(path string) bool { return !unread(path) })
	}
}

// packageFile matches the names of the files that tell a package manager what to install.
var packageFile = plain.Pattern(`(?i)^(package\.json|.*[.-]lock(\.\w+|b)?|go\.(mod|sum|work)|requirements.*\.(txt|in)|pyproject\.toml|setup\.(py|cfg)|pipfile|cargo\.toml|` +
	`gemfile|composer\.json|pom\.xml|.*\.gradle(\.kts)?|pnpm-workspace\.yaml|\.(npmrc|yarnrc.*|nvmrc|tool-versions|gitmodules)|(gnu)?makefile)$`)
