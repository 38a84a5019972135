package analysis_test

import (
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/analysis"
	. "temper/internal/analysis/analysistest"
	"temper/internal/experiment"
)

// findings matches what a report says once it has found something.
var findings = []string{
	`"beats"`, `"loses"`, `"harmed":true`, `"differs":true`, `"leader":"`, `leads`, `does worse`, `"lift_pattern":"`,
}

// fullOfFindings has an arm B that wins on mobiles, loses on desktops, harms a guardrail, and does better on visits.
func fullOfFindings(t *testing.T, unitsOfB int64) (*Trial, analysis.Decision) {
	trial := NewTrial(t, 2, func(d *experiment.Definition) {
		d.Goal, d.Segments = experiment.Earn, []string{"device"}
		d.Secondary = []experiment.Metric{
			{Measurement: experiment.Measurement{Event: "refund"}, Direction: experiment.Lower, Guardrail: true},
			{Measurement: experiment.Measurement{Event: "visit"}},
		}
	})
	mobile, desktop := []float64{0.05, 0.09}, []float64{0.05, 0.04}
	trial.RunByDevice(8, []int64{10000, unitsOfB}, mobile, desktop, []float64{0.01, 0.02}, []float64{0.2, 0.3})
	return trial, trial.Decide()
}

func assertNoFinding(t *testing.T, report analysis.Report) {
	t.Helper()
	text, err := json.Marshal(report)
	require.NoError(t, err)
	for _, finding := range findings {
		assert.NotContains(t, string(text), finding)
	}
	assert.Empty(t, report.Harms())
	assert.NotNil(t, report.Arms[1].Lift, "the figures stay")
}

func stageOf(trial *Trial, report analysis.Report) analysis.Stage {
	e := trial.Experiment
	e.Stage = &experiment.Stage{Number: 1, Percent: 50, Shipment: "B"}
	return analysis.NewStage(e, report)
}

func TestHealthyDataKeepTheirFindings(t *testing.T) {
	trial, decision := fullOfFindings(t, 10000)
	text, err := json.Marshal(decision.Report)
	require.NoError(t, err)
	for _, finding := range findings {
		assert.Contains(t, string(text), finding)
	}
	assert.Len(t, decision.Report.Harms(), 1)
	assert.Contains(t, decision.Reason, "B harms a guardrail")
	assert.Contains(t, stageOf(trial, decision.Report).Summary, "Roll back")
}

func TestASampleRatioMismatchLeavesNoFinding(t *testing.T) {
	trial, decision := fullOfFindings(t, 9000)
	report := decision.Report
	assertNoFinding(t, report)
	assert.Equal(t, analysis.Unhealthy, report.Verdict.State)
	assert.Equal(t, report.Health[:1], report.Failing())
	assert.Contains(t, decision.Reason, "says nothing of the arms")

	stage := stageOf(trial, report)
	assert.Equal(t, analysis.RolloutUnhealthy, stage.State)
	assert.Equal(t, "Do not act on these results. "+report.Health[0].Detail, stage.Summary)
}

func TestDoubtsThatComeOnReadingLeaveNoFinding(t *testing.T) {
	for state, doubts := range map[analysis.VerdictState]analysis.Doubts{
		analysis.TooEarly:  {Recounting: true},
		analysis.Unhealthy: {Fault: "The amounts come in two currencies."},
	} {
		trial, decision := fullOfFindings(t, 10000)
		decision.Report.Withhold(doubts)
		assertNoFinding(t, decision.Report)
		assert.Equal(t, state, decision.Report.Verdict.State)
		assert.False(t, stageOf(trial, decision.Report).Decided())
	}
}
