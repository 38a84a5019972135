package results

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/analysis/analysistest"
	"temper/internal/analysis/model"
)

func TestTicksStandAtTheirValues(t *testing.T) {
	assert.Equal(t, []tick{{0, "−10%", false}, {25, "0%", true}, {50, "+10%", false}, {75, "+20%", false}, {100, "+30%", false}},
		numberAxis(extent{-0.1, 0.3, true}, liftNotation).Ticks)
	assert.Equal(t, []tick{{80, "1,000.02", false}, {60, "1,000.04", false}, {40, "1,000.06", false}, {20, "1,000.08", false}},
		numberAxis(extent{1000, 1000.1, true}, notation{}).flipped().Ticks[1:5])
	noon := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	assert.Equal(t, []tick{{25, "2 Mar", false}, {75, "3 Mar", false}}, timeAxis(noon, noon.Add(48*time.Hour), time.Second).Ticks)
}

func TestADensityIsFoundHoweverNarrow(t *testing.T) {
	for _, p := range []model.Posterior{
		{A: new(2.0), B: new(6.0), Mean: 0.25, SD: 0.1443},
		{A: new(5e6), B: new(95e6), Mean: 0.05, SD: 2.18e-5},
		{Mean: 0.5, SD: 1e-4},
	} {
		curve := density(&p, extent{0, 1, true})
		var mass, mean float64
		for _, at := range curve {
			weight := at.y * (curve[1].x - curve[0].x)
			mass, mean = mass+weight, mean+weight*at.x
		}
		assert.InDelta(t, 1, mass, 1e-3)
		assert.InEpsilon(t, p.Mean, mean, 1e-3)
	}
}

func TestNumbersShowTheDigitsThatDiffer(t *testing.T) {
	assert.Equal(t, "0.0012%", notationFor(0.00002, true).Of(0.000012))
	assert.Equal(t, "1,000,000.12 to 1,000,000.50", notationFor(0.38, false).Span([2]float64{1000000.12, 1000000.5}))
	assert.Equal(t, "0.0%", liftNotation.Of(-0.0001))
	assert.Equal(t, undefined, liftNotation.Maybe(nil))
	assert.Equal(t, ">99.9%", probability(new(1.0)))
}

func TestTheLiftByDayIsDrawnWithItsBand(t *testing.T) {
	trial := analysistest.NewTrial(t, 7, nil)
	rates := []float64{0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.15}
	report := trial.RunDay(70_000, rates).Report
	assert.Empty(t, plotDailyLifts(report, labelArms(report)), "one day makes no line")

	trial.RunDays(2, 70_000, rates)
	report = trial.RunDay(140, rates).Report
	plots := plotDailyLifts(report, labelArms(report))
	require.Len(t, plots, mostDailyPlots)
	leader := plots[mostDailyPlots-1]
	assert.Equal(t, "G", leader.Arm.Key)
	assert.Equal(t, []string{"2 Mar", "4 Mar"}, []string{leader.Plot.X.Ticks[0].Label, leader.Plot.X.Ticks[2].Label})
	assert.Less(t, leader.Plot.Y.low, 0.7, "the wide band of a day with 140 units does not set the scale")
	assert.Equal(t, 5, strings.Count(leader.Plot.Shapes[0].Path, "L"), "the band has two edges for each full day")
}
