package worker

import (
	"testing"
	"testing/synctest"
	"time"

	sdk "go.temporal.io/sdk/worker"
)

type answered struct {
	sdk.SlotMarkUsedInfo
	permit *sdk.SlotPermit
}

func (a answered) Permit() *sdk.SlotPermit { return a.permit }

func TestAnIdlePollGivesItsSlotBackAndAnAnsweredOneKeepsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSlots(1)
		s.reserve()
		if second, _ := s.reserve(); second != nil {
			t.Fatal("two fresh polls share one slot")
		}
		busy, err := s.ReserveSlot(t.Context(), nil)
		if err != nil {
			t.Fatal(err)
		}
		s.MarkSlotUsed(answered{permit: busy})
		time.Sleep(time.Hour)
		if permit, _ := s.reserve(); permit != nil {
			t.Fatal("a poll began while a job had the only slot")
		}
		s.free(busy, true)
		if permit, _ := s.reserve(); permit == nil {
			t.Fatal("the job's slot was not freed")
		}
	})
}

func TestAJobBeyondTheSlotsIsTurnedAway(t *testing.T) {
	s := newSlots(1)
	leave, first := s.enter()
	if _, second := s.enter(); !first || second {
		t.Fatalf("of two jobs for one slot, entered: %v, %v", first, second)
	}
	leave()
	if _, third := s.enter(); !third {
		t.Fatal("the slot stayed taken")
	}
}
