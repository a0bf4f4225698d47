package faults

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// tally counts what happened, by topic and kind.
type tally struct {
	mu     sync.Mutex
	counts map[string]map[string]int
}

func (t *tally) add(topic, kind string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]map[string]int{}
	}
	if t.counts[topic] == nil {
		t.counts[topic] = map[string]int{}
	}
	t.counts[topic][kind]++
}

func (t *tally) String() string {
	var lines []string
	for _, topic := range slices.Sorted(maps.Keys(t.counts)) {
		sum, parts := 0, []string{}
		for _, kind := range slices.Sorted(maps.Keys(t.counts[topic])) {
			sum += t.counts[topic][kind]
			parts = append(parts, fmt.Sprint(kind, " ", t.counts[topic][kind]))
		}
		lines = append(lines, fmt.Sprintf("%s: %d (%s)", topic, sum, strings.Join(parts, ", ")))
	}
	return strings.Join(lines, "\n")
}
