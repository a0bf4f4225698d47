package setup

import (
	"context"
	_ "embed"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/synlynk/synlynk/internal/project"
	"github.com/synlynk/synlynk/internal/sys/git"
	"github.com/synlynk/synlynk/internal/sys/safefile"
)

//go:embed protocol.md
var protocol string

func protocolFence() Fence { return Fence{Open: "synlynk:start", Close: "synlynk:end"} }

// putProtocol is the edit that gives the file rel today's protocol.
func putProtocol(d project.Docs, rel string) edit {
	body := strings.NewReplacer("{todo}", d.Rel(project.TodoFile), "{memory}", d.Rel(project.MemoryFile)).Replace(protocol)
	return func(text string) (string, error) { return protocolFence().Put(rel, text, "", body) }
}

func instructionFiles() []string { return []string{"CLAUDE.md", "GEMINI.md", "AGENTS.md", "GROK.md"} }

// EachInstructionFile calls do once for each file that agents take their
// instructions from, however many of the names lead to it.
func EachInstructionFile(p project.Project, do func(rel string) Change) Changes {
	names := instructionFiles()
	target := func(name string) string { return safefile.Resolve(filepath.Join(p.Root, name)) }
	owners := map[string]string{} // by target, the name that it is edited under
	for _, name := range names {
		owners[filepath.Join(p.Root, name)] = name
	}
	var changes Changes
	for _, name := range names {
		if owner, ok := owners[target(name)]; ok && owner != name {
			changes = append(changes, Change{name, Linked, "the same file as " + owner})
			continue
		}
		owners[target(name)] = name
		changes = append(changes, do(name))
	}
	return changes
}

// HarnessFence is the block that a probe keeps in each instruction file.
func HarnessFence() Fence { return Fence{Open: "synlynk:harness", Close: "/synlynk:harness"} }

const attributesFile = ".gitattributes"

// mergeLedgerByUnion is the edit of .gitattributes that lets two branches both
// append to the ledger without a conflict. A merge rule that the ledger already has stands.
func mergeLedgerByUnion(d project.Docs) edit {
	// Git knows a file by its real path.
	ledger := strings.TrimPrefix(safefile.Resolve(filepath.Join(d.Root, d.Rel(project.LedgerFile))), d.Root+"/")
	pattern := attributePattern(ledger)
	return func(text string) (string, error) {
		for line := range strings.Lines(text) {
			rules, ok := strings.CutPrefix(strings.TrimPrefix(strings.Join(strings.Fields(line), " "), "/"),
				strings.TrimPrefix(strings.Join(strings.Fields(pattern), " "), "/")+" ")
			if ok && strings.Contains(rules, "merge") {
				return text, nil
			}
		}
		return safefile.AppendLines(text, pattern+" merge=union\n"), nil
	}
}

// attributePattern is the pattern that matches one path from the root and no other.
func attributePattern(rel string) string {
	pattern := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace(rel)
	if !strings.Contains(rel, "/") || strings.ContainsAny(rel[:1], "#!") {
		pattern = "/" + pattern
	}
	if strings.ContainsAny(pattern, " \t\r\n\"") {
		return strconv.Quote(pattern)
	}
	return pattern
}

// Own reports whether an uncommitted change to a path is synlynk's and not the
// user's work. committed gives a file's text at HEAD, or nothing.
func Own(d project.Docs, rel string, committed func() string) bool {
	if slices.ContainsFunc([]string{".synlynk", ".agents", project.RulesDir, d.Dir}, func(dir string) bool { return strings.HasPrefix(rel, dir+"/") }) {
		return true
	}
	if rel != attributesFile && !slices.Contains(instructionFiles(), rel) {
		return false
	}
	f, err := d.Read(rel)
	before := committed()
	if rel == attributesFile {
		before, _ = mergeLedgerByUnion(d)(before) // it never fails
	}
	return err == nil && f.Info != nil && unmanaged(rel, f.Text) == unmanaged(rel, before)
}

// OwnIn is Own for a path of a checkout. untracked says that its HEAD lacks the path.
func OwnIn(ctx context.Context, d project.Docs, checkout git.Repo, rel string, untracked bool) bool {
	return Own(d, rel, func() (text string) {
		if !untracked {
			text, _ = checkout.Unpack(ctx, "HEAD", rel) // in doubt, all of it is the user's
		}
		return text
	})
}

// unmanaged is a file's words outside synlynk's blocks.
func unmanaged(rel, text string) string {
	for _, fence := range []Fence{protocolFence(), HarnessFence()} {
		if block, found, err := fence.Find(rel, text); found && err == nil {
			text = text[:block.Start] + text[block.End:]
		}
	}
	return strings.Join(strings.Fields(strings.TrimPrefix(text, "\ufeff")), " ")
}
