// Package bench measures the built synlynk against its speed and memory targets.
//
// Each figure is a median, reported with its ratio to a floor that is measured
// in turns with it, so that a slow or busy machine weighs on both alike. A
// benchmark that misses its target fails.
package bench

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/synlynk/synlynk/e2e/rig"
)

var programs = flag.String("programs", "", "keep built programs in this `folder`, which must be on the temporary folder's disk")

// newProject makes a project that holds files, with synlynk on its PATH as users build it.
func newProject(b *testing.B, files map[string]string) *rig.Project {
	b.Helper()
	p := rig.New(b, files)
	p.Write(filepath.Join(p.Home, ".gitconfig"), "[user]\nname = Bench\nemail = bench@example.com\n") // as users have
	build(p, "synlynk", "../cmd/synlynk")
	return p
}

// sourceTree is n files of about 2 KB, twenty to a folder.
func sourceTree(n int) map[string]string {
	files := map[string]string{}
	for i := range n {
		files[fmt.Sprintf("pkg%02d/file%03d.txt", i/20, i)] = strings.Repeat(fmt.Sprintf("A line of file %d.\n", i), 100)
	}
	return files
}

// build puts a Go program on the project's PATH.
func build(p *rig.Project, name, pkg string) {
	p.T.Helper()
	link, program := filepath.Join(p.Bin, name), filepath.Join(cmp.Or(*programs, p.Dir), name+".built")
	if _, err := os.Stat(program); err != nil {
		cmd := exec.CommandContext(p.T.Context(), "go", "build", "-buildvcs=false", "-o", program, pkg)
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
		if out, err := cmd.CombinedOutput(); err != nil {
			p.T.Fatalf("build %s: %v\n%s", pkg, err, out)
		}
	}
	p.Must(errors.Join(os.RemoveAll(link), os.Link(program, link))) // the rig may have linked an installed copy
}
