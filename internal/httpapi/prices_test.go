package httpapi_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/testkit/stack"
)

func TestAPriceTestServesItsControlToEveryoneOutside(t *testing.T) {
	s := stack.New(t)
	const test = `{"key": "price", "type": "logistic", "metric": "purchase", "payoff": "price - 18", "traffic_percent": 50,
		"factors": [{"name": "price", "values": [19.99, 24.99, 29.99, 34.99]}]`
	assert.Contains(t, string(s.Do(http.MethodPost, "/v1/experiments", test+`}`).Want(http.StatusBadRequest).Body), "leaves units out")
	s.Create(test + `, "control": {"price": 29.99}}`)
	cheapest := ""
	for i := range 100 {
		unit := fmt.Sprint("unit-", i)
		switch answer := s.Assign("price", unit); {
		case answer.Reason == "not_admitted":
			assert.JSONEq(t, `{"price": 29.99}`, string(answer.Value))
		case answer.Arm == "price=19.99":
			cheapest = unit
		}
	}
	require.NotEmpty(t, cheapest)

	rows := strings.Repeat("19.99,yes\n19.99,no\n24.99,yes\n24.99,no\n24.99,no\n29.99,yes\n29.99,no\n29.99,no\n29.99,no\n32.5,no\n34.99,no\n", 40)
	s.Import("price", "outcome=bought", "price,bought\n"+rows).Want(http.StatusOK)
	report := s.FreshReport("price")
	assert.InDelta(t, 6.99, report.Arms[1].Payoff.PerConversion, 1e-9)
	assert.NotNil(t, report.Arms[1].Lift)
	assert.Equal(t, "price=32.5", report.ImportedPoints[0].Key)

	s.Patch("price", `{"arms": [{"key": "price=19.99", "retired": true}]}`)
	assert.Equal(t, "price=29.99", s.Assign("price", cheapest).Arm)
	assert.Zero(t, s.FreshReport("price").Arms[0].Share)
	s.Patch("price", `{"state": "stopped"}`)
	assert.Equal(t, "price=29.99", s.Assign("price", "newcomer").Arm)
	assert.Contains(t, s.FreshReport("price").Verdict.Summary, "Everyone now gets price=29.99.")
}

func TestAPriceTestWithNoControlNeverFallsBackToItsLowestPrice(t *testing.T) {
	s := stack.New(t)
	s.Create(`{"key": "price", "type": "logistic", "metric": "purchase", "payoff": "price - 18", "state": "draft",
		"factors": [{"name": "price", "values": [10, 20, 30]}]}`)
	assert.Equal(t, "price=30", s.Assign("price", "early").Arm)
	s.Patch("price", `{"state": "running"}`)
	for _, state := range []string{"paused", "halted", "stopped"} {
		s.Patch("price", fmt.Sprintf(`{"state": %q}`, state))
		assert.Equal(t, "price=30", s.Assign("price", "visitor-"+state).Arm, state)
	}
}

func TestEachSegmentsBestPriceIsByItsPayoff(t *testing.T) {
	s := stack.New(t)
	s.Create(`{"key": "price", "type": "logistic", "metric": "purchase", "payoff": "price - 10", "segments": ["plan"],
		"control": {"price": 20}, "factors": [{"name": "price", "values": [10, 20, 30, 40]}]}`)
	// The lowest price sells most in both. A unit earns 0, 2, 1.2 and 0.6 among students, and 0, 2.5, 4.4 and 6 among firms.
	s.Import("price", "units=seen&outcome=bought&attributes=plan", `plan,price,seen,bought
student,10,20000,8000
student,20,20000,4000
student,30,20000,1200
student,40,20000,400
firm,10,20000,5600
firm,20,20000,5000
firm,30,20000,4400
firm,40,20000,4000
`).Want(http.StatusOK)
	plan := s.FreshReport("price").Segments[0]
	require.True(t, plan.Differs)
	require.Len(t, plan.Values, 2)
	for _, segment := range plan.Values {
		want := map[string]struct {
			leader       string
			payoff, lift float64
		}{"student": {"price=20", 0.6, -0.7}, "firm": {"price=40", 6, 1.4}}[segment.Value]
		dearest := segment.Arms[3]
		assert.Equal(t, want.leader, *segment.Leader)
		assert.InDelta(t, want.payoff, *dearest.Payoff.ObservedMean, 1e-9)
		assert.InEpsilon(t, want.payoff, dearest.Payoff.Mean, 0.05)
		assert.InDelta(t, want.lift, dearest.Lift.Estimate, 0.05)
		assert.Less(t, dearest.Lift.Interval[0], want.lift)
		assert.Greater(t, dearest.Lift.Interval[1], want.lift)
	}
}
