package nested

import (
	"context"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"temper/internal/robustbed"
	"temper/internal/robustbed/linear"
)

// gaussianLine believes N(0, Id) of a line's coefficients, with a noise sd of 1.
func gaussianLine() *linear.Posterior {
	m := linear.Model{Basis: linear.NewBasis(1, false, false), Low: []float64{-1}, High: []float64{1}}
	m.PriorMean, m.PriorCovariance, m.NoiseSD = []float64{0, 0}, [][]float64{{1, 0}, {0, 1}}, 1
	return m.Fit(nil).Posterior(1)
}

// unitSpace shares units between two arms, one step a unit, and gives each design's exact information.
func unitSpace(first, second robustbed.Beta, units int, alpha float64) (ArmSpace, []float64) {
	space := ArmSpace{Priors: []robustbed.Beta{first, second}, Units: floats.Span(make([]float64, units+1), 0, float64(units))}
	var exact []float64
	for _, n := range space.Units {
		exact = append(exact, first.Information(n, alpha)+second.Information(float64(units)-n, alpha))
	}
	return space, exact
}

func TestNestedEstimateConvergesForBothModels(t *testing.T) {
	line, points, units := gaussianLine(), [][]float64{{-1}, {0.5}}, []float64{3, 2}
	priors := []robustbed.Beta{{A: 2, B: 3}, {A: 1, B: 5}}
	for _, alpha := range []float64{0.1, 0.5, 1} {
		for exact, model := range map[float64]Sampler{
			priors[0].Information(13, alpha) + priors[1].Information(12, alpha): armSampler(priors, []float64{13, 12}),
			line.Gains(points, units).Information(alpha):                        LinearSampler(line, points, units),
		} {
			rng := rand.New(rand.NewPCG(1, 2))
			relativeError := func(outer, inner, repeats int) float64 {
				estimates, err := Estimator{alpha, outer, inner}.EstimateEach(t.Context(), rng, slices.Repeat([]Sampler{model}, repeats))
				require.NoError(t, err)
				return stat.Mean(estimates, nil)/exact - 1
			}
			assert.Less(t, relativeError(100, 4, 10), -0.15, "few inner draws are biased low")
			assert.InDelta(t, 0, relativeError(2000, 250, 2), 0.04, "α %v, %d parameters", alpha, model.Parameters)
		}
	}
}

func TestNestedEstimateSurvivesExtremePriors(t *testing.T) {
	model := armSampler([]robustbed.Beta{{A: 0.01, B: 0.01}, {A: 1e9, B: 0.01}, {A: 0.01, B: 1e9}}, []float64{1e9, 0, 3})
	for _, alpha := range []float64{robustbed.MinAlpha, 1} {
		estimate := Estimator{alpha, 300, 50}.Estimate(rand.New(rand.NewPCG(1, 2)), model)
		assert.True(t, estimate > 0 && estimate <= math.Log(50), estimate)
	}
}

func TestTheBoundHoldsAsOftenAsItClaims(t *testing.T) {
	const runs, lambda, delta = 20, 15.0, 0.1
	estimator := Estimator{Alpha: 0.4, Outer: 400, Inner: 16}
	space, exact := unitSpace(robustbed.Beta{A: 1, B: 1}, robustbed.Beta{A: 2, B: 6}, 20, estimator.Alpha)
	rng, held := rand.New(rand.NewPCG(3, 4)), 0
	for range runs {
		found, err := estimator.Search(t.Context(), rng, space, lambda, 40)
		require.NoError(t, err)
		bound, ok := estimator.Bound(found, lambda, delta)
		require.True(t, ok)
		require.Positive(t, bound.Lower)
		truth := 0.0
		for range 500 {
			truth += exact[found.Draw(rng)[0]] / 500
		}
		if bound.Lower <= truth {
			held++
		}
	}
	assert.GreaterOrEqual(t, float64(held)/runs, 1-delta)
}

