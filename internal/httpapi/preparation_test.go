package httpapi_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/analysis"
	"temper/internal/formats/textreport"
	"temper/internal/testkit/stack"
)

func TestOneGiantOrderOverturnsNothing(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms(`"type": "value", "goal": "earn"`))
	s.Import("button", "arm=arm&outcome=y", "arm,y\n"+strings.Repeat("control,50\n", 500)+strings.Repeat("control,0\n", 4500)+
		"green,100000\n"+strings.Repeat("green,50\n", 299)+strings.Repeat("green,0\n", 4700)).Want(http.StatusOK)
	report := s.FreshReport("button")
	green := report.Arms[1]
	assert.Equal(t, analysis.Winner, report.Verdict.State)
	assert.Equal(t, "control", *report.Verdict.Leader)
	assert.Less(t, green.Share, 0.05)
	assert.Equal(t, []float64{500, 1, 3.09, 22.99}, []float64{*report.Cap, float64(*green.CappedUnits), *green.ObservedMean, *green.UncappedMean})
	e, _, err := s.Service.Report(t.Context(), "button")
	require.NoError(t, err)
	assert.Regexp(t, `capped at 500\.\n.*\ngreen +1 +22\.99\n`, textreport.Render(e, report))
}

func TestHistoryNarrowsTheReportUntilItIsTurnedOff(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms(`"type": "value", "secondary_metrics": [{"metric": "purchase"}]`))
	assignUnits(s.Caller, "button", "u", 240)
	var events []stack.Event
	for i := range 120 {
		unit := fmt.Sprint("u", i)
		events = append(events, stack.Event{ID: "old", Unit: unit, Name: "purchase", Value: new(float64(20 + i)), Time: at(s, -10*day)})
		if i%10 > 0 {
			events = append(events, stack.Event{ID: "new", Unit: unit, Name: "purchase", Value: new(float64(20 + i + i%7))})
		}
	}
	s.Send(events...)
	adjusted := s.FreshReport("button")
	assert.Less(t, *adjusted.VarianceLeft, 0.3)
	assert.Less(t, *adjusted.Secondary[0].VarianceLeft, 0.3)

	s.Patch("button", `{"adjust": false}`)
	plain := s.FreshReport("button")
	assert.Equal(t, []float64{1, 1}, []float64{*plain.VarianceLeft, *plain.Secondary[0].VarianceLeft})
	assert.Equal(t, plain.Arms[1].ObservedMean, adjusted.Arms[1].ObservedMean)
	assert.Less(t, adjusted.Arms[1].Nominal.SD, 0.6*plain.Arms[1].Nominal.SD)
}

func TestARetiredArmKeepsTheEstimatesThatItHad(t *testing.T) {
	s := stack.New(t)
	s.Create(`{"key": "button", "metric": "purchase", "arms": [{"key": "control"}, {"key": "green"}, {"key": "blue"}]}`)
	var early, late []stack.Event
	for i := range 90 {
		if unit := fmt.Sprint("u", i); s.Assign("button", unit).Arm == "control" || i%3 == 0 {
			early = append(early, purchase(unit))
		} else {
			late = append(late, purchase(unit))
		}
	}
	s.Send(early...)
	active := s.FreshReport("button").Arms[1].Result
	s.Advance(day)
	s.Patch("button", `{"arms": [{"key": "green", "retired": true}]}`)
	before := s.FreshReport("button").Arms[1].Result
	assert.InDelta(t, active.Lift.Estimate, before.Lift.Estimate, 0.15, "only the prior differs, which is now that of two arms")
	s.Advance(day)
	s.Send(late...)
	assert.Equal(t, before, s.FreshReport("button").Arms[1].Result)
}
