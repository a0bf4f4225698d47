// Package sandbox confines a command with bubblewrap.
//
// The command can read the machine's files, write only where its policy says,
// and see only its own processes. It has a network of its own, whose one way
// out is a proxy in the calling process. Everything inside ends when the
// command does, when the box is closed, or when the calling process dies.
package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/synlynk/synlynk/internal/sys/proc"
)

// Policy is what a confined command may do. Its paths are absolute, and must exist.
type Policy struct {
	Write []string
	// ReadOnly paths can be neither changed nor moved, even inside a Write
	// folder, and stay visible in the folders that the sandbox empties, such as /tmp.
	ReadOnly []string
	// Hidden folders appear empty, whatever is put in them later, and hidden files cannot be read.
	Hidden []string
	// Replaced maps a file to another, which appears read-only in its place.
	Replaced map[string]string
	Layers   []Layer
	// Hosts are URLs, HOST:PORT or HOST, which means ports 443 and 80. A HOST
	// may begin with "*.". One on loopback also answers inside at its own
	// address, for clients that ignore proxies.
	Hosts []string
	// Serve lists ports on 127.0.0.1 inside that answer at the same address outside.
	Serve []int
	// Refused, if set, hears of each HOST:PORT that the proxy turns down, once.
	Refused func(address string)
}

// Layer lets a command add to a folder without changing it. The folder's
// entries are read-only, and new ones go to Store, which appears in its place.
type Layer struct {
	Dir, Store string
	// Hide lists patterns of entries to leave out, so that the command can make its own.
	Hide []string
	// Transient names folders in it that start empty and never reach the disk.
	Transient []string
}

// Box is the outside of one sandbox: its proxy and its ports.
type Box struct {
	control *net.UnixConn
	inner   *os.File // the other end of control
	proxy   *proxy
	ctx     context.Context
	cancel  context.CancelFunc
	work    sync.WaitGroup
	emptied chan struct{} // closed once the first process inside has gone
}

