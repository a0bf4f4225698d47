//go:build !linux

package farm

import "syscall"

func dependent() *syscall.SysProcAttr { return nil }
