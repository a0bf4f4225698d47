package board

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/job/records"
	"github.com/synlynk/synlynk/internal/job/worktree"
	"github.com/synlynk/synlynk/internal/sys/safefile"
)

const (
	// maxClashes is how many other jobs one forecast names.
	maxClashes = 2
	// maxMerges bounds the merges that one reading tries between jobs. The next goes on from there.
	maxMerges = 150
)

// forecaster tries merges, and remembers how they went by their two commits.
type forecaster struct {
	rec         records.Jobs
	known, used map[string][]string
	tried       int
}

// Forecast says, for each of some jobs that is ready to land, where it would conflict with its base or with another of them.
// It says nothing where git cannot tell, as before 2.38.
func Forecast(ctx context.Context, rec records.Jobs, jobs []*job.Job) {
	jobs = slices.DeleteFunc(slices.Clone(jobs), func(j *job.Job) bool { return j.Lane() != job.LaneReady })
	if len(jobs) == 0 || rec.Project.Repo == nil {
		return
	}
	var branches []string
	for _, j := range jobs {
		branches = append(branches, j.Branch, baseOf(j))
	}
	tips, _ := rec.Project.Repo.Tips(ctx, branches) // without them, nothing is foreseen
	workOf := func(j *job.Job) string { return cmp.Or(tips[j.Branch], j.Tip) }
	f, cache := forecaster{rec: rec, used: map[string][]string{}}, filepath.Join(rec.Project.Local(), "forecast.json")
	if raw, err := os.ReadFile(cache); err != nil || json.Unmarshal(raw, &f.known) != nil {
		f.known = nil
	}
	for _, j := range jobs {
		if base := tips[baseOf(j)]; base != "" && base != j.BaseSHA {
			if paths := f.conflicts(ctx, base, workOf(j)); len(paths) > 0 {
				j.Forecast = append(j.Forecast, job.Clash{With: baseOf(j), Paths: paths})
			}
		}
	}
	f.tried = 0
	for _, j := range jobs {
		named := 0
		for _, other := range jobs {
			shared := func(file string) bool { return slices.Contains(other.FilesChanged, file) }
			if other == j || baseOf(other) != baseOf(j) || named == maxClashes || f.tried >= maxMerges || !slices.ContainsFunc(j.FilesChanged, shared) {
				continue
			}
			a, b := workOf(j), workOf(other)
			// What only one of them changes conflicts with a newer base, if at all.
			paths := slices.DeleteFunc(f.conflicts(ctx, min(a, b), max(a, b)), func(file string) bool { return !shared(file) || !slices.Contains(j.FilesChanged, file) })
			if len(paths) > 0 {
				j.Forecast, named = append(j.Forecast, job.Clash{With: cmp.Or(other.RunID, other.ID), Paths: paths}), named+1
			}
		}
	}
	if !maps.EqualFunc(f.known, f.used, slices.Equal) {
		raw, _ := json.Marshal(f.used)                // it always encodes
		_ = safefile.WriteDerived(cache, string(raw)) // it only saves time
	}
}

func baseOf(j *job.Job) string { return strings.TrimPrefix(j.Base, "refs/heads/") }

func (f *forecaster) conflicts(ctx context.Context, a, b string) []string {
	key := a + " " + b
	paths, known := f.used[key]
	if !known {
		paths, known = f.known[key]
	}
	if !known {
		f.tried++
		repo := f.rec.Project.Repo
		var err error
		// One may have the squash of work that the other was built on.
		if paths, err = repo.WouldConflict(ctx, a, b); len(paths) > 0 {
			knowingA, aErr := worktree.Knowing(ctx, f.rec, a, b)
			knowingB, bErr := worktree.Knowing(ctx, f.rec, b, a)
			if err = cmp.Or(aErr, bErr); err == nil && (knowingA != a || knowingB != b) {
				paths, err = repo.WouldConflict(ctx, knowingA, knowingB)
			}
		}
		if err != nil {
			return nil
		}
	}
	f.used[key] = paths
	return slices.Clone(paths)
}

// forecast adds to the notes of the ready items what each would conflict with.
func forecast(ctx context.Context, rec records.Jobs, items []Item) {
	var works []*job.Job
	for i := range items {
		if items[i].Lane == job.LaneReady {
			works = append(works, &items[i].Work)
		}
	}
	Forecast(ctx, rec, works)
	for i, item := range items {
		if said := item.Work.Forecast.String(); said != "" {
			items[i].Note, items[i].Brief = strings.TrimSpace(item.Note+" "+said), strings.TrimSpace(item.Brief+" "+said)
		}
	}
}
