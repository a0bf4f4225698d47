package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/sys/safefile"
)

// maxTempParent leaves room for the sockets that programs make in a temporary folder, whose paths hold about 100 bytes.
const maxTempParent = 32

// Temp is a job's own temporary folder. It follows from the job's row, so whoever concludes the job can remove it.
func Temp(j job.Job) string {
	parent := j.Caller.Harmless["TMPDIR"]
	if len(parent) > maxTempParent || !filepath.IsAbs(parent) || !exists(parent) {
		parent = "/tmp"
	}
	return filepath.Join(safefile.Resolve(parent), "synlynk-"+filepath.Base(j.ID))
}

// RemoveTemp removes that, once the job's processes have ended.
func RemoveTemp(j job.Job) error { return safefile.RemoveTree(Temp(j)) }

func makeTemp(dir string) error {
	if err := os.Mkdir(dir, 0o700); !errors.Is(err, fs.ErrExist) {
		return err
	}
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return fmt.Errorf("%s is in the way of its temporary folder", dir)
	}
	return nil
}
