package linear

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

var unitLine = Model{Basis: NewBasis(1, false, false), Low: []float64{-1}, High: []float64{1}}

// dayAt is a period of one day with 100 units at x, whose outcomes have a variance of 1.
func dayAt(day int, x, mean float64) PointTally {
	return PointTally{
		Period: day, Point: []float64{x}, Units: 100, Mean: mean, Spread: 100,
		Days: []DayTally{{Day: int32(day), Units: 100, Mean: mean, Spread: 100}},
	}
}

func TestLinearNoiseIsTheVarianceOfDailySlopesOverChance(t *testing.T) {
	var tallies []PointTally
	for day, slope := range []float64{2.2, 1.8, 2.2, 1.8} {
		level := 10 * float64(day)
		tallies = append(tallies, dayAt(day, -1, level-slope), dayAt(day, 1, level+slope))
	}
	// A day's slope has 200 units, each with a squared residual of 1 + 0.2².
	noise := unitLine.Fit(tallies).Noise
	assert.InDelta(t, (4*0.04/3)/(1.04/199), noise.Dispersion(), 1e-9)
	assert.InDelta(t, 3, noise.Freedom, 1e-9)
	assert.InDelta(t, 1, unitLine.Fit(tallies[:2]).Noise.Discount(), 0)
}

func TestAPooledLinearFitTakesEachDaysLevelForNoise(t *testing.T) {
	var tallies []PointTally
	for day, level := range []float64{1, 1, -1, -1, 1, 1, -1, -1} {
		tallies = append(tallies, dayAt(day, float64(day%2*2-1), level))
	}
	fit := unitLine.Fit(tallies)
	assert.True(t, fit.Pooled)
	assert.Less(t, fit.Noise.Discount(), 0.05)
}
