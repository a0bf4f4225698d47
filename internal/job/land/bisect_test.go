package land

import (
	"math/bits"
	"testing"
)

func TestBisectingFindsTheFirstFailureInFewTrials(t *testing.T) {
	for layers := range 40 {
		for good := range layers + 1 {
			trials := 0
			got := longestPass(layers, func(n int) bool { trials++; return n <= good })
			if most := 1 + bits.Len(uint(layers)); got != good || trials > most || good == layers && trials > 1 {
				t.Errorf("of %d layers with %d good, %d pass after %d trials", layers, good, got, trials)
			}
		}
	}
}

func TestBisectingNeverTakesWhatItHasNotSeenPass(t *testing.T) {
	const layers = 8
	for pattern := range 1 << layers { // a later layer may mend an earlier one
		passes := func(n int) bool { return pattern>>(n-1)&1 == 1 }
		if n := longestPass(layers, passes); n > 0 && !passes(n) || n < layers && passes(n+1) {
			t.Errorf("with the results %08b, %d layers land", pattern, n)
		}
	}
}
