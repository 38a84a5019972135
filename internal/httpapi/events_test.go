package httpapi_test

import (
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

func at(s *stack.Stack, offset time.Duration) string {
	return s.Now().Add(offset).Format(time.RFC3339Nano)
}

func TestReloadsAndRepeatPurchasesMakeOneUnitAndOneConversion(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms(""))
	first := s.Assign("button", "ann")
	for range 50 {
		require.Equal(t, first, s.Assign("button", "ann"))
	}
	for i := range 3 {
		s.Send(stack.Event{ID: fmt.Sprint(i), Unit: "ann", Name: "purchase"})
		s.Work()
	}
	report := s.FreshReport("button")
	assert.EqualValues(t, 1, report.Units)
	assert.EqualValues(t, 1, conversions(report))
}

func TestReplayedEventsAreDuplicates(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms(`"type": "value"`))
	assignUnits(s.Caller, "button", "u", 2)
	events := []stack.Event{{ID: "1", Unit: "u0", Name: "purchase", Value: new(5.0)}, {ID: "1", Unit: "u1", Name: "purchase", Value: new(7.0)}}
	assert.Equal(t, 2, s.Send(events...).Accepted, "an id is a repeat only under the same unit")
	before := s.FreshReport("button")

	s.Advance(24 * time.Hour)
	receipt := s.Send(append(events, events[0])...)
	assert.Equal(t, []int{0, 3}, []int{receipt.Accepted, receipt.Duplicates})
	assert.Equal(t, before.Arms, s.FreshReport("button").Arms)
}

func TestAConversionFromAnUnassignedUnitIsKeptAndShown(t *testing.T) {
	s := stack.New(t)
	s.Send(purchase("before-the-experiment"))
	s.Create(twoArms(""))
	s.Assign("button", "known")
	s.Send(purchase("stranger"), purchase("late"), purchase("known"), stack.Event{ID: "x", Unit: "stranger", Name: "other"})
	report := s.FreshReport("button")
	assert.EqualValues(t, 1, conversions(report))
	assert.EqualValues(t, 2, report.LeftOut.Events["unassigned"])

	s.Advance(time.Minute)
	s.Assign("button", "late")
	assert.Equal(t, map[string]int64{"unassigned": 1, "before_assignment": 1}, s.FreshReport("button").LeftOut.Events)
}

func TestOnlyAnEventsTimeDecidesWhetherItCounts(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms(""))
	s.Send(
		stack.Event{ID: "1", Unit: "too-early", Name: "purchase", Time: at(s, -time.Minute)},
		stack.Event{ID: "1", Unit: "arrived-first", Name: "purchase", Time: at(s, 10*time.Minute)},
	)
	s.Work()
	for _, unit := range []string{"too-early", "arrived-first", "rounded", "arrives-after-stop", "after-stop"} {
		s.Assign("button", unit)
	}
	s.Send(stack.Event{ID: "1", Unit: "rounded", Name: "purchase", Time: at(s, -time.Second)})
	assert.EqualValues(t, 2, conversions(s.FreshReport("button")))

	s.Advance(time.Hour)
	s.Patch("button", `{"state": "stopped"}`)
	s.Send(purchase("after-stop"), stack.Event{ID: "1", Unit: "arrives-after-stop", Name: "purchase", Time: at(s, -time.Minute)})
	report := s.FreshReport("button")
	assert.EqualValues(t, 3, conversions(report))
	assert.Equal(t, map[string]int64{"unassigned": 0, "before_assignment": 1, "after_stop": 1}, report.LeftOut.Events)
}

func TestSentAtCorrectsTheSendersClock(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms(""))
	s.Assign("button", "42")
	s.Do(http.MethodPost, "/v1/events", `{"sent_at": "2011-05-05T10:00:01Z",
		"events": [{"id": 7, "unit": 42, "name": "purchase", "time": "2011-05-05T10:00:00Z"}]}`).Want(http.StatusOK)
	assert.EqualValues(t, 1, conversions(s.FreshReport("button")))
}

