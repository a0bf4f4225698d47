package pages

import (
	"context"
	"html/template"

	"github.com/synlynk/synlynk/internal/sys/diff"
	"github.com/synlynk/synlynk/internal/sys/plain"
	"github.com/synlynk/synlynk/internal/sys/problem"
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
	Old, New int    // 0 where it has no number
	Code     template.HTML
}

// Diff is the page of what a job changed.
func (s Site) Diff(ctx context.Context, id string) (Page, error) {
	j, err := s.jobs.WorkOf(id)
	if err != nil {
		return Page{}, err
	}
	v := diffView{}
	if v.jobHead, err = s.head(j, "diff"); err != nil {
		return Page{}, err
	}
	patch, err := s.jobs.Patch(ctx, j, false, maxDiffBytes)
	if err != nil {
		v.Problem = new(problem.Of(err))
	}
	var whole bool
	v.Files, whole = parseDiff(patch.Diff)
	v.Truncated = patch.Truncated || !whole
	return s.page(j.ID+" · diff", pathOf(j.ID)+"/diff", "/", "diff", v), nil
}

// parseDiff reads git's patch, and colours its code.
func parseDiff(patch string) (files []fileDiff, whole bool) {
	parsed, whole := diff.Parse(patch, maxDiffLines)
	for _, p := range parsed {
		f, lexer := fileDiff{Name: p.Name, Note: p.Note, Added: p.Added, Removed: p.Removed}, lexerFor(p.Name)
		for _, line := range p.Lines {
			colour := lexer
			if line.Kind == diff.Remark {
				colour = nil
			}
			f.Lines = append(f.Lines, diffLine{string(line.Kind), line.Old, line.New, highlight(colour, plain.Text(plain.Cut(line.Text, maxDiffLine)))})
		}
		files = append(files, f)
	}
	return files, whole
}
