package daemon

import (
	"net"
	"time"
)

const writeStall = time.Minute

// stallListener gives connections whose writes fail once they have stalled for a while.
// http.Server's WriteTimeout would also cut off a long export that keeps moving.
type stallListener struct {
	net.Listener
	timeout time.Duration
}

func (l stallListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return stallConn{conn, l.timeout}, nil
}

type stallConn struct {
	net.Conn
	timeout time.Duration
}

func (c stallConn) Write(data []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(c.timeout)); err != nil {
		return 0, err
	}
	return c.Conn.Write(data)
}

// CloseWrite lets net/http end a refused upload gently, so that its sender still reads the refusal.
func (c stallConn) CloseWrite() error { return c.Conn.(*net.TCPConn).CloseWrite() }
