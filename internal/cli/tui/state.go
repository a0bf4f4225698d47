package tui

import (
	"maps"
	"slices"
	"strings"

	"github.com/synlynk/synlynk/internal/cli/term"
	"github.com/synlynk/synlynk/internal/service"
	"github.com/synlynk/synlynk/internal/service/board"
)

// viewVerb is something that the live view can be asked to do.
type viewVerb string

const (
	quitView   viewVerb = "quit"
	showLog    viewVerb = "log"
	showDiff   viewVerb = "diff"
	showReview viewVerb = "review"
	showList   viewVerb = "list"
	// editMessage fetches the message for a person to edit, and setMessage keeps theirs.
	editMessage   viewVerb = "edit"
	setMessage    viewVerb = "message"
	cancelItem    viewVerb = "cancel"
	landItem      viewVerb = "land"
	replyItem     viewVerb = "reply"
	acceptItem    viewVerb = "accept"
	retryItem     viewVerb = "retry"
	reconcileItem viewVerb = "reconcile"
	discardItem   viewVerb = "discard"
)

// viewOrder is work for the view's loop. The zero one is none.
type viewOrder struct {
	verb viewVerb
	item board.Item
	text string // a reply or a message
}

// state is all that a view shows. It does no IO: keys and news change it, and it answers with orders.
type state struct {
	filter service.ListRequest
	items  []board.Item
	loaded bool
	at     int // the selected item
	scroll int // the list's first row on the screen

	// reading is the log, diff or review that is open, asking what a y would do, and typing what Enter would.
	reading, asking, typing viewOrder
	// body is the rest of a message whose subject is being typed.
	body  string
	pager Pager
	// busy holds the items to which something is being done.
	busy map[string]viewVerb
	// notice stays until it has been on the screen and a key is pressed.
	notice []Line

	// stepping marks `jobs review`. passed holds the items that it has been through, in order, and history what was done to them.
	stepping bool
	passed   []string
	history  []Line
	// next is a second order, for the loop to take after the one that it was given.
	next viewOrder
}

func (s *state) selected() (board.Item, bool) {
	if s.at < len(s.items) {
		return s.items[s.at], true
	}
	return board.Item{}, false
}

func (s *state) hides(item board.Item) bool {
	return s.filter.Status != "" && item.Status != s.filter.Status ||
		s.filter.Agent != "" && !slices.Contains(strings.Split(item.Agent, "+"), s.filter.Agent)
}

// find is the place of an item, or else of the job that took over from it, or -1.
func (s *state) find(id string) int {
	if i := slices.IndexFunc(s.items, func(item board.Item) bool { return item.ID == id }); i >= 0 {
		return i
	}
	return slices.IndexFunc(s.items, func(item board.Item) bool { return item.Job.ParentID == id })
}

// update takes a new board. The selection stays on its item, and a log that is being followed moves on to the item's next job.
func (s *state) update(items []board.Item) viewOrder {
	was, had := s.selected()
	s.items, s.loaded = slices.DeleteFunc(slices.Clone(items), s.hides), true
	if i := s.find(was.ID); had && i >= 0 {
		s.at = i
	}
	s.move(0)
	if s.stepping && (s.reading.verb == "" || s.find(s.reading.item.ID) < 0) && s.typing.verb == "" && s.asking.verb == "" {
		return s.step()
	}
	open := s.reading.item
	if s.reading.verb == showLog && s.pager.Follow {
		if i := s.find(open.ID); i >= 0 && (s.items[i].Job.ID != open.Job.ID || s.items[i].Job.Agent != open.Job.Agent) {
			return s.open(showLog, s.items[i])
		}
	}
	return viewOrder{}
}

func (s *state) move(by int) { s.at = max(min(s.at+by, len(s.items)-1), 0) }

func (s *state) open(verb viewVerb, item board.Item) viewOrder {
	s.reading, s.pager = viewOrder{verb: verb, item: item}, Pager{Follow: verb == showLog}
	return s.reading
}

func (s *state) say(text string) viewOrder {
	s.notice = []Line{{Style: term.Yellow, Text: text}}
	return viewOrder{}
}

