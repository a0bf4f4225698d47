package fleet

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/synlynk/synlynk/e2e/fleet/farm"
)

// relayTo passes connections from an address on to the server, until its result is called or the test ends.
func relayTo(p *farm.Pool, address string) (listening string, cut func()) {
	p.T.Helper()
	listener, err := new(net.ListenConfig).Listen(p.T.Context(), "tcp", address)
	p.Must(err)
	var open []io.Closer
	var accepting sync.WaitGroup
	accepting.Go(func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			open = append(open, near)
			if far, err := new(net.Dialer).DialContext(p.T.Context(), "tcp", p.Server.Address()); err == nil {
				open = append(open, far)
				go func() { _, _ = io.Copy(near, far) }() // each ends with its connection
				go func() { _, _ = io.Copy(far, near) }()
			}
		}
	})
	cut = sync.OnceFunc(func() {
		_ = listener.Close()
		accepting.Wait()
		for _, c := range open {
			_ = c.Close()
		}
	})
	p.T.Cleanup(cut)
	return listener.Addr().String(), cut
}

// The SDK drops a result that it cannot deliver in 10 s, though the server waits as long as --lost-after.
func TestAResultWaitsOutAnOutage(t *testing.T) {
	t.Parallel()
	p := newPool(t, nil)
	address, cut := relayTo(p, "127.0.0.2:0") // where no other test can take the port meanwhile
	w := p.Machine("patient")
	w.Env = w.Env.With("TEMPORAL_ADDRESS", address)
	w.Start()
	j := p.Send(farm.Shell, `do: touch "$HOME/began"; until [ -e "$HOME/go" ]; do sleep 0.1; done; echo 1 > made.txt`, "--lost-after=2m")
	p.Await("the agent runs", func() bool { _, err := os.Stat(filepath.Join(w.Home, "began")); return err == nil })
	cut()
	w.Write(filepath.Join(w.Home, "go"), "")
	p.Await("the job has ended", func() bool { return strings.Contains(w.Log(), "msg=ended") })
	time.Sleep(11 * time.Second)
	relayTo(p, address)
	p.Fleet("jobs", "--wait")
	p.Want(p.Job("jobs", "show", j.ID), "completed")
}
