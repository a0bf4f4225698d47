package tui

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/synlynk/synlynk/internal/cli/jobview"
	"github.com/synlynk/synlynk/internal/cli/term"
	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/project/price"
	"github.com/synlynk/synlynk/internal/service"
	"github.com/synlynk/synlynk/internal/service/board"
	"github.com/synlynk/synlynk/internal/sys/plain"
)

// frame lays the view out in exactly height lines, scrolling as it must to show the selection.
func (s *state) frame(screen *term.Screen, height int, now time.Time) []string {
	panel := s.panel(screen, height)
	room := max(height-len(panel)-3, 1)
	var title, position string
	var body []string
	if s.reading.verb != "" {
		title, body, position = s.pagerBody(screen, room)
	} else if s.stepping {
		title = screen.Paint(term.Bold, "synlynk jobs review")
		if len(s.busy) > 0 {
			body = []string{screen.Paint(term.Dim, "Waiting for "+plain.List(slices.Sorted(maps.Keys(s.busy)))+"…")}
		}
	} else {
		title = s.summary(screen)
		body, position = s.listBody(screen, room, now)
	}
	rule := strings.Repeat("─", max(screen.Width-len(position)-2, 0)) + position + "──"
	lines := slices.Concat([]string{title}, body, make([]string, max(room-len(body), 0)), []string{screen.Paint(term.Dim, rule)}, panel, []string{s.legend(screen)})
	return lines[max(len(lines)-height, 0):]
}

func (s *state) summary(screen *term.Screen) string {
	parts := []string{screen.Paint(term.Bold, "synlynk jobs")}
	if only := plain.Line(s.filter.Agent + " " + string(s.filter.Status)); only != "" {
		parts[0] += " (" + only + ")"
	}
	count, usd := map[job.Lane]int{}, 0.0
	for _, item := range s.items {
		count[item.Lane]++
		usd += item.CostUSD
	}
	words := map[job.Lane]string{job.LaneReady: "ready", job.LaneDecide: "to decide", job.LaneActive: "under way"}
	for _, lane := range board.Lanes() {
		if count[lane] > 0 && words[lane] != "" {
			parts = append(parts, screen.Paint(jobview.LaneStyle(lane), fmt.Sprint(count[lane], " ", words[lane])))
		}
	}
	if usd > 0 {
		parts = append(parts, plain.Dollars(usd))
	}
	return strings.Join(parts, screen.Paint(term.Dim, " · "))
}

func (s *state) emptyBody(screen *term.Screen) []string {
	switch {
	case !s.loaded:
		return nil
	case s.filter != service.ListRequest{}:
		return []string{"", "  No job matches the filter. One will appear here as soon as it does."}
	}
	return []string{"", "  No jobs. Start one in another terminal, and it will appear here:", "",
		screen.Paint(term.Cyan, `    synlynk dispatch --task "fix the flaky test"`),
		screen.Paint(term.Cyan, `    synlynk run "add a --json flag to export"`),
		screen.Paint(term.Cyan, `    synlynk dispatch --from-todo`)}
}

func (s *state) listBody(screen *term.Screen, room int, now time.Time) (body []string, position string) {
	if len(s.items) == 0 {
		body = s.emptyBody(screen)
		return body[:min(len(body), room)], ""
	}
	items := slices.Clone(s.items)
	for i, item := range items {
		items[i].State = cmp.Or(map[viewVerb]string{landItem: "landing…", cancelItem: "cancelling…", discardItem: "discarding…"}[s.busy[item.ID]], item.State)
	}
	header, table := jobview.BoardTable(screen, items, now)
	var rows []string
	var first, last int // the selection's rows, with the heading that stands just above it
	for i, item := range items {
		begins := len(rows)
		if heading := jobview.LaneHeading(screen, items, i); heading != "" {
			rows = append(rows, "", heading)
		}
		if i == s.at {
			rows = append(rows, screen.Paint(term.Cyan, "❯ ")+screen.Paint(term.Reverse, item.ID)+strings.TrimPrefix(table[i], item.ID))
		} else {
			rows = append(rows, "  "+table[i])
		}
		if note := plain.Line(item.Note); note != "" && item.Lane != job.LaneDone {
			rows = append(rows, screen.Paint(term.Dim, "    "+note))
		}
		if i == s.at {
			first, last = begins, len(rows)
		}
	}
	if room > 4 {
		body, room = []string{"  " + header}, room-1
	}
	s.scroll = max(min(s.scroll, first, len(rows)-room), last-room, 0)
	if len(rows) > room {
		position = fmt.Sprintf(" %d of %d ", s.at+1, len(items))
	}
	return append(body, rows[s.scroll:min(s.scroll+room, len(rows))]...), position
}

