package pages

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/project/ledger"
	"github.com/synlynk/synlynk/internal/service"
	"github.com/synlynk/synlynk/internal/service/board"
	"github.com/synlynk/synlynk/internal/sys/plain"
)

type boardView struct {
	Lanes []lane
	Empty bool
	// Queue is the state of the queue, and More how many waiting jobs have no card.
	Queue  service.QueueState
	More   int
	Budget *ledger.Budget // nil if it cannot be read
}

type lane struct {
	job.Lane
	Hint  string // what an empty one says
	Cards []card
}

// Title is the lane's heading.
func (l lane) Title() string { return board.Heading(l.Lane) }

type card struct {
	board.Item
	// Alarm names what makes it stand out, or is empty.
	Alarm string
}

// recentLandings is how many landed jobs the board still shows.
const recentLandings = 5

// quietAfter is how long a running job may print nothing before its card says so.
const quietAfter = 2 * time.Minute

// Board is the page of jobs by what they wait for.
func (s Site) Board(ctx context.Context) (Page, error) {
	items, itemsErr := s.jobs.Board(ctx)
	landed, landedErr := s.jobs.LatestLanded(recentLandings)
	queue, queueErr := s.jobs.Queue()
	if err := cmp.Or(itemsErr, landedErr, queueErr); err != nil {
		return Page{}, err
	}
	v := boardView{Queue: queue.State, More: board.LeftOut(queue.Queued), Empty: len(items)+len(landed) == 0, Lanes: []lane{
		{Lane: job.LaneActive, Hint: "Nothing is running."}, {Lane: job.LaneDecide, Hint: "Nothing needs you."},
		{Lane: job.LaneReady, Hint: "Completed work waits here."}, {Lane: job.LaneDone, Hint: "Landed work goes here."},
	}}
	for _, item := range items {
		in := &v.Lanes[slices.IndexFunc(v.Lanes, func(l lane) bool { return l.Lane == item.Lane })]
		in.Cards = append(in.Cards, card{item, s.alarm(item)})
	}
	for _, j := range landed {
		item := board.OfJob(j)
		item.Task, _, _ = strings.Cut(item.Task, "\n")
		v.Lanes[3].Cards = append(v.Lanes[3].Cards, card{Item: item})
	}
	if budget, err := s.jobs.Budget(); err == nil { // the page of spend says why not
		v.Budget = &budget
	}
	return s.page("Board", "/", "/", "board", v), nil
}

func (s Site) alarm(item board.Item) string {
	switch j := item.Job; {
	case item.Lane == job.LaneDone:
	case j.Reason == job.ReasonStall:
		return "Stalled"
	case j.Status == job.DeliveryFailed:
		return "The task never arrived"
	case (j.Phase == job.Preparing || j.Phase == job.Working) && s.jobs.Silence(j) > quietAfter:
		return "Silent for " + plain.Duration(s.jobs.Silence(j).Truncate(time.Minute))
	}
	return ""
}
