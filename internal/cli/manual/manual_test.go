package manual

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestTheReferenceIsCurrent(t *testing.T) {
	if page, err := os.ReadFile("../../../docs/commands.md"); string(page) != Reference() {
		t.Errorf("docs/commands.md is stale (%v). In the repository's root, run: %s", err, Regenerate)
	}
}

// invocations finds, in shell text, each command line that starts a binary, be it after another program's "--".
func invocations(example, binary string) (found [][]string) {
	word := regexp.MustCompile(`(?:"[^"]*"|'[^']*'|[^\s"'])+|\n`)
	var line []string
	for _, w := range word.FindAllString(strings.ReplaceAll(example, "\\\n", " ")+"\n", -1) {
		switch {
		case slices.Contains([]string{"\n", "&&", "&", "|", ">", "<", "#"}, w):
			if len(line) > 0 && line[0] == binary {
				found = append(found, line[1:])
			}
			line = nil
		case w == "--" && len(line) > 0 && line[0] != binary, len(line) == 0 && strings.Contains(w, "="):
			line = nil
		default:
			line = append(line, strings.Trim(w, `"'`))
		}
	}
	return found
}

// parse does all that cobra does before it runs a command.
func parse(root *cobra.Command, args []string) (*cobra.Command, error) {
	cmd, rest, err := root.Find(args)
	if err == nil {
		err = cmd.ParseFlags(rest)
	}
	if err != nil {
		return cmd, err
	}
	return cmd, errors.Join(cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
}

func TestEveryCommandHasAnExampleThatParses(t *testing.T) {
	for i, root := range Binaries() {
		for _, cmd := range Visible(root) {
			shown := false
			for _, args := range invocations(cmd.Example, root.Name()) {
				run, err := parse(Binaries()[i], args)
				if err != nil {
					t.Errorf("%s: the example %q: %v", cmd.CommandPath(), args, err)
				}
				shown = shown || strings.HasPrefix(run.CommandPath()+" ", cmd.CommandPath()+" ")
			}
			if !shown {
				t.Errorf("%s has no example of itself", cmd.CommandPath())
			}
		}
	}
}

func TestAssets(t *testing.T) {
	dir := t.TempDir()
	if err := WriteAssets(dir); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"man/synlynk-jobs-land.1":  "synlynk jobs land job-",
		"completions/synlynk.bash": "__start_synlynk",
		"completions/_synlynk":     "#compdef synlynk",
		"completions/synlynk.fish": "complete -c synlynk",
	} {
		if text, err := os.ReadFile(filepath.Join(dir, "synlynk", name)); !strings.Contains(string(text), want) {
			t.Errorf("%s lacks %q (%v)", name, want, err)
		}
	}
}

// Every start of synlynk pays for the init of each package that it links.
func TestSynlynkLinksNoGeneratorAndNoTemporal(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "../../../cmd/synlynk").Output()
	if err != nil {
		t.Fatal(err)
	}
	if found := regexp.MustCompile(`(?m)^.*(cobra/doc|md2man|go\.temporal\.io).*$`).FindAllString(string(out), 3); found != nil {
		t.Errorf("synlynk links %q", found)
	}
}
