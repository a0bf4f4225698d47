// Package service holds each of synlynk's operations once, with its request, the validation of that,
// and its reply. The command line, the terminal view, HTTP and MCP only parse a request and render a reply.
//
// Operations on jobs and runs are methods of Service. Those on the project's files are functions.
package service

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/synlynk/synlynk/internal/job/finish"
	"github.com/synlynk/synlynk/internal/job/land"
	"github.com/synlynk/synlynk/internal/job/records"
	"github.com/synlynk/synlynk/internal/project"
	"github.com/synlynk/synlynk/internal/sys/relay"
)

// Service is one project's jobs and runs, open. Use WithWarn for each further goroutine.
type Service struct {
	rec records.Jobs
	// recovered lists the jobs that were concluded, for a dead supervisor, when it was opened.
	recovered []string
}

// Open opens a project, and clears up after whatever was killed. It creates nothing in a project that has had no job.
// warn receives what the user should know but that stops nothing.
func Open(ctx context.Context, p project.Project, warn func(string)) (*Service, error) {
	rec, err := records.Open(p, warn)
	if err != nil {
		return nil, err
	}
	s := &Service{rec: rec}
	if err := s.Recover(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Recover concludes the jobs whose supervisors have died, and clears up after a land that was killed.
func (s *Service) Recover(ctx context.Context) (err error) {
	s.recovered, err = finish.RecoverAll(ctx, s.rec)
	land.Recover(ctx, s.rec)
	return err
}

// Close closes the database.
func (s *Service) Close() error { return s.rec.Close() }

// Project is the project that it serves.
func (s *Service) Project() project.Project { return s.rec.Project }

// Records is for the fleet, which records jobs that ran elsewhere. A front end has no use for it.
func (s *Service) Records() records.Jobs { return s.rec }

// WithWarn is the same service with warnings of its own. It shares the database, and is not closed.
func (s *Service) WithWarn(warn func(string)) *Service {
	rec := s.rec
	rec.Warn = warn
	return &Service{rec: rec}
}

// Door finds the door through which this process must have its commands run, since a job's guard keeps it from the
// project's records. It is empty for any other. A guarded process can write only its own job's door, and so needs no id.
func Door(p project.Project) string {
	rec := records.Jobs{Project: p}
	doors, _ := os.ReadDir(rec.Door("")) // there is none unless a guarded job runs
	if len(doors) == 0 {
		return ""
	}
	// Only to open a file shows what a guard denies.
	if mark, err := os.OpenFile(filepath.Join(p.Local(), "unguarded"), os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
		_ = mark.Close() // nothing was written
		return ""
	}
	for _, door := range doors {
		if path := rec.Door(door.Name()); relay.Answers(path) {
			return path
		}
	}
	return ""
}
