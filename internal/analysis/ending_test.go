package analysis_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"temper/internal/analysis"
	. "temper/internal/analysis/analysistest"
	"temper/internal/experiment"
)

func TestRetiredArmsKeepTheirDataAndLeaveTheRace(t *testing.T) {
	trial := NewTrial(t, 4, nil)
	rates := []float64{0.05, 0.09, 0.07, 0.02}
	trial.RunDays(7, 8000, rates)
	trial.Experiment.Arms[1].Retired, trial.Experiment.Arms[3].Retired, trial.Change = true, true, "two arms were retired"
	assert.Contains(t, trial.Decide().Reason, "is retired")

	report := trial.RunDay(8000, rates).Report
	assert.Zero(t, report.Arms[1].Share)
	assert.InDelta(t, 14000, report.Arms[1].Units, 50)
	assert.Nil(t, report.Arms[1].ProbabilityBest)
	assert.Equal(t, analysis.Winner, report.Verdict.State)
	assert.Contains(t, report.Verdict.Summary, "Ship C: it beats every other arm that is not retired on purchase.")
}

func TestARetiredArmStandsAsAtItsRetirement(t *testing.T) {
	trial := NewTrial(t, 3, func(d *experiment.Definition) {
		d.Goal, d.Secondary = experiment.Fixed, []experiment.Metric{{Measurement: experiment.Measurement{Event: "visit"}}}
	})
	rates := []float64{0.05, 0.05, 0.05}
	trial.RunDays(7, 30000, rates, rates)
	trial.Experiment.Arms[1].Retired, trial.Experiment.RetiredAt, trial.Change = true, map[int32]time.Time{1: trial.Now}, "B was retired"
	// The same units go on converting, but not in the retired arm.
	for _, tally := range trial.Tallies {
		if tally.Arm != 1 {
			tally.Metrics[0], tally.Metrics[1] = OutOf(800, 10000), OutOf(800, 10000)
		}
	}
	report := trial.Decide().Report
	assert.Nil(t, report.Arms[1].Lift, "its units had less time than the control's")
	assert.InDelta(t, 0.08, *report.Arms[0].AdjustedRate, 1e-12)
}

func TestAStoppedExperimentSaysWhatWasFoundAndWhatIsServed(t *testing.T) {
	stopped := func(shipped string, conversions int64) analysis.Verdict {
		trial := NewTrial(t, 2, nil)
		trial.Experiment.State, trial.Experiment.ShippedArm = experiment.Stopped, shipped
		return trial.ImportFile(OutOf(500, 10000), OutOf(conversions, 10000)).Report.Verdict
	}
	assert.Regexp(t, `^Stopped with a winner: B beats every other arm .* Everyone now gets A\.$`, stopped("", 700).Summary)
	assert.Equal(t, analysis.Verdict{
		State: analysis.Continue, Leader: new("B"), Summary: "Stopped with no verdict: B leads, but A may yet be better. Everyone now gets B.",
	}, stopped("B", 510))
}
