package land

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/job/confine"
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
			if tip, err = q.sign(ctx, git.Draft{Tree: tip, Parents: []string{t.from, tip}, Message: t.underMerge}); err != nil {
				return err
			}
		}
		t.tip = tip
	}
	l.tip = tip
	return nil
}

// remake makes a draft's commit on another parent, whose files the hooks may have changed.
func (q *queue) remake(ctx context.Context, s *stack, l *layer, d draft, parent string) (string, error) {
	made := d.Draft
	made.Parents = append([]string{parent}, d.Parents[1:]...)
	if q.policy.Hooks == "" {
		return q.sign(ctx, made)
	}
	if q.shop.tainted {
		if err := q.prepare(ctx, s, len(s.layers)); err != nil {
			return "", err
		}
	}
	tree := q.shop.tree
	if err := tree.Reset(ctx, parent); err != nil {
		return "", err
	}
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

// hookScript commits what is staged, with the checkout's hooks, and leaves in $dir the message and how they changed the files.
// The files that tell a hook manager what to run are the base's, whatever the work has done to them.
const hookScript = `dir=$SYNLYNK_DRAFT; hooks=$SYNLYNK_HOOKS; base=$SYNLYNK_BASE; unset SYNLYNK_DRAFT SYNLYNK_HOOKS SYNLYNK_BASE
staged=$(git write-tree) || exit
for file in .pre-commit-config.yaml lefthook.yml .lefthook.yml; do
	if git cat-file -e "$base:$file" 2>/dev/null && ! git diff-tree --quiet "$base" "$staged" -- "$file"; then
		git update-index --assume-unchanged -- "$file" 2>/dev/null
		rm -f "$file" && git cat-file blob "$base:$file" >"$file"
	fi
done
git -c core.hooksPath="$hooks" -c gc.auto=0 -c maintenance.auto=false commit --quiet --no-gpg-sign --allow-empty --cleanup=whitespace --file="$dir/message"
code=$?
git update-index --no-assume-unchanged -- $(git ls-files -- .pre-commit-config.yaml lefthook.yml .lefthook.yml)
[ $code = 0 ] && git log -1 --no-show-signature --format=%B >"$dir/message" && git diff-tree -r -p --binary --no-renames "$staged" HEAD >"$dir/patch"`

// runHooks passes a draft, whose files are staged in the workshop, through the user's hooks. They run guarded, since they run the work's code.
func (q *queue) runHooks(ctx context.Context, s *stack, l *layer, d git.Draft) (git.Draft, error) {
	checker, temp := q.checker(s, l.entry, hookScript, true), confine.Temp(l.job)
	if err := cmp.Or(confine.RemoveTemp(l.job), os.Mkdir(temp, 0o700), os.WriteFile(filepath.Join(temp, "message"), []byte(d.Message+"\n"), 0o600)); err != nil {
		return d, err
	}
	// Hooks find their tools in the checkout's own packages, where no setup has installed them here.
	path := checker.Env.Get("PATH") + string(filepath.ListSeparator) + filepath.Join(q.rec.Project.Root, "node_modules", ".bin")
	checker.Env = checker.Env.WithAll(map[string]string{"SYNLYNK_DRAFT": temp, "SYNLYNK_HOOKS": q.policy.Hooks, "SYNLYNK_BASE": s.onto, "PATH": path})
	if !q.rec.Project.Repo.HasIdentity(ctx) {
		checker.Env = git.Anonymous(checker.Env)
	}
	if check := checker.Run(ctx); !check.Passed() {
		said := strings.TrimSpace(cmp.Or(check.Output, "Nothing.") + "\n" + check.Denied)
		detail := "your git hooks refused its commit (" + cmp.Or(check.Problem, job.Quote(lastLine(check.Output)), "they printed nothing") + ")"
		return d, &misfit{"hook", job.LandRefusal{Detail: strings.TrimRight(detail+". "+check.Denied, ". "), Hook: said}}
	}
	left, err := os.OpenRoot(temp) // so that no link leads a read elsewhere
	if err != nil {
		return d, err
	}
	message, messageErr := left.ReadFile("message")
	patch, patchErr := left.ReadFile("patch")
	if err := errors.Join(messageErr, patchErr, left.Close()); err != nil {
		return d, err
	}
	d.Message = withTrailersOf(d.Message, string(message))
	d.Tree, err = q.shop.tree.Patched(ctx, d.Tree, string(patch))
	return d, err
}

func lastLine(text string) string { return text[strings.LastIndexByte(text, '\n')+1:] }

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
