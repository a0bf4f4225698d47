// Package promise holds synlynk to what people build on: the projects that
// earlier releases wrote, the interface, the schemas and the shell completions.
package promise

import (
	"flag"
	"testing"

	"github.com/synlynk/synlynk/e2e/rig"
)

var (
	update       = flag.Bool("update", false, "add what is new to testdata/interface")
	writeRelease = flag.String("write-project", "", "write testdata/projects/`RELEASE`.tar.gz")
)

func TestMain(m *testing.M) { rig.Main(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
