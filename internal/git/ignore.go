package git

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// covered reports whether one of some gitignore patterns, none of them negated, covers a path
// that status gave. To ask git would take a second scan of the tree.
func covered(patterns []string, path string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		glob, folder := strings.CutSuffix(pattern, "/")
		if !strings.Contains(glob, "/") {
			glob = "**/" + glob
		}
		glob = strings.TrimPrefix(glob, "/")
		name, isFolder := strings.CutSuffix(path, "/")
		return doublestar.MatchUnvalidated(glob+"/**/*", name) || (isFolder || !folder) && doublestar.MatchUnvalidated(glob, name)
	})
}
