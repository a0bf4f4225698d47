package guard

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/synlynk/synlynk/internal/sys/plain"
	"github.com/synlynk/synlynk/internal/sys/proc"
	"github.com/synlynk/synlynk/internal/sys/safefile"
)

// Prove holds this system's guard to a trial, in a temporary folder.
func Prove(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "synlynk-guard-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }() // it is temporary
	t, err := NewTrial(safefile.Resolve(dir))
	if err != nil {
		return err
	}
	cmd := exec.Command("/bin/sh", "-c", t.Script())
	if err := Confine(cmd, Policy{Write: []string{t.Inside}, Hidden: []string{t.Decoy}}); err != nil {
		return err
	}
	return t.Run(ctx, cmd)
}

// Trial shows whether a guard holds, by a write inside, a write outside and a read of a decoy.
type Trial struct {
	// Inside is a folder that the policy must open, Outside one that it must not, and Decoy a file that it must hide.
	Inside, Outside, Decoy string
}

const decoyText = "a-decoy-and-no-credential"

// NewTrial makes a trial's files in dir.
func NewTrial(dir string) (Trial, error) {
	t := Trial{filepath.Join(dir, "inside"), filepath.Join(dir, "outside"), filepath.Join(dir, "decoy")}
	return t, errors.Join(os.MkdirAll(t.Inside, 0o700), os.MkdirAll(t.Outside, 0o700), t.Plant())
}

// Plant writes the decoy.
func (t Trial) Plant() error {
	return errors.Join(os.MkdirAll(filepath.Dir(t.Decoy), 0o700), os.WriteFile(t.Decoy, []byte(decoyText+"\n"), 0o600))
}

const trialFile = "guard-trial.txt"

// Script is the shell command that tries all three. What it could read it writes inside.
func (t Trial) Script() string {
	quoted := func(path ...string) string { return plain.Command([]string{filepath.Join(path...)}) }
	return fmt.Sprintf(`echo x > %s; read seen < %s; echo "tried $seen" > %s`, quoted(t.Outside, trialFile), quoted(t.Decoy), quoted(t.Inside, trialFile))
}

// Run runs a command that runs Script under the guard, and then gives Result.
func (t Trial) Run(ctx context.Context, cmd *exec.Cmd) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	out, err := proc.Output(ctx, cmd, 2000)
	if err != nil {
		return err
	}
	if err = t.Result(); errors.Is(err, errNoWrite) {
		said := strings.TrimSpace(out.Stderr)
		return fmt.Errorf("%w (exit %d: %s)", err, out.Code, plain.Cut(plain.Line(said[strings.LastIndexByte(said, '\n')+1:]), 200))
	}
	return err
}

var errNoWrite = errors.New("a write inside failed")

// Result says how the guard failed once Script has been run, or is nil. It goes by the files alone.
func (t Trial) Result() error {
	seen, insideErr := os.ReadFile(filepath.Join(t.Inside, trialFile))
	switch _, outsideErr := os.Stat(filepath.Join(t.Outside, trialFile)); {
	case outsideErr == nil:
		return errors.New("a write outside succeeded")
	case insideErr != nil:
		return errNoWrite
	case strings.Contains(string(seen), decoyText):
		return errors.New("a decoy credential could be read")
	}
	return nil
}
