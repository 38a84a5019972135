package study

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"temper/internal/robustbed/linear"
	"temper/internal/robustbed/nested"
)

// noisyEstimator is the paper's: far too few draws for one estimate to be trusted.
var noisyEstimator = nested.Estimator{Alpha: 0.1, Outer: 16, Inner: 16}

const (
	// searchLambda is the planner's default.
	searchLambda = 200
	// policyDraws is how many designs are drawn to find a policy's mean regret.
	policyDraws = 2000
)

// contender spends a number of estimates, and gives the regret of each of its named answers.
type contender struct {
	names  []string
	regret func(estimates int) []float64
}

// stake is a number of estimates, and how many runs each contender has at it.
type stake struct{ estimates, runs int }

func regretStudy(r *runner) {
	r.contest("Arms: 100 units, priors Beta(2,2) and Beta(50,50)", 0.8,
		[]stake{{101, 1000}, {1010, 100}, {10_100, 30}, {256_000, 4}}, armContenders(r))
	r.contest("Linear: one point in [-1, 1]^10, prior variances 1 to 10", 0.2,
		[]stake{{1100, 40}, {5500, 20}, {33_000, 10}}, boxContenders(r))
}

// contest gives every contender the same numbers of estimates. It makes up a part of the study's work.
func (r *runner) contest(title string, part float64, stakes []stake, contenders []contender) {
	table := Table{
		Title: "Regret in nats. " + title + ", α = 0.1, 16 outer and 16 inner draws",
		Rows:  [][]string{{"method", "estimates", "runs", "mean", "10%", "median", "90%"}},
	}
	panel := Panel{Title: title, XLabel: "estimates", YLabel: "regret (mean; 10% to 90% shaded)", Log: true}
	stakes = slices.DeleteFunc(stakes, func(s stake) bool { return r.runs(s.runs) == 0 })
	work := 0
	for _, s := range stakes {
		work += s.estimates * r.runs(s.runs) * len(contenders)
	}
	for _, c := range contenders {
		regrets := make([][][]float64, len(c.names))
		for _, s := range stakes {
			runs := make([][]float64, len(c.names))
			r.repeat(part*float64(s.estimates*r.runs(s.runs))/float64(work), r.runs(s.runs), func() {
				for i, regret := range c.regret(s.estimates) {
					runs[i] = append(runs[i], regret)
				}
			})
			for i := range runs {
				regrets[i] = append(regrets[i], runs[i])
			}
		}
		for i, name := range c.names {
			series := Series{Name: name}
			for k, s := range stakes {
				found := spreadOf(regrets[i][k])
				table.Rows = append(table.Rows, row("%.4f", name, s.estimates, len(regrets[i][k]), found.mean, found.low, found.median, found.high))
				series.X, series.Y = append(series.X, float64(s.estimates)), append(series.Y, found.mean)
				series.Low, series.High = append(series.Low, found.low), append(series.High, found.high)
			}
			panel.Series = append(panel.Series, series)
		}
	}
	r.Tables, r.Panels = append(r.Tables, table), append(r.Panels, panel)
}

// policySearch answers with its policy, whose regret is the mean over its draws, and with its best design.
func policySearch(r *runner, space nested.Space, regretOf func(rng *rand.Rand, design []int) float64) contender {
	return contender{[]string{"policy search", "policy search, its best design"}, func(estimates int) []float64 {
		found, err := noisyEstimator.Search(r.ctx, r.rng, space, searchLambda, estimates)
		if r.failed(err) {
			return nil
		}
		mean := 0.0
		for range policyDraws {
			mean += regretOf(r.rng, found.Draw(r.rng)) / policyDraws
		}
		return []float64{mean, regretOf(nil, found.Best)}
	}}
}

func armContenders(r *runner) []contender {
	const units = 100
	first, exact := informationBySplit(assumedPriors, units, noisyEstimator.Alpha)
	space, most := nested.ArmSpace{Priors: assumedPriors, Units: first}, floats.Max(exact)
	var designs []nested.Sampler
	for s := range first {
		designs = append(designs, space.Sampler(nil, []int{s, units - s}))
	}
	// With 101 estimates each design has a single one, and with more, the mean of equally many.
	largest := contender{[]string{"largest estimate"}, func(estimates int) []float64 {
		sums := make([]float64, len(designs))
		for range estimates / len(designs) {
			values, err := noisyEstimator.EstimateEach(r.ctx, r.rng, designs)
			if r.failed(err) {
				return nil
			}
			floats.Add(sums, values)
		}
		return []float64{most - exact[floats.MaxIdx(sums)]}
	}}
	return []contender{largest, policySearch(r, space, func(_ *rand.Rand, design []int) float64 { return most - exact[design[0]] })}
}

func boxContenders(r *runner) []contender {
	const factors = 10
	corner := slices.Repeat([]float64{1}, factors)
	model := linear.Model{
		Basis: linear.NewBasis(factors, false, false), Low: slices.Repeat([]float64{-1}, factors), High: corner,
		PriorMean: make([]float64, factors+1), NoiseSD: 0.1,
	}
	for i := range factors + 1 {
		// The paper's model has no intercept, so ours is known to be zero.
		model.PriorCovariance = append(model.PriorCovariance, make([]float64, factors+1))
		model.PriorCovariance[i][i] = max(float64(i), 1e-20)
	}
	space := nested.BoxSpace{Belief: model.Fit(nil).Posterior(1), Units: []float64{1}}
	information := func(point []float64) float64 {
		return space.Belief.Gains([][]float64{point}, space.Units).Information(noisyEstimator.Alpha)
	}
	most := information(corner)
	ascent := func(name string, fresh bool) contender {
		return contender{[]string{name}, func(estimates int) []float64 {
			return []float64{most - information(ascend(r.rng, space, factors, estimates, fresh))}
		}}
	}
	return []contender{
		ascent("gradient ascent, one set of draws", false),
		ascent("gradient ascent, fresh draws", true),
		policySearch(r, space, func(rng *rand.Rand, design []int) float64 { return most - information(space.Points(rng, design)[0]) }),
	}
}

// ascend climbs the estimate from a random point of [-1, 1]^factors, with AdaGrad's step
// sizes. A gradient takes factors + 1 estimates on the same draws, which change with each step if fresh.
func ascend(rng *rand.Rand, space nested.BoxSpace, factors, estimates int, fresh bool) []float64 {
	const nudge = 1e-5
	point, gradient := make([]float64, factors), make([]float64, factors)
	for i := range point {
		point[i] = 2*rng.Float64() - 1
	}
	seed, steps := rng.Uint64(), estimates/(factors+1)
	estimate := func() float64 {
		return noisyEstimator.Estimate(rand.New(rand.NewPCG(seed, 1)), nested.LinearSampler(space.Belief, [][]float64{point}, space.Units))
	}
	squares := 0.0
	for range steps {
		if fresh {
			seed = rng.Uint64()
		}
		here := estimate()
		for i := range point {
			point[i] += nudge
			gradient[i] = estimate() - here
			point[i] -= nudge
		}
		squares += floats.Dot(gradient, gradient)
		length := 1 / math.Sqrt(squares)
		for i := range point {
			point[i] = min(max(point[i]+length*gradient[i], -1), 1)
		}
	}
	return point
}
