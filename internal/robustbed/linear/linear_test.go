package linear

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"temper/internal/robustbed"
	"temper/internal/robustbed/internal/vectors"
)

// polynomial is a flat-prior model of one factor on [-1, 1].
func polynomial(degree int) Model {
	return Model{Basis: NewBasis(1, false, degree == 2), Low: []float64{-1}, High: []float64{1}}
}

func evenLevels(count int) [][]float64 {
	return slices.Collect(slices.Chunk(floats.Span(make([]float64, count), -1, 1), 1))
}

func TestGaussianPosteriorAndInformationMatchTheVectors(t *testing.T) {
	for _, c := range vectors.Read[struct {
		Design, PriorCovariance, PosteriorCovariance [][]float64
		Outcomes, PriorMean, PosteriorMean           []float64
		NoiseSD, Alpha, Information                  float64
	}](t, "linear") {
		// The box differs from the data's range, so that the coding is put to work.
		m := Model{Basis: NewBasis(1, false, false), Low: []float64{2}, High: []float64{9},
			PriorMean: c.PriorMean, PriorCovariance: c.PriorCovariance, NoiseSD: c.NoiseSD}
		var tallies []PointTally
		var points [][]float64
		for i, row := range c.Design {
			tallies, points = append(tallies, PointTally{Point: row[1:], Units: 1, Mean: c.Outcomes[i]}), append(points, row[1:])
		}
		posterior := m.Fit(tallies).Posterior(c.Alpha)
		for i, coefficient := range posterior.Coefficients() {
			assert.InDelta(t, c.PosteriorMean[i], coefficient.Mean, 1e-12)
			assert.InDelta(t, c.PosteriorCovariance[i][i], coefficient.Scale*coefficient.Scale, 1e-12)
		}
		s := c.PosteriorCovariance
		assert.InDelta(t, math.Sqrt(s[0][0]+2*s[0][1]+s[1][1]), posterior.Predict([][]float64{{1}})[0].Scale, 1e-12)

		gains := m.Fit(nil).Posterior(c.Alpha).Gains(points, slices.Repeat([]float64{1}, len(points)))
		assert.InDelta(t, c.Information, gains.Information(c.Alpha), 1e-12)
		assert.InDelta(t, robustbed.Rho(c.Alpha, gains.Information), gains.Rho(c.Alpha), 1e-5)
	}
}

func TestFlatRhoIsTheLimitOfWidePriors(t *testing.T) {
	assert.InDelta(t, Gains{1e12, 1e13, 1e14}.Rho(0.3), FlatRho(3, 0.3), 1e-9)
}

func TestFlatPosteriorIsTheTextbookLine(t *testing.T) {
	xs, ys := []float64{101, 102, 103, 104, 105, 106, 108, 110}, []float64{2.1, 3.9, 6.2, 7.8, 10.1, 12.2, 15.7, 20.4}
	var tallies []PointTally
	for i, x := range xs {
		tallies = append(tallies, PointTally{Point: []float64{x}, Units: 1, Mean: ys[i]})
	}
	intercept, slope := stat.LinearRegression(xs, ys, nil, false)
	squaredError := (1 - stat.RSquared(xs, ys, nil, intercept, slope)) * stat.Variance(ys, nil) * 7
	fit := polynomial(1).Fit(tallies)
	for alpha, quantile := range map[float64]float64{1: 2.446912, 0.5: 4.302653} {
		posterior := fit.Posterior(alpha)
		got := posterior.Coefficients()
		assert.InEpsilon(t, intercept, got[0].Mean, 1e-11)
		assert.InEpsilon(t, slope, got[1].Mean, 1e-11)
		assert.InEpsilon(t, math.Sqrt(squaredError/(alpha*8-2)/(stat.Variance(xs, nil)*7)), got[1].Scale, 1e-9)
		assert.InDelta(t, quantile, posterior.Reach(0.95), 1e-6)
	}
	assert.Nil(t, fit.Posterior(0.25), "no degrees of freedom are left")
}

