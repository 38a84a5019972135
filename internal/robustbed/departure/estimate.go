package departure

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/stat"

	"temper/internal/robustbed"
	"temper/internal/robustbed/linear"
)

// Estimate is the belief about the mean outcome at one point.
type Estimate struct {
	Mean, SD float64
	// Link is the same belief on the model's scale.
	Link linear.Estimate

	// loading is the covariance of the coefficients with Link.
	loading []float64
}

// Estimate takes a point's row.
func (b *Belief) Estimate(row Row) Estimate {
	n := len(b.mean)
	loading := make([]float64, n)
	blas64.Symv(1, b.covariance, blas64.Vector{N: n, Inc: 1, Data: row.values}, 0, blas64.Vector{N: n, Inc: 1, Data: loading})
	variance := max(floats.Dot(loading, row.values), 0) + row.bare*row.bare*b.bumpVariance
	e := b.FromLink(linear.Estimate{Mean: b.Centre().value(row), Scale: math.Sqrt(variance)})
	e.loading = loading
	return e
}

// normalNodes and normalWeights average a function over a standard normal, by Gauss and Hermite's rule.
var normalNodes, normalWeights = func() (nodes, weights []float64) {
	nodes, weights = make([]float64, 9), make([]float64, 9)
	quad.Hermite{}.FixedLocations(nodes, weights, math.Inf(-1), math.Inf(1))
	floats.Scale(math.Sqrt2, nodes)
	floats.Scale(1/floats.Sum(weights), weights)
	return nodes, weights
}()

// FromLink turns a normal belief on the model's scale into one about the mean outcome. A rate that few
// conversions stand behind may be many times its best guess, which a tangent at that guess would miss.
func (l *Likelihood) FromLink(link linear.Estimate) Estimate {
	e := Estimate{Mean: link.Mean, SD: link.Scale, Link: link}
	if !l.logit {
		return e
	}
	centre := l.Mean(link.Mean)
	var shift, squares float64
	for i, node := range normalNodes {
		distance := l.Mean(link.Mean+node*link.Scale) - centre
		shift, squares = shift+normalWeights[i]*distance, squares+normalWeights[i]*distance*distance
	}
	e.Mean, e.SD = centre+shift, math.Sqrt(max(squares-shift*shift, 0))
	return e
}

// Contrast is the belief about a weighted sum of two points' mean outcomes.
type Contrast struct {
	Mean, Variance float64

	likelihood *Likelihood
	// direction is the covariance of the coefficients with the contrast.
	direction []float64
}

// Contrast gives the belief about the weighted sum of two own points' mean outcomes. Its variance is never quite 0.
func (b *Belief) Contrast(points [2]int, weights [2]float64) Contrast {
	c, row := Contrast{likelihood: b.Likelihood, direction: make([]float64, len(b.mean))}, make([]float64, len(b.mean))
	for i, point := range points {
		e, own := b.Estimates[point], b.Rows[point]
		c.Mean += weights[i] * e.Mean
		if e.Link.Scale == 0 {
			continue
		}
		// The slope is how fast the mean outcome moves with the model's scale, over the likely range.
		slope := weights[i] * (e.SD / e.Link.Scale)
		floats.AddScaled(c.direction, slope, e.loading)
		floats.AddScaled(row, slope, own.values)
		c.Variance += slope * slope * own.bare * own.bare * b.bumpVariance
	}
	c.Variance = max(c.Variance+floats.Dot(c.direction, row), 1e-20)
	return c
}

// Gain is the precision that data would add to the contrast, as a multiple of what it has,
// if they had these precisions at the first points. It grows in proportion to them.
func (c Contrast) Gain(precisions []float64) float64 {
	leverages := make([]float64, len(precisions))
	for j := range leverages {
		leverages[j] = floats.Dot(c.likelihood.Rows[j].values, c.direction)
	}
	return floats.Sum(precisions) * stat.PopVariance(leverages, precisions) / c.Variance
}

// Calendar holds what a belief leaves unexplained: the cells of each period and day, ordered by day. Those without times come last.
type Calendar [][]dayCell

type dayCell struct {
	day              int32
	period, point    int
	weight, residual float64
}

// Calendar splits the tallies by their days.
func (b *Belief) Calendar() (calendar Calendar) {
	fitted, cells := b.along(b.mean), make([]dayCell, 0, len(b.Tallies))
	for t, tally := range b.Tallies {
		whole := dayCell{robustbed.NoDay, tally.Period, tally.Index, b.weights[t], b.outcomes[t] - fitted[tally.Index]}
		if len(tally.Days) == 0 {
			cells = append(cells, whole)
		}
		for _, day := range tally.Days {
			cells = append(cells, dayCell{day.Day, tally.Period, tally.Index, whole.weight * day.Units / tally.Units, whole.residual + (day.Mean-tally.Mean)/b.slopes[t]})
		}
	}
	order := func(a, b dayCell) int { return cmp.Or(cmp.Compare(a.day, b.day), cmp.Compare(a.period, b.period)) }
	slices.SortStableFunc(cells, order)
	if cells[0].day == robustbed.NoDay {
		return nil
	}
	start := 0
	for i, cell := range cells {
		if i+1 == len(cells) || order(cell, cells[i+1]) != 0 {
			calendar, start = append(calendar, cells[start:i+1]), i+1
		}
	}
	return calendar
}

