package httpapi_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/storage/access"
	"temper/internal/storage/webhooks"
	"temper/internal/testkit/stack"
	"temper/internal/webhook"
)

// receiver is a webhook's listener on loopback, which verifies each message as a user's program would.
type receiver struct {
	t     *testing.T
	stack *stack.Stack
	webhooks.Webhook
	status atomic.Int32
	// stall makes it answer nothing.
	stall atomic.Bool

	mu       sync.Mutex
	messages []webhook.Message
	ids      []string
}

func listen(t *testing.T, s *stack.Stack, on ...string) *receiver {
	r := &receiver{t: t, stack: s}
	r.status.Store(http.StatusOK)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		verifier, err := standardwebhooks.NewWebhook(r.Secret)
		var message webhook.Message
		if assert.NoError(t, err) && assert.NoError(t, verifier.Verify(body, request.Header)) && assert.NoError(t, json.Unmarshal(body, &message)) {
			r.mu.Lock()
			r.messages, r.ids = append(r.messages, message), append(r.ids, request.Header.Get("webhook-id"))
			r.mu.Unlock()
		}
		if r.stall.Load() {
			<-request.Context().Done()
		}
		w.WriteHeader(int(r.status.Load()))
	}))
	t.Cleanup(server.Close)
	r.Webhook = stack.Decode[webhooks.Webhook](s.Do(http.MethodPost, "/v1/webhooks", map[string]any{"url": server.URL, "on": on}).Want(http.StatusCreated))
	return r
}

func (r *receiver) received() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.ids)
}

// news lets the worker do all that waits, and gives the summaries that arrived.
func (r *receiver) news() (summaries []string) {
	r.t.Helper()
	before := r.received()
	r.stack.Work()
	require.NoError(r.t, r.stack.Worker.Notify(r.t.Context()))
	for _, message := range r.messages[before:] {
		summaries = append(summaries, message.Data.Summary)
	}
	return summaries
}

func listWebhooks(s *stack.Stack) []webhooks.Webhook {
	return stack.Decode[map[string][]webhooks.Webhook](s.Do(http.MethodGet, "/v1/webhooks", nil).Want(http.StatusOK))["webhooks"]
}

func TestChangesAreToldInOrderAndOnlyIfTheyHappened(t *testing.T) {
	s := stack.New(t)
	r := listen(t, s, "change")
	s.Create(twoArms(""))
	s.Patch("button", `{"traffic_percent": 20, "testers": {"ann@example.com": "green"}}`)
	s.Do(http.MethodPatch, "/v1/experiments/button", `{"state": "draft"}`).Want(http.StatusConflict)
	s.Patch("button", `{"state": "stopped", "shipped_arm": "green"}`)
	s.Do(http.MethodPost, fmt.Sprintf("/v1/webhooks/%d/test", r.ID), nil).Want(http.StatusAccepted)
	assert.Equal(t, []string{
		"admin (key 1) created the experiment.",
		"admin (key 1) changed the number of testers from 0 to 1, changed the traffic from 100% to 20%.",
		"admin (key 1) stopped the experiment, chose to ship green.",
		"admin (key 1) sent this test from Temper.",
	}, r.news())
	assert.Equal(t, s.URL+"/dashboard/experiments/button", r.messages[0].Data.URL)

	s.Patch("button", `{"description": "unsent"}`)
	s.Do(http.MethodDelete, fmt.Sprintf("/v1/webhooks/%d", r.ID), nil).Want(http.StatusNoContent)
	assert.Empty(t, r.news())
}

func TestAVerdictThatFlapsIsToldOnce(t *testing.T) {
	s := stack.New(t)
	r := listen(t, s, "verdict")
	s.Create(twoArms(""))
	greenWinsClearly(s)
	assert.Empty(t, r.news())
	s.Advance(8 * day)
	s.Work()
	require.EqualValues(t, 1, listWebhooks(s)[0].Waiting, "it is queued with the report")
	assert.Equal(t, []string{s.Report("button").Verdict.Summary}, r.news())
	assert.Equal(t, "winner green", r.messages[0].Data.State+" "+r.messages[0].Data.Leader)
	for _, duration := range []string{"30d", "7d"} {
		s.Patch("button", `{"min_duration": "`+duration+`"}`)
		assert.Empty(t, r.news())
		s.Advance(2 * day)
	}
}

