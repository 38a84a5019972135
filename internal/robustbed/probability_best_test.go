package robustbed

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"

	"temper/internal/robustbed/internal/vectors"
)

func TestProbabilityBestMatchesReferenceValues(t *testing.T) {
	for _, c := range vectors.Read[struct {
		Beliefs         [][2]float64
		ProbabilityBest []float64
	}](t, "probability_best") {
		var beliefs []Belief
		for _, b := range c.Beliefs {
			beliefs = append(beliefs, Beta{b[0], b[1]})
		}
		got, _ := ProbabilityBest(beliefs)
		assert.InDeltaSlice(t, c.ProbabilityBest, got, 1e-6)
	}
}

// Against Beta(c, 1), whose distribution function is x^c, the chance to be higher is a moment.
func TestProbabilityBestForExtremeShapes(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	for range 2000 {
		b, c := Beta{logUniform(rng, 0.01, 1e7), logUniform(rng, 0.01, 1e7)}, logUniform(rng, 0.01, 1e4)
		want := math.Exp(mathext.Lbeta(b.A+c, b.B) - mathext.Lbeta(b.A, b.B))
		got, _ := ProbabilityBest([]Belief{b, Beta{c, 1}})
		require.InDelta(t, want, got[0], 1e-6, "%+v against %v", b, c)
		got, _ = ProbabilityBest([]Belief{b.Mirror(), Beta{1, c}})
		require.InDelta(t, want, got[1], 1e-6, "%+v against %v, mirrored", b, c)
	}
}

func TestExpectedLossOfUniformRates(t *testing.T) {
	_, loss := ProbabilityBest(slices.Repeat([]Belief{Beta{1, 1}}, 50))
	assert.InDelta(t, 50.0/51-0.5, loss[7], 1e-6)
}

func TestTwoNormalsHaveClosedForms(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 5))
	for range 500 {
		a, b := Normal{1e3, logUniform(rng, 1e-4, 1e4)}, Normal{SD: logUniform(rng, 1e-4, 1e4)}
		sd, z := math.Hypot(a.SD, b.SD), 3*rng.NormFloat64()
		b.Centre = a.Centre + z*sd
		probability, loss := ProbabilityBest([]Belief{a, b})
		require.InDelta(t, distuv.UnitNormal.CDF(z), probability[1], 1e-6)
		require.InDelta(t, z*distuv.UnitNormal.CDF(z)+distuv.UnitNormal.Prob(z), loss[0]/sd, 1e-6)
	}
}

func TestBetaInterval(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 6))
	for range 1000 {
		b := Beta{logUniform(rng, 0.01, 1e4), logUniform(rng, 0.5, 1e5)}
		interval, reference := b.Interval(0.95), distuv.Beta{Alpha: b.A, Beta: b.B}
		require.InDelta(t, 0.025, reference.CDF(interval[0]), 1e-6, "%+v", b)
		require.InDelta(t, 0.975, reference.CDF(interval[1]), 1e-6, "%+v", b)
	}
	huge := Beta{5e10, 1e12}
	sd := math.Sqrt(huge.Variance())
	got, want := huge.Interval(0.95), Normal{huge.Mean(), sd}.Interval(0.95)
	assert.InDeltaSlice(t, want[:], got[:], 1e-4*sd)
	assert.InDelta(t, huge.Mean()+Z95*sd, want[1], 1e-9*sd)
}
