package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http/httputil"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// load is one kind of request, sent on connections that each wait for the last answer.
type load struct {
	address     string
	connections int
	// requests are sent in turn, after fill has written an id into each blank.
	requests []string
	fill     func(blanks [][]byte)
	// good is in the body of every answer that counts, and each of those stands for so many rows.
	good []byte
	rows int64
}

// degraded is in an answer that was given without Postgres.
var degraded = []byte("storage_unavailable")

func (l load) want(good string, rows int) load {
	l.good, l.rows = []byte(good), int64(rows)
	return l
}

func (l load) on(connections int) load {
	l.connections = connections
	return l
}

// by fills the blanks from each of the numbers in turn.
func (l load) by(numbers ...func() uint64) load {
	l.fill = func(blanks [][]byte) {
		for i, id := range blanks {
			putID(id, numbers[i%len(numbers)]())
		}
	}
	return l
}

// round is what a load achieved. An answer that was refused or degraded adds no row.
type round struct {
	rows, failed int64
	took         time.Duration
	// spent is each program's processor time in seconds while the load ran, where it was measured.
	spent map[string]float64
}

func (r round) rate() float64 { return float64(r.rows) / r.took.Seconds() }

// sendFor sends requests for a time.
func (s *site) sendFor(l load, duration time.Duration) (r round) {
	if s.err == nil {
		r, s.err = l.runFor(s.ctx, duration)
	}
	return r
}

// store sends requests for so many rows, and repeats each until its answer counts.
func (s *site) store(l load, rows int) {
	var sent atomic.Int64
	if s.err == nil {
		_, s.err = l.run(s.ctx, func() bool { return sent.Add(l.rows) < int64(rows)+l.rows }, true)
	}
}

func (l load) runFor(ctx context.Context, duration time.Duration) (round, error) {
	end := time.Now().Add(duration)
	return l.run(ctx, func() bool { return time.Now().Before(end) }, false)
}

func (l load) run(ctx context.Context, more func() bool, insist bool) (round, error) {
	// With one thread, no idle one spins on the cores that are being measured.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	var good, failed atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	started := time.Now()
	for range l.connections {
		group.Go(func() error { return l.converse(ctx, more, insist, &good, &failed) })
	}
	err := group.Wait()
	if err == nil && good.Load() == 0 {
		err = fmt.Errorf("none of %d answers held %s", failed.Load(), l.good)
	}
	return round{rows: good.Load() * l.rows, failed: failed.Load(), took: time.Since(started)}, err
}

func (l load) converse(ctx context.Context, more func() bool, insist bool, good, failed *atomic.Int64) error {
	const mostRepeats = 200
	conn, err := net.Dial("tcp", l.address)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	requests, blanks := make([][]byte, len(l.requests)), make([][][]byte, len(l.requests))
	for i, text := range l.requests {
		requests[i] = []byte(text)
		for rest := requests[i]; bytes.Contains(rest, []byte(blank)); rest = rest[idLength:] {
			rest = rest[bytes.Index(rest, []byte(blank)):]
			blanks[i] = append(blanks[i], rest[:idLength])
		}
	}
	answers := answerReader{Reader: bufio.NewReader(conn)}
	for turn := 0; more(); turn = (turn + 1) % len(requests) {
		l.fill(blanks[turn])
		for repeats := 0; ; repeats++ {
			if _, err := conn.Write(requests[turn]); err != nil {
				return err
			}
			ok, err := answers.next()
			if err != nil {
				return err
			}
			if ok && bytes.Contains(answers.body, l.good) && !bytes.Contains(answers.body, degraded) {
				good.Add(1)
				break
			}
			if failed.Add(1); !insist {
				break
			}
			if repeats == mostRepeats {
				return fmt.Errorf("the answer stays %s", answers.body)
			}
			time.Sleep(100 * time.Millisecond)
		}
	}
	return nil
}

// answerReader reads HTTP answers without allocating, which net/http cannot.
type answerReader struct {
	*bufio.Reader
	body []byte
}

// next reads an answer, and says whether its status is a success.
func (r *answerReader) next() (ok bool, err error) {
	line, err := r.ReadSlice('\n')
	ok, length, chunked := bytes.HasPrefix(line, []byte("HTTP/1.1 2")), 0, false
	for err == nil && len(line) > len("\r\n") {
		if value, found := bytes.CutPrefix(line, []byte("Content-Length:")); found {
			if length, err = strconv.Atoi(string(bytes.TrimSpace(value))); err != nil {
				return false, err
			}
		}
		chunked = chunked || bytes.HasPrefix(line, []byte("Transfer-Encoding: chunked"))
		line, err = r.ReadSlice('\n')
	}
	if err != nil {
		return false, err
	}
	if chunked {
		body := bytes.NewBuffer(r.body[:0])
		if _, err = body.ReadFrom(httputil.NewChunkedReader(r.Reader)); err == nil {
			_, err = r.Discard(len("\r\n"))
		}
		r.body = body.Bytes()
		return ok, err
	}
	r.body = slices.Grow(r.body[:0], length)[:length]
	_, err = io.ReadFull(r, r.body)
	return ok, err
}
