package proc

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/synlynk/synlynk/internal/sys/safefile"
)

// SocketPair makes a connection to a child that is yet to be started. kind is syscall.SOCK_STREAM or the like.
// Only a child that is handed theirs inherits it.
func SocketPair(kind int) (ours *net.UnixConn, theirs *os.File, err error) {
	syscall.ForkLock.RLock() // so that no child is started between the two steps
	fds, err := syscall.Socketpair(syscall.AF_UNIX, kind, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	theirs = os.NewFile(uintptr(fds[1]), "socket")
	if ours, err = OpenSocket(fds[0]); err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return ours, theirs, nil
}

// OpenSocket takes over a descriptor that is an end of a SocketPair. No child inherits it.
func OpenSocket(fd int) (*net.UnixConn, error) {
	file := os.NewFile(uintptr(fd), "socket")
	conn, err := net.FileConn(file) // which has its own copy
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}

// BoundSockets lists the Unix sockets that programs have open in the file system. Only Linux tells.
func BoundSockets() []string {
	listing, _ := os.ReadFile("/proc/net/unix") // a kernel without it has no such sockets
	var named, sockets []string
	for line := range strings.Lines(string(listing)) {
		if _, path, ok := strings.Cut(strings.TrimSuffix(line, "\n"), " /"); ok {
			named = append(named, "/"+path)
		}
	}
	slices.Sort(named)
	for _, path := range slices.Compact(named) {
		if info, err := os.Stat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
			sockets = append(sockets, safefile.Resolve(path))
		}
	}
	return sockets
}
