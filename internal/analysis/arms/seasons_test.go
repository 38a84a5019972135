package arms_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/stat/distuv"

	"temper/internal/allocation"
	"temper/internal/analysis"
	. "temper/internal/analysis/analysistest"
	"temper/internal/counting"
	"temper/internal/experiment"
)

func TestIntervalsHoldWhenTheEvenPeriodFallsInAHighSeason(t *testing.T) {
	const runs = 600
	source, covered := rand.NewPCG(3, 4), 0.0
	for range runs {
		trial := NewTrial(t, 2, func(d *experiment.Definition) { d.Alpha = new(1.0) })
		for period, season := range []struct {
			rate  float64
			units [2]int64
		}{{0.10, [2]int64{10_000, 10_000}}, {0.02, [2]int64{95_000, 5_000}}} {
			for arm, n := range season.units {
				hits := distuv.Binomial{N: float64(n), P: season.rate, Src: source}.Rand()
				trial.Add(counting.Cell{Source: allocation.UndatedFile(int32(1 - period)), Arm: int32(arm)}, OutOf(int64(hits), n))
			}
		}
		if interval := trial.Decide().Report.Arms[1].Difference.Interval; interval[0] < 0 && 0 < interval[1] {
			covered++
		}
	}
	assert.InDelta(t, 0.95, covered/runs, 3*math.Sqrt(0.95*0.05/runs))
}

func TestNoArmBeatsTheControlUnderASampleRatioMismatch(t *testing.T) {
	trial := NewTrial(t, 2, func(d *experiment.Definition) { d.MinDuration = new(experiment.Duration(0)) })
	trial.Add(counting.Cell{Period: 1, Day: counting.DayOf(Start)}, OutOf(500, 10_000))
	trial.Add(counting.Cell{Period: 1, Day: counting.DayOf(Start), Arm: 1}, OutOf(500, 5_000))
	report := trial.Decide().Report
	assert.Equal(t, analysis.Unhealthy, report.Verdict.State)
	assert.Equal(t, analysis.Undecided, *report.Arms[1].VersusControl)
}

func TestAVerdictSaysWhatAnArmWithNoTrafficNeeds(t *testing.T) {
	trial := NewTrial(t, 2, func(d *experiment.Definition) {
		d.Goal, d.Arms[0].Weight, d.Arms[1].Weight = experiment.Fixed, new(1.0), new(0.0)
	})
	assert.Contains(t, trial.RunDay(1000, []float64{0.1, 0.1}).Report.Verdict.Summary, "B gets no traffic")
}

func TestSafeToShipGivesAValueMetricsGapInItsOwnUnits(t *testing.T) {
	trial := NewTrial(t, 2, func(d *experiment.Definition) { d.Type = experiment.Value })
	for arm := range int32(2) {
		trial.Add(counting.Cell{Source: allocation.UndatedFile(0), Arm: arm}, counting.Moments{Units: 1e8, Sum: 1e8, Spread: 1e8 * 50 * 50})
	}
	assert.Contains(t, trial.Decide().Report.Verdict.Summary, "by more than 0.1 a unit")
}

func TestALiftAndADifferenceAllowForTheSeasonOfTheEvenSplit(t *testing.T) {
	// B is 30% better while the split is even. Later the rate is four times as high, and A has too few units to say more.
	trial := NewTrial(t, 2, nil)
	trial.Add(counting.Cell{Source: allocation.UndatedFile(1)}, OutOf(20_000, 1_000_000))
	trial.Add(counting.Cell{Source: allocation.UndatedFile(1), Arm: 1}, OutOf(26_000, 1_000_000))
	b := trial.ImportFile(OutOf(8, 100), OutOf(208_000, 2_000_000)).Report.Arms[1]

	assert.InDelta(t, 0.3, b.Lift.Estimate, 0.001)
	assert.InDelta(t, 0.006, b.Difference.Estimate, 1e-5)
	const ifTheLiftHeld, ifTheDifferenceHeld = 0.3 * 0.05, 0.006 / 0.059
	assert.InDelta(t, ifTheLiftHeld, b.Difference.Interval[1], 0.004)
	assert.Greater(t, b.Difference.Interval[1], ifTheLiftHeld)
	assert.InDelta(t, ifTheDifferenceHeld-0.01, b.Lift.Interval[0], 0.01)
}
