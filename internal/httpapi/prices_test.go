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
