package tui

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/synlynk/synlynk/internal/cli/term"
	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/service"
	"github.com/synlynk/synlynk/internal/service/board"
)

func liveItem(id string, status job.Status) board.Item {
	j := job.Job{ID: id, Spec: job.Spec{Agent: "codex"}, State: job.State{FilesChanged: []string{"a"}, LastAction: "Bash make"}}
	j.Enter(job.Working)
	if status.Final() {
		j.End(job.Verdict{Status: status})
	}
	return board.OfJob(j)
}

func liveOf(items ...board.Item) *state {
	s := &state{}
	s.update(items)
	return s
}

// typeKeys presses keys, and lists the orders that they give.
func typeKeys(s *state, keys string) string {
	var orders []string
	for key := range strings.FieldsSeq(keys) {
		if o := s.press(Key(key)); o.verb != "" {
			orders = append(orders, strings.TrimSpace(string(o.verb)+" "+o.item.ID))
		}
	}
	return strings.Join(orders, ", ")
}

func TestLiveKeys(t *testing.T) {
	for keys, want := range map[string]string{
		"q": "quit", "l ctrl+c": "log done, quit", "L ctrl+c": "quit",
		"enter esc esc": "review done, list, quit",
		"up j d":        "diff busy",
		"l j d":         "log done, diff done", // j scrolls
		"L y":           "land done",
		"L n y":         "", "L enter": "", "L q": "",
		"L y L y":     "land done",
		"L y q n":     "land done",
		"L y q y":     "land done, quit",
		"c y":         "", // it has ended
		"j L y":       "", // it has not
		"j c y q":     "cancel busy, quit",
		"r h i enter": "reply done", "r L y esc": "", "r enter": "", "a y": "", "R y": "", "D y": "discard done", "D n": "", "e": "edit done", "j D y": "",
		"G down l d": "", // a run with no job
	} {
		s := liveOf(liveItem("done", job.Completed), liveItem("busy", job.Running), board.Item{ID: "run", Status: job.Running})
		if got := typeKeys(s, keys); got != want {
			t.Errorf("%q orders %q, want %q", keys, got, want)
		}
	}
	if got := typeKeys(liveOf(), "j l d c y L y q"); got != "quit" {
		t.Errorf("an empty list orders %q", got)
	}
}

func TestLiveSelectionStaysOnItsItem(t *testing.T) {
	a, b, c, heir := liveItem("a", job.Running), liveItem("b", job.Running), liveItem("c", job.Running), liveItem("heir", job.Running)
	heir.Job.ParentID = "b"
	s := liveOf(a, b, c)
	typeKeys(s, "j c")
	for _, step := range []struct {
		items []board.Item
		want  string
	}{{[]board.Item{c, a, b}, "b"}, {[]board.Item{heir, c, a}, "heir"}, {[]board.Item{c, a}, "c"}} {
		s.update(step.items)
		if got, _ := s.selected(); got.ID != step.want {
			t.Fatalf("%s is selected, want %s", got.ID, step.want)
		}
	}
	if got := typeKeys(s, "y"); got != "cancel b" {
		t.Errorf("the answer orders %q, but the question was about b", got)
	}
}

func TestLiveLogMovesOnToARunsNextStage(t *testing.T) {
	run := board.Item{ID: "run", Job: job.Job{ID: "architect"}}
	s := liveOf(run)
	typeKeys(s, "l")
	if o := s.update([]board.Item{run}); o.verb != "" {
		t.Errorf("with no change it orders %s", o.verb)
	}
	run.Job.ID = "builder"
	if o := s.update([]board.Item{run}); o.verb != showLog || o.item.Job.ID != "builder" {
		t.Errorf("it orders %q of %q, want the builder's log", o.verb, o.item.Job.ID)
	}
}

func TestLiveFilters(t *testing.T) {
	s := &state{filter: service.ListRequest{Status: job.Running, Agent: "claude"}}
	s.update([]board.Item{
		liveItem("other", job.Running), {ID: "ended", Agent: "claude", Status: job.Failed}, {ID: "run", Agent: "codex+claude", Status: job.Running},
	})
	if len(s.items) != 1 || s.items[0].ID != "run" {
		t.Errorf("it shows %v, want the run alone", s.items)
	}
}

func TestLiveFrameFillsTheScreenAndShowsTheSelection(t *testing.T) {
	var items []board.Item
	for i := range 30 {
		item := liveItem(fmt.Sprintf("job-%02d", i), []job.Status{job.Completed, job.Failed, job.Running}[i/10])
		item.Task, item.Note = "wipe\x1b[2J\nit", item.Note+"\x1b]0;title\a"
		items = append(items, item)
	}
	for _, height := range []int{1, 5, 8, 24, 100} {
		s := liveOf(items...)
		for _, key := range slices.Concat(slices.Repeat([]Key{Down}, 30), slices.Repeat([]Key{PageUp}, 5)) {
			s.press(key)
			frame := s.frame(&term.Screen{Width: 80}, height, time.Time{})
			text := strings.Join(frame, "|")
			if len(frame) != height || strings.ContainsAny(text, "\x1b\n\a") || height > 1 && !strings.Contains(text, "❯ "+items[s.at].ID) {
				t.Fatalf("at a height of %d, on item %d, the frame is %q", height, s.at, frame)
			}
		}
	}
}

func TestLiveCancelsALostRunWhoseStageStillRuns(t *testing.T) {
	for stage, want := range map[job.Status]string{job.Running: "cancel run", job.Completed: ""} {
		s := liveOf(board.Item{ID: "run", Status: job.Failed, Job: job.Job{ID: "stage", State: job.State{Verdict: job.Verdict{Status: stage}}}})
		if got := typeKeys(s, "c y"); got != want {
			t.Errorf("with a %s stage it orders %q, want %q", stage, got, want)
		}
	}
}

func TestAReviewStepsThroughWhatAwaits(t *testing.T) {
	for keys, want := range map[string]string{
		"s s":       "review failed, quit",
		"s p":       "review failed, review ready",
		"l q q":     "log ready, review ready, quit",
		"s L y R y": "review failed, retry failed",
		"L y s":     "land ready, list", // it waits for the land
	} {
		s := &state{stepping: true}
		first := s.update([]board.Item{liveItem("ready", job.Completed), liveItem("busy", job.Running), liveItem("failed", job.Failed)})
		if got := typeKeys(s, keys); got != want || first.item.ID != "ready" {
			t.Errorf("%q orders %q, want %q", keys, got, want)
		}
	}
}
