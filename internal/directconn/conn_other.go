//go:build !linux

package directconn

import "net"

// New returns the socket as it is, since only Linux takes direct system calls.
func New(socket net.Conn) net.Conn { return socket }
