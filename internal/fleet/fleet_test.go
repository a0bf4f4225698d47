package fleet

import "testing"

func TestRepoName(t *testing.T) {
	for address, want := range map[string]string{
		"git@example.com:team/app.git":                  "example.com/team/app",
		"example.com:/team/app":                         "example.com/team/app",
		"ssh://git@Example.COM:2222/team/app.git/":      "example.com/team/app",
		"https://me:hunter2@example.com/team/app":       "example.com/team/app",
		"https://me:50%/off@example.com/team/app":       "example.com/team/app",
		"https://me:a#b@example.com:8443/team/app.git":  "example.com/team/app",
		"https://example.com/team/app.git?token=secret": "example.com/team/app",
		"https://example.com/team/App":                  "example.com/team/App",
		"https://example.com/team/app/../other":         "example.com/team/other",
		"file:///srv/app.git":                           "/srv/app",
		"/srv/app/.git":                                 "/srv/app",
		"../app.git":                                    "/home/app",
		"./a:b":                                         "/home/me/a:b",
	} {
		if got := RepoName(address, "/home/me"); got != want {
			t.Errorf("RepoName(%q) = %q, want %q", address, got, want)
		}
	}
}
