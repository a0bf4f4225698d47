package guard

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/synlynk/synlynk/internal/sys/plain"
	"github.com/synlynk/synlynk/internal/sys/safefile"
)

// The kernel tells only the command of a denial, so one is known by what that prints.

const (
	maxDenials    = 16
	maxDenialLine = 1 << 10
)

// TellsOfDenial reports whether some output has the words of one.
func TellsOfDenial(text string) bool {
	return strings.Contains(text, "enied") || strings.Contains(text, "ead-only file") || strings.Contains(text, "not permitted") || strings.Contains(text, "EACCES")
}

// Denials adds to a list the lines of some output that tell of a denied path. It keeps only the latest.
func Denials(lines []string, output string) []string {
	if !TellsOfDenial(output) {
		return lines
	}
	var named string // Rust's tools name the path a few lines before the cause
	since := 0
	for line := range strings.Lines(output) {
		if since++; len(line) <= maxDenialLine && strings.Contains(line, "/") {
			named, since = line, 0
		}
		if named != "" && TellsOfDenial(line) && (since == 0 || since <= 4 && strings.Contains(line, "(os error")) {
			lines = append(lines[max(len(lines)-maxDenials+1, 0):], strings.Clone(named))
		}
	}
	return lines
}

// Access is what a command tried to do with a path.
type Access string

// The kinds of access.
const (
	Read    Access = "read"
	Write   Access = "write"
	Connect Access = "connect"
)

// Denied finds the path of which a line complains, if the policy does deny it. dir and home are the command's.
func (p Policy) Denied(line, dir, home string) (string, Access) {
	path := pathIn(line)
	if path == "" {
		return "", ""
	} else if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		path = filepath.Join(home, rest)
	}
	path = safefile.Resolve(safefile.From(dir, path))
	switch info, err := os.Stat(path); {
	case err == nil && info.Mode().Type() == fs.ModeSocket:
		if !Within(path, p.Sockets...) {
			return path, Connect
		}
	case Within(path, p.Hidden...):
		return path, Read
	case !Within(path, p.Write...):
		return path, Write
	}
	return "", ""
}

var (
	// A path stands in quotes, as a socket's address, between colons, or as a word.
	quotedPath = plain.Pattern("['\"`‘]((?:~|\\.\\.)?/[^'\"`’]+)['\"`’]")
	socketPath = plain.Pattern(`unix(?:://| )(/[^\s:]+)`)
	barePath   = plain.Pattern(`(?:^|[\s(])((?:~|\.\.)?/(?:[^:(]*[^\s:(](?:: | \()|[^\s:,)]+))`)
	// program is how a shell or a tool begins its complaint about something else.
	program = plain.Pattern(`^\s*/[^\s:]+: ([^:]+: )`)
)

// pathIn is the last path in a line, or empty.
func pathIn(line string) string {
	line = program().ReplaceAllString(line, "$1")
	for _, pattern := range []func() *regexp.Regexp{socketPath, quotedPath, barePath} {
		if matches := pattern().FindAllStringSubmatch(line, -1); len(matches) > 0 {
			return strings.TrimSuffix(strings.TrimSuffix(matches[len(matches)-1][1], ": "), " (")
		}
	}
	return ""
}
