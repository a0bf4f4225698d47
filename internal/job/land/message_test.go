package land

import "testing"

func TestATitleBecomesASubjectInTheRepositorysStyle(t *testing.T) {
	typed, prose := []string{"feat(x): one", "Initial commit"}, []string{"One", "Two", "fix: three"}
	for _, c := range []struct {
		title, want string
		recent      []string
	}{
		{"# SPEC base58", "SPEC base58", prose},
		{"- [ ] **Add** a flag. <!-- id: 4 -->", "Add a flag", prose},
		{"Add a flag.", "feat: add a flag", typed},
		{"Fix the leak", "fix: the leak", typed},
		{"HTTP/2 for all", "chore: HTTP/2 for all", typed},
		{"docs: say why", "docs: say why", typed},
	} {
		if got := inStyle(heading(c.title), c.recent); got != c.want {
			t.Errorf("%q gives %q, want %q", c.title, got, c.want)
		}
	}
}

func TestTrailersEndInOneParagraph(t *testing.T) {
	for text, want := range map[string]string{
		"fix: a":                    "fix: a\n\nSynlynk-Job: j",
		"A\r\n\r\nWhy.\r\n":         "A\n\nWhy.\n\nSynlynk-Job: j",
		"A\n\nReviewed-by: Someone": "A\n\nReviewed-by: Someone\nSynlynk-Job: j",
	} {
		if got := withTrailersOf("Old\n\nSynlynk-Job: j", text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}
