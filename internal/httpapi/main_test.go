package httpapi_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"temper/internal/analysis"
	"temper/internal/testkit"
	"temper/internal/testkit/stack"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// twoArms defines the experiment "button" on the metric "purchase", with further fields.
func twoArms(fields string) string {
	if fields != "" {
		fields += ","
	}
	return `{` + fields + `"key": "button", "metric": "purchase", "arms": [{"key": "control"}, {"key": "green", "value": {"colour": "#0a0"}}]}`
}

func purchase(unit string) stack.Event { return stack.Event{ID: "order", Unit: unit, Name: "purchase"} }

// assignUnits assigns prefix0 to prefix(n-1), and returns their arms.
func assignUnits(c stack.Caller, experiment, prefix string, n int) map[string]string {
	arms := map[string]string{}
	for i := range n {
		unit := fmt.Sprint(prefix, i)
		arms[unit] = c.Assign(experiment, unit).Arm
	}
	return arms
}

func conversions(report analysis.Report) (total int64) {
	for _, arm := range report.Arms {
		total += *arm.Conversions
	}
	return total
}

func healthCheck(t *testing.T, report analysis.Report, name string) analysis.Check {
	t.Helper()
	for _, check := range report.Health {
		if check.Check == name {
			return check
		}
	}
	require.Failf(t, "no such check", "%s is not among %v", name, report.Health)
	return analysis.Check{}
}
