package farm

import "syscall"

// dependent ends a process with the test binary, should that be killed or time out.
func dependent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
