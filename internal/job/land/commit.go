package land

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/sys/git"
	"github.com/synlynk/synlynk/internal/sys/plain"
	"github.com/synlynk/synlynk/internal/sys/problem"
)

// commitAsUser makes a stack's commits again, through the user's hooks and with their signature.
// If the hooks refuse a layer, the stack ends beneath it.
func (q *queue) commitAsUser(ctx context.Context, s *stack) error {
	if !q.policy.Applies() || s.tip(len(s.layers)) == s.onto {
		return nil
	}
	if q.policy.Hooks != "" { // which may need what the setup installs
		for n := len(s.layers); ; n /= 2 {
			err := q.prepare(ctx, s, n)
			if err == nil {
				s.layers = s.layers[:n]
				break
			} else if n == 1 {
				s.cut(0, err)
				return nil
			}
		}
	}
	for i, l := range s.layers {
		if q.policy.Hooks != "" {
			q.progress("running your hooks on %s", l.ID)
		}
		if err := q.commitLayer(ctx, s, l, s.tip(i)); errors.Is(err, git.ErrSigning) {
			return signingRefusal(err)
		} else if _, refused := errors.AsType[*misfit](err); refused && !l.asOne && (len(l.tasks) > 1 || len(l.tasks[0].commits) > 1) {
			l.asOne, s.layers = true, s.layers[:i] // a later commit may put right what they refused
			break
		} else if err != nil {
			s.cut(i, err)
			break
		}
	}
	return ctx.Err()
}

// signingRefusal gives a failure to sign its code and its hint. Any other error stays as it is.
func signingRefusal(err error) error {
	if !errors.Is(err, git.ErrSigning) {
		return err
	}
	return problem.Refusal("signing", "%s", job.Quote(err.Error())).Fix("unlock your signing key, or run the command on a terminal, where it can ask you")
}

// cut refuses the layer at an index, and drops those above it.
func (s *stack) cut(at int, why error) {
	s.leftOut, s.layers = append(s.leftOut, leftOut{s.layers[at].entry, at, why}), s.layers[:at]
}

func (q *queue) commitLayer(ctx context.Context, s *stack, l *layer, tip string) (err error) {
	for _, t := range l.tasks {
		t.from = tip
		for _, d := range t.commits {
			if tip, err = q.remake(ctx, s, l, d, tip); err != nil {
				return err
			}
		}
		if t.underMerge != "" {
			if tip, err = q.mergeOf(ctx, s, l, git.Draft{Tree: tip, Parents: []string{t.from, tip}, Message: t.underMerge}); err != nil {
				return err
			}
		}
		t.tip = tip
	}
	l.tip = tip
	return nil
}

// mergeOf makes the merge that holds a task's commits. The hooks have seen its files, and now see its message.
func (q *queue) mergeOf(ctx context.Context, s *stack, l *layer, d git.Draft) (_ string, err error) {
	if q.policy.Hooks != "" {
		if err = q.resetForHooks(ctx, s, d.Tree); err == nil {
			d, err = q.runHooks(ctx, s, l, d)
		}
	}
	if err != nil {
		return "", err
	}
	return q.sign(ctx, d)
}

func (q *queue) resetForHooks(ctx context.Context, s *stack, commit string) error {
	if q.shop.tainted {
		if err := q.prepare(ctx, s, len(s.layers)); err != nil {
			return err
		}
	}
	return q.shop.tree.Reset(ctx, commit)
}

// remake makes a draft's commit on another parent, whose files the hooks may have changed.
func (q *queue) remake(ctx context.Context, s *stack, l *layer, d draft, parent string) (string, error) {
	made := d.Draft
	made.Parents = append([]string{parent}, d.Parents[1:]...)
	if q.policy.Hooks == "" {
		return q.sign(ctx, made)
	}
	if err := q.resetForHooks(ctx, s, parent); err != nil {
		return "", err
	}
	tree := q.shop.tree
	conflicts, err := tree.Pick(ctx, d.id)
	if len(conflicts) > 0 {
		return "", &misfit{"conflict", job.LandRefusal{Conflicts: conflicts, Detail: fmt.Sprintf("its work conflicts with %s in %s", l.Into, plain.List(conflicts))}}
	}
	if err == nil {
		made.Tree, err = tree.WriteTree(ctx)
	}
	if err == nil {
		made, err = q.runHooks(ctx, s, l, made)
	}
	if err != nil {
		return "", err
	}
	if l.Subject, _, _ = strings.Cut(made.Message, "\n"); made.Tree != d.Tree {
		changed, _ := q.rec.Project.Repo.ChangedFiles(ctx, parent, made.Tree) // git refuses all the same to write over an edit
		l.changed = append(l.changed, slices.DeleteFunc(changed, func(file string) bool { return slices.Contains(l.ticked, file) })...)
	}
	return q.sign(ctx, made)
}

// signLimit is how long signing may take with nobody there. It then waits for a passphrase or a touch.
const signLimit = 15 * time.Second

func (q *queue) sign(ctx context.Context, d git.Draft) (string, error) {
	repo := *q.rec.Project.Repo
	if q.unattended {
		limited, cancel := context.WithTimeout(ctx, signLimit)
		defer cancel()
		commit, err := repo.Unattended().Make(limited, d, q.policy.Sign)
		if err != nil && limited.Err() != nil && ctx.Err() == nil {
			err = fmt.Errorf("%w, since that waits for a person", git.ErrSigning)
		}
		return commit, err
	}
	return repo.Make(ctx, d, q.policy.Sign)
}
