package curve_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"temper/internal/allocation"
	"temper/internal/analysis"
	. "temper/internal/analysis/analysistest"
	"temper/internal/analysis/prose"
	"temper/internal/counting"
	"temper/internal/experiment"
)

// exactCurve is a file whose mean at each price lies on a curve.
func exactCurve(t *testing.T, m experiment.Model, units int64, sd float64, curve func(price float64) float64) analysis.Input {
	t.Helper()
	s := LinearInput(t, m)
	for j, point := range s.Experiment.Points() {
		s.Tallies = append(s.Tallies, counting.Tally{Cell: counting.Cell{Source: allocation.UndatedFile(0), Arm: int32(j)}, Entered: units, Metrics: []counting.Moments{Valued(units, curve(point[0]), sd)}})
	}
	return s
}

func TestLinearSafeToShipGivesTheGapThatWasRuledOut(t *testing.T) {
	// The points all but tie at 250, and 2% of that is 5.
	s := exactCurve(t, priceModel, 300, 10, func(price float64) float64 { return 250 + (price-5)*(price-7.5)/100 })
	s.Experiment.Direction = experiment.Lower
	verdict := LinearReportOf(t, s).Verdict
	assert.Equal(t, analysis.SafeToShip, verdict.State)
	assert.Contains(t, verdict.Summary, "by more than 5 a unit.")
}

func TestEqualValuesGiveNoLinearVerdictWithAKnownNoise(t *testing.T) {
	m := experiment.Model{Factors: priceModel.Factors, NoiseSD: new(1.0)}
	verdict := LinearReportOf(t, exactCurve(t, m, 1e6, 0, func(float64) float64 { return 1 })).Verdict
	assert.Equal(t, analysis.TooEarly, verdict.State)
	assert.Contains(t, verdict.Summary, "Check that its events carry values.")
}

func TestAVerdictAcrossFilesSaysSo(t *testing.T) {
	s := exactCurve(t, experiment.Model{Factors: priceModel.Factors}, 500, 1, func(price float64) float64 { return price })
	assert.NotContains(t, LinearReportOf(t, s).Verdict.Summary, "across periods or files")
	for j := range s.Tallies {
		s.Tallies[j].Source = allocation.UndatedFile(int32(len(s.Tallies) - 1 - j))
	}
	verdict := LinearReportOf(t, s).Verdict
	assert.Equal(t, analysis.Winner, verdict.State)
	assert.Contains(t, verdict.Summary, "across periods or files")
}

func TestAMissOfTheShapeFailsTheCheckAndLeavesTheVerdict(t *testing.T) {
	report := LinearReportOf(t, exactCurve(t, experiment.Model{Factors: priceModel.Factors}, 5000, 1, func(price float64) float64 { return 1000 - (price-12)*(price-12) }))
	assert.False(t, report.Health[0].OK)
	assert.Contains(t, report.Verdict.Summary, "Ship price=12.5", "the best line rises all the way to 15")
	assert.InDelta(t, 12, report.BestPoint.Factors[0].Value, 0.5)
}

func TestAFigureJustUnderAHundredHasNoExponent(t *testing.T) {
	assert.Equal(t, "100", prose.Figure(99.7))
}
