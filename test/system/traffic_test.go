package system

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"temper/internal/serving"
	"temper/internal/testkit/stack"
)

var arms = []string{"control", "green", "blue"}

// trial is an experiment with a metric of its own, whose events are sent only once the unit has its arm.
type trial struct{ key, metric, kind, goal string }

// An event that is counted twice shows only in a value metric.
var experiments = []trial{
	{"checkout", "purchase", "conversion", "earn"},
	{"banner", "click", "conversion", "learn"},
	{"basket", "revenue", "value", "earn"},
}

// traffic is visitors who spread their requests over the allocators and write down every answer.
type traffic struct {
	site   *site
	record *record
	client *http.Client
	// numbers makes ids unique, and cutOff counts requests that were sent and got no answer.
	numbers, cutOff atomic.Int64
	// slowest is the longest that an assignment has taken, in nanoseconds.
	slowest atomic.Int64
	// lastFailed is when the latest batch of events was sent that failed, in Unix nanoseconds.
	// Assignments cannot show an outage's end so, since a busy machine may answer one from the hash at any time.
	lastFailed atomic.Int64
	stop       context.CancelFunc
	visitors   sync.WaitGroup
}

// underLoad gives a site on which traffic is flowing.
func underLoad(t *testing.T, l layout) *site {
	t.Helper()
	s := newSite(t, l)
	for _, e := range experiments {
		s.admin(0).Create(fmt.Sprintf(`{"key": %q, "metric": %q, "type": %q, "goal": %q, %s "arms": [{"key": %q}, {"key": %q}, {"key": %q}]}`,
			e.key, e.metric, e.kind, e.goal, map[string]string{"value": `"cap": "none",`}[e.kind], arms[0], arms[1], arms[2]))
	}
	s.traffic = &traffic{site: s, record: newRecord(), client: &http.Client{Timeout: longestWait, Transport: &http.Transport{MaxIdleConnsPerHost: 64}}}
	s.traffic.resume()
	t.Cleanup(s.traffic.pause)
	s.traffic.flow()
	return s
}

func (tr *traffic) resume() {
	var ctx context.Context
	ctx, tr.stop = context.WithCancel(tr.site.t.Context())
	for range byForm(4, 32) {
		tr.visitors.Go(func() {
			var seen []string
			for ctx.Err() == nil {
				// A third of the visits are by a unit that has come before.
				if len(seen) == 0 || rand.IntN(3) > 0 {
					seen = append(seen, tr.newID(unitPrefix))
					tr.visit(seen[len(seen)-1])
				} else {
					tr.visit(seen[rand.IntN(len(seen))])
				}
			}
		})
	}
}

// pause returns once the requests under way have ended.
func (tr *traffic) pause() {
	tr.stop()
	tr.visitors.Wait()
}

// flow waits until more assignments and events have been acknowledged.
func (tr *traffic) flow() {
	tr.site.t.Helper()
	assigned, events := tr.record.size()
	await(tr.site.t, "more assignments and events are acknowledged", func() bool {
		assignedNow, eventsNow := tr.record.size()
		return assignedNow >= assigned+byForm(60, 4000) && eventsNow >= events+byForm(20, 1000)
	})
}

func (tr *traffic) newID(prefix string) string { return fmt.Sprint(prefix, tr.numbers.Add(1)) }

func (tr *traffic) anyNode() *node { return tr.site.nodes[rand.IntN(len(tr.site.nodes))] }

func (tr *traffic) visit(unit string) {
	var batch []stack.Event
	rest := byForm(10*time.Millisecond, 0)
	for _, e := range experiments {
		answer := tr.assign(tr.anyNode(), place{e.key, unit})
		if !answer.Counted {
			rest = 10 * time.Millisecond
		}
		// Later arms do better, which keeps the splits moving.
		if answer.Counted && rand.Float64() < 0.2+0.05*float64(slices.Index(arms, answer.Arm)) {
			batch = append(batch, stack.Event{ID: tr.newID("event-"), Unit: unit, Name: e.metric, Value: new(float64(1 + rand.IntN(50)))})
		}
	}
	if len(batch) > 0 {
		tr.send(tr.anyNode(), batch)
		if rand.IntN(4) == 0 {
			tr.send(tr.anyNode(), batch)
		}
	}
	time.Sleep(rest)
}

