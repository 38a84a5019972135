package daemon

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"temper/internal/directconn"
)

const (
	writeStall = time.Minute
	// readSlack is how early a read deadline may come, so that it need not move with every request.
	readSlack = time.Second
	// An answer this soon after its request waited for nothing, so Postgres has no need of the other cores.
	// An ordinary write then does better, since it has the runtime spread requests over them.
	promptAnswer = 100 * time.Microsecond
)

// leanListener gives connections that spare net/http most of its timers and
// system calls, which together are a tenth of an assignment.
//
// A write fails once it has stalled for about patience. http.Server's
// WriteTimeout would also cut off a long export.
type leanListener struct {
	*net.TCPListener
	patience time.Duration
}

func (l leanListener) Accept() (net.Conn, error) {
	conn, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	return &leanConn{TCPConn: conn, direct: directconn.New(conn), patience: l.patience, opened: time.Now()}, nil
}

type leanConn struct {
	*net.TCPConn
	direct   net.Conn
	patience time.Duration
	opened   time.Time
	// These are ages of the connection: at its last read, and when its write deadline is next moved.
	readAt, renewAt atomic.Int64
	unwatched       atomic.Bool

	readMu  sync.Mutex
	reading bool
	// readBy is the deadline that net/http has asked for, and armed is the socket's.
	readBy, armed time.Time
}

type connKey struct{}

func rememberConn(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, conn)
}

// watchClient says whether the request's context ends when its client leaves.
// net/http finds that out by a read of one byte beside the handler.
func watchClient(r *http.Request, watched bool) {
	r.Context().Value(connKey{}).(*leanConn).unwatched.Store(!watched)
}

func (c *leanConn) Read(data []byte) (int, error) {
	if len(data) == 1 && c.unwatched.Swap(false) {
		return 0, nil
	}
	if err := c.setReading(true); err != nil {
		return 0, err
	}
	n, err := c.direct.Read(data)
	c.readAt.Store(int64(time.Since(c.opened)))
	_ = c.setReading(false) // it arms nothing, so it cannot fail
	return n, err
}

// SetReadDeadline reaches the socket only once a read needs it. net/http sets four for a request, and reads under one.
func (c *leanConn) SetReadDeadline(t time.Time) error {
	c.readMu.Lock()
	defer c.readMu.Unlock()
	c.readBy = t
	return c.armIfNeeded()
}

func (c *leanConn) setReading(reading bool) error {
	c.readMu.Lock()
	defer c.readMu.Unlock()
	c.reading = reading
	return c.armIfNeeded()
}

func (c *leanConn) armIfNeeded() error {
	if early := c.readBy.Sub(c.armed); !c.reading || 0 <= early && early < readSlack {
		return nil
	}
	c.armed = c.readBy
	return c.TCPConn.SetReadDeadline(c.armed)
}

func (c *leanConn) Write(data []byte) (int, error) {
	age := time.Since(c.opened)
	if int64(age) >= c.renewAt.Load() {
		c.renewAt.Store(int64(age + c.patience/10))
		if err := c.TCPConn.SetWriteDeadline(c.opened.Add(age + c.patience)); err != nil {
			return 0, err
		}
	}
	if age-time.Duration(c.readAt.Load()) < promptAnswer {
		return c.TCPConn.Write(data)
	}
	return c.direct.Write(data)
}

// ReadFrom keeps a copy from going round Write.
func (c *leanConn) ReadFrom(source io.Reader) (int64, error) {
	return io.Copy(struct{ io.Writer }{c}, source)
}

// SetWriteDeadline keeps net/http from clearing the deadline after each answer.
func (c *leanConn) SetWriteDeadline(time.Time) error { return nil }
