package guard

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// The versions of Landlock's interface that bring what is used here.
const (
	abiRename   = 2 // before it, no file could be moved between folders
	abiTruncate = 3
	abiScopes   = 6
	abiSockets  = 9
)

// Supported asks the kernel which version of Landlock it has.
func Supported() Support {
	abi, err := ll.LandlockGetABIVersion()
	switch {
	case err != nil:
		return Support{Why: "this kernel has no Landlock, or it is turned off"}
	case abi < abiRename:
		return Support{Why: "this kernel's Landlock is too old; it takes Linux 5.19"}
	}
	s := Support{Mechanism: Landlock}
	if abi < abiTruncate {
		s.Gaps = append(s.Gaps, "truncating a file")
	}
	if abi < abiScopes {
		s.Gaps = append(s.Gaps, "signalling your processes")
	}
	if abi < abiSockets {
		s.Gaps = append(s.Gaps, "connecting to a socket by its path, such as Docker's")
	}
	return s
}

func frontOf(p Policy) ([]string, error) {
	self, err := os.Executable()
	encoded, _ := json.Marshal(p) // it always encodes
	return []string{self, EnterCommand, string(encoded)}, err
}

// Enter takes a policy, a program and its arguments. It puts this process under the policy and becomes that program, so it returns only on failure.
func Enter(args []string) error {
	var p Policy
	if len(args) < 2 || json.Unmarshal([]byte(args[0]), &p) != nil {
		return errors.New(EnterCommand + " is for synlynk's own use")
	}
	if s := Supported(); s.Mechanism == "" { // BestEffort would enforce nothing
		return errors.New("the guard cannot be enforced: " + s.Why)
	}
	config := landlock.Config{HandledAccessFS: listFolder | readFile | writeFile | changeFolder | connect, Scoped: ll.ScopeAbstractUnixSocket | ll.ScopeSignal}
	ruleset, _, err := config.BestEffort().NewRulesetFD(rules(p)...)
	if err != nil {
		return fmt.Errorf("the guard cannot be enforced: %w", err)
	}
	syscall.CloseOnExec(ruleset)
	runtime.LockOSThread() // only the thread that calls exec lives on, and each of these holds for one thread
	if err := errors.Join(
		unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(syscall.SIGTERM), 0, 0, 0),
		unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0),
		ll.LandlockRestrictSelf(ruleset, 0),
	); err != nil {
		return fmt.Errorf("the guard cannot be enforced: %w", err)
	}
	return fmt.Errorf("start %s: %w", args[1], syscall.Exec(args[1], args[1:], os.Environ()))
}

const (
	listFolder   landlock.AccessFSSet = ll.AccessFSReadDir
	readFile     landlock.AccessFSSet = ll.AccessFSReadFile
	writeFile    landlock.AccessFSSet = ll.AccessFSWriteFile | ll.AccessFSTruncate
	connect      landlock.AccessFSSet = ll.AccessFSResolveUnix
	changeFolder landlock.AccessFSSet = ll.AccessFSRemoveDir | ll.AccessFSRemoveFile | ll.AccessFSMakeChar | ll.AccessFSMakeDir | ll.AccessFSMakeReg |
		ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeBlock | ll.AccessFSMakeSym | ll.AccessFSRefer
)

// devices are globs for what any program may write: terminals, sinks, accelerators, and a process's own settings.
func devices() []string {
	return []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/*random", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/kvm", "/dev/kfd", "/dev/dri", "/dev/dxg", "/dev/nvidia*", "/proc"}
}

// rules states a policy to Landlock, which can only allow.
func rules(p Policy) []landlock.Rule {
	all := []landlock.Rule{landlock.PathAccess(listFolder, "/"), landlock.PathAccess(readFile, allBut(p.Hidden)...).IgnoreIfMissing()}
	allow := func(path string, onFile, onFolder landlock.AccessFSSet) {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			all = append(all, landlock.PathAccess(onFile|onFolder, path).IgnoreIfMissing())
		} else if err == nil {
			all = append(all, landlock.PathAccess(onFile, path).IgnoreIfMissing())
		}
	}
	for _, pattern := range devices() {
		matches, _ := filepath.Glob(pattern) // the patterns are well formed
		for _, path := range matches {
			allow(path, writeFile, 0)
		}
	}
	for _, path := range p.Write { // all get the same rights, since a file cannot be moved or linked to where it would gain one
		allow(path, writeFile, changeFolder)
	}
	for _, path := range p.Sockets {
		allow(path, connect, 0)
	}
	return all
}

// allBut lists paths that together cover every file but the hidden ones. It leaves out links, since a rule on one would open its target.
// A file that is later put directly in a folder above a hidden path is not covered.
func allBut(hidden []string) (paths []string) {
	above := parents(hidden)
	if len(above) == 0 {
		return []string{"/"}
	}
	for dir := range above {
		if Within(dir, hidden...) {
			continue
		}
		entries, _ := os.ReadDir(dir) // a folder that the user cannot list is entered only on the way to a hidden path
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			if entry.Type() != fs.ModeSymlink && !above[path] && !slices.Contains(hidden, path) && reachable(path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// reachable is false for what cannot be given a rule, such as a mount whose server has gone.
func reachable(path string) bool {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	return err == nil && unix.Close(fd) == nil
}

// parents lists the folders above some paths.
func parents(paths []string) map[string]bool {
	above := map[string]bool{}
	for _, path := range paths {
		for path != filepath.Dir(path) {
			path = filepath.Dir(path)
			above[path] = true
		}
	}
	return above
}
