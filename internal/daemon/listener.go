package daemon

import (
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	maxConnections = 2000
	// spareFiles is what the connections leave of the process's limit on open files, for Postgres and the like.
	spareFiles = 100
	// maxHeld bounds the bytes of large requests and answers that are kept in memory while their peers are awaited.
	maxHeld = 32 << 20
	// When room is short, a peer may be cut off that has been awaited for briefWait. One that has left a
	// request or an answer unfinished for longWait goes first, since an idle one is likely a balancer's.
	briefWait, longWait = 100 * time.Millisecond, time.Second
	// writeStall ends an answer of which nothing is taken. http.Server's WriteTimeout would also cut off a long export that keeps moving.
	writeStall = time.Minute
	// readTimeout covers the headers too.
	readTimeout, idleTimeout = 30 * time.Second, 2 * time.Minute
)

// boundedListener bounds the connections, and the memory that slow peers hold. It makes room by closing
// those that keep it waiting. netutil.LimitListener would let them keep everyone else out.
type boundedListener struct {
	net.Listener
	most       int
	mostHeld   int64
	writeStall time.Duration
	started    time.Time
	held       atomic.Int64
	// While parting is set, each answer tells its client to close. It is so at a shutdown, and while a caller waits for a place.
	parting atomic.Bool

	mu   sync.Mutex
	open map[*connection]struct{}
}

func newBoundedListener(listener net.Listener) *boundedListener {
	l := &boundedListener{Listener: listener, most: maxConnections, mostHeld: maxHeld, writeStall: writeStall, started: time.Now(), open: map[*connection]struct{}{}}
	var files syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) == nil && files.Cur < maxConnections+spareFiles {
		l.most = max(int(files.Cur)-spareFiles, int(files.Cur)/2)
	}
	return l
}

// server gives the HTTP server that must serve this listener.
func (l *boundedListener) server(api http.Handler) *http.Server {
	return &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			// A connection sees the excess only if the head goes on past the read that brought it.
			if len(r.Header) > maxHeaderLines {
				clear(r.Header)
				w.Header().Set("Connection", "close")
				http.Error(w, tooManyHeaders, http.StatusRequestHeaderFieldsTooLarge)
				return
			}
			if l.parting.Load() {
				w.Header().Set("Connection", "close")
			}
			api.ServeHTTP(w, r)
		}),
		ReadTimeout: readTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes, ConnState: noteState,
	}
}

// now is a time that fits an atomic number.
func (l *boundedListener) now() int64 { return int64(time.Since(l.started)) }

func (l *boundedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &connection{Conn: conn, listener: l, inHead: true}
	for !l.add(c) {
		if !l.cutOff(func(*connection) bool { return true }) {
			l.parting.Store(true)
			time.Sleep(briefWait / 20)
		}
	}
	l.parting.Store(false)
	return c, nil
}

func (l *boundedListener) add(c *connection) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.open) >= l.most {
		return false
	}
	c.since.Store(l.now())
	l.open[c] = struct{}{}
	return true
}

func (l *boundedListener) remove(c *connection) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.open, c)
}

// cutOff closes the eligible connection that will be missed least, and says whether there was one.
func (l *boundedListener) cutOff(eligible func(*connection) bool) bool {
	var victim *connection
	now, longest := l.now(), briefWait
	l.mu.Lock()
	for c := range l.open {
		if !c.waiting.Load() || !eligible(c) {
			continue
		}
		waited := time.Duration(now - c.since.Load())
		if waited > longWait && !c.idle.Load() {
			waited += idleTimeout
		}
		if waited > longest {
			victim, longest = c, waited
		}
	}
	l.mu.Unlock()
	if victim != nil {
		_ = victim.Close()
	}
	return victim != nil
}

// shed cuts off slow peers while too much is held for them.
func (l *boundedListener) shed() {
	for l.held.Load() > l.mostHeld {
		if !l.cutOff(func(c *connection) bool { return c.held.Load() > 0 }) {
			return
		}
	}
}

func noteState(conn net.Conn, state http.ConnState) {
	switch c := conn.(*connection); state {
	case http.StateActive:
		c.inHead = false
	case http.StateIdle:
		c.awaitRequest()
	default:
	}
}
