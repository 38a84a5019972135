package robustbed

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/combin"

	"temper/internal/robustbed/internal/vectors"
)

func informationTolerance(information float64) float64 { return 1e-6 + 1e-4*information }

func logUniform(rng *rand.Rand, low, high float64) float64 {
	return low * math.Pow(high/low, rng.Float64())
}

// anyAlpha favours both ends of α's range.
func anyAlpha(rng *rand.Rand) float64 {
	if rng.IntN(3) == 0 {
		return 1 - logUniform(rng, 1e-4, 0.5)
	}
	return logUniform(rng, MinAlpha, 0.99)
}

func TestInformationAndRhoMatchReferenceValues(t *testing.T) {
	for _, c := range vectors.Read[struct{ N, A, B, Alpha, Information, Rho float64 }](t, "information") {
		information := func(alpha float64) float64 { return Beta{c.A, c.B}.Information(c.N, alpha) }
		assert.InDelta(t, c.Information, information(c.Alpha), 2e-7, "%+v", c)
		assert.InDelta(t, c.Rho, Rho(c.Alpha, information), 1e-8+1e-5*c.Rho, "%+v", c)
		if c.N > 0 {
			alpha, ok := AlphaForRho(c.Rho, func(alpha float64) float64 { return Rho(alpha, information) })
			assert.True(t, ok)
			assert.InEpsilon(t, c.Alpha, alpha, 1e-4, "%+v", c)
		}
	}
}

func TestRhoBeyondTheLargestHasNoAlpha(t *testing.T) {
	rhoAt := func(alpha float64) float64 { return (1 - alpha) * (1 - alpha) / alpha }
	_, ok := AlphaForRho(1.001*rhoAt(MinAlpha), rhoAt)
	assert.False(t, ok)
	alpha, ok := AlphaForRho(rhoAt(MinAlpha), rhoAt)
	assert.True(t, ok)
	assert.Equal(t, MinAlpha, alpha)
}

func TestInformationEqualsTheWholeSum(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 1500 {
		belief := Beta{logUniform(rng, 0.01, 1e4), logUniform(rng, 0.01, 1e4)}
		n, alpha := math.Round(logUniform(rng, 1, 2e4)), anyAlpha(rng)
		terms := make([]float64, int(n)+1)
		for i := range terms {
			k := float64(i)
			ratio := mathext.Lbeta(belief.A+alpha*k, belief.B+alpha*(n-k)) - mathext.Lbeta(belief.A, belief.B)
			terms[i] = combin.LogGeneralizedBinomial(n, k) + ratio/alpha
		}
		want := alpha / (alpha - 1) * floats.LogSumExp(terms)
		require.InDelta(t, want, belief.Information(n, alpha), informationTolerance(want), "%+v n=%v α=%v", belief, n, alpha)
	}
}

func TestInformationCurveFollowsInformationAndRises(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for range 400 {
		belief := Beta{logUniform(rng, 0.01, 1e12), logUniform(rng, 0.01, 1e12)}
		if rng.IntN(2) == 0 {
			belief = Beta{logUniform(rng, 0.01, 100), logUniform(rng, 0.01, 1e4)}
		}
		most, alpha := logUniform(rng, 1, 1e12), anyAlpha(rng)
		least := most * []float64{0, 0.01, 1}[rng.IntN(3)]
		curve := belief.InformationCurve(least, most, 20, alpha)
		for s, got := range curve {
			want := belief.Information(least+(most-least)*float64(s)/20, alpha)
			require.InDelta(t, want, got, informationTolerance(want)/2, "%+v %v to %v α=%v step %d", belief, least, most, alpha, s)
			require.GreaterOrEqual(t, got, curve[max(s-1, 0)]-1e-6)
		}
	}
}

func TestRealizedInformationEqualsItsClosedForms(t *testing.T) {
	prior := Beta{2, 5}
	for _, data := range [][2]float64{{0, 30}, {7, 40}, {40, 40}, {512.5, 9000}} {
		x, n := data[0], data[1]
		nominal := prior.Update(x, n, 1)
		logB := func(b Beta) float64 { return mathext.Lbeta(b.A, b.B) }
		for _, alpha := range []float64{0.01, 0.5, 0.99} {
			renyi := (logB(prior.Update(x, n, alpha)) - alpha*logB(nominal) - (1-alpha)*logB(prior)) / (alpha - 1)
			assert.InDelta(t, renyi, prior.RealizedInformation(x, n, alpha), 1e-8)
		}
		kl := logB(prior) - logB(nominal) + x*mathext.Digamma(nominal.A) + (n-x)*mathext.Digamma(nominal.B) -
			n*mathext.Digamma(nominal.A+nominal.B)
		assert.InDelta(t, kl, prior.RealizedInformation(x, n, 1), 1e-6)
	}
}
