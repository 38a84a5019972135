package departure

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"temper/internal/robustbed"
	"temper/internal/robustbed/linear"
)

const (
	// logitTermSD is a weak prior on each coded coefficient, where the model has none. Without
	// it, a point at which nobody has converted yet would send the coefficients to infinity.
	logitTermSD = 5.0
	// logitPeriodSD is one on each period's effect. A period of a few units would otherwise explain them all away.
	logitPeriodSD = 1.0
	// looseSize is the size of departures at which the likelihood is approximated. It is wide
	// enough to follow any point with many conversions, and to hold one with few near the curve.
	looseSize = 0.5
	// longestStep bounds how far one Newton step moves any logit, which keeps it from overshooting.
	longestStep = 2.0
	mostSteps   = 60
)

// Logistic takes tallies whose means are rates, of which some are above 0 and some below 1. It is nil where the fit overflows.
func (s *Shape) Logistic(data Data) *Likelihood {
	l := s.logisticAt(data, looseSize, 1)
	if l == nil {
		return nil
	}
	parts := l.solveSizes(1)
	if parts == nil {
		return nil
	}
	// The approximation holds only near the mode, and where the terms are far off the mode is that of a larger size.
	if likeliest := slices.MaxFunc(parts, func(p, q *posterior) int { return cmp.Compare(p.chance, q.chance) }); likeliest.size > looseSize {
		return s.logisticAt(data, likeliest.size, 1)
	}
	return l
}

// logisticAt approximates the likelihood around the posterior's mode for one size of departure,
// which it finds by iteratively reweighted least squares.
func (s *Shape) logisticAt(data Data, size, alpha float64) *Likelihood {
	l := s.newLikelihood(data, make([]float64, s.termCount()))
	l.logit, l.periodPrecision, l.sizes = true, 1/(logitPeriodSD*logitPeriodSD), sizesFor(1, 0)
	var units, conversions float64
	for _, tally := range data.Tallies {
		units, conversions = units+tally.Units, conversions+tally.Units*tally.Mean
	}
	l.origin[0] = l.Link((conversions + 0.5) / (units + 1))

	// logits holds each tally's, less the origin's.
	logits := make([]float64, len(data.Tallies))
	for range mostSteps {
		for t, tally := range data.Tallies {
			p, q := robustbed.Logistic(l.origin[0] + logits[t])
			l.slopes[t] = max(p*q, 1e-15)
			l.weights[t], l.outcomes[t] = tally.Units*l.slopes[t], logits[t]+(tally.Mean-p)/l.slopes[t]
		}
		l.reduce()
		mode := l.solve(size, alpha)
		if mode == nil {
			return nil
		}
		step := l.fitted(mode.mean)
		floats.Sub(step, logits)
		// Newton's method doubles its digits at each step, so the mode of this quadratic is good to about six.
		length := floats.Norm(step, math.Inf(1))
		if length < 1e-3 {
			break
		}
		floats.AddScaled(logits, min(longestStep/length, 1), step)
	}
	return l
}

// PlainLogistic gives Laplace's approximation to the posterior of the terms alone, or nil where the fit overflows.
// Its last Newton step is a least squares fit under the terms' model, whose noise sd must be 1. That step has none of the weak priors.
func (l *Likelihood) PlainLogistic(alpha float64) *linear.Posterior {
	l = (&Shape{terms: l.terms}).logisticAt(l.Data, 0, alpha)
	if l == nil {
		return nil
	}
	working := make([]linear.PointTally, len(l.Tallies))
	for t, tally := range l.Tallies {
		working[t] = linear.PointTally{Period: tally.Period, Point: tally.Point, Units: l.weights[t], Mean: l.origin[0] + l.outcomes[t]}
	}
	return l.terms.Model.Fit(working).Posterior(alpha)
}

// Probes tries adding each of some bends to the terms, with the likelihood raised to the power alpha.
// Each Miss is on the model's scale.
func (l *Likelihood) Probes(bends []linear.Term, alpha float64) (probes []linear.Probe) {
	plain := l.solve(0, alpha)
	if plain == nil {
		return nil
	}
	n, terms, total := l.columns(), l.termCount(), floats.Sum(l.weights)
	for _, bend := range bends {
		c := terms + slices.IndexFunc(l.bends, func(other linear.Term) bool { return slices.Equal(bend, other) })
		overlap := make([]float64, n)
		for i := range terms {
			overlap[i] = alpha * l.gram[i*n+c]
		}
		score := alpha*l.score[c] - floats.Dot(overlap, plain.mean)
		plain.whiten(overlap)
		// What the terms leave of the column is all that can show it.
		if precision := alpha*l.gram[c*n+c] - floats.Dot(overlap, overlap); precision > 1e-9*alpha*total {
			probes = append(probes, linear.NewProbe(bend, score/math.Sqrt(precision), precision, alpha*total))
		}
	}
	return probes
}
