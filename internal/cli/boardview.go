package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/synlynk/synlynk/internal/board"
	"github.com/synlynk/synlynk/internal/plain"
	"github.com/synlynk/synlynk/internal/ui"
)

func laneStyle(l board.Lane) ui.Style {
	return map[board.Lane]ui.Style{board.Ready: ui.Green, board.Decision: ui.Red, board.Underway: ui.Cyan, board.Settled: ui.Dim}[l]
}

func boardHeader() []string {
	return []string{"JOB", "AGENT", "STATUS", "FILES", "COST", "AGE", "TASK"}
}

func boardRow(screen *ui.Screen, item board.Item) []string {
	files := "-"
	if item.Status.Final() {
		files = fmt.Sprint(item.Files)
	}
	return []string{item.ID, item.Agent, screen.Paint(laneStyle(item.Lane), item.State), files, price(item.CostUSD, item.CostSource),
		ui.Span(time.Since(item.CreatedAt)), plain.Cut(plain.Line(item.Task), 80)}
}

// renderBoard is one table, with a heading for each lane and a note under each item that needs one.
func (a *app) renderBoard(items []board.Item) {
	if len(items) == 0 {
		a.out.Printf("%s\n", noJobs)
		return
	}
	rows, count := make([][]string, len(items)), map[board.Lane]int{}
	var ready []string
	for i, item := range items {
		rows[i] = boardRow(a.out, item)
		if count[item.Lane]++; item.Lane == board.Ready {
			ready = append([]string{item.ID}, ready...)
		}
	}
	lines := strings.SplitAfter(a.out.Columns(boardHeader(), rows), "\n")
	a.out.Printf("%s", lines[0])
	for i, item := range items {
		if i == 0 || item.Lane != items[i-1].Lane {
			a.out.Printf("\n%s\n", a.out.Paint(ui.Bold, fmt.Sprintf("%s (%d)", item.Lane.Title(), count[item.Lane])))
		}
		a.out.Printf("%s", lines[i+1])
		if note := plain.Line(item.Note); note != "" && item.Lane == board.Underway {
			a.out.Printf("%s\n", a.out.Fit(a.out.Paint(ui.Dim, "  "+note)))
		} else if note != "" && (item.Lane != board.Settled || item.Job.PRURL != "") {
			a.out.Printf("%s\n", a.out.Paint(ui.Dim, a.out.Indent(note, 2)))
		}
	}
	if len(ready) > 0 {
		a.hint("\nto land what is ready: synlynk jobs land " + strings.Join(ready, " "))
	}
}