// daySums says how hard one day's residuals pull on a contrast, and the variance of that.
type daySums struct {
	day            int32
	pull, variance float64
}

// Gaps splits each of one belief's contrasts by day. Several at once cost less than one at a time, since they share the points' rows.
func (calendar Calendar) Gaps(contrasts ...Contrast) []robustbed.Gaps {
	l, days := contrasts[0].likelihood, make([][]daySums, len(contrasts))
	buffer, means, known := make([]float64, l.columns()), make([]float64, len(contrasts)), make([][]float64, len(l.Rows)+1)
	// A point's leverages are how far its units move the contrasts. Those of points without kept rows share the last place in known.
	leveragesOf := func(point int) []float64 {
		at := min(point, len(l.Rows))
		if known[at] == nil || at == len(l.Rows) {
			values := l.values(buffer, point)
			known[at] = slices.Grow(known[at][:0], len(contrasts))
			for _, c := range contrasts {
				known[at] = append(known[at], floats.Dot(values, c.direction))
			}
		}
		return known[at]
	}
	for s, cells := range calendar {
		for k := 0; k < len(days) && (s == 0 || calendar[s-1][0].day != cells[0].day); k++ {
			days[k] = append(days[k], daySums{day: cells[0].day})
		}
		// Leverages count from their stratum's mean, which Welford's updates find in the same pass.
		var weight, meanResidual float64
		clear(means)
		for _, cell := range cells {
			share := cell.weight / (weight + cell.weight)
			against, residual := weight*share, cell.residual-meanResidual
			weight, meanResidual = weight+cell.weight, meanResidual+share*residual
			for k, leverage := range leveragesOf(cell.point) {
				day, distance := &days[k][len(days[k])-1], leverage-means[k]
				day.pull, day.variance = day.pull+against*distance*residual, day.variance+against*distance*distance
				means[k] += share * distance
			}
		}
	}
	gaps := make([]robustbed.Gaps, len(contrasts))
	for k, c := range contrasts {
		gaps[k] = c.split(days[k])
	}
	return gaps
}

// split gives what each day says of the contrast. A day's share of the precision is its share of the
// sampling variance, and its distance from the whole is how hard its residuals pull. So the days
// average to the contrast's mean and variance, and differ by chance as much as their precisions say.
func (c Contrast) split(days []daySums) (gaps robustbed.Gaps) {
	var all daySums
	for _, day := range days {
		all.pull, all.variance = all.pull+day.pull, all.variance+day.variance
	}
	if !(all.variance > 1e-12*c.Variance) {
		return robustbed.Gaps{Undated: robustbed.Gap{Estimate: c.Mean, Precision: 1 / c.Variance}}
	}
	stretch := math.Sqrt(c.Variance / all.variance)
	for _, day := range days {
		share := day.variance / all.variance
		if share >= 1e-12 {
			gaps.Add(robustbed.Gap{Day: day.day, Estimate: c.Mean + stretch*(day.pull/share-all.pull), Precision: share / c.Variance})
		}
	}
	return gaps
}

// Wander is the evidence of wandering among the first few points, with residuals as parts of level. It sets each
// point against all those before it. Unlike pairs, these comparisons have independent errors, so their evidence adds up.
func (calendar Calendar) Wander(points int, level float64) (evidence robustbed.WanderEvidence) {
	series := make([][]robustbed.Gap, points)
	for _, cells := range calendar {
		var before robustbed.Gap
		for _, cell := range cells {
			if cell.day == robustbed.NoDay || cell.point >= points {
				continue
			}
			if days := &series[cell.point]; before.Precision > 0 {
				// The mean of several points wanders less than one does, so the gap is scaled up to a pair's.
				scale := level * math.Sqrt((1+1/float64(max(cell.point, 1)))/2)
				gap := robustbed.Gap{Day: cell.day, Estimate: (cell.residual - before.Estimate) / scale, Precision: scale * scale / (1/cell.weight + 1/before.Precision)}
				if last := len(*days) - 1; last >= 0 && (*days)[last].Day == gap.Day {
					(*days)[last] = (*days)[last].Plus(gap)
				} else {
					*days = append(*days, gap)
				}
			}
			before = before.Plus(robustbed.Gap{Estimate: cell.residual, Precision: cell.weight})
		}
	}
	for _, days := range series {
		evidence.Add(days, 1)
	}
	return evidence
}
