package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"temper/internal/experiment"
)

const (
	assignConnections = 32
	eventConnections  = 4
	batchEvents       = 1000
	// longestLoad ends a load whose own end never comes.
	longestLoad = 30 * time.Minute
	idLength    = 32
)

// Ids are numbered. Stored units count from 0, and these ranges lie apart from them.
const (
	strangers uint64 = 1 << 40
	fresh     uint64 = 2 << 40
)

var freshNumbers atomic.Uint64

func freshNumber() uint64 { return fresh + freshNumbers.Add(1) }

// putID writes the id with a number. Ids look random, so they fall all over an index.
func putID(into []byte, number uint64) {
	var bits [idLength / 2]byte
	binary.LittleEndian.PutUint64(bits[:], splitMix(number))
	binary.LittleEndian.PutUint64(bits[8:], splitMix(^number))
	hex.Encode(into, bits[:])
}

func numberedID(number uint64) string {
	var id [idLength]byte
	putID(id[:], number)
	return string(id[:])
}

func splitMix(x uint64) uint64 {
	x *= 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// load is one kind of request, sent on connections that each wait for the last answer.
type load struct {
	address     string
	connections int
	// request is the bytes to send. Each of its blanks gets an id from the numbers, in turn.
	request string
	numbers []func() uint64
	// good is in the body of every answer that counts, and each of those stands for so many rows.
	good []byte
	rows int64
}

var blank = strings.Repeat("?", idLength)

func post(path, key, body string) string {
	return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s",
		path, key, len(body), body)
}

func (s *site) assignments(experiment string, unit func() uint64) load {
	return load{
		address: s.address, connections: assignConnections, numbers: []func() uint64{unit}, good: []byte(`"counted":true`), rows: 1,
		request: post("/v1/experiments/"+experiment+"/assignments", s.serverKey, `{"unit":"`+blank+`"}`),
	}
}

// events sends batches in which so many are of the metric, and no experiment counts the rest.
func (s *site) events(counted int, unit func() uint64) load {
	var value string
	if s.metricType == experiment.Value {
		value = `,"value":19.99`
	}
	named := func(name string, count int) []string {
		return slices.Repeat([]string{`{"id":"` + blank + `","unit":"` + blank + `","name":"` + name + `"` + value + `}`}, count)
	}
	events := append(named(metric, counted), named("pageview", batchEvents-counted)...)
	return load{
		address: s.address, connections: eventConnections, numbers: []func() uint64{freshNumber, unit},
		good: fmt.Appendf(nil, `"accepted":%d,`, batchEvents), rows: batchEvents,
		request: post("/v1/events", s.serverKey, `{"events":[`+strings.Join(events, ",")+`]}`),
	}
}

// round is what a load achieved. An answer that was refused or degraded adds no row.
type round struct {
	rows, failed int64
	took, p99    time.Duration
	// catchUp is the part of took in which the worker finished alone.
	catchUp time.Duration
}

func (r round) rate() float64 { return float64(r.rows) / r.took.Seconds() }

// runFor sends requests for a time.
func (l load) runFor(ctx context.Context, duration time.Duration) (round, error) {
	return l.runDuring(ctx, func(ctx context.Context) error { return pause(ctx, duration) })
}

// runDuring sends requests until watch returns.
func (l load) runDuring(ctx context.Context, watch func(context.Context) error) (round, error) {
	ctx, cancel := context.WithTimeout(ctx, longestLoad)
	defer cancel()
	var over atomic.Bool
	watched := make(chan error, 1)
	go func() {
		watched <- watch(ctx)
		over.Store(true)
	}()
	r, err := l.run(func() bool { return !over.Load() }, false)
	cancel()
	return r, errors.Join(err, <-watched)
}

// store sends requests for so many rows, and repeats each until its answer counts.
func (l load) store(ctx context.Context, rows int) error {
	var sent atomic.Int64
	_, err := l.run(func() bool { return ctx.Err() == nil && sent.Add(l.rows) <= int64(rows) }, true)
	return errors.Join(err, ctx.Err())
}

func (l load) run(more func() bool, insist bool) (round, error) {
	// With one thread, no idle one spins on the cores that are being measured.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	var (
		total     round
		latencies []time.Duration
		mu        sync.Mutex
		group     errgroup.Group
	)
	started := time.Now()
	for range l.connections {
		group.Go(func() error {
			times, failed, err := l.converse(more, insist)
			mu.Lock()
			defer mu.Unlock()
			latencies, total.failed = append(latencies, times...), total.failed+failed
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return total, err
	}
	total.took, total.rows = time.Since(started), (int64(len(latencies))-total.failed)*l.rows
	if total.rows == 0 {
		return total, fmt.Errorf("none of %d answers held %s", len(latencies), l.good)
	}
	slices.Sort(latencies)
	total.p99 = latencies[len(latencies)*99/100]
	return total, nil
}

func (l load) converse(more func() bool, insist bool) (latencies []time.Duration, failed int64, err error) {
	const mostRepeats = 100
	conn, err := net.Dial("tcp", l.address)
	if err != nil {
		return nil, 0, err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(longestLoad)); err != nil {
		return nil, 0, err
	}
	request := []byte(l.request)
	var blanks [][]byte
	for rest := request; bytes.Contains(rest, []byte(blank)); rest = rest[idLength:] {
		rest = rest[bytes.Index(rest, []byte(blank)):]
		blanks = append(blanks, rest[:idLength])
	}
	answers := answerReader{Reader: bufio.NewReader(conn)}
	for repeats := 0; repeats > 0 || more(); {
		for i := 0; i < len(blanks) && repeats == 0; i++ {
			putID(blanks[i], l.numbers[i%len(l.numbers)]())
		}
		sent := time.Now()
		if _, err := conn.Write(request); err != nil {
			return nil, 0, err
		}
		ok, err := answers.next()
		if err != nil {
			return nil, 0, err
		}
		latencies = append(latencies, time.Since(sent))
		if ok && bytes.Contains(answers.body, l.good) {
			repeats = 0
			continue
		}
		if failed++; insist {
			if repeats++; repeats > mostRepeats {
				return nil, 0, fmt.Errorf("the answer stays %s", answers.body)
			}
		}
	}
	return latencies, failed, nil
}

// answerReader reads HTTP answers without allocating, which net/http cannot.
type answerReader struct {
	*bufio.Reader
	body []byte
}

// next reads an answer, and says whether its status is 200.
func (r *answerReader) next() (ok bool, err error) {
	line, err := r.ReadSlice('\n')
	ok, length := bytes.HasPrefix(line, []byte("HTTP/1.1 200 ")), -1
	for err == nil && len(line) > len("\r\n") {
		if value, found := bytes.CutPrefix(line, []byte("Content-Length:")); found {
			if length, err = strconv.Atoi(string(bytes.TrimSpace(value))); err != nil {
				return false, err
			}
		}
		line, err = r.ReadSlice('\n')
	}
	if err != nil {
		return false, err
	}
	if length < 0 {
		return false, errors.New("an answer has no Content-Length")
	}
	r.body = slices.Grow(r.body[:0], length)[:length]
	_, err = io.ReadFull(r, r.body)
	return ok, err
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
