//go:build !linux

package rig

import (
	"errors"
	"os/exec"

	"github.com/synlynk/synlynk/internal/sys/proc"
)

var errNoNamespaces = errors.New("only Linux has them")

func runInNamespace(*exec.Cmd) error { return errNoNamespaces }

func settle(proc.Env) error { return errNoNamespaces }

func hideLandlock() error { return nil }
