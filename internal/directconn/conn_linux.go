package directconn

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"
	"unsafe"
)

// The monitor also preempts goroutines, and sleeps until a system call or the
// next timer. This timer keeps a long computation from holding up other requests.
var boundMonitorSleep = sync.OnceFunc(func() {
	go func() {
		for range time.Tick(20 * time.Millisecond) {
		}
	}()
})

type conn struct {
	net.Conn
	raw syscall.RawConn
}

// New gives a TCP or Unix socket direct reads and writes. Deadlines and Close work as before.
func New(socket net.Conn) net.Conn {
	raw, err := socket.(syscall.Conn).SyscallConn()
	if err != nil {
		return socket // it is unusable, and says so at its first use
	}
	boundMonitorSleep()
	return &conn{socket, raw}
}

func (c *conn) Read(data []byte) (int, error) {
	if len(data) == 0 {
		return 0, nil
	}
	t := transfer{call: syscall.SYS_READ, data: data}
	waiting := c.raw.Read(t.try)
	if err := c.explain("read", waiting, t.failure); err != nil {
		return 0, err
	}
	if t.done == 0 {
		return 0, io.EOF
	}
	return t.done, nil
}

func (c *conn) Write(data []byte) (int, error) {
	t := transfer{call: syscall.SYS_WRITE, data: data}
	waiting := c.raw.Write(t.try)
	return t.done, c.explain("write", waiting, t.failure)
}

// explain gives a failure the shape that net/http and pgx look for.
func (c *conn) explain(op string, waiting error, failure syscall.Errno) error {
	if waiting == nil && failure == 0 {
		return nil
	}
	cause := os.NewSyscallError(op, failure)
	if waiting != nil {
		cause = errors.Unwrap(waiting)
	}
	return &net.OpError{Op: op, Net: c.LocalAddr().Network(), Source: c.LocalAddr(), Addr: c.RemoteAddr(), Err: cause}
}

// transfer is one read, or the writing of all its data.
type transfer struct {
	call    uintptr
	data    []byte
	done    int
	failure syscall.Errno
}

// try says whether the transfer is over. If not, the socket must become ready first.
func (t *transfer) try(fd uintptr) (over bool) {
	for t.done < len(t.data) {
		n, _, errno := syscall.RawSyscall(t.call, fd, uintptr(unsafe.Pointer(&t.data[t.done])), uintptr(len(t.data)-t.done))
		switch errno {
		case syscall.EINTR:
		case syscall.EAGAIN:
			return false
		case 0:
			if t.done += int(n); t.call == syscall.SYS_READ {
				return true
			}
		default:
			t.failure = errno
			return true
		}
	}
	return true
}
