package analysis_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"temper/internal/analysis"
	"temper/internal/analysis/analysistest"
	"temper/internal/counting"
	"temper/internal/experiment"
)

// person is one unit, with its outcome y and its covariates x.
type person struct {
	arm int
	y   float64
	x   []float64
}

// momentsOf sums people up as the tallies would.
func momentsOf(people []person, arm int) (m counting.Moments) {
	for _, p := range people {
		if p.arm != arm {
			continue
		}
		own := counting.Moments{Units: 1, Sum: p.y, Covariates: &counting.Covariates{Sums: p.x}}
		for i, x := range p.x {
			own.Covariates.WithOutcome = append(own.Covariates.WithOutcome, x*p.y)
			for _, other := range p.x[:i+1] {
				own.Covariates.Products = append(own.Covariates.Products, x*other)
			}
		}
		m = m.Plus(own)
	}
	return m
}

func reportOn(t *testing.T, kind experiment.Type, adjust bool, people []person) analysis.Report {
	t.Helper()
	trial := analysistest.NewTrial(t, 2, func(d *experiment.Definition) { d.Type, d.Adjust, d.Alpha = kind, &adjust, new(1.0) })
	return trial.ImportFile(momentsOf(people, 0), momentsOf(people, 1)).Report
}

// spenders draws people who spend 10 + 2·x₀ − x₁ with noise of variance 1, and 0.5 more in the second arm.
func spenders(rng *rand.Rand, n int) []person {
	people := make([]person, n)
	for i := range people {
		arm, x := rng.IntN(2), []float64{rng.NormFloat64(), rng.NormFloat64()}
		people[i] = person{arm, 10 + 2*x[0] - x[1] + 0.5*float64(arm) + rng.NormFloat64(), x}
	}
	return people
}

func TestAdjustmentIsTheLeastSquaresFit(t *testing.T) {
	people := spenders(rand.New(rand.NewPCG(1, 1)), 4000)
	design, outcomes := mat.NewDense(len(people), 4, nil), mat.NewVecDense(len(people), nil)
	for i, p := range people {
		design.SetRow(i, []float64{1, float64(p.arm), p.x[0], p.x[1]})
		outcomes.SetVec(i, p.y)
	}
	var fitted mat.VecDense
	require.NoError(t, fitted.SolveVec(design, outcomes))

	adjusted, plain := reportOn(t, experiment.Value, true, people), reportOn(t, experiment.Value, false, people)
	difference := adjusted.Arms[1].Difference
	assert.InDelta(t, fitted.AtVec(1), difference.Estimate, 1e-9)
	assert.InEpsilon(t, 2*1.96*math.Sqrt(4.0/4000), difference.Interval[1]-difference.Interval[0], 0.03)
	var residuals mat.VecDense
	residuals.MulVec(design, &fitted)
	residuals.SubVec(outcomes, &residuals)
	assert.InEpsilon(t, mat.Dot(&residuals, &residuals)/(momentsOf(people, 0).Spread+momentsOf(people, 1).Spread), *adjusted.VarianceLeft, 0.002)
	assert.Contains(t, adjusted.VarianceReason, "more units")
	assert.Equal(t, plain.Arms[1].ObservedMean, adjusted.Arms[1].ObservedMean)
	assert.Equal(t, plain.Arms[1].ObservedMean, plain.Arms[1].AdjustedMean)
	assert.Equal(t, 1.0, *plain.VarianceLeft)
}

