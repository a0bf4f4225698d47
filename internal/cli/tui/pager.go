package tui

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/clipperhouse/displaywidth"

	"github.com/synlynk/synlynk/internal/cli/term"
)

// Pager is a window on a page whose lines wrap. It does no IO.
type Pager struct {
	Page
	Width, Height int
	// Follow keeps the window at the end as the page grows.
	Follow bool

	top place
}

// place is a row of the wrapped text. Its line counts the dropped ones too, so that it holds still as more are dropped.
type place struct{ line, row int }

func (a place) before(b place) bool { return cmp.Or(a.line-b.line, a.row-b.row) < 0 }

// Fold breaks a line into rows of at most width cells, after a space where there is one. The rows of an indented line are indented.
func Fold(line string, width int) (rows []string) {
	line, indent := strings.ReplaceAll(line, "\t", "    "), ""
	if strings.HasPrefix(line, "  ") && width > 20 {
		indent = "  "
	}
	for {
		row := displaywidth.Options{ControlSequences: true}.TruncateString(line, width, "")
		if len(row) == len(line) || row == "" {
			return append(rows, line)
		}
		if space := strings.LastIndexByte(row, ' '); space > len(row)/2 {
			row = row[:space+1]
		}
		rows, line = append(rows, row), indent+line[len(row):]
	}
}

func (p *Pager) rows(line int) []string { return Fold(p.Lines[line-p.Dropped].Text, p.Width) }

func (p *Pager) end() int { return p.Dropped + len(p.Lines) }

// move goes down by rows, or up if that is negative, and stops at either end.
func (p *Pager) move(at place, rows int) place {
	for at.row += rows; at.row < 0 && at.line > p.Dropped; {
		at.line--
		at.row += len(p.rows(at.line))
	}
	for at.line < p.end() && at.row >= len(p.rows(at.line)) {
		at = place{at.line + 1, at.row - len(p.rows(at.line))}
	}
	return place{at.line, max(at.row, 0)}
}

// window is where the window's top is, and the furthest that it can go.
func (p *Pager) window() (top, last place) {
	last = p.move(place{line: p.end()}, -p.Height)
	switch {
	case p.Follow || last.before(p.top):
		return last, last
	case p.top.line < p.Dropped:
		return place{line: p.Dropped}, last
	}
	return p.move(p.top, 0), last
}

// heading is the next one from a place, in a direction, or else that place.
func (p *Pager) heading(from place, step int) place {
	for line := from.line + step; line >= p.Dropped && line < p.end(); line += step {
		if p.Lines[line-p.Dropped].Style == headingStyle {
			return place{line: line}
		}
	}
	return from
}

// headingStyle marks the lines that begin a section or a file.
const headingStyle = term.Bold

// Press scrolls as a key asks. Reaching the end starts to follow it.
func (p *Pager) Press(key Key) {
	top, last := p.window()
	switch key {
	case Up, "k":
		top = p.move(top, -1)
	case Down, "j", Enter:
		top = p.move(top, 1)
	case PageUp, "b":
		top = p.move(top, -max(p.Height-1, 1))
	case PageDown, " ":
		top = p.move(top, max(p.Height-1, 1))
	case Home, "g":
		top = place{line: p.Dropped}
	case End, "G":
		top = last
	case "]", "[":
		top = p.heading(top, map[Key]int{"]": 1, "[": -1}[key])
	default:
		return
	}
	p.top, p.Follow = top, !top.before(last)
}

// Visible lists the rows in the window, and the numbers, from 1, of the first and last lines that they show.
func (p *Pager) Visible() (rows []Line, first, last int) {
	top, _ := p.window()
	for last = top.line; last < p.end() && len(rows) < p.Height; last++ {
		for _, row := range p.rows(last)[top.row:] {
			rows = append(rows, Line{p.Lines[last-p.Dropped].Style, row})
		}
		top.row = 0
	}
	return rows[:min(len(rows), p.Height)], top.line + 1, last
}

// Line is a line of text in one style.
type Line struct {
	Style term.Style
	Text  string
}

// Page is a stretch of a text's lines.
type Page struct {
	Lines   []Line
	Dropped int // how many came before them
}

// maxLine is the most bytes in a line of a scrollback. A longer one carries on in the next.
const maxLine = 2000

// Scrollback keeps the end of a text that may have any length. It is safe for concurrent use.
type Scrollback struct {
	// Keep is how many lines it holds.
	Keep int

	mu      sync.Mutex
	page    Page
	midLine bool
	changed bool
}

// Add appends text, which must hold no control character but newline and tab.
func (s *Scrollback) Add(style term.Style, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changed = true
	for text != "" {
		if !s.midLine {
			s.page.Lines = append(s.page.Lines, Line{Style: style})
		}
		if len(s.page.Lines) > s.Keep {
			s.page.Lines, s.page.Dropped = s.page.Lines[1:], s.page.Dropped+1
		}
		last := &s.page.Lines[len(s.page.Lines)-1]
		room := min(maxLine-len(last.Text), len(text))
		for back := 1; back < utf8.UTFMax && room > 0 && room < len(text) && !utf8.RuneStart(text[room]); back++ {
			room--
		}
		piece, _, _ := strings.Cut(text[:room], "\n")
		last.Text += strings.Clone(piece) // so that it does not keep a huge text alive
		text = text[len(piece):]
		s.midLine = text == ""
		text = strings.TrimPrefix(text, "\n")
	}
}

// Heading begins a section.
func (s *Scrollback) Heading(title string) {
	s.Add(term.Normal, "\n")
	s.Add(headingStyle, title+"\n")
}

// Changed returns what it holds, if that has changed since the last call.
func (s *Scrollback) Changed() (Page, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.changed {
		return Page{}, false
	}
	s.changed = false
	return Page{Lines: slices.Clone(s.page.Lines), Dropped: s.page.Dropped}, true
}
