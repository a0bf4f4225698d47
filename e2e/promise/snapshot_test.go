package promise

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// keep compares facts with those promised in testdata/interface/NAME.txt.
// -update only adds, so a promise is broken only by deleting its line by hand.
func keep(t *testing.T, name string, facts []string) {
	t.Helper()
	file := "testdata/interface/" + name + ".txt"
	text, err := os.ReadFile(file)
	if !*update {
		must(t, err)
	}
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	if gone := missing(promised, facts); len(gone) > 0 {
		t.Errorf("%s promises these, and they were removed or changed:\n%s", file, strings.Join(gone, "\n"))
	}
	switch added := missing(facts, promised); {
	case len(added) == 0:
	case *update:
		all := slices.Sorted(slices.Values(append(promised, added...)))
		must(t, os.WriteFile(file, []byte(strings.Join(all, "\n")+"\n"), 0o644))
	default:
		t.Errorf("these are new. To promise them, run: go test ./e2e/promise -update\n%s", strings.Join(added, "\n"))
	}
}

// missing lists, in order and once each, the items of want that got lacks.
func missing(want, got []string) []string {
	sorted := slices.Sorted(slices.Values(got))
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(want))), func(item string) bool {
		_, found := slices.BinarySearch(sorted, item)
		return found
	})
}

// leaves maps the path of each scalar, empty list and empty object of a document to its JSON.
func leaves(t testing.TB, document string) map[string]string {
	t.Helper()
	found := map[string]string{}
	var walk func(path string, raw json.RawMessage)
	walk = func(path string, raw json.RawMessage) {
		var object map[string]json.RawMessage
		var list []json.RawMessage
		switch {
		case json.Unmarshal(raw, &object) == nil && len(object) > 0:
			for key, inner := range object {
				walk(path+"."+key, inner)
			}
		case json.Unmarshal(raw, &list) == nil && len(list) > 0:
			for i, inner := range list {
				walk(fmt.Sprintf("%s[%d]", path, i), inner)
			}
		default:
			found[path] = string(raw)
		}
	}
	if !json.Valid([]byte(document)) {
		t.Fatalf("not one JSON value: %.500q", document)
	}
	walk("", json.RawMessage(document))
	return found
}
