// Package tui is `jobs --watch`, the live view of the board, and `jobs review`.
//
// Its state is pure, and turns keys and new boards into orders. One loop, which Bubble Tea runs, owns that, and workers carry the orders out.
package tui

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/synlynk/synlynk/internal/cli/term"
	"github.com/synlynk/synlynk/internal/project"
	"github.com/synlynk/synlynk/internal/service"
	"github.com/synlynk/synlynk/internal/service/board"
	"github.com/synlynk/synlynk/internal/sys/plain"
)

const (
	boardInterval = 500 * time.Millisecond
	pagerInterval = 100 * time.Millisecond
	logLines      = 10_000 // of the end of a log
)

// loop runs a view. It alone touches the state, and all that can take time is done by workers, so keys are always answered.
type loop struct {
	state
	ctx     context.Context // ends when the view does
	project project.Project
	screen  *term.Screen
	height  int
	over    bool
	workers sync.WaitGroup
	// news carries the workers' changes to the state.
	news chan func()
	// text is what the pager shows, and stopReading ends the worker that fills it.
	text        *Scrollback
	stopReading context.CancelFunc
}

// drain waits for the workers, and leaves in the notice what they still had to say.
func (l *loop) drain() {
	l.closePager()
	l.notice, l.stepping = nil, false
	go func() {
		l.workers.Wait()
		close(l.news)
	}()
	for change := range l.news {
		change()
	}
}

// warn shows a worker's warning, unless it is on the screen already.
func (l *loop) warn(text string) {
	line := Line{Style: term.Yellow, Text: plain.Line(text)}
	l.news <- func() {
		if !slices.Contains(l.notice, line) {
			l.notice = append(l.notice, line)
		}
	}
}

// withService gives a worker a handle of its own, whose warnings go to the notice.
func (l *loop) withService(ctx context.Context, work func(*service.Service) error) error {
	s, err := service.Open(ctx, l.project, l.warn)
	if err != nil {
		return err
	}
	return errors.Join(work(s), s.Close())
}

// poll keeps the board fresh, and concludes the jobs whose supervisors die meanwhile.
func (l *loop) poll() {
	ctx := l.ctx
	rest := func() bool {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(boardInterval):
			return true
		}
	}
	for going := true; going; going = rest() {
		err := l.withService(ctx, func(s *service.Service) error {
			for {
				items, err := s.Board(ctx)
				if err != nil {
					return err
				}
				l.news <- func() { l.obey(l.update(items)) }
				if !rest() {
					return nil
				}
				if err := s.Recover(ctx); err != nil {
					return err
				}
			}
		})
		if err != nil {
			l.warn("The list is out of date: " + err.Error())
		}
	}
}

// obey starts what an order asks for.
func (l *loop) obey(o viewOrder) {
	switch o.verb {
	case "":
	case quitView:
		l.over = true
	case showList:
		l.stopReading()
	case showLog:
		l.read(o.item, logLines, readLog)
	case showDiff:
		l.read(o.item, diffBytes, readDiff)
	case showReview:
		l.read(o.item, diffBytes, readReview)
	case editMessage:
		l.workers.Go(func() {
			_ = l.withService(l.ctx, func(s *service.Service) error { // the board says if it cannot be opened
				text := s.Message(l.ctx, o.item.Work)
				l.news <- func() { l.offer(o.item, text) }
				return nil
			})
		})
	default:
		l.workers.Go(func() {
			var outcome []Line
			err := l.withService(l.ctx, func(s *service.Service) (err error) {
				outcome, err = carryOut(l.ctx, s, o)
				if items, unread := s.Board(l.ctx); unread == nil { // so that the next key acts on what this has changed
					l.news <- func() { l.obey(l.update(items)) }
				}
				return err
			})
			l.news <- func() { l.obey(l.ended(o, append(outcome, errorLines(err)...))) }
		})
	}
	if next := l.next; next.verb != "" {
		l.next = viewOrder{}
		l.obey(next)
	}
}

// read fills the pager from a new worker.
func (l *loop) read(item board.Item, keep int, fill func(context.Context, *service.Service, board.Item, *Scrollback) error) {
	l.stopReading()
	text := &Scrollback{Keep: keep}
	ctx, stop := context.WithCancel(l.ctx)
	l.text, l.stopReading = text, stop
	l.workers.Go(func() {
		defer stop()
		for _, line := range errorLines(l.withService(ctx, func(s *service.Service) error { return fill(ctx, s, item, text) })) {
			text.Add(line.Style, line.Text+"\n")
		}
	})
}
