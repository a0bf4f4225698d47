package job

import "testing"

func TestWhatWidensAnEntitlement(t *testing.T) {
	below := Entitlement{Scope: []string{"src", "docs"}, MaxUSD: 5, PR: new(false)}
	for name, c := range map[string]struct {
		over   Entitlement
		widens bool
	}{
		"nothing":            {Entitlement{}, false},
		"part of its scope":  {Entitlement{Scope: []string{"src"}}, false},
		"another scope":      {Entitlement{Scope: []string{"**"}}, true},
		"a lower ceiling":    {Entitlement{MaxUSD: 1}, false},
		"a higher one":       {Entitlement{MaxUSD: 6}, true},
		"what was forbidden": {Entitlement{PR: new(true)}, true},
		"what was allowed":   {Entitlement{Dispatch: new(true), Land: new(false)}, false},
	} {
		if c.over.Widens(below) != c.widens || c.over.Widens(Entitlement{}) {
			t.Errorf("%s: want %t", name, c.widens)
		}
	}
}
