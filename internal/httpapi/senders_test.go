package httpapi_test

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/storage/access"
	"temper/internal/testkit/stack"
)

func TestAnUntidyEventStillConverts(t *testing.T) {
	s := stack.New(t)
	s.Create(`{"key": "button", "metric": "purchase ", "arms": [{"key": "a"}, {"key": "b"}]}`)
	soon := s.Now().UTC().Add(time.Minute)
	untidy := []string{
		`"name": " purchase\u00a0"`, `"name": "purchase", "value": 1, "currency": "eur"`, `"name": "purchase", "currency": [978]`,
		soon.Format(`"name": "purchase", "time": "2006-01-02 15:04:05Z"`), soon.Format(`"name": "purchase", "time": "2006-01-02T15:04:05-0700"`),
	}
	for i, fields := range untidy {
		s.Assign("button", fmt.Sprint("u", i))
		s.Do(http.MethodPost, "/v1/events", fmt.Sprintf(`{"events": [{"id": 1, "unit": "u%d", %s}]}`, i, fields)).Want(http.StatusOK)
	}
	s.Advance(time.Hour)
	assert.EqualValues(t, len(untidy), conversions(s.FreshReport("button")))
}

func TestVisitorsWhoseSegmentUserIsAPlaceholderStayApart(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms(""))
	var messages []string
	for i := range 60 {
		visitor, user := fmt.Sprint("v", i), []string{"undefined", "null", "None", "[object Object]"}[i%4]
		s.Assign("button", visitor)
		messages = append(messages, segmentIdentify(visitor, user), segmentPurchase(fmt.Sprintf(`"anonymousId": %q, "userId": %q`, visitor, user)))
	}
	assert.Empty(t, sendSegment(s.Caller, messages...).Rejected)
	report := s.FreshReport("button")
	assert.EqualValues(t, 60, report.Units)
	assert.EqualValues(t, 60, conversions(report))
}

func TestSegmentsCopiesOfAnOrderCountOnceAndItsRefundsEach(t *testing.T) {
	s := stack.New(t)
	for event, want := range map[string]int{"Order Completed": 1, "Order Refunded": 3} {
		var copies []string
		for i := range 3 {
			copies = append(copies, fmt.Sprintf(`{"type": "track", "userId": "u", "event": %q, "messageId": %d, "properties": {"order_id": "o-7", "total": 40}}`, event, i))
		}
		assert.Equal(t, want, sendSegment(s.Caller, copies...).Accepted, event)
	}
}

func TestSegmentsJavaAndRubyPathsStoreABatch(t *testing.T) {
	s := stack.New(t)
	for _, path := range []string{"/v1/import", "/v1/import/"} {
		answer := s.Do(http.MethodPost, path, segmentBatch(segmentPurchase(`"userId": "`+path+`"`))).Want(http.StatusOK)
		assert.Equal(t, 1, stack.Decode[segmentAnswer](answer).Accepted)
	}
}

func TestASegmentRefusalHasTheFieldsThatItsClientsRead(t *testing.T) {
	refusal := stack.Decode[map[string]any](stack.New(t).WithKey("").Do(http.MethodPost, "/v1/batch", `{"writeKey": "wrong", "batch": []}`).Want(http.StatusUnauthorized))
	assert.Equal(t, "unauthorized", refusal["code"])
	for _, field := range []string{"detail", "message", "error"} {
		assert.Contains(t, refusal[field], "unknown or revoked")
	}
}

func TestSegmentsSettingsPointAtThisServerWhateverTheKey(t *testing.T) {
	s := stack.New(t)
	const settings = `{"integrations": {"Segment.io": {"apiKey": %q, "apiHost": %q, "protocol": %q}}, "metrics": {"sampleRate": 0}}`
	read := func(c stack.Caller, key string) string {
		return string(c.WithKey("").Do(http.MethodGet, "/v1/projects/"+key+"/settings", nil).Want(http.StatusOK).Body)
	}
	key := s.As(access.Client).Key
	assert.JSONEq(t, fmt.Sprintf(settings, key, strings.TrimPrefix(s.URL, "http://")+"/v1", "http"), read(s.Caller, key))
	proxied := s.WithHeader("X-Forwarded-Host", "shop.example").WithHeader("X-Forwarded-Prefix", "/t/").WithHeader("X-Forwarded-Proto", "https")
	assert.JSONEq(t, fmt.Sprintf(settings, "revoked", "shop.example/t/v1", "https"), read(proxied, "revoked"))
}

