package job

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/synlynk/synlynk/internal/sys/plain"
	"github.com/synlynk/synlynk/internal/sys/secret"
)

// Check is one run of a verify command.
type Check struct {
	Command string `json:"command"`
	// ExitCode is nil while it runs, and if it did not end by itself.
	ExitCode *int `json:"exit_code"`
	// Problem says why there is no exit code.
	Problem string  `json:"problem"`
	Seconds float64 `json:"seconds"`
	// Output is the end of what it printed. Log is the file that has more.
	Output string `json:"output"`
	Log    string `json:"log"`
	// Denied is a sentence on what the guard kept from it, if it failed.
	Denied string `json:"denied,omitempty"`
}

// CheckCancelled is the Problem of a check that was cancelled.
const CheckCancelled = "was cancelled"

// Passed reports whether the command exited 0.
func (c Check) Passed() bool { return c.ExitCode != nil && *c.ExitCode == 0 }

// Shell runs a verify command.
const Shell = "/bin/sh"

// Unrunnable reports whether the shell could not find, or could not execute, a program that the command
// itself names and that is no file of the repository. Any other failure may be the work's, so an agent can mend it.
func (c Check) Unrunnable() bool {
	if c.ExitCode == nil || *c.ExitCode != 126 && *c.ExitCode != 127 {
		return false
	}
	words := strings.FieldsFunc(c.Command, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()<>'\"`", r) })
	for line := range strings.Lines(c.Output) {
		// Whatever the shell and the language, its complaint ends "PROGRAM: why".
		if parts := strings.Split(line, ": "); len(parts) > 2 && parts[0] == Shell {
			program := parts[len(parts)-2]
			if slices.Contains(words, program) && (filepath.IsAbs(program) || !strings.Contains(program, "/")) {
				return true
			}
		}
	}
	return false
}

// Failure says how a check that did not pass ended.
func (c Check) Failure() string {
	command := "`" + plain.Cut(plain.Line(c.Command), 100) + "`"
	switch {
	case c.ExitCode == nil:
		return command + " " + c.Problem
	case c.Unrunnable():
		lines := strings.Split(c.Output, "\n")
		return fmt.Sprintf("%s could not run its program (exit %d: %s)", command, *c.ExitCode, Quote(lines[len(lines)-1]))
	}
	return fmt.Sprintf("%s exited %d", command, *c.ExitCode)
}

// Findings is a failed check as an agent is told of it.
func (c Check) Findings() string {
	return "The verify command " + c.Failure() + ". " + strings.TrimSpace(c.Denied+" Its output ends:") + "\n\n" + plain.Fenced(c.Output, "text")
}

// Quote makes a program's words fit to stand in a sentence: one short line, with what looks like a secret masked.
func Quote(said string) string {
	return plain.Cut(plain.Line(secret.Text(WithoutProtocol(plain.Cut(said, 4000)), nil)), 300)
}
