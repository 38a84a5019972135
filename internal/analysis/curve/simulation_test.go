package curve_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"temper/internal/analysis"
	. "temper/internal/analysis/analysistest"
	"temper/internal/experiment"
)

func unevenNoise(rng *rand.Rand, point []float64) float64 {
	return (0.2 + 3*math.Pow(point[0], 4)) * rng.NormFloat64()
}

// rareRevenue has the same mean everywhere, from fewer and larger orders as the factor rises.
func rareRevenue(rng *rand.Rand, point []float64) float64 {
	rate := 0.02 * math.Pow(3, -point[0])
	if rng.Float64() > rate {
		return 0
	}
	return math.Exp(rng.NormFloat64()) / rate
}

func TestTheDefaultIntervalCoversUnderUnevenNoise(t *testing.T) {
	const runs = 600
	rng := rand.New(rand.NewPCG(1, 2))
	var robust, nominal float64
	for range runs {
		s := LinearInput(t, BoxModel(experiment.LinearTerms, 7))
		AddUnits(&s, rng, 57, func(rng *rand.Rand, p []float64) float64 { return 1 + 2*p[0] + unevenNoise(rng, p) })
		slope := LinearReportOf(t, s).Coefficients[1]
		if slope.Interval[0] <= 2 && 2 <= slope.Interval[1] {
			robust++
		}
		if slope.NominalInterval[0] <= 2 && 2 <= slope.NominalInterval[1] {
			nominal++
		}
	}
	t.Logf("coverage: robust %.3f, nominal %.3f", robust/runs, nominal/runs)
	assert.GreaterOrEqual(t, robust/runs, 0.93)
	assert.Less(t, nominal/runs, 0.88)
}

// watchFlatCurve reads a report ever less often as units come in, and gives the
// shares of runs in which any look failed the fit or named a winner.
func watchFlatCurve(t *testing.T, m experiment.Model, outcome PointOutcome, runs, looks int) (misfits, winners float64) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range runs {
		s, misfit, winner := LinearInput(t, m), 0.0, 0.0
		for look := range looks {
			AddUnits(&s, rng, int(math.Pow(700, float64(look)/float64(looks-1))), outcome)
			report := LinearReportOf(t, s)
			if !report.Health[0].OK {
				misfit = 1
			}
			if report.Verdict.State == analysis.Winner {
				winner = 1
			}
		}
		misfits, winners = misfits+misfit/float64(runs), winners+winner/float64(runs)
	}
	return misfits, winners
}

func TestWatchingAFlatCurveRaisesFewAlarms(t *testing.T) {
	for name, outcome := range map[string]PointOutcome{"uneven noise": unevenNoise, "rare revenue": rareRevenue} {
		misfits, winners := watchFlatCurve(t, BoxModel(experiment.LinearTerms, 7), outcome, 60, 12)
		assert.LessOrEqual(t, misfits, 0.051, name)
		assert.LessOrEqual(t, winners, 0.051, name)
	}
}
