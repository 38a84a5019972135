package analysis_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/allocation"
	"temper/internal/analysis"
	. "temper/internal/analysis/analysistest"
	"temper/internal/counting"
	"temper/internal/experiment"
)

// retire retires an arm now, and keeps the control's cells as they stand.
func retire(t *testing.T, trial *Trial, arm int32) {
	e := trial.Experiment
	next, err := e.Patched(fmt.Appendf(nil, `{"arms": [{"key": %q, "retired": true}]}`, e.ServedArms()[arm].Key))
	require.NoError(t, err)
	trial.Experiment = e.Redefined(next, trial.Now)
	trial.Change = "an arm was retired"
	trial.ControlAtRetirement = map[int32][]counting.Tally{}
	for _, tally := range trial.Tallies {
		if int(tally.Arm) == e.ControlArm() && tally.Live() {
			tally.Metrics = slices.Clone(tally.Metrics)
			trial.ControlAtRetirement[arm] = append(trial.ControlAtRetirement[arm], tally)
		}
	}
}

// convertLate lets the units of every arm but one go on converting.
func convertLate(trial *Trial, retired int32, rate float64) {
	for _, tally := range trial.Tallies {
		for i := 0; i < len(tally.Metrics) && tally.Arm != retired; i++ {
			tally.Metrics[i] = OutOf(int64(rate*float64(tally.Entered)), tally.Entered)
		}
	}
}

func TestARetiredArmStandsAsAtItsRetirement(t *testing.T) {
	trial := guarded(t, experiment.Fixed, nil)
	before := trial.RunDays(7, 20000, []float64{0.05, 0.06}, []float64{0.01, 0.01}).Report
	retire(t, trial, 1)
	convertLate(trial, 1, 0.08)

	report := trial.Decide().Report
	assert.InDelta(t, 0.08, *report.Arms[0].AdjustedRate, 1e-12)
	assert.Equal(t, before.Arms[1].Result, report.Arms[1].Result)
	assert.Equal(t, analysis.Beats, *report.Arms[1].VersusControl)
	assert.Equal(t, before.Arms[1].DailyLift, report.Arms[1].DailyLift)
	assert.Equal(t, before.Secondary[0].Arms[1], report.Secondary[0].Arms[1])
	assert.Equal(t, "A", *report.Verdict.Leader)

	trial.ControlAtRetirement = nil
	assert.Nil(t, trial.Decide().Report.Arms[1].Lift, "its units had less time than the control's")
}

func TestARetiredArmsEstimatesFollowItsTallies(t *testing.T) {
	trial := NewTrial(t, 3, WithGoal(experiment.Fixed))
	trial.RunDays(7, 30000, []float64{0.05, 0.05, 0.5})
	retire(t, trial, 2)
	assert.Equal(t, analysis.Beats, *trial.Decide().Report.Arms[2].VersusControl)

	// The file that brought those conversions is undone.
	for _, tally := range trial.Tallies {
		tally.Metrics[0] = OutOf(500, 10000)
	}
	arm := trial.Decide().Report.Arms[2]
	assert.InDelta(t, 0.05, *arm.AdjustedRate, 1e-12)
	assert.InDelta(t, 0, arm.Lift.Estimate, 1e-9)
	assert.Equal(t, analysis.Undecided, *arm.VersusControl)
}

func TestAnArmThatIsRetiredBeforeMinDurationStaysUndecided(t *testing.T) {
	trial := NewTrial(t, 3, WithGoal(experiment.Fixed))
	rates := []float64{0.05, 0.10, 0.05}
	trial.RunDays(6, 300000, rates)
	retire(t, trial, 1)
	trial.Decide()
	arm := trial.RunDays(7, 300000, rates).Report.Arms[1]
	assert.InDelta(t, 1, arm.Lift.Estimate, 0.01)
	assert.Equal(t, analysis.Undecided, *arm.VersusControl)
}

func TestARetiredArmsLiftAllowsForSplitsBySegment(t *testing.T) {
	trial := NewTrial(t, 3, nil)
	split := []float64{0.25, 0.25, 0.5}
	trial.Policies[0].Strata = allocation.Strata{{Segments: []allocation.Segment{{"device": "mobile"}}, Split: split}}
	for arm, rate := range []float64{0.05, 0.06, 0.05} {
		cell, units := trial.Today(arm), int64(400_000*split[arm])
		cell.Stratum = 1
		trial.Add(cell, OutOf(int64(rate*float64(units)), units))
	}
	retire(t, trial, 1)
	assert.InDelta(t, 0.2, trial.Decide().Report.Arms[1].Lift.Estimate, 0.005)
}

func TestARetiredPointIsComparedByItsPayoff(t *testing.T) {
	trial := NewTrial(t, 0, func(d *experiment.Definition) {
		d.Type, d.Goal, d.Payoff = experiment.Logistic, experiment.Fixed, "price"
		d.Factors = []experiment.Factor{{Name: "price", Min: 10, Max: 50, Levels: 5}}
		d.Control = map[string]float64{"price": 20}
	})
	trial.RunDays(7, 50000, []float64{0.12, 0.10, 0.08, 0.06, 0.04})
	retire(t, trial, 0)
	convertLate(trial, 0, 0.2)

	point := trial.Decide().Report.Arms[0]
	assert.InDelta(t, 0.12, point.Posterior.Mean, 0.001)
	assert.InDelta(t, 1.2, *point.Payoff.ObservedMean, 1e-9)
	assert.InDelta(t, 1.2/2-1, point.Lift.Estimate, 0.005, "it sold more often, and earned less")
	assert.Equal(t, analysis.Loses, *point.VersusControl)
}
