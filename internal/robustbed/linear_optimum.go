package robustbed

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Optimum is where a linear model's mean outcome is best, and how sure that is.
type Optimum struct {
	// Point is the best of the whole box under the posterior mean.
	Point []float64
	// Intervals holds, for each factor, the middle 95% of the best values of posterior draws.
	Intervals [][2]float64
	// Leader is the best of the listed points under the posterior mean.
	Leader int
	// ProbabilityBest and ExpectedLoss compare each listed point with the best of them.
	ProbabilityBest, ExpectedLoss []float64
}

// Optimum finds where sign × outcome is highest. Its draws have a fixed seed, so that a report is repeatable.
func (p *LinearPosterior) Optimum(points [][]float64, sign float64) Optimum {
	f := p.fit
	low, high := f.coding.code(f.model.Low), f.coding.code(f.model.High)
	features := f.featuresOf(points)
	means := floats.ScaleTo(make([]float64, len(points)), sign, p.predict(features).Means)
	o := Optimum{Leader: floats.MaxIdx(means), ProbabilityBest: make([]float64, len(points)), ExpectedLoss: make([]float64, len(points))}

	// A saddle has several local peaks, so climb from every point.
	theta := floats.ScaleTo(make([]float64, len(p.mean)), sign, p.mean)
	surface := newSurface(f.model.Basis, theta, low, high)
	peak, height := f.coding.code(points[o.Leader]), means[o.Leader]
	for _, point := range points {
		found := surface.climb(f.coding.code(point), 1e-3)
		if h := floats.Dot(f.model.Basis.Features(found), theta); h > height {
			peak, height = found, h
		}
	}
	o.Point = f.decodeInBox(surface.climb(peak, 1e-12), low, high)

	draws := p.draw(min(max(30_000_000/(len(points)*len(theta)), 400), 2000))
	draws.Scale(sign, draws)
	var outcomes mat.Dense
	outcomes.Mul(draws, features.T())
	count, _ := draws.Dims()
	peaks := make([][]float64, len(low))
	for d := range count {
		row := outcomes.RawRowView(d)
		best := floats.MaxIdx(row)
		o.ProbabilityBest[best]++
		for j, outcome := range row {
			o.ExpectedLoss[j] += (row[best] - outcome) / float64(count)
		}
		found := newSurface(f.model.Basis, draws.RawRowView(d), low, high).climb(f.coding.code(points[best]), 1e-5)
		for i, x := range f.decodeInBox(found, low, high) {
			peaks[i] = append(peaks[i], x)
		}
	}
	for j := range o.ProbabilityBest {
		o.ProbabilityBest[j] /= float64(count)
	}
	for i, values := range peaks {
		slices.Sort(values)
		least, most := stat.Quantile(0.025, stat.Empirical, values, nil), stat.Quantile(0.975, stat.Empirical, values, nil)
		o.Intervals = append(o.Intervals, [2]float64{min(least, o.Point[i]), max(most, o.Point[i])})
	}
	return o
}

// draw gives a row of coded coefficients for each draw from the posterior.
func (p *LinearPosterior) draw(count int) *mat.Dense {
	random, size := rand.New(rand.NewPCG(1, 2)), len(p.mean)
	noise := mat.NewDense(count, size, nil)
	for d := range count {
		stretch := 1.0
		if !math.IsInf(p.freedom, 1) {
			stretch = math.Sqrt(p.freedom / distuv.ChiSquared{K: p.freedom, Src: random}.Rand())
		}
		for j := range size {
			noise.Set(d, j, stretch*random.NormFloat64())
		}
	}
	var draws mat.Dense
	draws.Mul(noise, p.root.whiten(mat.NewDiagDense(size, slices.Repeat([]float64{1}, size))).T())
	for d := range count {
		floats.Add(draws.RawRowView(d), p.mean)
	}
	return &draws
}

// decodeInBox turns a coded point into the user's units, with the box's ends exact.
func (f *LinearFit) decodeInBox(coded, low, high []float64) []float64 {
	point := make([]float64, len(coded))
	for i, x := range coded {
		switch {
		case x <= low[i]:
			point[i] = f.model.Low[i]
		case x >= high[i]:
			point[i] = f.model.High[i]
		default:
			point[i] = min(max(f.coding.centre[i]+x*f.coding.radius[i], f.model.Low[i]), f.model.High[i])
		}
	}
	return point
}

// surface is slope·x + xᵀ·bend·x/2 over a box.
type surface struct {
	slope, low, high []float64
	bend             *mat.Dense
}

func newSurface(basis Basis, theta, low, high []float64) surface {
	s := surface{slope: make([]float64, len(low)), low: low, high: high, bend: mat.NewDense(len(low), len(low), nil)}
	for j, term := range basis {
		switch len(term) {
		case 1:
			s.slope[term[0]] = theta[j]
		case 2:
			s.bend.RawRowView(term[0])[term[1]] += theta[j]
			s.bend.RawRowView(term[1])[term[0]] += theta[j]
		}
	}
	return s
}

// climb moves x, one factor at a time, to that factor's best value, until none moves by
// the tolerance as a part of its range. A ridge that is flat enough to outlast the
// sweeps is about as high at every place along it.
func (s surface) climb(x []float64, tolerance float64) []float64 {
	const sweeps = 2000
	for range sweeps {
		moved := 0.0
		for i, from := range x {
			bend := s.bend.At(i, i)
			slopeAtZero := s.slope[i] + floats.Dot(s.bend.RawRowView(i), x) - bend*from
			switch {
			case bend < 0:
				x[i] = min(max(-slopeAtZero/bend, s.low[i]), s.high[i])
			case slopeAtZero+bend*(s.low[i]+s.high[i])/2 > 0:
				x[i] = s.high[i]
			default:
				x[i] = s.low[i]
			}
			moved = max(moved, math.Abs(x[i]-from)/(s.high[i]-s.low[i]))
		}
		if !(moved > tolerance) {
			break
		}
	}
	return x
}
