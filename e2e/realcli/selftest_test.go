package realcli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/synlynk/synlynk/e2e/rig"
	"github.com/synlynk/synlynk/internal/agent/harness/catalog"
	"github.com/synlynk/synlynk/internal/diagnose/selftest"
)

func TestSelftestIsGreen(t *testing.T) {
	eachAgent(t, func(t *testing.T, agent string) {
		f := newFixture(t, agent, obey())
		report := rig.JSON[selftest.Report](f.Project, "selftest", "--matrix", "--agent", agent)
		for _, c := range report.Cells {
			t.Log(c.ID, c.Detail)
			if c.Status != selftest.Pass {
				t.Errorf("%s is %s", c.ID, c.Status)
			}
		}
		if len(report.Cells) != 11 || report.SpentUSD != 0 {
			t.Errorf("%d cells cost $%g, want 11 for nothing", len(report.Cells), report.SpentUSD)
		}
		if n := len(f.model.Requests()); n > 0 {
			t.Errorf("the user's own model got %d requests", n)
		}
		if left, err := os.ReadDir(f.Env.Get("TMPDIR")); err != nil || len(left) > 0 {
			t.Errorf("it left %v (%v)", left, err)
		}
	})
}

func TestSelftestCatchesAWrapperOnPath(t *testing.T) {
	t.Parallel()
	b, _ := catalog.Find("claude")
	cli := programs(t, b)["claude"]
	for name, c := range map[string]struct{ wrapper, want string }{
		"drops stdin":     {`exec ` + cli + ` "$@" < /dev/null`, "fail skip skip skip skip skip skip skip skip skip skip"},
		"cuts the middle": {`sed 2000,3000d | ` + cli + ` "$@"`, "pass pass pass pass pass fail pass pass pass pass pass"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, "claude", obey())
			f.Script("claude", c.wrapper)
			var got []string
			report := rig.JSON[selftest.Report](f.Project, "selftest", "--agent", "claude")
			for _, cell := range report.Cells {
				got = append(got, string(cell.Status))
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("got %s, want %s: %+v", got, c.want, report.Cells)
			}
		})
	}
}

func TestLiveSelftestUsesTheUsersSettings(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "grok", obey()) // its model is named only in a file under HOME
	report := rig.JSON[selftest.Report](f.Project, "selftest", "--agent", "grok", "--live", "--budget", "1")
	if report.Count(selftest.Pass) != 14 || report.SpentUSD <= 0 || len(f.requests()) != 2 {
		t.Errorf("after %d real requests, got %+v", len(f.requests()), report)
	}
	if _, err := os.Stat(filepath.Join(f.Home, ".local/state/synlynk")); !os.IsNotExist(err) {
		t.Errorf("the user's state folder was made (%v)", err)
	}
}
