// Package verify runs a job's verify command, and holds its changes against its scope.
package verify

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/job/confine"
	"github.com/synlynk/synlynk/internal/project"
	"github.com/synlynk/synlynk/internal/sys/git"
	"github.com/synlynk/synlynk/internal/sys/guard"
	"github.com/synlynk/synlynk/internal/sys/plain"
	"github.com/synlynk/synlynk/internal/sys/problem"
	"github.com/synlynk/synlynk/internal/sys/proc"
	"github.com/synlynk/synlynk/internal/sys/secret"
)

const (
	checkHead = 8 << 20 // how much of the start of a verify command's output its log keeps
	checkTail = 4 << 10 // how much of the end, which the job's row has too
)

// Command is the one that a job's options ask for, or empty.
func Command(o job.Options, s project.Settings) string {
	if o.ReadOnly {
		return ""
	}
	return strings.TrimSpace(*cmp.Or(o.Verify, &s.Verify))
}

// Checker runs a verify command in a worktree.
type Checker struct {
	Command string
	Limit   time.Duration
	// Cell has the worktree, and confines the command.
	Cell    confine.Cell
	Dir     string // the folder of the worktree in which to run; empty for the top
	Env     proc.Env
	Secrets []string // what is masked in its output, beside those of env
	Log     string
	// Sweep ends all that the command has started.
	Sweep func(leader proc.ID)
	// Contained gives the command a process that adopts its orphans. A supervisor does that itself.
	Contained bool
}

// Run returns once the command, and everything that it started, has ended.
func (c Checker) Run(ctx context.Context) job.Check {
	known := slices.Concat(c.Env, c.Secrets)
	check, began := job.Check{Command: secret.Text(c.Command, known), Log: c.Log}, time.Now()
	output := &boundedLog{}
	code, confined, err := c.execute(ctx, output)
	switch {
	case ctx.Err() != nil && err != nil:
		check.Problem = job.CheckCancelled
	case errors.Is(err, context.DeadlineExceeded):
		check.Problem = "was stopped at its time limit of " + plain.Duration(c.Limit)
	case err != nil:
		check.Problem = "could not be run (" + job.Quote(err.Error()) + ")"
	default:
		check.ExitCode = &code
	}
	check.Seconds = time.Since(began).Round(time.Millisecond).Seconds()
	masked := secret.Text(plain.Text(strings.ToValidUTF8(string(output.last(checkTail+secret.Margin)), "")), known)
	check.Output = strings.TrimSpace(strings.ToValidUTF8(masked[max(len(masked)-checkTail, 0):], ""))
	if err == nil && code != 0 {
		check.Denied = confined.Explain(output.denials, check.Output)
	}
	return check
}

func (c Checker) execute(ctx context.Context, output *boundedLog) (code int, confined confine.Confined, err error) {
	if ctx.Err() != nil {
		return 0, confined, ctx.Err()
	}
	if output.file, err = os.OpenFile(c.Log, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600); err != nil {
		return 0, confined, err
	}
	defer output.close()
	r, w, err := os.Pipe()
	if err != nil {
		return 0, confined, err
	}
	defer func() { _, _ = r.Close(), w.Close() }() // they hold nothing unwritten
	cmd := exec.Command(job.Shell, "-c", c.Command)
	if cmd.Dir, err = c.Cell.Tree.Folder(c.Dir); err != nil {
		return 0, confined, err
	}
	cmd.Env, cmd.Stdout, cmd.Stderr = git.Scrub(c.Env).Without("SYNLYNK_TRUST").With("PWD", cmd.Dir), w, w
	if confined, err = c.Cell.Command(ctx, cmd); err != nil {
		return 0, confined, err
	}
	defer func() { err = errors.Join(err, confined.Close()) }()
	if c.Contained && !c.Cell.Job.Options.Sandbox { // nothing outlives a sandbox
		if err := proc.PutInContainer(cmd); err != nil {
			return 0, confined, err
		}
	}
	child, err := proc.Start(cmd)
	if err = errors.Join(err, w.Close()); err != nil {
		return 0, confined, err
	}
	var copying sync.WaitGroup
	copying.Go(func() { _, _ = io.Copy(output, r) }) // it ends with the pipe, or at the deadline below
	ctx, cancel := context.WithTimeout(ctx, c.Limit)
	defer cancel()
	select {
	case <-child.Done:
		code = child.Code
	case <-ctx.Done():
		err = ctx.Err()
	}
	c.Sweep(child.ID)
	_ = r.SetReadDeadline(time.Now().Add(2 * time.Second)) // for a writer that is out of reach
	copying.Wait()
	return code, confined, err
}

// boundedLog keeps the start of a stream in a file, and its end in memory.
type boundedLog struct {
	file *os.File
	size int
	tail []byte
	// denials has the latest lines that tell of a denied path.
	denials []string
}

func (e *boundedLog) Write(p []byte) (int, error) {
	_, _ = e.file.Write(p[:min(len(p), max(checkHead-e.size, 0))]) // on a full disk the tail still tells the story
	e.size += len(p)
	begun := e.last(1 << 10) // a line may come in pieces
	e.denials = guard.Denials(e.denials, string(begun[bytes.LastIndexByte(begun, '\n')+1:])+string(p))
	if e.tail = append(e.tail, p...); len(e.tail) > 16*checkTail {
		e.tail = append(e.tail[:0], e.last(checkTail+secret.Margin)...)
	}
	return len(p), nil
}

func (e *boundedLog) last(n int) []byte { return e.tail[max(len(e.tail)-n, 0):] }

func (e *boundedLog) close() {
	if past, end := e.size-checkHead, e.last(checkTail); past > len(end) {
		_, _ = fmt.Fprintf(e.file, "\n[synlynk left out %d bytes]\n%s", past-len(end), end)
	} else if past > 0 {
		_, _ = e.file.Write(e.tail[len(e.tail)-past:])
	}
	_ = e.file.Close()
}

// CheckScope refuses a pattern that could match no file of the repository.
func CheckScope(patterns []string) error {
	for _, pattern := range patterns {
		if clean := path.Clean(pattern); !doublestar.ValidatePattern(pattern) || path.IsAbs(clean) || strings.HasPrefix(clean+"/", "../") {
			return problem.Invalid("scope_paths", "cannot hold %q", pattern).
				Fix("give paths or globs from the repository's root, such as docs or 'src/**/*.go'")
		}
	}
	return nil
}

// OutOfScope picks the files that lie outside any of some scopes. A scope is patterns,
// each of which covers what it matches from the root, and all that lies under that.
func OutOfScope(scopes [][]string, files []string) (outside []string) {
	for _, file := range files {
		if slices.ContainsFunc(scopes, func(patterns []string) bool {
			return !slices.ContainsFunc(patterns, func(pattern string) bool { return covers(path.Clean(pattern), file) })
		}) {
			outside = append(outside, file)
		}
	}
	return outside
}

func covers(pattern, name string) bool {
	return pattern == name || name != "." && (doublestar.MatchUnvalidated(pattern, name) || covers(pattern, path.Dir(name)))
}
