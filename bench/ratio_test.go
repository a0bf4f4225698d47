package bench

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/synlynk/synlynk/e2e/rig"
)

var tablePath = flag.String("table", "", "add a row of Markdown for each figure to this `file`")

// A measure takes one sample, and leaves nothing running that would disturb the next.
type measure func() float64

// comparison is the medians of a subject and its floor, which is 0 if it has none.
type comparison struct {
	unit           string
	subject, floor float64
	// what tells one benchmark's figures apart.
	what string
}

// tenfold names the case of a benchmark that has ten times its usual size. Targets are set for the usual one.
const tenfold = "x10"

// atSizes runs a benchmark at its usual size, and at ten times that.
func atSizes(b *testing.B, run func(b *testing.B, scale int)) {
	b.Run("x1", func(b *testing.B) { run(b, 1) })
	b.Run(tenfold, func(b *testing.B) { run(b, 10) })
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
	c := comparison{unit: unit, subject: median(subjects), floor: median(floors)}
	b.ReportMetric(0, "ns/op") // an iteration's time includes the floor and the tidying up
	b.ReportMetric(c.subject, unit)
	b.ReportMetric(c.floor, "floor-"+unit)
	b.ReportMetric(c.ratio(), "x-floor")
	return c
}

// figure reports a further result of a benchmark.
func figure(b *testing.B, what string, value float64, unit string) comparison {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(value, strings.ReplaceAll(what, " ", "-")+"-"+unit)
	return comparison{unit: unit, subject: value, what: what}
}

func (c comparison) ratio() float64 { return c.subject / c.floor }

// wantRatio fails the benchmark if the subject is over target times the floor.
func (c comparison) wantRatio(b *testing.B, target float64) {
	b.Helper()
	c.hold(b, fmt.Sprintf("%.3g×", target), c.ratio() <= target)
}

// wantUnder fails the benchmark if the subject reaches the limit.
func (c comparison) wantUnder(b *testing.B, limit float64) {
	b.Helper()
	c.hold(b, fmt.Sprintf("%g %s", limit, c.unit), c.subject < limit)
}

// show gives a figure that has no target its row.
func (c comparison) show(b *testing.B) {
	b.Helper()
	c.hold(b, "", true)
}

func (c comparison) hold(b *testing.B, target string, met bool) {
	b.Helper()
	name, floor, ratio := strings.TrimPrefix(b.Name(), "Benchmark"), "", ""
	if c.floor > 0 {
		floor, ratio = fmt.Sprintf("%.5g %s", c.floor, c.unit), fmt.Sprintf("%.2f×", c.ratio())
	}
	if strings.HasSuffix(name, tenfold) {
		target = ""
	} else if !met {
		b.Errorf("%s %.5g %s (floor %s, ratio %s) misses its target of %s", c.what, c.subject, c.unit, floor, ratio, target)
		target = "**" + target + ": missed**"
	}
	if *tablePath == "" {
		return
	}
	table, err := os.OpenFile(*tablePath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err == nil {
		_, err = fmt.Fprintf(table, "| %s | %d | %.5g %s | %s | %s | %s |\n", strings.TrimSpace("`"+name+"` "+c.what), b.N, c.subject, c.unit, floor, ratio, target)
	}
	if err != nil || table.Close() != nil {
		b.Fatalf("the table could not be written: %v", err)
	}
}

func median(samples []float64) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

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
	return millis(took), r.Stdout
}
