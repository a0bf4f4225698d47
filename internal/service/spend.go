package service

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/synlynk/synlynk/internal/exec"
	"github.com/synlynk/synlynk/internal/job/records"
	"github.com/synlynk/synlynk/internal/project"
	"github.com/synlynk/synlynk/internal/project/alert"
	"github.com/synlynk/synlynk/internal/project/gate"
	"github.com/synlynk/synlynk/internal/project/ledger"
	"github.com/synlynk/synlynk/internal/sys/markdown"
	"github.com/synlynk/synlynk/internal/sys/plain"
	"github.com/synlynk/synlynk/internal/sys/problem"
)

// openWithSpend is Open, which also records the execs that were killed.
func openWithSpend(ctx context.Context, d project.Docs, warn func(string)) (*Service, error) {
	s, err := Open(ctx, d.Project, warn)
	if err == nil {
		exec.Recover(d, s.rec.DB, warn)
	}
	return s, err
}

// Exec runs a program in the foreground, and records what it cost.
func Exec(p project.Project, o exec.Options) (exec.Outcome, error) {
	o.InCheckout = records.InCheckout(p)
	return exec.Run(p, o)
}

// RecordExec records an exec that has ended inside a guarded job.
func (s *Service) RecordExec(described io.Reader) error {
	d, err := s.rec.Project.Docs()
	if err != nil {
		return err
	}
	return exec.Record(d, s.rec.DB, described, s.rec.Warn)
}

// Spend lists all of the project's spend, and warns of rows that cannot be read.
func Spend(ctx context.Context, d project.Docs, warn func(string)) ([]ledger.Entry, error) {
	s, err := openWithSpend(ctx, d, warn)
	if err != nil {
		return nil, err
	}
	entries, flaws, err := ledger.Entries(d, s.rec.DB)
	const most = 20
	for _, flaw := range flaws[:min(len(flaws), most)] {
		warn(flaw.Error())
	}
	if len(flaws) > most {
		warn("and " + plain.Count(len(flaws)-most, "more row") + " cannot be read")
	}
	return entries, errors.Join(err, s.Close())
}

// Budget holds the spend so far against the project's budget.
func (s *Service) Budget() (ledger.Budget, error) {
	d, err := s.rec.Project.Docs()
	if err != nil {
		return ledger.Budget{}, err
	}
	spend, err := ledger.Summarize(d, s.rec.DB, time.Now())
	return spend.Against(d.Settings.Budget), err
}

// CostsRequest asks for spend in groups.
type CostsRequest struct {
	By    ledger.Grouping // empty is by day
	Since string          // a date, or empty
}

// Groupings lists the values of By.
func Groupings() []ledger.Grouping {
	return []ledger.Grouping{ledger.ByDay, ledger.ByAgent, ledger.ByModel, ledger.ByStory, ledger.ByWorker}
}

// Costs adds the spend up in groups.
func Costs(ctx context.Context, d project.Docs, r CostsRequest, warn func(string)) (ledger.Report, error) {
	by := cmp.Or(r.By, ledger.ByDay)
	if err := problem.OneOf("by", by, Groupings()...); err != nil {
		return ledger.Report{}, err
	}
	since, err := markdown.FindDate(r.Since)
	if err != nil && r.Since != "" {
		return ledger.Report{}, problem.Invalid("since", "%q: %w", r.Since, err).Fix("give a date such as 2026-12-01")
	}
	entries, err := Spend(ctx, d, warn)
	return ledger.NewReport(entries, by, since), err
}

// AddedCost is spend that a person has recorded.
type AddedCost struct {
	ID   string  `json:"id"`
	USD  float64 `json:"cost_usd"`
	Note string  `json:"note"`
}

// AddCost records spend that synlynk did not see and, for a command run in the checkout, brings the ledger up to date.
func AddCost(ctx context.Context, d project.Docs, usd, agent, note string, warn func(string)) (AddedCost, error) {
	spend, err := ledger.ManualSpend(d.Project, usd, agent, note, time.Now())
	if err != nil {
		return AddedCost{}, err
	}
	if !d.Exists() {
		return AddedCost{}, d.NeedInit()
	}
	s, err := openWithSpend(ctx, d, warn)
	if err != nil {
		return AddedCost{}, err
	}
	err = s.rec.DB.PutSpend(spend)
	switch {
	case !d.Initialized() || !records.InCheckout(d.Project):
	case err != nil: // where the database cannot be written, as in an agent's sandbox, the ledger alone takes it
		if !s.rec.DB.ReadOnly() {
			warn(err.Error())
		}
		err = ledger.Append(d, spend)
	default:
		if err := ledger.Publish(d, s.rec.DB); err != nil {
			warn(err.Error())
		}
	}
	s.rec.Notify = alert.NotifierOf(d, warn)
	gate.Settle(s.rec.Alerts(), d, s.rec.DB)
	return AddedCost{spend.ID, spend.USD, spend.Note}, errors.Join(err, s.Close())
}
