package robustbed

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/stat/distuv"

	"temper/internal/robustbed/internal/vectors"
)

func TestPeriodsMatchReferenceValues(t *testing.T) {
	for _, c := range vectors.Read[struct {
		Case                           string
		Units, Conversions, PairFactor [][]float64
		Rate, EffectiveUnits           []float64
	}](t, "periods") {
		t.Run(c.Case, func(t *testing.T) {
			var periods []Period
			for day := range c.Units {
				periods = append(periods, Period{Day: int32(day), Units: c.Units[day], Sums: c.Conversions[day]})
			}
			fit := Compare(periods, len(c.Rate))
			assert.InEpsilonSlice(t, c.EffectiveUnits, fit.Units, 1e-10)
			for k, rate := range c.Rate {
				assert.InDelta(t, rate, fit.Sums[k]/fit.Units[k], 1e-10)
				for j := range k {
					assert.InDelta(t, c.PairFactor[j][k], fit.PairFactor(j, k), 1e-8)
				}
			}
		})
	}
}

func TestOnlyAChainOfSharedPeriodsConnectsArms(t *testing.T) {
	fit := Compare([]Period{
		{Units: []float64{100, 100, 0, 0, 0}, Sums: []float64{10, 20, 0, 0, 0}},
		{Units: []float64{0, 100, 100, 0, 0}, Sums: []float64{0, 50, 60, 0, 0}},
		{Units: []float64{0, 0, 0, 100, 0}, Sums: []float64{0, 0, 0, 90, 0}},
	}, 5)
	assert.True(t, fit.Connected(0, 2))
	assert.InDelta(t, 0.2, fit.Sums[2]/fit.Units[2]-fit.Sums[0]/fit.Units[0], 1e-10)
	assert.False(t, fit.Connected(0, 3))
	assert.False(t, fit.Connected(3, 4))
	assert.Equal(t, []float64{100, 0}, fit.Units[3:])
	assert.Equal(t, []float64{90, 0}, fit.Sums[3:])
}

func TestEvidenceMatchesReferenceValues(t *testing.T) {
	for _, c := range vectors.Read[struct{ Difference, SD, Level, Evidence float64 }](t, "evidence") {
		assert.InDelta(t, math.Log(c.Evidence), LogEvidence(c.Difference, c.SD*c.SD, c.Level), 1e-10)
	}
	// Far below zero, exp(z²/2)·Φ(z) tends to 1/(|z|·√2π).
	want := 2 * 1e-6 / (1e3 * math.Sqrt(2*math.Pi)) * (1/0.03 + 1/0.1 + 1/0.3) / 3
	assert.InDelta(t, math.Log(want), LogEvidence(-1e-3, 1e-12, 1), 1e-5)
}

// Each run is read after every one of 200 periods, whose split follows the units so far.
func TestImbalanceIsSafeToWatchAndFindsALeak(t *testing.T) {
	alarms := func(runs int, kept float64) (share float64) {
		source := rand.NewPCG(7, 7)
		for range runs {
			var intakes []Intake
			for share0 := 0.5; len(intakes) < 200; {
				first := distuv.Binomial{N: 500, P: share0, Src: source}.Rand()
				intakes = append(intakes, Intake{[]float64{math.Round(first * kept), 500 - first}, []float64{share0, 1 - share0}})
				share0 = min(max(first/500, 0.1), 0.9)
				if found := MeasureImbalance(intakes, 2); found.LogEvidence >= math.Log(100) {
					assert.True(t, kept == 1 || found.Arm == 0)
					share += 1 / float64(runs)
					break
				}
			}
		}
		return share
	}
	assert.LessOrEqual(t, alarms(1000, 1), 0.01)
	assert.Greater(t, alarms(50, 0.92), 0.95)
}

func TestTheSeasonGivesALiftItsSizeBack(t *testing.T) {
	// The second arm is 30% better at rates of 2% and of 8%.
	fit := Compare([]Period{
		{Units: []float64{5000, 5000}, Sums: []float64{100, 130}},
		{Units: []float64{100, 9900}, Sums: []float64{8, 1029.6}},
	}, 2)
	control, other, season := fit.Sums[0]/fit.Units[0], fit.Sums[1]/fit.Units[1], fit.Season(1, 0)
	assert.Less(t, other/control, 1.15)
	assert.InDelta(t, 1.3, (other+season)/(control+season), 1e-9)
}
