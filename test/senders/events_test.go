package senders_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/analysis"
	"temper/internal/testkit/stack"
)

// spent adds up the primary metric over the arms that have units.
func (s site) spent() (sum float64) {
	for _, arm := range s.report().Arms {
		if arm.Units > 0 {
			sum += total(arm.Result)
		}
	}
	return sum
}

func send(c stack.Caller, event object, sentAt ...time.Time) {
	batch := object{"events": []object{event}}
	for _, at := range sentAt {
		batch["sent_at"] = at
	}
	c.Do(http.MethodPost, "/v1/events", batch).Want(http.StatusOK)
}

func TestOneOrderCountsOnceAndItsRefundBesideIt(t *testing.T) {
	s := newSite(t, `"type": "value", "secondary_metrics": [{"metric": "refunded"}],`)
	arm := map[string]int{"control": 0, "green": 1}[s.page.Assign("e", "guest-1").Arm]
	link(s.page, "guest-1", "ann").Want(http.StatusNoContent)
	send(s.page, object{"id": "order-7", "unit": "guest-1", "name": "paid", "value": 45})
	require.Equal(t, 45.0, s.spent(), "an amount from a page counts")
	for _, unit := range []string{"ann", "guest-1"} {
		send(s.server, object{"id": "order-7", "unit": unit, "name": "paid", "value": 40})
	}
	assert.Equal(t, 1, s.server.Send(stack.Event{ID: "order-7", Unit: "ann", Name: "refunded"}).Accepted)
	assert.Equal(t, 40.0, s.spent())
	assert.Equal(t, []int64{2, 1}, []int64{s.report().LeftOut.Events["repeat"], *s.report().Secondary[0].Arms[arm].Conversions})
}

func TestTransitNeverReordersASendersEvents(t *testing.T) {
	s := newSite(t, "")
	for unit, ahead := range map[string]time.Duration{"right": 0, "fast": 10 * time.Minute, "slow": -10 * time.Minute} {
		for suffix, sinceExposure := range map[string]time.Duration{"-after": 2 * time.Second, "-before": -3 * time.Second} {
			s.page.Do(http.MethodPost, "/v1/assignments", object{"unit": unit + suffix, "experiments": []string{"e"}}).Want(http.StatusOK)
			s.Advance(time.Minute)
			exposed := s.Now().Add(ahead)
			// The request that left first arrives last.
			times := map[string]time.Time{"$exposure:e": exposed, "paid": exposed.Add(sinceExposure)}
			arrivals := map[bool][]string{true: {"paid", "$exposure:e"}, false: {"$exposure:e", "paid"}}[sinceExposure > 0]
			for _, name := range arrivals {
				s.Advance(4 * time.Second)
				send(s.page, object{"id": "1", "unit": unit + suffix, "name": name, "time": times[name]}, times[name])
			}
		}
	}
	report := s.report()
	assert.Equal(t, []int64{6, 3, 3}, []int64{report.Units, conversions(report), report.LeftOut.Events["before_exposure"]})
}

func TestAPurchaseJustBeforeTheAssignmentDoesNotCount(t *testing.T) {
	s := newSite(t, "")
	send(s.server, object{"id": "1", "unit": "ann", "name": "paid"})
	s.Advance(2 * time.Second)
	s.page.Assign("e", "ann")
	assert.Equal(t, []int64{0, 1}, []int64{conversions(s.report()), s.report().LeftOut.Events["before_assignment"]})
}

func TestCurrenciesAreNeverSummedBlind(t *testing.T) {
	s := newSite(t, `"type": "value",`)
	s.server.Assign("e", "ann")
	send(s.server, object{"id": "1", "unit": "ann", "name": "paid", "value": 20, "currency": "USD"})
	require.True(t, s.check("currencies").OK)
	send(s.server, object{"id": "2", "unit": "ann", "name": "paid", "value": 3000, "currency": "JPY"})
	assert.Equal(t, analysis.Unhealthy, s.report().Verdict.State)
	assert.Contains(t, s.report().Verdict.Summary, "JPY and USD")

	s.Patch("e", `{"currencies": {"USD": 1}}`)
	assert.Equal(t, 20.0, s.spent())
	assert.Equal(t, analysis.Unhealthy, s.report().Verdict.State)
	s.Patch("e", `{"currencies": {"USD": 1, "JPY": 0.007}}`)
	assert.Equal(t, 41.0, s.spent())
	assert.True(t, s.check("currencies").OK)
}

func TestAMetricCanKeepClientsEventsOut(t *testing.T) {
	s := newSite(t, `"source": "server",`)
	for unit, sender := range map[string]stack.Caller{"ann": s.page, "bob": s.server} {
		s.page.Assign("e", unit)
		send(sender, object{"id": "1", "unit": unit, "name": "paid"})
	}
	assert.Equal(t, []int64{1, 1}, []int64{conversions(s.report()), s.report().LeftOut.Events["not_from_server"]})
}