// Confine rewrites cmd, which has not started, to run under the policy. Its
// Dir, Env, ExtraFiles and SysProcAttr must be set already. Start it in a
// process group of its own, signal it by that group, and close the box after it.
//
// The proxy goes through the one that cmd's environment names, if any. The
// running program must answer to InitCommand.
func Confine(cmd *exec.Cmd, p Policy) (*Box, error) {
	if cmd.Err != nil {
		return nil, cmd.Err
	}
	bwrap, gap := findBubblewrap()
	if gap != nil {
		return nil, Refusal([]Gap{*gap})
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	allowed, err := parseHosts(p.Hosts)
	if err != nil {
		return nil, err
	}
	env := proc.Env(cmd.Environ())
	mounts, err := mountArgs(p, slices.Concat(programFolders(cmd.Path), []string{self, cmd.Dir}, namedPaths(env)), env)
	if err != nil {
		return nil, err
	}
	plan := newPlan(allowed, p.Serve)
	plan.Control, plan.Program = 3+len(cmd.ExtraFiles), cmd.Path
	plan.KeepTerminal = cmd.SysProcAttr != nil && cmd.SysProcAttr.Setctty
	encoded, _ := json.Marshal(plan) // it always encodes
	b := &Box{proxy: newProxy(allowed, rand.Text(), env, p.Refused), emptied: make(chan struct{})}
	if err := b.open(plan, p.Serve); err != nil {
		return nil, err
	}
	cmd.Env = confinedEnv(env, b.proxy.url(plan.Proxy))
	cmd.ExtraFiles = append(cmd.ExtraFiles, b.inner)
	cmd.Args = slices.Concat([]string{bwrap}, isolation, mounts,
		[]string{"--chdir", resolve(cmp.Or(cmd.Dir, "."))}, []string{"--", self, InitCommand, string(encoded)}, cmd.Args)
	cmd.Path = bwrap
	return b, nil
}

// isolation is what every sandbox has. It leaves out --die-with-parent, which
// would turn a TERM into a KILL: Init watches the control socket instead.
var isolation = []string{
	"--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try",
	"--cap-drop", "ALL", "--as-pid-1", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc",
}

func (b *Box) open(plan plan, serve []int) (err error) {
	if b.control, b.inner, err = controlPair(); err != nil {
		return fmt.Errorf("open the sandbox's control socket: %w", err)
	}
	b.ctx, b.cancel = context.WithCancel(context.Background())
	b.work.Go(func() { b.adoptListeners(plan) })
	for _, port := range serve {
		l, err := net.Listen("tcp", loopback(port))
		if err != nil {
			return errors.Join(fmt.Errorf("open the sandbox's port %d: %w", port, err), b.Close())
		}
		b.accept(l, func(c net.Conn) { _ = sendSocket(b.control, loopback(port), c) }) // the caller sees a closed connection
	}
	return nil
}

// adoptListeners takes over the listeners that Init opens inside, then waits for Init to end.
func (b *Box) adoptListeners(plan plan) {
	defer close(b.emptied)
	for _, address := range plan.listeners() { // only these, which are sent before the command starts
		_, file, err := receiveSocket(b.control)
		if err != nil {
			return
		}
		l, err := net.FileListener(file)
		if err = errors.Join(err, file.Close()); err != nil {
			_ = b.control.CloseWrite() // a sandbox with no way out is of no use, and this ends it
			break
		}
		if address == plan.Proxy {
			b.work.Go(func() { b.proxy.serve(b.ctx, l) })
			continue
		}
		b.accept(l, func(c net.Conn) {
			if out, err := (&net.Dialer{}).DialContext(b.ctx, "tcp", plan.targets[address]); err == nil {
				splice(b.ctx, c, c, out)
			}
		})
	}
	_, _ = io.Copy(io.Discard, b.control) // it ends when Init does
}

// accept handles l's connections, and closes each, until the box is closed.
func (b *Box) accept(l net.Listener, handle func(net.Conn)) {
	b.work.Go(func() {
		<-b.ctx.Done()
		_ = l.Close()
	})
	b.work.Go(func() {
		for b.ctx.Err() == nil {
			c, err := l.Accept()
			if err != nil {
				time.Sleep(5 * time.Millisecond) // descriptors may have run out for a moment
				continue
			}
			b.work.Go(func() {
				handle(c)
				_ = c.Close()
			})
		}
	})
}

// Allowed lists, as HOST:PORT, what the command can reach.
func (b *Box) Allowed() []string {
	addresses := make([]string, len(b.proxy.allowed))
	for i, e := range b.proxy.allowed {
		addresses[i] = e.String()
	}
	return addresses
}

// Close ends whatever still runs inside, by TERM and then KILL, and closes the proxy and the ports.
func (b *Box) Close() error {
	if b.ctx.Err() != nil {
		return nil
	}
	_, _ = b.inner.Close(), b.control.CloseWrite() // either fails only if Init has gone
	select {
	case <-b.emptied:
	case <-time.After(2 * termGrace):
	}
	b.cancel()
	err := b.control.Close()
	b.work.Wait()
	return err
}

// confinedEnv points env at the proxy, and at temp and cache folders that can
// be written. Everything else, the CA variables included, stays as it was.
func confinedEnv(env proc.Env, proxyURL string) proc.Env {
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(strings.ToLower(entry), "=")
		return slices.Contains([]string{
			"http_proxy", "https_proxy", "all_proxy", "no_proxy", "npm_config_proxy", "npm_config_https_proxy", "npm_config_noproxy",
		}, name)
	})
	const own = "localhost,127.0.0.1,::1" // the command's own servers, and the allowed ones that answer inside
	return env.WithAll(map[string]string{
		"HTTPS_PROXY": proxyURL, "https_proxy": proxyURL, "HTTP_PROXY": proxyURL, "http_proxy": proxyURL,
		"NO_PROXY": own, "no_proxy": own, "NODE_USE_ENV_PROXY": "1",
		"TMPDIR": "/tmp", "XDG_CACHE_HOME": "/tmp/.cache", "npm_config_cache": "/tmp/.cache/npm",
	})
}