// ended takes the outcome of an order.
func (s *state) ended(o viewOrder, outcome []Line) viewOrder {
	delete(s.busy, o.item.ID)
	if s.asking.verb == quitView && len(s.busy) == 0 { // there is nothing left to stop
		s.asking = viewOrder{}
	}
	if s.notice = append(s.notice, outcome...); s.stepping && o.verb != setMessage {
		s.history = append(s.history, outcome...)
	}
	if s.reading.verb == showReview && s.reading.item.ID == o.item.ID { // it has changed
		return s.open(showReview, s.reading.item)
	}
	return viewOrder{}
}

func (s *state) press(key Key) viewOrder {
	s.notice = nil
	switch {
	case key == Interrupt:
		return viewOrder{verb: quitView}
	case s.typing.verb != "":
		return s.typeKey(key)
	case s.asking.verb != "":
		return s.answer(key == "y" || key == "Y")
	case key == "q" || key == Escape:
		return s.back()
	case s.stepping && (key == "s" || key == "n" || key == "right"):
		return s.step()
	case s.stepping && (key == "p" || key == "left"):
		return s.stepBack()
	case key == "l", key == "d", key == "v", key == Enter && s.reading.verb == "":
		return s.show(key)
	case verbOf(key) != "":
		return s.act(verbOf(key))
	case s.reading.verb != "":
		s.pager.Press(key)
	default:
		const page = 8
		s.move(map[Key]int{
			Up: -1, "k": -1, Down: 1, "j": 1, PageUp: -page, "b": -page, PageDown: page, " ": page,
			Home: -len(s.items), "g": -len(s.items), End: len(s.items), "G": len(s.items),
		}[key])
	}
	return viewOrder{}
}

// answer settles the question about the item that it named, wherever the selection has gone since.
func (s *state) answer(yes bool) viewOrder {
	order := s.asking
	if s.asking = (viewOrder{}); !yes {
		return viewOrder{}
	}
	return s.give(order)
}

// give marks an order's item as busy. A review goes on to the next item, unless this one is still to be decided about.
func (s *state) give(order viewOrder) viewOrder {
	if order.verb == quitView {
		return order
	}
	if s.busy == nil {
		s.busy = map[string]viewVerb{}
	}
	if s.busy[order.item.ID] = order.verb; s.stepping && order.verb != acceptItem && order.verb != setMessage {
		s.passed, s.reading = append(s.passed, order.item.ID), viewOrder{}
		s.next = s.step()
	}
	return order
}

func (s *state) back() viewOrder {
	if s.stepping && s.reading.verb != "" && s.reading.verb != showReview {
		return s.open(showReview, s.reading.item)
	}
	if s.reading.verb != "" && !s.stepping {
		return s.closePager()
	}
	if slices.Contains(slices.Collect(maps.Values(s.busy)), landItem) {
		s.asking = viewOrder{verb: quitView}
		return viewOrder{}
	}
	return viewOrder{verb: quitView}
}

func (s *state) closePager() viewOrder {
	s.reading, s.pager = viewOrder{}, Pager{}
	return viewOrder{verb: showList}
}

// subject is the item that a key acts on: the one being read, as it stands now, or else the selected one.
func (s *state) subject() (board.Item, bool) {
	if s.reading.verb == "" && s.stepping {
		return board.Item{}, false
	} else if s.reading.verb == "" {
		return s.selected()
	}
	if i := s.find(s.reading.item.ID); i >= 0 {
		return s.items[i], true
	}
	return s.reading.item, true
}

// show opens what a key asks to read of the item.
func (s *state) show(key Key) viewOrder {
	item, ok := s.subject()
	switch {
	case !ok:
		return viewOrder{}
	case key == "v" || key == Enter && item.Status.Final():
		return s.open(showReview, item)
	case key == "d" && item.Work.ID == "":
		return s.say(item.ID + " has built nothing yet.")
	case key == "d":
		return s.open(showDiff, item)
	case item.Job.ID == "":
		return s.say(item.ID + " has begun no job yet.")
	}
	return s.open(showLog, item)
}
