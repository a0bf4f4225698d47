package alarm

import (
	"slices"
	"strings"

	"github.com/synlynk/synlynk/internal/plain"
	"github.com/synlynk/synlynk/internal/problem"
	"github.com/synlynk/synlynk/internal/project"
	"github.com/synlynk/synlynk/internal/sentinel"
	"github.com/synlynk/synlynk/internal/store"
)

// ForceHint ends the hint of every refusal at the gate.
const ForceHint = "; --force passes the gate"

// Work is what wants to start.
type Work struct {
	Agent string
	Job   bool // else it is an exec
}

// BlockedBy reports whether an alert keeps the work from starting.
func (w Work) BlockedBy(a sentinel.Alert) bool {
	switch {
	case a.Severity != sentinel.Critical || a.Job != "":
		return false
	case a.Agent != "":
		return a.Agent == w.Agent
	}
	// These two are about work done by hand, and say nothing of jobs.
	return !w.Job || a.Code != sentinel.ZombieDaemon && a.Code != sentinel.Flatline
}

// Blocked is the refusal that alerts call for, or nil.
func (w Work) Blocked(alerts []sentinel.Alert) *problem.Error {
	i := slices.IndexFunc(alerts, w.BlockedBy)
	if i < 0 {
		return nil
	}
	a := alerts[i]
	var reasons []string
	for _, other := range alerts[i:] {
		if w.BlockedBy(other) {
			reasons = append(reasons, other.Code+": "+plain.Line(other.Message))
		}
	}
	fix := "deal with it, then run `synlynk sentinel clear --code " + a.Code + "`"
	switch {
	case a.Code == sentinel.Budget:
		fix = `raise "budget" in .synlynk/config.json, or wait for its next period`
	case a.Code == sentinel.ZombieDaemon:
		fix = "run `synlynk watch start` or `synlynk watch stop`"
	case !a.Until.IsZero():
		fix = "wait until " + a.Until.Local().Format("2006-01-02 15:04 MST") + ", or run `synlynk sentinel clear --code " + a.Code + "`"
	}
	return problem.Refusal("blocked", "blocked by %s", strings.Join(reasons, "\n  and by ")).Fix("%s", fix+ForceHint)
}

// Gate brings the BUDGET alert up to date and returns the alerts that stand.
// Unless force is set, it refuses work that one of them blocks.
func (a Alarm) Gate(d project.Docs, db *store.Store, w Work, force bool) ([]sentinel.Alert, error) {
	var alerts []sentinel.Alert
	var due *sentinel.Alert
	board, err := sentinel.Read(d.Project)
	if err == nil {
		due, err = budgetDue(d, db)
		alerts = withBudget(board.Alerts, due)
	}
	switch {
	case err == nil:
		a.fileBudget(board.Alerts, due)
	case Unreadable(d, alerts, err) && !force:
		return nil, err
	default:
		a.Warn("could not check every alert: " + err.Error())
	}
	if refusal := w.Blocked(alerts); refusal != nil && !force {
		return alerts, refusal
	}
	return alerts, nil
}

// Unreadable reports whether a failure of Standing shuts the gate. A ledger that cannot be read does so only under an enforced budget.
func Unreadable(d project.Docs, alerts []sentinel.Alert, err error) bool {
	return err != nil && (alerts == nil || d.Settings.Budget.Enforce)
}
