package promise

import (
	"fmt"
	"testing"

	"github.com/spf13/pflag"

	"github.com/synlynk/synlynk/internal/cli/manual"
)

// Unlisted flags count: they are spellings that scripts use.
func TestCommandsAndFlags(t *testing.T) {
	t.Parallel()
	var facts []string
	for _, root := range manual.Binaries() {
		for _, cmd := range manual.Visible(root) {
			facts = append(facts, cmd.CommandPath())
			for _, alias := range cmd.Aliases {
				facts = append(facts, cmd.CommandPath()+" alias "+alias)
			}
			cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
				facts = append(facts, fmt.Sprintf("%s --%s %s %q", cmd.CommandPath(), f.Name, f.Value.Type(), f.DefValue))
				if f.Shorthand != "" {
					facts = append(facts, fmt.Sprintf("%s -%s is --%s", cmd.CommandPath(), f.Shorthand, f.Name))
				}
			})
		}
	}
	keep(t, "commands", facts)
}
