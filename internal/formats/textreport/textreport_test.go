package textreport_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/allocation"
	"temper/internal/analysis"
	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/formats/textreport"
)

// render gives the report with single spaces between its cells.
func render(t *testing.T, definition string, moments ...[]counting.Moments) string {
	var s analysis.Input
	require.NoError(t, experiment.DecodeJSON([]byte(definition), &s.Experiment.Definition))
	require.NoError(t, s.Experiment.Normalize())
	for arm, metrics := range moments {
		s.Tallies = append(s.Tallies, counting.Tally{Cell: counting.Cell{Source: allocation.UndatedFile(0), Arm: int32(arm)}, Entered: metrics[0].Units, Metrics: metrics})
	}
	decision, err := analysis.Decide(s)
	require.NoError(t, err)
	return strings.Join(strings.Fields(textreport.Render(s.Experiment, decision.Report)), " ")
}

func TestArmsShowTheirCountsAndPosteriors(t *testing.T) {
	const definition = `{"key": "k", "metric": "m", "alpha": 0.5, "arms": [{"key": "a"}, {"key": "b"}], "secondary_metrics": [{"metric": "spend", "type": "value"}]}`
	text := render(t, definition,
		[]counting.Moments{{Units: 1000, Sum: 100, Spread: 90}, {Units: 1000, Sum: 2500, Spread: 900}},
		[]counting.Moments{{Units: 1000, Sum: 125, Spread: 109.375}, {Units: 1000, Sum: 3000, Spread: 900}})
	for _, part := range []string{"2000 units", "a 1000 10.00% (100)", "Beta(63.5, 445.35841)", "spend (secondary metric, higher is better)", "a 1000 2.5 "} {
		assert.Contains(t, text, part)
	}
	assert.Contains(t, render(t, definition), "a 0 - (0)")
}

func TestALinearReportShowsItsCoefficients(t *testing.T) {
	const definition = `{"key": "k", "metric": "m", "type": "linear", "alpha": 1, "factors": [{"name": "x", "min": 0, "max": 2, "levels": 3}]}`
	text := render(t, definition,
		[]counting.Moments{{Units: 10, Sum: 10, Spread: 1}}, []counting.Moments{{Units: 10, Sum: 30, Spread: 1}}, []counting.Moments{{Units: 10, Sum: 50, Spread: 1}})
	assert.Contains(t, text, "intercept 1 ")
	assert.Contains(t, text, " x 2 ")
	assert.Contains(t, render(t, definition), "intercept - - - -")
}

func TestAVisitorsAttributeCannotSteerTheTerminal(t *testing.T) {
	report := analysis.Report{Segments: []analysis.AttributeReport{{Attribute: "device", Summary: "b leads for \x1b[2Jphones\nwinner: b."}}}
	assert.Contains(t, textreport.Render(experiment.Experiment{}, report), "b leads for \ufffd[2Jphones\ufffdwinner: b.")
}

func TestLargeAmountsHaveNoExponent(t *testing.T) {
	text := render(t, `{"key": "k", "metric": "m", "type": "value", "arms": [{"key": "a"}, {"key": "b"}]}`,
		[]counting.Moments{{Units: 1000, Sum: 580_990_400, Spread: 1e15}}, []counting.Moments{{Units: 1000, Sum: 6e8, Spread: 1e15}})
	assert.Contains(t, text, "a 1000 580990 ")
	assert.NotContains(t, text, "e+")
}
