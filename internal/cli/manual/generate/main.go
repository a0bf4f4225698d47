// Command generate writes what is derived from the commands. Run it in the repository's root.
//
//	generate reference     docs/commands.md
//	generate assets DIR    man pages and completion scripts, for the packages
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/synlynk/synlynk/internal/cli/manual"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "generate:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	switch {
	case len(args) == 1 && args[0] == "reference":
		return os.WriteFile("docs/commands.md", []byte(manual.Reference()), 0o644)
	case len(args) == 2 && args[0] == "assets":
		return manual.WriteAssets(args[1])
	}
	return errors.New("usage: generate (reference | assets DIR)")
}
