package curve

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"temper/internal/analysis/model"
	"temper/internal/robustbed/departure"
	"temper/internal/robustbed/linear"
)

const (
	// A ranking takes as many draws as its work allows, within these bounds.
	leastDraws, mostDraws, drawWork = 400, 2000, 250_000
	// peakDraws is how many surfaces are climbed for the best value's interval.
	peakDraws = 200
)

// seeded makes a report repeatable.
func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// merits gives how good each of some points is on a surface, signed so that more is better.
func (f *fit) merits(into []float64, v *departure.Belief, surface departure.Surface, points []int, rng *rand.Rand) []float64 {
	for i, j := range points {
		into[i] = f.metric.Direction.Sign() * f.payoffs[j] * surface.Draw(v.Rows[j], rng)
	}
	return into
}

// ranking gives the probability best and expected loss of some points, among themselves.
func (f *fit) ranking(v *departure.Belief, points []int, draws int) (probability, expectedLoss []float64) {
	probability, expectedLoss = make([]float64, len(points)), make([]float64, len(points))
	rng, merits := seeded(), make([]float64, len(points))
	for _, surface := range v.Draws(rng, draws) {
		best := floats.MaxIdx(f.merits(merits, v, surface, points, rng))
		probability[best]++
		for i, merit := range merits {
			expectedLoss[i] += (merits[best] - merit) / float64(draws)
		}
	}
	for i := range probability {
		probability[i] /= float64(draws)
	}
	return probability, expectedLoss
}

func (f *fit) rankings() []model.Ranking {
	rankings := make([]model.Ranking, f.own)
	if f.tempered != nil {
		probability, expectedLoss := f.ranking(f.tempered, f.active, min(max(drawWork/len(f.active), leastDraws), mostDraws))
		for i, j := range f.active {
			rankings[j] = model.Ranking{ProbabilityBest: &probability[i], ExpectedLoss: &expectedLoss[i]}
		}
	}
	return rankings
}

// peak climbs a surface from the best of the points on it, to a tolerance that is a part of each factor's range.
func (f *fit) peak(surface departure.Surface, tolerance float64) []float64 {
	start := f.active[floats.MaxIdx(f.merits(make([]float64, len(f.active)), f.tempered, surface, f.active, nil))]
	low, high := f.box()
	return departure.Climb(func(point []float64) float64 {
		return f.metric.Direction.Sign() * f.payoff(point) * surface.Draw(f.tempered.Row(point), nil)
	}, f.points[start], low, high, tolerance)
}

// bestValue is the peak of the terms alone, unless the data lean toward another shape or another leader.
func (f *fit) bestValue(plain *linear.Posterior, shapeHolds bool) []float64 {
	surface := f.tempered.Centre()
	if plain != nil && shapeHolds && f.tempered.PlainSupport >= 0.5 {
		terms := f.tempered.TermsAlone(plain.Coded)
		if merits := f.merits(make([]float64, len(f.active)), f.tempered, terms, f.active, nil); f.active[floats.MaxIdx(merits)] == f.leader(f.active) {
			surface = terms
		}
	}
	return f.peak(surface, 1e-7)
}

func (f *fit) bestPoint(point []float64, rankings []model.Ranking) *model.BestPoint {
	leader, outcome := f.leader(f.active), f.posteriorAt(point)
	best := &model.BestPoint{
		Value: f.settings.PointArm(point).Value, Mean: outcome.Mean, Interval: outcome.Interval,
		Payoff: f.payoffOf(point, outcome), Arm: f.key(leader),
		ProbabilityBest: *rankings[leader].ProbabilityBest, ExpectedLoss: *rankings[leader].ExpectedLoss,
	}
	peaks := make([][]float64, len(point))
	for _, surface := range f.tempered.Draws(seeded(), peakDraws) {
		for i, x := range f.peak(surface, 1e-3) {
			peaks[i] = append(peaks[i], x)
		}
	}
	for i, factor := range f.settings.Factors {
		// The interval is the middle 95% of the draws' best values, widened to hold the point.
		slices.Sort(peaks[i])
		x, least, most := point[i], stat.Quantile(0.025, stat.Empirical, peaks[i], nil), stat.Quantile(0.975, stat.Empirical, peaks[i], nil)
		best.Factors = append(best.Factors, model.BestFactor{
			Name: factor.Name, Value: x, Interval: [2]float64{min(least, x), max(most, x)}, AtEdge: x == factor.Min || x == factor.Max,
		})
	}
	best.Summary = f.bestSummary(best)
	return best
}