func TestRealizedInformationIsTheRenyiIntegral(t *testing.T) {
	// With data at x = 0 alone, only the intercept's belief moves.
	m := polynomial(1)
	m.PriorMean, m.PriorCovariance, m.NoiseSD = []float64{1, 0}, [][]float64{{4, 0}, {0, 9}}, 1.5
	nominal := m.Fit([]PointTally{{Point: []float64{0}, Units: 5, Mean: 3}}).Posterior(1)
	intercept := nominal.Coefficients()[0]
	after, before := distuv.Normal{Mu: intercept.Mean, Sigma: intercept.Scale}, distuv.Normal{Mu: 1, Sigma: 2}
	for _, alpha := range []float64{0.1, 0.6, 1} {
		want := distuv.KullbackLeibler{}.DistNormal(after, before)
		if alpha < 1 {
			blend := func(x float64) float64 { return math.Exp(alpha*after.LogProb(x) + (1-alpha)*before.LogProb(x)) }
			want = math.Log(quad.Fixed(blend, -20, 20, 400, nil, 0)) / (alpha - 1)
		}
		got, ok := nominal.RealizedInformation(alpha)
		require.True(t, ok)
		assert.InDelta(t, want, got, 1e-9)
	}
}

func TestAShiftBetweenPeriodsDoesNotBendTheLine(t *testing.T) {
	var tallies []PointTally
	for period, xs := range [][]float64{{-1, -0.5, 0}, {0, 0.5, 1}} {
		for _, x := range xs {
			tallies = append(tallies, PointTally{Period: period, Point: []float64{x}, Units: 100, Mean: 2*x + 10*float64(period), Spread: 100})
		}
	}
	fit := polynomial(1).Fit(tallies)
	got := fit.Posterior(1).Coefficients()
	assert.InDelta(t, 5, got[0].Mean, 1e-12)
	assert.InDelta(t, 2, got[1].Mean, 1e-12)
	assert.InDelta(t, math.Sqrt(600.0/597/100), got[1].Scale, 1e-12)
	assert.Negative(t, MisfitEvidence(fit.Probes()))
}

func TestPointPolicyMatchesTheVectors(t *testing.T) {
	for _, c := range vectors.Read[struct {
		Levels, Degree                         int
		UnitsSoFarSplitEvenly, Horizon, Lambda float64
		Split                                  []float64
	}](t, "point_policy") {
		m, points := polynomial(c.Degree), evenLevels(c.Levels)
		designs := m.FlatDesigns(points)
		if c.UnitsSoFarSplitEvenly > 0 {
			var tallies []PointTally
			for _, point := range points {
				tallies = append(tallies, PointTally{Point: point, Units: c.UnitsSoFarSplitEvenly / float64(c.Levels), Spread: 77})
			}
			designs = m.Fit(tallies).Posterior(0.4).Designs(points, c.Horizon)
		}
		assert.InDeltaSlice(t, c.Split, designs.Policy(t.Context(), c.Lambda, 0).Split, 1e-7)
	}
}

func TestALargeLambdaGivesTheDOptimalSplitAboveTheFloor(t *testing.T) {
	designs := polynomial(2).FlatDesigns(evenLevels(21))
	for _, lambda := range []float64{1e3, 1e6} {
		policy := designs.Policy(t.Context(), lambda, 0)
		assert.InDeltaSlice(t, []float64{1. / 3, 1. / 3, 1. / 3}, []float64{policy.Split[0], floats.Sum(policy.Split[8:13]), policy.Split[20]}, 2e-3)
		assert.Less(t, policy.Gap, 1e-6)
	}
	floored := designs.Policy(t.Context(), 1e3, 0.02).Split
	assert.InDelta(t, 0.02, floats.Min(floored), 1e-9)
	assert.InDelta(t, 1, floats.Sum(floored), 1e-12)
}

func TestBestPointDesignMatchesBruteForce(t *testing.T) {
	rng, points := rand.New(rand.NewPCG(5, 6)), evenLevels(5)
	assert.Equal(t, []int{3, 0, 3, 0, 3}, polynomial(2).FlatDesigns(points).Best(t.Context(), 9, 0))
	for range 10 {
		m := polynomial(2)
		m.PriorMean, m.NoiseSD = make([]float64, 3), 1
		m.PriorCovariance = [][]float64{{0.1 + rng.ExpFloat64(), 0.05, 0}, {0.05, 0.1 + rng.ExpFloat64(), 0}, {0, 0, 5 * rng.ExpFloat64()}}
		prior, most := m.Fit(nil).Posterior(0.5), 0.0
		for code := range 5 * 5 * 5 * 5 {
			units := make([]float64, 5)
			for _, place := range []int{1, 5, 25, 125} {
				units[code/place%5]++
			}
			most = max(most, prior.Gains(points, units).Information(0.5))
		}
		var units []float64
		for _, steps := range prior.Designs(points, 4).Best(t.Context(), 4, 0) {
			units = append(units, float64(steps))
		}
		assert.InDelta(t, most, prior.Gains(points, units).Information(0.5), 1e-9)
	}
}