func TestABadEventCostsNoOther(t *testing.T) {
	s := stack.New(t)
	bad := []struct{ event, reason string }{
		{`{"id": "a", "unit": "u", "name": "n", "time": "2021-10-16T16:00:27.029:Z"}`, "time: "},
		{`{"id": "a", "unit": "u", "name": "n", "time": "1970-01-20T00:00:00Z"}`, "year 1970"},
		{`{"id": "a", "unit": "u", "name": "n", "time": "2999-01-01T00:00:00Z"}`, "future"},
		{`{"id": "a", "unit": "u\u0000", "name": "n"}`, "unit: must be valid UTF-8 with no NUL"},
		{"{\"id\": \"a\", \"unit\": \"\xff\", \"name\": \"n\"}", "UTF-8"},
		{`{"id": "a", "unit": "\ud800", "name": "n"}`, "surrogate"},
		{`{"id": "a", "unit": "` + strings.Repeat("x", 257) + `", "name": "n"}`, "the limit is 256"},
		{`{"id": "a", "unit": 1.5, "name": "n"}`, "unit: must be a string or an integer"},
		{`{"id": "a", "unit": "u", "name": "n", "value": "5"}`, "value: must be a number"},
		{`{"id": "a", "unit": "u", "name": "n", "value": 1e999}`, "value: "},
		{`{"id": "a", "unit": "u", "name": "n", "value": 1e16}`, "value: "},
		{`{"id": "a", "id": "b", "unit": "u", "name": "n"}`, "duplicate"},
		{`{"id": "a", "unit": "u", "name": "n", "arm": "green"}`, "arm: no such field"},
		{`{"id": "a", "unit": "u", "name": "$forced:button"}`, "reserved"},
		{`{"unit": "u", "name": "n"}`, "id: is required"},
		{`null`, "is required"},
		{`[1]`, "must be an object"},
	}
	var items []string
	for i, item := range bad {
		items = append(items, item.event, fmt.Sprintf(`{"id": %d, "unit": "u", "name": "n"}`, i))
	}
	receipt := stack.Decode[stack.Receipt](s.Do(http.MethodPost, "/v1/events", `{"events": [`+strings.Join(items, ",")+`]}`).Want(http.StatusOK))
	assert.Equal(t, len(bad), receipt.Accepted)
	require.Len(t, receipt.Rejected, len(bad))
	for i, item := range bad {
		assert.Equal(t, 2*i, receipt.Rejected[i].Index)
		assert.Contains(t, receipt.Rejected[i].Reason, item.reason)
	}
}

func TestAClientKeyCannotBackdateSpoofIdsOrSendUncappedValues(t *testing.T) {
	s := stack.New(t)
	client := s.As(access.Client)
	s.Create(twoArms(`"type": "value", "cap": "none", "secondary_metrics": [{"metric": "purchase", "type": "value", "cap": 100}]`))
	arm := map[string]int{"control": 0, "green": 1}[s.Assign("button", "ann").Arm]

	old := client.Send(stack.Event{ID: "old", Unit: "ann", Name: "purchase", Time: at(s, -25*time.Hour)})
	require.Len(t, old.Rejected, 1)
	assert.Contains(t, old.Rejected[0].Reason, "server key")

	client.Send(paid("order-1", "ann", 1e9), paid("order-2", "ann", 1e9))
	assert.Equal(t, 1, s.Send(stack.Event{ID: "order-1", Unit: "ann", Name: "purchase", Value: new(20.0)}).Accepted)
	report := s.FreshReport("button")
	assert.Equal(t, 20.0, *report.Arms[arm].ObservedMean)
	assert.Equal(t, 100.0, *report.Secondary[0].Arms[arm].ObservedMean)
	assert.EqualValues(t, 1, report.LeftOut.Events["client_value_without_cap"])
}

func TestALargeBatchCountsItsRepeatsOnce(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms(""))
	var events []stack.Event
	for i := range 400 {
		events = append(events, purchase(fmt.Sprint("u", i)))
	}
	assert.Equal(t, 200, s.Send(events[200:]...).Accepted)
	receipt := s.Send(events[:201]...)
	assert.Equal(t, []int{200, 1}, []int{receipt.Accepted, receipt.Duplicates})
	assert.Equal(t, 400, s.Another().Send(events...).Duplicates)
	assert.EqualValues(t, 400, s.FreshReport("button").LeftOut.Events["unassigned"])
}
