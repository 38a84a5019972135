//go:build !linux

package program

import "syscall"

// Only Linux can end a process with its parent.
func endWithParent() *syscall.SysProcAttr { return nil }
