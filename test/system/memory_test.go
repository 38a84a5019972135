package system

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/testkit/stack"
)

const (
	// memoryCap is in megabytes. Linux holds against it all that a process has mapped for writing, used or not.
	memoryCap = 384
	mostBody  = 2 << 20
)

// capped gives a site whose one allocator dies if it asks for more than memoryCap.
func capped(t *testing.T) *site {
	s := newSite(t, layout{allocators: 1})
	n := s.nodes[0]
	require.NoError(t, n.Stop())
	// Threads' stacks count too, and Go uses next to nothing of them.
	n.Process = s.launch("/bin/sh", "-c", fmt.Sprintf(`ulimit -s 512 && ulimit -d %d && exec "$0" serve`, memoryCap<<10), programs(t).Allocator)
	s.admit(n)
	s.admin(0).Create(twoArms)
	return s
}

var impatient = http.Client{Timeout: longestWait}

var residentMemory = regexp.MustCompile(`\nprocess_resident_memory_bytes (\S+)`)

// survives runs a strain, after which the allocator must still store an event.
func (s *site) survives(name string, strain func()) {
	s.t.Helper()
	strain()
	require.True(s.t, s.nodes[0].Running(), "%s: %.1000s", name, s.nodes[0].Output())
	await(s.t, "an event is stored after "+name, func() bool {
		return s.admin(0).Do(http.MethodPost, "/v1/events", eventBatch(name, 1, 0)).Status == http.StatusOK
	})
	s.t.Logf("after %s: %s bytes resident", name, residentMemory.FindSubmatch(s.admin(0).Do(http.MethodGet, "/metrics", nil).Body)[1])
}

// flood sends a request from many callers at once. Each must get one of the statuses, or be cut off while it still uploads.
func (s *site) flood(callers int, path, key, body string, statuses ...int) {
	var all sync.WaitGroup
	for range callers {
		all.Go(func() {
			request, _ := http.NewRequestWithContext(s.t.Context(), http.MethodPost, s.nodes[0].url()+path, strings.NewReader(body))
			request.Close = true
			request.Header.Set("X-API-Key", key)
			if strings.HasPrefix(body, "\x1f\x8b") {
				request.Header.Set("Content-Encoding", "gzip")
			}
			if response, err := impatient.Do(request); err == nil {
				defer response.Body.Close()
				_, _ = io.Copy(io.Discard, response.Body)
				assert.Contains(s.t, append(statuses[:len(statuses):len(statuses)], http.StatusServiceUnavailable), response.StatusCode, path)
			} else {
				assert.NotErrorIs(s.t, err, context.DeadlineExceeded)
			}
		})
	}
	all.Wait()
}

// stall sends the start of a request, and then neither writes nor reads.
func (s *site) stall(start string) net.Conn {
	conn, err := net.Dial("tcp", *s.nodes[0].address.Load())
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	_, _ = io.WriteString(conn, start) // it may be refused at once
	return conn
}

// eventBatch is padded with spaces to at least the given size.
func eventBatch(prefix string, events, size int) string {
	list := make([]string, events)
	for i := range list {
		list[i] = fmt.Sprintf(`{"id":"%s","unit":"%d","name":"scroll"}`, prefix, i)
	}
	return padded(`{"events":[`+strings.Join(list, ",")+`]}`, size)
}

func padded(body string, size int) string { return body + strings.Repeat(" ", max(0, size-len(body))) }

func packed(t *testing.T, body string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, body)
	require.NoError(t, w.Close())
	return out.String()
}

