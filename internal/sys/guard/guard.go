// Package guard keeps a command from writing outside some folders and from reading some others.
//
// It uses what the system gives an ordinary user: Landlock on Linux, and Seatbelt on macOS. The network stays open,
// and the command sees the same files and processes as ever. It stops accidents; package sandbox is for more.
package guard

import (
	"os/exec"
	"slices"
	"strings"
)

// Policy is what a guarded command may do. Its paths are absolute, and hold no links. Those that are missing count for nothing.
type Policy struct {
	// Write lists the files and folders that it may change.
	Write []string `json:"write"`
	// Hidden lists those whose content it may not read, even inside one of Write. It can read all else.
	Hidden []string `json:"hidden"`
	// Sockets lists the Unix sockets of programs outside to which it may connect, or folders of them.
	Sockets []string `json:"sockets"`
}

// Within reports whether a path is one of some others, or lies under one.
func Within(path string, others ...string) bool {
	return slices.ContainsFunc(others, func(other string) bool {
		return path == other || strings.HasPrefix(path, strings.TrimSuffix(other, "/")+"/")
	})
}

// Holds reports whether a folder is one of some paths, or lies above one.
func Holds(dir string, paths ...string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return Within(path, dir) })
}

// Mechanism is how a system guards a command.
type Mechanism string

// The mechanisms.
const (
	Landlock Mechanism = "landlock"
	Seatbelt Mechanism = "seatbelt"
)

// Support is what this system can enforce.
type Support struct {
	// Mechanism is empty if there is none, and Why then gives the reason.
	Mechanism Mechanism
	Why       string
	// Gaps lists what the mechanism cannot stop here, each as a phrase such as "signalling your processes".
	Gaps []string
}

// Confine rewrites cmd, which has not started, to run under the policy. If that cannot be enforced the command does not run.
// The running program must answer to EnterCommand.
func Confine(cmd *exec.Cmd, p Policy) error {
	if cmd.Err != nil {
		return cmd.Err
	}
	front, err := frontOf(p)
	if err != nil {
		return err
	}
	cmd.Args = slices.Concat(front, []string{cmd.Path}, cmd.Args[1:])
	cmd.Path = front[0]
	return nil
}

// EnterCommand is the hidden subcommand that must call Enter with its arguments, unparsed.
const EnterCommand = "guard-enter"
