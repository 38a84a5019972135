package departure

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"temper/internal/robustbed"
	"temper/internal/robustbed/linear"
)

// Data is what the units did. Tallies number their periods from 0, in order, and their points by Index.
type Data struct {
	Tallies []linear.PointTally
	Points  [][]float64
	// Own counts the first points, whose rows are kept. The others may be too many, so theirs are computed at each use.
	Own int
	// Noiseless says that the means are made up. Each size is then credited with the noise that it would have fitted.
	Noiseless bool
}

// Likelihood is the data's log likelihood as a quadratic in the coefficients, with the periods' effects
// taken out. That is exact for a linear model, and Laplace's approximation for a logistic one.
type Likelihood struct {
	*Shape
	Data
	// Rows holds those of the own points.
	Rows  []Row
	logit bool
	// origin holds coefficients of the terms, from which the fit measures its own so as to keep their digits.
	origin []float64
	// sizes lists those that a departure may have.
	sizes []size
	// Each tally says that its mean on the model's scale, less the origin's, is outcome, with the precision weight.
	// slope is how fast the mean outcome moves with that scale there.
	weights, outcomes, slopes []float64
	// periodPrecision is that of the prior on each period's effect.
	periodPrecision float64
	periods         int
	// The log likelihood of coefficients b is score·b − b·gram·b/2. gram holds its upper triangle, by rows.
	gram, score []float64
}

// size is how large departures may be, and the prior chance of that.
type size struct{ sd, chance float64 }

// plainChance is the prior chance that the terms are exactly right. It is small, since a shape must
// earn its trust: at one half, a price that sold a third better than its neighbours implied lost 18% of simulated tests.
const plainChance = 0.1

// sizesFor gives sizes as parts of a scale, and one that covers a miss. The chances are calibrated by simulation.
func sizesFor(scale, miss float64) []size {
	return []size{{0, plainChance}, {0.03 * scale, 0.05}, {0.1 * scale, 0.15}, {0.3 * scale, 0.5}, {scale, 0.17}, {max(3*scale, miss), 0.03}}
}

// Linear takes the posterior of the terms alone, and the variance of one unit's outcome at each
// point. Departures are parts of a scale, and the largest covers a miss that has been seen.
func (s *Shape) Linear(data Data, plain *linear.Posterior, variances []float64, scale, miss float64) *Likelihood {
	l := s.newLikelihood(data, plain.Coded)
	atOrigin := l.along(l.origin)
	for t, tally := range data.Tallies {
		l.weights[t], l.outcomes[t], l.slopes[t] = tally.Units/variances[tally.Index], tally.Mean-atOrigin[tally.Index], 1
	}
	l.sizes = sizesFor(scale, miss)
	l.reduce()
	return l
}

func (s *Shape) newLikelihood(data Data, origin []float64) *Likelihood {
	count := len(data.Tallies)
	l := &Likelihood{
		Shape: s, Data: data, origin: origin, periods: data.Tallies[count-1].Period + 1,
		weights: make([]float64, count), outcomes: make([]float64, count), slopes: make([]float64, count),
	}
	for _, point := range data.Points[:data.Own] {
		l.Rows = append(l.Rows, s.Row(point))
	}
	return l
}

// values gives those of a point's row. They may be in the buffer, which has room for a row.
func (l *Likelihood) values(buffer []float64, point int) []float64 {
	if point < len(l.Rows) {
		return l.Rows[point].values
	}
	return l.rowIn(buffer, l.Points[point]).values
}

// reduce sums the tallies into gram and score. With g_t the sum of period t's weighted rows and k_t that of
// its weights plus periodPrecision, period effects that average zero take away Σ g_t·g_tᵀ/k_t and give back g·gᵀ/k.
func (l *Likelihood) reduce() {
	n := l.columns()
	l.gram, l.score = make([]float64, n*n), make([]float64, n)
	add := func(row []float64, weight, outcome float64) {
		for i, x := range row {
			if x != 0 {
				floats.AddScaled(l.gram[i*n+i:(i+1)*n], weight*x, row[i:])
			}
		}
		floats.AddScaled(l.score, outcome, row)
	}
	type sums struct{ weight, outcome float64 }
	points, all, period := make([]sums, len(l.Points)), sums{}, sums{}
	allRows, periodRows, buffer := make([]float64, n), make([]float64, n), make([]float64, n)
	for t, tally := range l.Tallies {
		weight, point := l.weights[t], &points[tally.Index]
		point.weight, point.outcome = point.weight+weight, point.outcome+weight*l.outcomes[t]
		if l.periods == 1 {
			continue
		}
		period.weight, period.outcome = period.weight+weight, period.outcome+weight*l.outcomes[t]
		floats.AddScaled(periodRows, weight, l.values(buffer, tally.Index))
		if t+1 == len(l.Tallies) || l.Tallies[t+1].Period != tally.Period {
			period.weight += l.periodPrecision
			add(periodRows, -1/period.weight, -period.outcome/period.weight)
			all, period = sums{all.weight + period.weight, all.outcome + period.outcome}, sums{}
			floats.Add(allRows, periodRows)
			clear(periodRows)
		}
	}
	if l.periods > 1 {
		add(allRows, 1/all.weight, all.outcome/all.weight)
	}
	for j, point := range points {
		if point.weight > 0 {
			add(l.values(buffer, j), point.weight, point.outcome)
		}
	}
}

// along gives each point's row times some coefficients of the first columns.
func (l *Likelihood) along(coefficients []float64) []float64 {
	products, buffer := make([]float64, len(l.Points)), make([]float64, l.columns())
	for j := range products {
		products[j] = floats.Dot(l.values(buffer, j)[:len(coefficients)], coefficients)
	}
	return products
}

// fitted gives each tally's distance from the origin under some coefficients, with the effect of its period.
func (l *Likelihood) fitted(coefficients []float64) []float64 {
	points := l.along(coefficients)
	effects, weights := make([]float64, l.periods), slices.Repeat([]float64{l.periodPrecision}, l.periods)
	for t, tally := range l.Tallies {
		effects[tally.Period] += l.weights[t] * (l.outcomes[t] - points[tally.Index])
		weights[tally.Period] += l.weights[t]
	}
	mean, fitted := floats.Sum(effects)/floats.Sum(weights), make([]float64, len(l.Tallies))
	for t, tally := range l.Tallies {
		fitted[t] = points[tally.Index] + (effects[tally.Period]/weights[tally.Period] - mean)
	}
	return fitted
}

// Mean turns a value on the model's scale into a mean outcome.
func (l *Likelihood) Mean(value float64) float64 {
	if l.logit {
		value, _ = robustbed.Logistic(value)
	}
	return value
}

// Link is the inverse of Mean.
func (l *Likelihood) Link(mean float64) float64 {
	if !l.logit {
		return mean
	}
	mean = min(max(mean, 0), 1)
	return math.Log(mean) - math.Log1p(-mean)
}
