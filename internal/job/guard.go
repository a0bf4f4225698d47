package job

import (
	"cmp"
	"slices"
)

// Guard is what keeps a job from the user's work. Each but GuardOff includes a private git folder.
type Guard string

// The guards.
const (
	GuardOff      Guard = "off"
	GuardGit      Guard = "git" // that folder alone
	GuardLandlock Guard = "landlock"
	GuardSeatbelt Guard = "seatbelt"
	GuardHarness  Guard = "harness" // its CLI's own sandbox
	GuardSandbox  Guard = "sandbox" // --sandbox
)

// OfHost reports whether it is one of the default guards, among which the machine and the harness decide.
func (g Guard) OfHost() bool { return g != "" && g != GuardOff && g != GuardSandbox }

// GuardHad is the job's guard, also where its row is from before there was one.
func (s Spec) GuardHad() Guard {
	if s.Options.Sandbox {
		return GuardSandbox
	}
	return cmp.Or(s.Guard, GuardOff)
}

// Entitlement is the most that an agent's jobs may do. What it leaves out is allowed.
type Entitlement struct {
	Scope  []string `json:"scope,omitempty"`
	MaxUSD float64  `json:"max_usd,omitempty"`
	// Land, PR and Dispatch say whether a job may land by itself, open its own pull request, and dispatch others.
	Land     *bool `json:"land,omitempty"`
	PR       *bool `json:"pr,omitempty"`
	Dispatch *bool `json:"dispatch,omitempty"`
}

// Over fills what e leaves out from below.
func (e Entitlement) Over(below Entitlement) Entitlement {
	if len(e.Scope) == 0 {
		e.Scope = below.Scope
	}
	return Entitlement{e.Scope, cmp.Or(e.MaxUSD, below.MaxUSD), cmp.Or(e.Land, below.Land), cmp.Or(e.PR, below.PR), cmp.Or(e.Dispatch, below.Dispatch)}
}

// Widens reports whether e, put over another, may allow something that the other does not.
func (e Entitlement) Widens(below Entitlement) bool {
	e = e.Over(below)
	lifts := func(over, under *bool) bool { return allows(over) && !allows(under) }
	return len(below.Scope) > 0 && slices.ContainsFunc(e.Scope, func(glob string) bool { return !slices.Contains(below.Scope, glob) }) ||
		below.MaxUSD > 0 && e.MaxUSD > below.MaxUSD || lifts(e.Land, below.Land) || lifts(e.PR, below.PR) || lifts(e.Dispatch, below.Dispatch)
}

func allows(setting *bool) bool { return setting == nil || *setting }

// Entitlements are those that bind one job: its agent's, and those of the jobs that it was dispatched from. It may do what all of them allow.
type Entitlements []Entitlement

// MayLand reports whether the job may land by itself.
func (all Entitlements) MayLand() bool {
	return !slices.ContainsFunc(all, func(e Entitlement) bool { return !allows(e.Land) })
}

// MayOpenPR reports whether the job may open its own pull request.
func (all Entitlements) MayOpenPR() bool {
	return !slices.ContainsFunc(all, func(e Entitlement) bool { return !allows(e.PR) })
}

// MayDispatch reports whether its agent may dispatch jobs.
func (all Entitlements) MayDispatch() bool {
	return !slices.ContainsFunc(all, func(e Entitlement) bool { return !allows(e.Dispatch) })
}

// Cap lowers a ceiling in dollars to theirs. Zero is no limit.
func (all Entitlements) Cap(usd float64) float64 {
	for _, e := range all {
		usd = min(cmp.Or(usd, e.MaxUSD), cmp.Or(e.MaxUSD, usd))
	}
	return usd
}

// Scopes lists the sets of globs that bind the job. A file that it changes must match each set.
func (s Spec) Scopes() (scopes [][]string) {
	for _, e := range append(Entitlements{{Scope: s.Options.Scope}}, s.Terms.Entitled...) {
		if len(e.Scope) > 0 && !slices.ContainsFunc(scopes, func(known []string) bool { return slices.Equal(known, e.Scope) }) {
			scopes = append(scopes, e.Scope)
		}
	}
	return scopes
}
