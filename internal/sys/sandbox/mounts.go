package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/synlynk/synlynk/internal/sys/proc"
)

// mount is one of bubblewrap's file system options.
type mount struct{ option, source, at string }

const (
	empty    = "--tmpfs"
	writable = "--bind"
	readOnly = "--ro-bind"
	// visible is readOnly for what may vanish before the sandbox starts.
	visible = "--ro-bind-try"
)

// mountTable is the mounts over a read-only root. Of two at one path, the later holds.
type mountTable []mount

// over is the mount that decides what path is. It is zero for the root.
func (t mountTable) over(path string) (nearest mount) {
	for _, m := range t {
		if within(path, m.at) && len(m.at) >= len(nearest.at) {
			nearest = m
		}
	}
	return nearest
}

func within(path, dir string) bool { return path == dir || strings.HasPrefix(path, dir+"/") }

// resolve follows a path's links, as a mount point must. One that is missing stays as it is.
func resolve(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// mountArgs lays out the sandbox's files. The paths in needed stay readable if they exist.
func mountArgs(p Policy, needed []string, env proc.Env) ([]string, error) {
	for _, path := range slices.Concat(p.Write, p.ReadOnly) {
		if _, err := os.Stat(path); err != nil {
			return nil, fmt.Errorf("the sandbox needs a path that cannot be reached: %w", err)
		}
	}
	var t mountTable
	// Other programs keep their sockets and their temporary files in these.
	for _, dir := range []string{"/tmp", "/var/tmp", "/run", env.Get("XDG_RUNTIME_DIR")} {
		if _, err := os.Stat(dir); err == nil && resolve(dir) != "/" {
			t = append(t, mount{option: empty, at: resolve(dir)})
		}
	}
	t.reveal(slices.Concat(needed, p.Write, p.ReadOnly))
	for _, l := range p.Layers {
		if err := t.layer(l); err != nil {
			return nil, err
		}
	}
	for _, path := range p.Write {
		t = append(t, mount{writable, resolve(path), resolve(path)})
	}
	for _, path := range p.ReadOnly {
		t.protect(resolve(path))
	}
	for path, other := range p.Replaced {
		t = append(t, mount{readOnly, other, resolve(path)})
	}
	for _, path := range p.Hidden {
		if info, err := os.Stat(path); err != nil || info.IsDir() {
			t = append(t, mount{option: empty, at: resolve(path)})
		} else {
			t.hideFile(resolve(path))
		}
	}
	for _, socket := range proc.BoundSockets() { // a read-only mount keeps nobody from connecting
		if !within(socket, "/dev") {
			t.hideFile(socket)
		}
	}
	slices.SortStableFunc(t, func(a, b mount) int { return cmp.Compare(len(a.at), len(b.at)) })
	var args []string
	for _, m := range t {
		args = append(args, m.option)
		if m.source != "" {
			args = append(args, m.source)
		}
		args = append(args, m.at)
	}
	return args, nil
}

// reveal brings back, read-only, those of paths that lie inside an emptied folder.
func (t *mountTable) reveal(paths []string) {
	paths = slices.DeleteFunc(paths, func(path string) bool { return !filepath.IsAbs(path) })
	for i, path := range paths {
		paths[i] = filepath.Clean(path)
		paths = append(paths, resolve(path))
	}
	slices.Sort(paths) // a folder comes before what it holds
	for _, path := range paths {
		if m := t.over(path); m.option == empty && m.at != path {
			*t = append(*t, mount{visible, resolve(path), path})
		}
	}
}

func (t *mountTable) layer(l Layer) error {
	dir := resolve(l.Dir)
	entries, err := os.ReadDir(dir)
	if err != nil {
		return fmt.Errorf("the sandbox needs a folder that cannot be read: %w", err)
	}
	*t = append(*t, mount{writable, resolve(l.Store), dir})
	for _, name := range l.Transient {
		*t = append(*t, mount{option: empty, at: filepath.Join(dir, name)})
		err = errors.Join(err, clearMountPoint(filepath.Join(l.Store, name), true))
	}
	for _, e := range entries {
		path := filepath.Join(dir, e.Name())
		info, statErr := os.Stat(path)
		if statErr != nil || !info.IsDir() && !info.Mode().IsRegular() || matches(slices.Concat(l.Hide, l.Transient), e.Name()) {
			continue
		}
		*t = append(*t, mount{visible, resolve(path), path})
		err = errors.Join(err, clearMountPoint(filepath.Join(l.Store, e.Name()), info.IsDir()))
	}
	return err
}

func matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		match, _ := filepath.Match(pattern, name) // a bad pattern matches nothing
		return match
	})
}

// clearMountPoint removes what an earlier command left where a mount must go, unless
// it can serve as the mount point. A link there could lead the mount elsewhere.
func clearMountPoint(path string, folder bool) error {
	if info, err := os.Lstat(path); err == nil && (folder && info.IsDir() || !folder && info.Mode().IsRegular()) {
		return nil
	}
	return os.RemoveAll(path)
}

// protect makes path read-only. The writable folders above it become mount
// points, which cannot be renamed, so that nothing else can take its place.
func (t *mountTable) protect(path string) {
	for dir := filepath.Dir(path); t.over(dir).option == writable; dir = filepath.Dir(dir) {
		if t.over(dir).at != dir {
			*t = append(*t, mount{writable, dir, dir})
		}
	}
	*t = append(*t, mount{readOnly, path, path})
}

// hideFile covers a file or a socket wherever it would show.
func (t *mountTable) hideFile(path string) {
	for _, m := range append(mountTable{{}}, *t...) { // the zero mount is the root
		if m.option == empty || !within(path, m.source) {
			continue
		}
		if at := m.at + path[len(m.source):]; t.over(at) == m {
			*t = append(*t, mount{readOnly, os.DevNull, at})
		}
	}
}

// namedPaths lists what env sends a program to read.
func namedPaths(env proc.Env) []string {
	var paths []string
	for _, name := range []string{
		"HOME", "PATH", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME",
		"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT",
	} {
		paths = append(paths, filepath.SplitList(env.Get(name))...)
	}
	return paths
}

// programFolders lists a program and the folder of its real file, where its other parts are apt to be.
func programFolders(program string) []string {
	return []string{program, resolve(program), filepath.Dir(resolve(program))}
}
