package bench

import (
	"slices"
	"testing"
	"time"

	"github.com/synlynk/synlynk/e2e/rig"
)

// A measure takes one sample, and leaves nothing running that would disturb the next.
type measure func() float64

// comparison is the medians of a subject and its floor.
type comparison struct {
	unit           string
	subject, floor float64
}

// compare samples a subject and its floor once each iteration, and reports the
// medians and their ratio. The two take turns to go first.
func compare(b *testing.B, unit string, subject, floor measure) comparison {
	b.Helper()
	var subjects, floors []float64
	for b.Loop() {
		if len(floors)%2 == 0 {
			floors, subjects = append(floors, floor()), append(subjects, subject())
		} else {
			subjects, floors = append(subjects, subject()), append(floors, floor())
		}
	}
	c := comparison{unit, median(subjects), median(floors)}
	b.ReportMetric(0, "ns/op") // an iteration's time includes the floor and the tidying up
	b.ReportMetric(c.subject, unit)
	b.ReportMetric(c.floor, "floor-"+unit)
	b.ReportMetric(c.ratio(), "x-floor")
	return c
}

func (c comparison) ratio() float64 { return c.subject / c.floor }

// wantRatio fails the benchmark if the subject is over target times the floor.
func (c comparison) wantRatio(b *testing.B, target float64) {
	b.Helper()
	if c.ratio() > target {
		b.Errorf("%.2f %s is %.2f times the floor of %.2f, and the target is %.3g", c.subject, c.unit, c.ratio(), c.floor, target)
	}
}

// wantUnder fails the benchmark if the subject reaches the limit.
func (c comparison) wantUnder(b *testing.B, limit float64) {
	b.Helper()
	if c.subject >= limit {
		b.Errorf("%.2f %s (floor %.2f) is not under the target of %g", c.subject, c.unit, c.floor, limit)
	}
}

func median(samples []float64) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// timed runs a program from the project's PATH, which must exit 0, and returns how long it took and its output.
func timed(p *rig.Project, program string, args ...string) (ms float64, stdout string) {
	p.T.Helper()
	cmd := p.Command(program, args...)
	start := time.Now()
	r := p.Capture(cmd)
	took := time.Since(start)
	if r.Code != 0 {
		p.T.Fatalf("%s %q exited %d:\n%s%s", program, args, r.Code, r.Stdout, r.Stderr)
	}
	return float64(took) / float64(time.Millisecond), r.Stdout
}