func assignmentPath(experimentKey string) string {
	return "/v1/experiments/" + experimentKey + "/assignments"
}

// assign gives the zero answer if there was none.
func (tr *traffic) assign(n *node, asked place) (answer serving.Answer) {
	tr.record.asking(asked)
	started := time.Now()
	if tr.post(n, assignmentPath(asked.experimentKey), map[string]string{"unit": asked.unit}, &answer) {
		tr.record.answered(asked, answer)
	}
	raise(&tr.slowest, int64(time.Since(started)))
	return answer
}

func raise(most *atomic.Int64, value int64) {
	for known := most.Load(); value > known && !most.CompareAndSwap(known, value); {
		known = most.Load()
	}
}

// send says whether the batch was acknowledged.
func (tr *traffic) send(n *node, batch []stack.Event) bool {
	least, most := tr.record.sending(batch)
	var receipt stack.Receipt
	if started := time.Now(); !tr.post(n, "/v1/events", map[string]any{"events": batch}, &receipt) {
		raise(&tr.lastFailed, started.UnixNano())
		return false
	}
	if receipt.Accepted < least || receipt.Accepted > most || receipt.Accepted+receipt.Duplicates != len(batch) {
		tr.record.complain("a batch of %d with %d to %d new events got the receipt %+v", len(batch), least, most, receipt)
	}
	tr.record.stored(batch)
	return true
}

// post says whether the answer was a 200. The only refusal that a fault may cause is a 503 with Retry-After.
func (tr *traffic) post(n *node, path string, body, into any) bool {
	status, header, answer, err := tr.exchange(n.url()+path, body)
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
	case err != nil:
		tr.cutOff.Add(1)
	case status == http.StatusOK && json.Unmarshal(answer, into) == nil:
		return true
	case status != http.StatusServiceUnavailable || header.Get("Retry-After") == "":
		tr.record.complain("%s answered %d %s", path, status, answer)
	}
	return false
}

func (tr *traffic) exchange(url string, body any) (status int, header http.Header, answer []byte, err error) {
	payload, err := json.Marshal(body)
	if err != nil {
		return 0, nil, nil, err
	}
	request, err := http.NewRequest(http.MethodPost, url, bytes.NewReader(payload))
	if err != nil {
		return 0, nil, nil, err
	}
	request.Header.Set("Authorization", "Bearer "+tr.site.serverKey)
	response, err := tr.client.Do(request)
	if err != nil {
		return 0, nil, nil, err
	}
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	return response.StatusCode, response.Header, answer, err
}

// assignNew gives a new unit whose assignment this allocator has acknowledged.
func (tr *traffic) assignNew(n *node, experimentKey string) (place, serving.Answer) {
	asked := place{experimentKey, tr.newID(unitPrefix)}
	var answer serving.Answer
	await(tr.site.t, "an assignment is acknowledged", func() bool {
		answer = tr.assign(n, asked)
		return answer.Counted
	})
	return asked, answer
}

// settle ends the traffic, and repeats whatever was not acknowledged until it
// is, as a careful caller would. The record then says exactly what must be stored.
func (tr *traffic) settle() {
	tr.site.t.Helper()
	tr.pause()
	await(tr.site.t, "every request is acknowledged", func() bool {
		assigned, events := tr.record.inDoubt()
		var callers sync.WaitGroup
		for part := range slices.Chunk(assigned, len(assigned)/32+1) {
			callers.Go(func() {
				for _, asked := range part {
					tr.assign(tr.anyNode(), asked)
				}
			})
		}
		for batch := range slices.Chunk(events, 1000) {
			tr.send(tr.anyNode(), batch)
		}
		callers.Wait()
		return len(assigned)+len(events) == 0
	})
}

// rate measures how many new assignments a second are acknowledged.
func (tr *traffic) rate() float64 {
	const window = time.Second
	before, _ := tr.record.size()
	time.Sleep(window)
	after, _ := tr.record.size()
	return float64(after-before) / window.Seconds()
}