func TestAFlagsNumbersAreAllFloatsIfOneIs(t *testing.T) {
	s := stack.New(t)
	for i, c := range []struct{ own, other, served string }{{"10", "9.5", "10.0"}, {"9.5", "10", "9.5"}, {"10", "20.0", "10.0"}, {"10", "20", "10"}, {"10", `"9.5"`, "10"}} {
		key := fmt.Sprint("price-", i)
		s.Create(fmt.Sprintf(`{"key": %q, "metric": "purchase", "testers": {"u": "a"}, "arms": [{"key": "a", "value": %s}, {"key": "b", "value": %s}]}`, key, c.own, c.other))
		for _, path := range []string{flagsPath, flagsPath + "/" + key} {
			assert.Contains(t, string(s.Do(http.MethodPost, path, evaluation("u")).Want(http.StatusOK).Body), fmt.Sprintf(`"key":%q,"value":%s,`, key, c.served))
		}
	}
}

func TestAPlaceholderTargetingKeyGetsTheControlAndIsNoUnit(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms(""))
	for _, path := range []string{flagsPath, flagsPath + "/button"} {
		assert.Contains(t, string(s.Do(http.MethodPost, path, evaluation("undefined")).Want(http.StatusOK).Body), `"counted":false,"reason":"placeholder_id"`)
	}
	assert.Zero(t, s.FreshReport("button").Units)
}

func TestAmountsAndCurrenciesReachTheReport(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms(`"type": "value", "currencies": {"USD": 1, "JPY": 0.01}`))
	page := s.As(access.Client)
	page.Assign("button", "u")
	page.Do(http.MethodPost, "/v1/events", `{"events": [
		{"id": 1, "unit": "u", "name": "purchase", "value": "3000", "currency": "jpy"},
		{"id": 2, "unit": "u", "name": "purchase", "value": "free"}, {"id": 3, "unit": "u", "name": "purchase", "value": 9, "currency": "€"}]}`).Want(http.StatusOK)
	var tracks []string
	for i, properties := range []string{`{"order_id": 7, "Revenue": 20, "currency": "USD"}`, `{"orderId": "7", "total": 20}`, `{"total": "-$10.00"}`, `{"total": 500, "Currency": "JPY"}`} {
		tracks = append(tracks, fmt.Sprintf(`{"type": "track", "userId": "u", "event": "purchase", "messageId": "m%d", "properties": %s}`, i, properties))
	}
	sendSegment(page, tracks...)
	report := s.FreshReport("button")
	assert.Equal(t, new(30.0+20-10+5), cmp.Or(report.Arms[0].ObservedMean, report.Arms[1].ObservedMean))
	assert.EqualValues(t, 1, report.LeftOut.Events["no_value"])
	assert.EqualValues(t, 1, report.LeftOut.Events["currency_without_rate"])
}

func TestBulkEvaluationLeavesAnExperimentOfImportsAlone(t *testing.T) {
	s := stack.New(t)
	s.Create(`{"key": "past", "metric": "purchase", "arms": [{"key": "a"}, {"key": "b"}]}`)
	listed := func(unit string) bool {
		require.NoError(t, s.Allocator.Refresh(t.Context()))
		return strings.Contains(string(s.Do(http.MethodPost, flagsPath, evaluation(unit)).Want(http.StatusOK).Body), `"past"`)
	}
	assert.True(t, listed("early"))
	s.Import("past", "arm=arm&outcome=bought", "arm,bought\na,1\nb,0\n").Want(http.StatusOK)
	assert.False(t, listed("late"))
	s.Patch("past", `{"description": "An edit publishes it again"}`)
	assert.False(t, listed("later"))
	report := s.FreshReport("past")
	assert.EqualValues(t, 1, report.LeftOut.Units["not_exposed"])
	for _, check := range report.Health {
		assert.True(t, check.OK, check.Detail)
	}

	s.Do(http.MethodPost, flagsPath+"/past", evaluation("live")).Want(http.StatusOK)
	s.Advance(time.Hour)
	s.Work()
	assert.True(t, listed("next"))
}
