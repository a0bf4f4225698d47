package verify

import (
	"flag"
	"path"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/synlynk/synlynk/internal/job"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func TestOutOfScope(t *testing.T) {
	const files = "a.go docs/x.md docs2/y src/[id].ts src/p/b.go"
	for patterns, want := range map[string]string{
		"":                 "",
		".":                "",
		"./docs/ src":      "a.go docs2/y",
		"*.go":             "docs/x.md docs2/y src/[id].ts src/p/b.go",
		"**/*.{go,md}":     "docs2/y src/[id].ts",
		"doc* src/[id].ts": "a.go src/p/b.go",
		".*":               files,
	} {
		if got := strings.Join(OutOfScope(job.Spec{Options: job.Options{Scope: strings.Fields(patterns)}}.Scopes(), strings.Fields(files)), " "); got != want {
			t.Errorf("%q leaves %q, want %q", patterns, got, want)
		}
	}
}

func TestAPlainPathCoversItselfAndWhatIsUnderIt(t *testing.T) {
	name := rapid.StringMatching(`[ab]{1,2}(/[ab]{1,2}){0,2}`)
	rapid.Check(t, func(t *rapid.T) {
		pattern, file := name.Draw(t, "pattern"), name.Draw(t, "file")
		if covered := len(OutOfScope([][]string{{pattern}}, []string{file})) == 0; covered != strings.HasPrefix(file+"/", pattern+"/") {
			t.Fatalf("%q covers %q: %v", pattern, file, covered)
		}
		if strays := OutOfScope([][]string{{pattern, path.Dir(file)}}, []string{file}); len(strays) > 0 {
			t.Fatalf("its own folder does not cover %q", file)
		}
	})
}
