package observatory

import (
	"fmt"
	"html/template"
	"slices"
	"strings"

	"github.com/sourcegraph/go-diff/diff"

	"github.com/synlynk/synlynk/internal/plain"
	"github.com/synlynk/synlynk/internal/problem"
)

// A page shows no more of a diff than this.
const (
	maxDiffBytes = 2 << 20
	maxDiffLines = 5000
	maxDiffLine  = 2000
)

type diffView struct {
	jobHead
	Files     []fileDiff
	Truncated bool
	Problem   *problem.Report
}

type fileDiff struct {
	Name, Note     string
	Added, Removed int
	Lines          []diffLine
}

type diffLine struct {
	Kind     string // add, del, hunk or empty
	Old, New int32  // 0 where it has no number
	Code     template.HTML
}

// Diff is the page of what a job changed.
func (s Site) Diff(id string) (Page, error) {
	j, err := s.jobs.WorkOf(id)
	if err != nil {
		return Page{}, err
	}
	v := diffView{}
	if v.jobHead, err = s.head(j, "diff"); err != nil {
		return Page{}, err
	}
	patch, err := s.jobs.Patch(j.ID, false, maxDiffBytes)
	if err != nil {
		v.Problem = new(problem.Of(err))
	}
	var whole bool
	v.Files, whole = parseDiff(patch.Diff)
	v.Truncated = patch.Truncated || !whole
	return s.page(j.ID+" · diff", pathOf(j.ID)+"/diff", "/", "diff", v), nil
}

// parseDiff reads each file's patch apart, so that one which was cut short spoils no other.
func parseDiff(patch string) (files []fileDiff, whole bool) {
	const opening = "\ndiff --git "
	room := maxDiffLines
	whole = true
	for _, part := range strings.Split("\n"+patch, opening)[1:] {
		part, _, binary := strings.Cut(part, "\nGIT binary patch\n")
		parsed, err := diff.ParseFileDiff([]byte(opening[1:] + strings.TrimSuffix(part, "\n") + "\n"))
		if err != nil || room <= 0 {
			whole = false
			continue
		}
		f := describe(parsed, binary)
		room, whole = room-len(f.Lines)-1, whole && len(f.Lines) < room
		f.Lines = f.Lines[:min(len(f.Lines), len(f.Lines)+room+1)]
		files = append(files, f)
	}
	return files, whole
}

func describe(parsed *diff.FileDiff, binary bool) fileDiff {
	from, to := strings.TrimPrefix(parsed.OrigName, "a/"), strings.TrimPrefix(parsed.NewName, "b/")
	has := func(header string) bool {
		return slices.ContainsFunc(parsed.Extended, func(line string) bool { return strings.HasPrefix(line, header) })
	}
	f := fileDiff{Name: to}
	switch {
	case has("deleted file"):
		f.Name, f.Note = from, "deleted"
	case has("new file"):
		f.Note = "new"
	case has("rename from"):
		f.Note = "was " + from
	case has("new mode"):
		f.Note = "mode changed"
	}
	if f.Name == "" || f.Name == "/dev/null" {
		f.Name = strings.TrimPrefix(parsed.Extended[0], "diff --git ")
	}
	if binary {
		f.Note = strings.TrimPrefix(f.Note+", binary", ", ")
	}
	lexer := lexerFor(f.Name)
	for _, hunk := range parsed.Hunks {
		old, now := hunk.OrigStartLine, hunk.NewStartLine
		f.Lines = append(f.Lines, diffLine{Kind: "hunk", Code: highlight(nil, fmt.Sprintf("@@ −%d +%d @@ %s", old, now, plain.Line(hunk.Section)))})
		for text := range strings.Lines(string(hunk.Body)) {
			line := diffLine{Old: old, New: now}
			switch text[0] {
			case '+':
				line.Kind, line.Old, f.Added = "add", 0, f.Added+1
			case '-':
				line.Kind, line.New, f.Removed = "del", 0, f.Removed+1
			}
			old, now = old+min(line.Old, 1), now+min(line.New, 1)
			if len(f.Lines) < maxDiffLines {
				line.Code = highlight(lexer, plain.Text(plain.Cut(strings.TrimSuffix(text[1:], "\n"), maxDiffLine)))
				f.Lines = append(f.Lines, line)
			}
		}
	}
	return f
}
