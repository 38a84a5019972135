package analysis_test

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"temper/internal/analysis"
	. "temper/internal/analysis/analysistest"
	"temper/internal/counting"
	"temper/internal/experiment"
)

func TestMoreArmsNeedMoreEvidenceAgainstTheControl(t *testing.T) {
	// B and C are alike, so neither is a winner, and any further arms are like the control.
	standingAmong := func(arms int) analysis.Standing {
		moments := slices.Repeat([]counting.Moments{OutOf(1000, 20000)}, arms)
		moments[1], moments[2] = OutOf(1165, 20000), OutOf(1165, 20000)
		return *NewTrial(t, arms, nil).ImportFile(moments...).Report.Arms[1].VersusControl
	}
	assert.Equal(t, analysis.Beats, standingAmong(3))
	assert.Equal(t, analysis.Undecided, standingAmong(20))
}

func TestAWinnerBeatsTheControlByTheVerdictsOwnBar(t *testing.T) {
	ahead, behind := OutOf(1135, 20000), OutOf(1000, 20000)
	report := NewTrial(t, 3, nil).ImportFile(behind, ahead, behind).Report
	assert.Equal(t, analysis.Winner, report.Verdict.State)
	assert.Equal(t, analysis.Beats, *report.Arms[1].VersusControl)

	report = NewTrial(t, 3, nil).ImportFile(ahead, behind, behind).Report
	assert.Equal(t, analysis.Loses, *report.Arms[1].VersusControl)

	report = NewTrial(t, 3, nil).ImportFile(behind, ahead, ahead).Report
	assert.Equal(t, analysis.Undecided, *report.Arms[1].VersusControl, "the same gap, with no winner")
}

func TestOnlyHarmToAGuardrailIsToldBeforeMinDuration(t *testing.T) {
	trial := guarded(t, experiment.Fixed, nil)
	report := trial.RunDays(6, 400_000, []float64{0.05, 0.1}, []float64{0.01, 0.02}).Report
	assert.Equal(t, analysis.Undecided, *report.Arms[1].VersusControl)
	assert.Equal(t, analysis.Loses, *report.Secondary[0].Arms[1].VersusControl)
	assert.Len(t, report.Harms(), 1)
}

func TestAnArmThatCameLaterNeedsItsOwnMinDuration(t *testing.T) {
	trial := NewTrial(t, 3, WithGoal(experiment.Fixed))
	trial.RunDays(9, 300_000, []float64{0.05, 0.06, 0.1})
	addedAt := Start.Add(3 * experiment.OneDay)
	trial.Experiment.AddedAt, trial.Policies = map[int32]time.Time{2: addedAt}, nil
	trial.Tallies = slices.DeleteFunc(trial.Tallies, func(tally counting.Tally) bool {
		return tally.Arm == 2 && tally.Day < counting.DayOf(addedAt)
	})
	report := trial.Decide().Report
	assert.Equal(t, analysis.TooEarly, report.Verdict.State)
	assert.Equal(t, analysis.Beats, *report.Arms[1].VersusControl)
	assert.Equal(t, analysis.Undecided, *report.Arms[2].VersusControl)
}

func TestASegmentClaimsNoMoreThanTheWholeUntilTheArmsDiffer(t *testing.T) {
	run := func(mobile, desktop []float64) analysis.Report {
		trial := NewTrial(t, 2, func(d *experiment.Definition) { d.Segments, d.Alpha = []string{"device"}, new(1.0) })
		// Both devices start with a gap that fades, so the whole has no lasting lift.
		for day := range 8 {
			novelty := 1 + 1/float64(int(1)<<day)
			trial.RunByDevice(1, []int64{20000, 20000},
				[]float64{mobile[0], novelty * mobile[1]}, []float64{desktop[0], novelty * desktop[1]})
		}
		return trial.Decide().Report
	}
	alike := run([]float64{0.1, 0.1}, []float64{0.1, 0.1})
	onMobiles := alike.Segments[0].Values[0].Arms[1]
	assert.Greater(t, onMobiles.Lift.Interval[0], 0.1)
	assert.Equal(t, analysis.Undecided, *alike.Arms[1].VersusControl)
	assert.Equal(t, analysis.Undecided, *onMobiles.VersusControl)

	unlike := run([]float64{0.1, 0.14}, []float64{0.1, 0.06})
	assert.Equal(t, analysis.Beats, *unlike.Segments[0].Values[0].Arms[1].VersusControl)
	assert.Equal(t, analysis.Loses, *unlike.Segments[0].Values[1].Arms[1].VersusControl)
}

func TestMoreSegmentsNeedMoreEvidenceAgainstTheControl(t *testing.T) {
	// The arms are alike on every further attribute, whose values are only further chances of a false finding.
	standingBeside := func(others ...string) analysis.Standing {
		trial := NewTrial(t, 2, func(d *experiment.Definition) { d.Segments = append([]string{"device"}, others...) })
		trial.RunByDevice(7, []int64{3000, 3000}, []float64{0.1, 0.1123}, []float64{0.1, 0.06})
		for _, name := range others {
			for _, tally := range trial.Tallies {
				for value := range 20 {
					trial.AddToSegment(name, strconv.Itoa(value), tally.Cell, OutOf(30, 300))
				}
			}
		}
		trial.Experiment.Adjust, trial.Experiment.Alpha = new(false), new(1.0)
		return *trial.Decide().Report.Segments[0].Values[0].Arms[1].VersusControl
	}
	assert.Equal(t, analysis.Beats, standingBeside())
	assert.Equal(t, analysis.Undecided, standingBeside("country", "plan", "browser", "language"))
}