func TestBoundTermsFollowTheFormula(t *testing.T) {
	// At α = ½, an estimate of log 4 is Z = ¼, so L = 4.
	found := SearchResult{SpacePolicy: SpacePolicy{KL: 2}, Expected: 1.25, Largest: math.Log(4)}
	bound, _ := Estimator{Alpha: 0.5, Outer: 800}.Bound(found, 20, math.Exp(-3))
	assert.InDeltaSlice(t, []float64{0.2, 0.25, 0.8}, []float64{bound.Noise, bound.Complexity, bound.Lower}, 1e-12)
	_, ok := Estimator{Alpha: 1, Outer: 800}.Bound(found, 20, 0.05)
	assert.False(t, ok)
}

func TestSearchFindsAnInteriorOptimum(t *testing.T) {
	space, exact := unitSpace(robustbed.Beta{A: 2, B: 3}, robustbed.Beta{A: 1, B: 5}, 25, 0.5)
	found, err := Estimator{0.5, 16, 32}.Search(t.Context(), rand.New(rand.NewPCG(5, 6)), space, 200, 3000)
	require.NoError(t, err)
	assert.InDelta(t, floats.Max(exact), exact[found.Best[0]], 0.005)
	assert.InDelta(t, float64(floats.MaxIdx(exact))/25, found.MeanShare[0], 0.06)
}

func TestSearchPutsALinesPointsAtOppositeEnds(t *testing.T) {
	space := BoxSpace{Belief: gaussianLine(), Units: []float64{2, 2}}
	found, err := Estimator{0.5, 16, 32}.Search(t.Context(), rand.New(rand.NewPCG(7, 8)), space, 200, 4000)
	require.NoError(t, err)
	points := space.Points(nil, found.Best)
	assert.InDelta(t, -1, points[0][0]*points[1][0], 0.05)
}

func TestBoxPolicyHasTheKLOfATiltedUniform(t *testing.T) {
	space := BoxSpace{Belief: gaussianLine(), Units: []float64{1}}
	scores := make([]float64, boxCells)
	for cell := range scores {
		scores[cell] = cellEdge(float64(cell) + 0.5)
	}
	// The density is 3·e^(3u)/(e³ − 1) on [0, 1].
	policy, rng, mean := space.Gibbs([][]float64{scores}, 3), rand.New(rand.NewPCG(9, 10)), 1/(1-math.Exp(-3))-1.0/3
	assert.InDelta(t, 3*mean+math.Log(3/math.Expm1(3)), policy.KL, 1e-3)
	drawn := 0.0
	for range 20000 {
		drawn += space.Points(rng, policy.Draw(rng))[0][0] / 20000
	}
	assert.InDelta(t, 2*mean-1, drawn, 0.01)
}

func TestSearchIsTheSameOnAnyNumberOfCores(t *testing.T) {
	space, _ := unitSpace(robustbed.Beta{A: 2, B: 3}, robustbed.Beta{A: 1, B: 5}, 25, 0.5)
	search := func(cores int) float64 {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		found, err := Estimator{0.5, 4, 4}.Search(t.Context(), rand.New(rand.NewPCG(1, 1)), space, 200, 200)
		require.NoError(t, err)
		return found.Expected
	}
	assert.Equal(t, search(1), search(3))
}

func TestEstimatesStopWithTheirContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	model, draws := armSampler([]robustbed.Beta{{A: 1, B: 1}}, []float64{5}), make(chan struct{}, 1000)
	model.DrawDatum = func(*rand.Rand, []float64, int) float64 {
		cancel()
		draws <- struct{}{}
		return 0
	}
	_, err := Estimator{0.5, 1, 4}.EstimateEach(ctx, rand.New(rand.NewPCG(1, 1)), slices.Repeat([]Sampler{model}, 1000))
	require.ErrorIs(t, err, context.Canceled)
	assert.LessOrEqual(t, len(draws), runtime.GOMAXPROCS(0))
}