func TestCovariatesThatAddNothingChangeNothing(t *testing.T) {
	people := spenders(rand.New(rand.NewPCG(2, 1)), 1000)
	with := func(people []person, covariates func(p person) []float64) (changed []person) {
		for _, p := range people {
			changed = append(changed, person{p.arm, p.y, covariates(p)})
		}
		return changed
	}
	padded := with(people, func(p person) []float64 { return []float64{0, p.x[0], 1e9 + 0.1, 3 * p.x[0], p.x[1], p.x[0] - p.x[1]} })
	want, got := reportOn(t, experiment.Value, true, people), reportOn(t, experiment.Value, true, padded)
	assert.InDelta(t, want.Arms[1].Difference.Estimate, got.Arms[1].Difference.Estimate, 1e-9)
	assert.InDelta(t, *want.VarianceLeft, *got.VarianceLeft, 1e-9)

	for name, useless := range map[string][]person{
		"none":          with(people, func(person) []float64 { return nil }),
		"a constant":    with(people, func(person) []float64 { return []float64{0.7} }),
		"the arm":       with(people, func(p person) []float64 { return []float64{float64(p.arm)} }),
		"too few units": people[:60],
	} {
		adjusted := reportOn(t, experiment.Value, true, useless)
		assert.Equal(t, reportOn(t, experiment.Value, false, useless).Arms, adjusted.Arms, name)
		assert.Equal(t, 1.0, *adjusted.VarianceLeft, name)
	}
}

// regulars draws people of whom three in ten have bought before, and gives each the chance of a conversion that suits them.
func regulars(rng *rand.Rand, n int, chance func(arm int, regular float64) float64) []person {
	people := make([]person, n)
	for i := range people {
		p := person{arm: rng.IntN(2), x: []float64{math.Floor(rng.Float64() + 0.3), rng.NormFloat64(), rng.ExpFloat64()}}
		p.y = math.Floor(rng.Float64() + chance(p.arm, p.x[0]))
		people[i] = p
	}
	return people
}

func TestAdjustedConversionsCountAsMoreUnits(t *testing.T) {
	people := regulars(rand.New(rand.NewPCG(3, 1)), 20000, func(_ int, regular float64) float64 { return 0.05 + 0.7*regular })
	adjusted, plain := reportOn(t, experiment.Conversion, true, people), reportOn(t, experiment.Conversion, false, people)
	left := (0.7*0.05*0.95 + 0.3*0.75*0.25) / (0.26 * 0.74)
	assert.InDelta(t, left, *adjusted.VarianceLeft, 0.02)
	for k, arm := range adjusted.Arms {
		assert.Equal(t, plain.Arms[k].Conversions, arm.Conversions)
		assert.InEpsilon(t, float64(arm.Units)/left, *arm.EffectiveUnits, 0.05)
		assert.InEpsilon(t, *arm.EffectiveUnits, *arm.Posterior.A+*arm.Posterior.B, 0.001)
	}

	certain := regulars(rand.New(rand.NewPCG(3, 2)), 1000, func(_ int, regular float64) float64 { return regular })
	report := reportOn(t, experiment.Conversion, true, certain)
	assert.InDelta(t, 0.01, *report.VarianceLeft, 1e-6, "an outcome that history has always predicted is still not certain")
}

func TestAdjustedIntervalsCoverWithFewUnits(t *testing.T) {
	const runs = 600
	rng, covered := rand.New(rand.NewPCG(4, 1)), map[experiment.Type]float64{}
	for range runs {
		// The second arm's lift is in regulars alone, so no one slope suits both arms.
		converters := regulars(rng, 300, func(arm int, regular float64) float64 { return 0.1 + regular*(0.4+0.4*float64(arm)) })
		for kind, world := range map[experiment.Type]struct {
			people []person
			truth  float64
		}{experiment.Value: {spenders(rng, 120), 0.5}, experiment.Conversion: {converters, 0.3 * 0.4}} {
			if interval := reportOn(t, kind, true, world.people).Arms[1].Difference.Interval; interval[0] < world.truth && world.truth < interval[1] {
				covered[kind]++
			}
		}
	}
	assert.InDelta(t, 0.95, covered[experiment.Value]/runs, 0.025)
	assert.InDelta(t, 0.95, covered[experiment.Conversion]/runs, 0.025)
}
