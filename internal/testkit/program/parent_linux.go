package program

import "syscall"

// endWithParent keeps a test that times out or panics from leaving processes behind.
func endWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