func (s *state) pagerBody(screen *term.Screen, room int) (title string, body []string, position string) {
	item, _ := s.subject()
	title = screen.Paint(term.Bold, string(s.reading.verb)+" of "+s.reading.item.ID) + "  " + screen.Paint(jobview.LaneStyle(item.Lane), item.State) + "  "
	if j := s.reading.item.Job; s.reading.verb == showLog && j.RunID != "" {
		title += screen.Paint(term.Dim, fmt.Sprintf("(%s, %s)  ", j.Agent, j.ID))
	}
	if s.reading.verb == showReview {
		title += screen.Paint(term.Dim, facts(item))
	} else {
		title += plain.Line(item.Task)
	}
	if s.stepping {
		title = fmt.Sprintf("%d/%d ", len(s.passed)+1, len(s.passed)+1+len(s.ahead())) + title
	}

	s.pager.Width, s.pager.Height = screen.Width, room
	rows, first, last := s.pager.Visible()
	if len(rows) == 0 {
		return title, []string{screen.Paint(term.Dim, "Nothing yet.")}, ""
	}
	for _, row := range rows {
		body = append(body, screen.Paint(row.Style, row.Text))
	}
	position = fmt.Sprintf(" %d-%d of %d ", first, last, s.pager.Dropped+len(s.pager.Lines))
	if s.pager.Dropped > 0 && first == s.pager.Dropped+1 {
		position = " `synlynk logs " + s.reading.item.Job.ID + "` has the start;" + position
	} else if s.reading.verb == showLog && s.pager.Follow && !item.Status.Final() {
		position = " following;" + position
	}
	return title, body, position
}

// panel is what stands under the rule: a notice, or else what the selection's row had no room for.
func (s *state) panel(screen *term.Screen, height int) (panel []string) {
	fold := func(lines ...Line) (rows []string) {
		for _, line := range lines {
			for _, row := range Fold(line.Text, screen.Width) {
				rows = append(rows, screen.Paint(line.Style, row))
			}
		}
		return rows
	}
	item, ok := s.selected()
	size := 0
	if ok && s.reading.verb == "" && !s.stepping && height >= 16 {
		size = min(height/4+1, 8) // fixed, so that the list holds still as the selection moves
	}
	switch {
	case s.typing.verb != "":
		label := map[viewVerb]string{replyItem: "Reply to ", setMessage: "Subject of "}[s.typing.verb] + s.typing.item.ID + ": "
		panel = fold(styledLines(term.Normal, label+s.typing.text+"▏")...)
		panel = panel[max(len(panel)-height/2, 0):]
	case len(s.notice) > 0:
		panel = fold(s.notice...)
		panel = panel[max(len(panel)-height/2, 0):]
	case size > 0:
		for _, part := range details(item) {
			rows := fold(part)
			panel = append(panel, rows[:min(len(rows), 2)]...)
		}
		panel = panel[:min(len(panel), size)]
	}
	return append(panel, make([]string, max(size-len(panel), 0))...)
}

// facts is an item's agent, size and cost, in a few words.
func facts(item board.Item) string {
	parts := []string{item.Agent}
	if item.Status.Final() {
		parts = append(parts, plain.Count(item.Files, "file"))
	}
	if item.CostUSD > 0 {
		parts = append(parts, price.Label(item.CostUSD, item.CostSource))
	}
	return strings.Join(parts, " · ")
}

// details is what the pane under the list says of an item, the most telling first.
func details(item board.Item) []Line {
	work := item.Work
	lines := []Line{{Text: plain.Line(item.Task)}, {term.Yellow, plain.Line(item.Brief)}}
	if work.Result != "" {
		lines = append(lines, Line{term.Dim, "It says: " + plain.Line(work.Result)})
	}
	lines = append(lines, Line{term.Dim, strings.TrimSuffix(facts(item)+": "+plain.Line(plain.List(work.FilesChanged)), ": ")})
	if work.Verify != nil && work.Verify.Passed() {
		lines = append(lines, Line{term.Green, "Passed: " + plain.Line(work.Verify.Command)})
	}
	return slices.DeleteFunc(lines, func(l Line) bool { return l.Text == "" })
}

// legend is the question, or else the keys that do something now. Those that matter least come last, and go if there is no room.
func (s *state) legend(screen *term.Screen) string {
	if question := s.question(); question != "" {
		return screen.Paint(term.Yellow, question) + screen.Paint(term.Bold, " y/n")
	}
	var keys []string
	item, ok := s.subject()
	for _, a := range actions() {
		if ok && whyNot(a.verb, item) == "" {
			keys = append(keys, string(a.key)+" "+a.label)
		}
	}
	switch {
	case s.typing.verb != "":
		keys = []string{"enter " + map[viewVerb]string{replyItem: "send", setMessage: "keep"}[s.typing.verb], "esc leave", "ctrl-u clear"}
	case !ok:
		keys = []string{"q quit"}
	case s.stepping && s.reading.verb == showReview:
		keys = append(keys, "s skip", "q quit", "][ file", "p back", "l log", "↑↓ scroll")
	case s.reading.verb != "":
		keys = append(keys, "q back", "l log", "d diff", "][ file", "↑↓ scroll")
	default:
		keys = append(keys, "q quit", "v review", "l log", "d diff", "↑↓ select")
	}
	for len(keys) > 1 && utf8.RuneCountInString(strings.Join(keys, "  ")) > screen.Width {
		keys = keys[:len(keys)-1]
	}
	for i, entry := range keys {
		key, does, _ := strings.Cut(entry, " ")
		keys[i] = screen.Paint(term.Bold, key) + " " + screen.Paint(term.Dim, does)
	}
	return strings.Join(keys, "  ")
}