func TestHarmIsToldAndNeverFromHalfRebuiltTallies(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms(`"secondary_metrics": [{"metric": "purchase", "direction": "lower", "guardrail": true}]`))
	greenWinsClearly(s)
	s.Work()
	s.Patch("button", `{"source": "server", "goal": "earn"}`)
	r := listen(t, s, "guardrail", "health")
	require.NoError(t, s.Worker.Notify(t.Context()))
	require.Zero(t, r.received())
	require.Len(t, r.news(), 2)
	assert.Contains(t, r.messages[0].Data.Summary, "The arm green harms the guardrail purchase.")
	assert.Equal(t, "guardrails", r.messages[1].Data.Check)
	assert.Empty(t, r.news())
}

func TestAFaultIsToldAgainOnlyAfterAQuietDay(t *testing.T) {
	s := stack.New(t)
	r := listen(t, s, "health")
	s.Create(twoArms(""))
	s.Assign("button", "ann")
	assert.Empty(t, r.news())
	s.Advance(2 * time.Hour)
	assert.Equal(t, []string{"A health check fails. " + healthCheck(t, s.FreshReport("button"), "events_arriving").Detail}, r.news())
	for told, quiet := range []time.Duration{time.Hour, day + time.Hour} {
		s.Patch("button", pause)
		assert.Empty(t, r.news())
		s.Advance(quiet)
		s.Patch("button", resume)
		assert.Len(t, r.news(), told)
	}
}

func TestAFailedMessageIsSentAgainUnderItsID(t *testing.T) {
	s := stack.New(t)
	r := listen(t, s, "change")
	r.status.Store(http.StatusBadGateway)
	s.Create(twoArms(""))
	for range 4 {
		s.Advance(time.Hour)
		require.Len(t, r.news(), 1)
	}
	assert.Empty(t, r.news(), "the next attempt waits")
	assert.Equal(t, "the answer was 502 Bad Gateway", *listWebhooks(s)[0].LastError)
	r.status.Store(http.StatusOK)
	s.Advance(time.Hour)
	require.Len(t, r.news(), 1)
	assert.Equal(t, r.ids[0], r.ids[4])
	listed := listWebhooks(s)[0]
	assert.True(t, listed.Waiting == 0 && listed.LastError == nil && listed.Secret == "", "%+v", listed)
}

func TestASlowReceiverHoldsUpNothingAndADeadWorkerLosesNothing(t *testing.T) {
	s := stack.New(t)
	slow, quick := listen(t, s, "change"), listen(t, s, "change")
	slow.stall.Store(true)
	s.Create(twoArms(""))
	ctx, kill := context.WithCancel(t.Context())
	var worker sync.WaitGroup
	other := s.Another()
	worker.Go(func() { other.Worker.Run(ctx) })
	require.Eventually(t, func() bool { return slow.received() == 1 }, time.Minute, 10*time.Millisecond)
	s.Patch("button", pause)
	require.Eventually(t, func() bool { return quick.received() == 2 }, time.Minute, 10*time.Millisecond)
	// With its context gone, the worker can neither note the attempt nor give up its claim.
	kill()
	worker.Wait()
	slow.stall.Store(false)
	s.Advance(time.Minute)
	require.Len(t, slow.news(), 2)
	assert.Equal(t, slow.ids[0], slow.ids[slow.received()-2])
}

func TestBadWebhooksAreRefused(t *testing.T) {
	s := stack.New(t)
	for body, field := range map[string]string{
		`{"url": "receiver.test"}`: "url", `{"url": "ftp://receiver.test"}`: "url", `{"url": "http://10.0.0.7/"}`: "url",
		`{"url": "http://receiver.test/` + strings.Repeat("x", 2000) + `"}`: "url",
		`{"url": "http://receiver.test", "on": []}`:                         "on", `{"url": "http://receiver.test", "on": ["winner"]}`: "on[0]",
		`{"url": "http://receiver.test", "format": "xml"}`: "format",
	} {
		assert.Equal(t, field, s.Do(http.MethodPost, "/v1/webhooks", body).Refused(http.StatusBadRequest).Field, body)
	}
	s.As(access.Analyst).Do(http.MethodGet, "/v1/webhooks", nil).Want(http.StatusForbidden)
	s.Do(http.MethodDelete, "/v1/webhooks/7", nil).Want(http.StatusNotFound)
}
