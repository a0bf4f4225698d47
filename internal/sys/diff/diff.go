// Package diff reads git's patches into files and numbered lines, for a terminal or a page to show.
package diff

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// File is what a patch does to one file.
type File struct {
	Name string
	// Note says what else than its lines has changed, such as "new" or "was old.go, binary".
	Note           string
	Added, Removed int
	Lines          []Line
}

// Kind is the part that a line plays.
type Kind string

// The kinds.
const (
	Context Kind = ""
	Added   Kind = "add"
	Removed Kind = "del"
	Remark  Kind = "hunk" // a hunk's heading, or that a file has no last line end
)

// Line is one line of a file's changes. Its text is as the file has it, control characters included.
type Line struct {
	Kind     Kind
	Old, New int // 0 where it has no number
	Text     string
}

// Parse reads a patch, which may be cut anywhere, and keeps at most limit lines of it. whole says that none was left out for that.
func Parse(patch string, limit int) (files []File, whole bool) {
	parsed, _, err := gitdiff.Parse(strings.NewReader(patch))
	if err != nil {
		parsed, _, _ = gitdiff.Parse(strings.NewReader(mend(patch))) // it gives the files before what it cannot read
	}
	for _, p := range parsed {
		if limit <= 0 {
			return files, false
		}
		f := fileOf(p)
		kept := min(len(f.Lines), limit-1)
		limit -= 1 + len(f.Lines)
		f.Lines = f.Lines[:kept]
		files = append(files, f)
	}
	return files, limit >= 0
}

// mend gives the last hunk of a patch that was cut the length that is left of it.
func mend(patch string) string {
	patch = patch[:strings.LastIndexByte(patch, '\n')+1]
	start := strings.LastIndex(patch, "\n@@ -") + 1
	if start == 0 || strings.Contains(patch[start:], "\ndiff --git ") {
		return patch
	}
	heading, body, _ := strings.Cut(patch[start:], "\n")
	count := func(mark string) int { return strings.Count("\n"+body, "\n"+mark) }
	if count("-")+count("+") == 0 {
		return patch[:start]
	}
	ranges := strings.Fields(heading)
	from, _, _ := strings.Cut(ranges[1], ",")
	to, _, _ := strings.Cut(ranges[min(2, len(ranges)-1)], ",")
	return fmt.Sprintf("%s@@ %s,%d %s,%d @@\n%s", patch[:start], from, count(" ")+count("-"), to, count(" ")+count("+"), body)
}

func fileOf(p *gitdiff.File) File {
	f := File{Name: cmp.Or(p.NewName, p.OldName)}
	var notes []string
	for _, n := range []struct {
		holds bool
		note  string
	}{
		{p.IsNew, "new"}, {p.IsDelete, "deleted"}, {p.IsRename, "was " + p.OldName},
		{!p.IsNew && p.NewMode != 0 && p.NewMode != p.OldMode, "mode changed"}, {p.IsBinary, "binary"},
	} {
		if n.holds {
			notes = append(notes, n.note)
		}
	}
	f.Note = strings.Join(notes, ", ")
	for _, hunk := range p.TextFragments {
		f.addHunk(hunk)
	}
	return f
}

func (f *File) addHunk(hunk *gitdiff.TextFragment) {
	old, now := int(hunk.OldPosition), int(hunk.NewPosition)
	f.Added, f.Removed = f.Added+int(hunk.LinesAdded), f.Removed+int(hunk.LinesDeleted)
	f.Lines = append(f.Lines, Line{Kind: Remark, Text: strings.TrimSpace(fmt.Sprintf("@@ −%d +%d @@ %s", old, now, hunk.Comment))})
	for _, l := range hunk.Lines {
		line := Line{Text: strings.TrimSuffix(l.Line, "\n")}
		if l.Old() {
			line.Old, old = old, old+1
		}
		if l.New() {
			line.New, now = now, now+1
		}
		line.Kind = map[gitdiff.LineOp]Kind{gitdiff.OpAdd: Added, gitdiff.OpDelete: Removed}[l.Op]
		if f.Lines = append(f.Lines, line); l.NoEOL() {
			f.Lines = append(f.Lines, Line{Kind: Remark, Text: "No newline at end of file"})
		}
	}
}
