package system

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/testkit/program"
	"temper/internal/testkit/stack"
)

const (
	// The cap is in megabytes. Linux holds against it all that a process has mapped for writing, used or not.
	usualCap = 384
	mostBody = 2 << 20
)

// capped gives a site whose allocator and worker are each held to a cap.
func capped(t *testing.T, megabytes int) *site {
	s := newSite(t, layout{allocators: 1, workers: 1, memoryCap: megabytes})
	s.admin(0).Create(twoArms)
	return s
}

var (
	impatient  = http.Client{Timeout: longestWait}
	peakMemory = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)
	lastWords  = regexp.MustCompile(`(?s)(fatal error|panic|runtime|runtime/cgo): .{0,1000}.{0,1000}.{0,1000}`)
)

// survives runs a strain, after which the allocator must still store an event, and the worker must catch up.
func (s *site) survives(name string, strain func()) {
	s.t.Helper()
	alive := func() {
		for _, process := range s.started {
			require.True(s.t, process.Running(), "a program died of %s", name)
		}
	}
	strain()
	await(s.t, "an event is stored after "+name, func() bool {
		alive()
		return s.admin(0).Do(http.MethodPost, "/v1/events", eventBatch(name, 1, 0)).Status == http.StatusOK
	})
	await(s.t, "the worker has caught up after "+name, func() bool {
		alive()
		return query[bool](s, `SELECT NOT EXISTS (SELECT FROM marks)`)
	})
	s.t.Logf("after %s: the allocator has peaked at %d MB, and the worker at %d", name, peak(s.nodes[0].Process), peak(s.running[0]))
}

// peak gives the most megabytes that a process has had resident, or 0 where the system does not say.
func peak(process *program.Process) (megabytes int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.PID()))
	if match := peakMemory.FindSubmatch(status); match != nil {
		kilobytes, _ := strconv.Atoi(string(match[1]))
		return kilobytes >> 10
	}
	return 0
}

// flood posts a body from many callers at once, or gets the path if there is none.
func (s *site) flood(callers int, path, key, body string, statuses ...int) map[int]int {
	return s.floodWith(callers, path, key, func(int) string { return body }, statuses...)
}

// floodWith counts the answers by status. Each caller must get 503 or one of the statuses, or be cut off.
func (s *site) floodWith(callers int, path, key string, bodyOf func(caller int) string, statuses ...int) map[int]int {
	var all sync.WaitGroup
	var mu sync.Mutex
	answers := map[int]int{}
	for caller := range callers {
		all.Go(func() {
			method, body := http.MethodPost, bodyOf(caller)
			if body == "" {
				method = http.MethodGet
			}
			request, _ := http.NewRequestWithContext(s.t.Context(), method, s.nodes[0].url()+path, strings.NewReader(body))
			request.Close = true
			request.Header.Set("X-API-Key", key)
			if strings.HasPrefix(body, "\x1f\x8b") {
				request.Header.Set("Content-Encoding", "gzip")
			}
			response, err := impatient.Do(request)
			if err != nil {
				assert.NotErrorIs(s.t, err, context.DeadlineExceeded)
				return
			}
			defer response.Body.Close()
			start, _ := io.ReadAll(io.LimitReader(response.Body, 300))
			_, _ = io.Copy(io.Discard, response.Body)
			mu.Lock()
			defer mu.Unlock()
			if answers[response.StatusCode]++; answers[response.StatusCode] == 1 && response.StatusCode != http.StatusServiceUnavailable {
				assert.Contains(s.t, statuses, response.StatusCode, "%s: %s", path, start)
			}
		})
	}
	all.Wait()
	s.t.Logf("%d callers of %.60s got %v", callers, path, answers)
	return answers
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
	return padded(`{"events":[`+listOf(events, `{"id":"`+prefix+`","unit":"#","name":"scroll"}`)+`]}`, size)
}

// listOf joins so many items with commas, each with its number in place of #.
func listOf(count int, item string) string {
	list := make([]string, count)
	for i := range list {
		list[i] = strings.ReplaceAll(item, "#", strconv.Itoa(i))
	}
	return strings.Join(list, ",")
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
	s := capped(t, usualCap)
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
	s := capped(t, usualCap)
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
