package daemon

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"temper/internal/directconn"
)

const writeStall = time.Minute

// stallListener gives connections on which a write fails once it has stalled
// for about patience. http.Server's WriteTimeout would move a timer twice on
// every request, which is 2% of an assignment, and would also cut off a long export.
type stallListener struct {
	*net.TCPListener
	patience time.Duration
}

func (l stallListener) Accept() (net.Conn, error) {
	conn, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	return &stallConn{TCPConn: conn, direct: directconn.New(conn), patience: l.patience, opened: time.Now()}, nil
}

type stallConn struct {
	*net.TCPConn
	direct   net.Conn
	patience time.Duration
	opened   time.Time
	// renewAt is the age of the connection at which its deadline is next moved.
	renewAt   atomic.Int64
	unwatched atomic.Bool
}

type connKey struct{}

func rememberConn(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, conn)
}

// watchClient says whether the request's context ends when its client leaves. net/http
// finds that out by a read of one byte beside the handler, which is 5% of a new assignment.
func watchClient(r *http.Request, watched bool) {
	r.Context().Value(connKey{}).(*stallConn).unwatched.Store(!watched)
}

func (c *stallConn) Read(data []byte) (int, error) {
	if len(data) == 1 && c.unwatched.Swap(false) {
		return 0, nil
	}
	return c.direct.Read(data)
}

func (c *stallConn) Write(data []byte) (int, error) {
	if age := time.Since(c.opened); int64(age) >= c.renewAt.Load() {
		c.renewAt.Store(int64(age + c.patience/10))
		if err := c.TCPConn.SetWriteDeadline(c.opened.Add(age + c.patience)); err != nil {
			return 0, err
		}
	}
	return c.direct.Write(data)
}

// ReadFrom keeps a copy from going round Write.
func (c *stallConn) ReadFrom(source io.Reader) (int64, error) {
	return io.Copy(struct{ io.Writer }{c}, source)
}

// SetWriteDeadline keeps net/http from clearing the deadline after each answer.
func (c *stallConn) SetWriteDeadline(time.Time) error { return nil }
