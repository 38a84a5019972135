package daemon

import (
	"bytes"
	"fmt"
	"net"
	"sync/atomic"
	"time"
)

const (
	maxHeaderBytes = 64 << 10
	// maxHeaderLines is a limit of its own, since a line of four bytes takes a hundred once it is parsed.
	maxHeaderLines = 200
	// smallMessage is not counted as held, being less than a connection costs anyway.
	smallMessage = 8 << 10
	// Past longRequest, a body is a stream or is counted by the API.
	longRequest = maxHeaderBytes + 64<<10
)

var tooManyHeaders = fmt.Sprintf("A request may have %d headers.", maxHeaderLines)

// connection tells its listener how long it has waited for its peer, and with how much in memory.
type connection struct {
	net.Conn
	listener *boundedListener
	// waiting is true during a read or a write, and idle from an answer until the next request.
	waiting, idle atomic.Bool
	// since is when the wait began. A trickle of bytes does not renew it.
	since, held atomic.Int64

	// The rest is about the current request, and only its goroutine uses it.
	inHead          bool
	received, lines int
}

func (c *connection) awaitRequest() {
	c.inHead, c.received, c.lines = true, 0, 0
	c.idle.Store(true)
	c.since.Store(c.listener.now())
}

func (c *connection) Read(into []byte) (int, error) {
	// While a handler runs, net/http asks for one byte to learn whether the peer has gone. Nothing waits for that.
	if len(into) == 1 {
		return c.Conn.Read(into)
	}
	// While the head has not ended, all lines so far were part of it.
	if c.inHead && c.lines > 1+maxHeaderLines {
		_, _ = fmt.Fprintf(c, "HTTP/1.1 431 Request Header Fields Too Large\r\nConnection: close\r\n\r\n%s\n", tooManyHeaders)
		return 0, &net.OpError{Op: "read", Err: net.ErrClosed} // net/http adds no answer to such an error
	}
	if c.received > longRequest {
		c.since.Store(c.listener.now())
		c.startWaiting(0)
	} else {
		c.startWaiting(c.received)
	}
	n, err := c.Conn.Read(into)
	c.stopWaiting()
	if c.received == 0 {
		c.idle.Store(false)
		c.since.Store(c.listener.now())
	}
	if c.received += n; c.inHead {
		c.lines += bytes.Count(into[:n], []byte("\n"))
	}
	return n, err
}

func (c *connection) Write(data []byte) (int, error) {
	now := time.Now()
	if err := c.SetWriteDeadline(now.Add(c.listener.writeStall)); err != nil {
		return 0, err
	}
	c.since.Store(int64(now.Sub(c.listener.started)))
	c.startWaiting(len(data) + min(c.received, longRequest))
	defer c.stopWaiting()
	return c.Conn.Write(data)
}

func (c *connection) startWaiting(held int) {
	if held > smallMessage {
		c.listener.held.Add(int64(held) - c.held.Swap(int64(held)))
		c.listener.shed()
	}
	c.waiting.Store(true)
}

func (c *connection) stopWaiting() {
	if c.waiting.Store(false); c.held.Load() > 0 {
		c.listener.held.Add(-c.held.Swap(0))
	}
}

func (c *connection) Close() error {
	c.listener.remove(c)
	c.stopWaiting()
	return c.Conn.Close()
}

// CloseWrite lets net/http end a refused upload gently, so that its sender still reads the refusal.
func (c *connection) CloseWrite() error { return c.Conn.(*net.TCPConn).CloseWrite() }
