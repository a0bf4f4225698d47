package land

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/job/confine"
	"github.com/synlynk/synlynk/internal/sys/git"
	"github.com/synlynk/synlynk/internal/sys/plain"
	"github.com/synlynk/synlynk/internal/sys/problem"
)

// hookScript commits what is staged, with the checkout's hooks, and leaves in $dir the message and how they changed the files.
// The files that tell a hook manager what to run are the base's, whatever the work has done to them.
// A hook that fails and has put files right gets a second try with those, as a person would give it.
const hookScript = `dir=$SYNLYNK_DRAFT; hooks=$SYNLYNK_HOOKS; base=$SYNLYNK_BASE; unset SYNLYNK_DRAFT SYNLYNK_HOOKS SYNLYNK_BASE
staged=$(git write-tree) || exit
for file in .pre-commit-config.yaml lefthook.yml .lefthook.yml; do
	if git cat-file -e "$base:$file" 2>/dev/null && ! git diff-tree --quiet "$base" "$staged" -- "$file"; then
		git update-index --assume-unchanged -- "$file" 2>/dev/null
		rm -f "$file" && git cat-file blob "$base:$file" >"$file"
	fi
done
commit() { git -c core.hooksPath="$hooks" -c gc.auto=0 -c maintenance.auto=false commit --quiet --no-gpg-sign --allow-empty --cleanup=whitespace --file="$dir/message"; }
commit || { ! git diff --quiet && git diff --name-only -z | git update-index -z --remove --stdin && commit; }
code=$?
git update-index --no-assume-unchanged -- $(git ls-files -- .pre-commit-config.yaml lefthook.yml .lefthook.yml)
[ $code = 0 ] && git log -1 --no-show-signature --format=%B >"$dir/message" && git diff-tree -r -p --binary --no-renames "$staged" HEAD >"$dir/patch"`

// runHooks passes a draft, whose files are staged in the workshop, through the user's hooks. They run guarded, since they run the work's code.
func (q *queue) runHooks(ctx context.Context, s *stack, l *layer, d git.Draft) (git.Draft, error) {
	checker, temp := q.checker(s, l.entry, hookScript, true), confine.Temp(l.job)
	if err := cmp.Or(confine.RemoveTemp(l.job), os.Mkdir(temp, 0o700), os.WriteFile(filepath.Join(temp, "message"), []byte(d.Message+"\n"), 0o600)); err != nil {
		return d, err
	}
	takeBack, err := q.lendPackages(ctx)
	defer takeBack()
	if err != nil {
		return d, err
	}
	checker.Env = checker.Env.WithAll(map[string]string{"SYNLYNK_DRAFT": temp, "SYNLYNK_HOOKS": q.policy.Hooks, "SYNLYNK_BASE": s.onto})
	if !q.rec.Project.Repo.HasIdentity(ctx) {
		checker.Env = git.Anonymous(checker.Env)
	}
	if check := checker.Run(ctx); !check.Passed() {
		said := strings.TrimSpace(cmp.Or(check.Output, "Nothing.") + "\n" + check.Denied)
		detail := "your git hooks refused its commit (" + cmp.Or(check.Problem, job.Quote(complaint(check.Output)), "they printed nothing") + ")"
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

// lendPackages links the checkout's Node packages into a workshop where no setup has installed any, since hooks run them by npx.
// The links are in a real folder, which is all that the usual line of .gitignore matches.
func (q *queue) lendPackages(ctx context.Context) (takeBack func(), err error) {
	const folder = "node_modules"
	from, to := filepath.Join(q.rec.Project.Root, folder), filepath.Join(q.shop.tree.Path, folder)
	packages, _ := os.ReadDir(from) // most projects have none
	if len(packages) == 0 || !q.shop.tree.Ignores(ctx, folder+"/") || os.Mkdir(to, 0o755) != nil {
		return func() {}, nil
	}
	for _, p := range packages {
		if p.Name() != ".cache" { // which tools write
			err = cmp.Or(err, os.Symlink(filepath.Join(from, p.Name()), filepath.Join(to, p.Name())))
		}
	}
	return func() { q.rec.WarnIf(os.RemoveAll(to)) }, err
}

var complains = plain.Pattern(`(?i)fail|error`)

// complaint is the last line of the hooks' output that speaks of a failure, or else the last. Those that passed print lines too.
func complaint(output string) string {
	lines := strings.Split(output, "\n")
	for _, line := range slices.Backward(lines) {
		if complains().MatchString(line) {
			return line
		}
	}
	return lines[len(lines)-1]
}

// scriptName matches the path of a file that a hook would run, where it might only read another.
var scriptName = plain.Pattern(`\.(sh|bash|py|[cm]?js|ts|rb|pl)$|/[^./]+$`)

// refuseChangedHooks refuses work that changes a script which a hook names, and so could choose how it is judged.
func (q *queue) refuseChangedHooks(l *layer) error {
	if q.policy.Hooks == "" || q.asked.Force || l.reverts != nil {
		return nil
	}
	words := strings.FieldsFunc(q.policy.Text(), func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`"'();&|=`, r) })
	for _, file := range l.changed {
		if scriptName().MatchString(file) && slices.ContainsFunc(words, func(word string) bool { return strings.HasSuffix("/"+word, "/"+file) }) {
			return problem.Refusal("concerns", "it changes %s, which your git hooks run", plain.Line(file)).Fix("see `synlynk jobs diff %s`; --force lands it", l.JobID)
		}
	}
	return nil
}