func TestFaultFloodsUnderACapOnMemory(t *testing.T) {
	inParallel(t)
	s := capped(t)
	clientKey := stack.Decode[map[string]any](s.admin(0).Do(http.MethodPost, "/v1/keys", `{"role": "client"}`))["key"].(string)
	bomb := packed(t, `{"batch": [`+strings.Repeat("0,", mostBody/2-20)+`0]}`)
	s.survives("gzip with no key", func() { s.flood(byForm(60, 300), "/v1/batch", "", bomb, http.StatusUnauthorized) })
	s.survives("stalled uploads", func() {
		for _, key := range []string{"", clientKey} {
			for range byForm(10, 200) {
				s.stall(fmt.Sprintf("POST /v1/batch HTTP/1.1\r\nHost: t\r\nX-API-Key: %s\r\nContent-Length: %d\r\n\r\n%s", key, mostBody, padded("", mostBody-1)))
			}
		}
		// They would hold their room for 30 seconds.
		for _, key := range []string{"", clientKey} {
			caller, body := s.admin(0).WithKey(key), padded(`{"batch": [], "writeKey": "`+clientKey+`"}`, 200<<10)
			for attempt := 0; caller.Do(http.MethodPost, "/v1/batch", body).Status != http.StatusOK; attempt++ {
				require.Less(t, attempt, 10, "stalled uploads keep others out")
				time.Sleep(500 * time.Millisecond)
			}
		}
	})
	if !*long {
		return
	}
	s.survives("gzip with a client key", func() { s.flood(300, "/v1/batch", clientKey, bomb, http.StatusBadRequest, http.StatusTooManyRequests) })
	s.survives("the largest batches", func() { s.flood(100, "/v1/events", s.serverKey, eventBatch("large", 10_000, mostBody), http.StatusOK) })
	s.survives("the densest batches", func() { s.flood(200, "/v1/events", s.serverKey, eventBatch("dense", 10_000, 0), http.StatusOK) })
	s.survives("the largest small batches", func() { s.flood(1000, "/v1/events", s.serverKey, eventBatch("small", 1400, 0), http.StatusOK) })
	faulty := `{"events":[` + strings.Repeat("0,", 9999) + `0]}`
	s.survives("batches of faults", func() { s.flood(1000, "/v1/events", s.serverKey, faulty, http.StatusOK) })
	s.survives("Segment batches of faults", func() {
		s.flood(1000, "/v1/batch", s.serverKey, strings.Replace(faulty, "events", "batch", 1), http.StatusOK)
	})
	s.survives("the largest assignments", func() {
		s.flood(1000, assignmentPath("checkout"), s.serverKey, padded(`{"unit": "u"}`, 64<<10), http.StatusOK)
	})
}

func TestFaultSlowReadersUnderACapOnMemory(t *testing.T) {
	inParallel(t)
	s := capped(t)
	admin := s.admin(0)
	s.survives("slow exports", func() {
		// This holds an export in its place as a reader does that takes nothing, with no need for megabytes of units.
		release := hold(t, s.db, `LOCK imported_points`)
		defer release()
		for range 2 {
			s.stall("GET /v1/experiments/checkout/export HTTP/1.1\r\nHost: t\r\nX-API-Key: " + s.adminKey + "\r\n\r\n")
		}
		await(t, "both exports are under way", func() bool {
			return query[int](s, `SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'relation'`) == 2
		})
		admin.Do(http.MethodGet, "/v1/experiments/checkout/export", nil).Want(http.StatusServiceUnavailable)
		admin.Do(http.MethodDelete, "/v1/experiments/another", nil).Want(http.StatusNotFound)
		admin.Do(http.MethodPost, "/v1/experiments/another/import?unit=u&arm=a&outcome=o", "").Want(http.StatusNotFound)
	})
	if !*long {
		return
	}
	s.survives("a long history of many arms", func() {
		s.exec(`INSERT INTO history (experiment_id, as_of, entry)
			WITH wide AS MATERIALIZED (SELECT experiment_id, as_of, jsonb_set(entry::jsonb, '{arms}', to_jsonb(array_fill(entry::jsonb -> 'arms' -> 0, ARRAY[2000])))::json FROM history)
			SELECT wide.* FROM wide, generate_series(1, 1000)`)
		var readers sync.WaitGroup
		for range 3 {
			readers.Go(func() {
				request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, s.nodes[0].url()+"/v1/experiments/checkout/history?limit=1000", nil)
				request.Header.Set("X-API-Key", s.adminKey)
				if response, err := impatient.Do(request); assert.NoError(t, err) {
					defer response.Body.Close()
					size, err := io.Copy(io.Discard, response.Body)
					assert.NoError(t, err)
					assert.Greater(t, size, int64(50<<20))
				}
			})
		}
		readers.Wait()
	})
}
