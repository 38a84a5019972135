package robustbed

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"
)

// LinearPosterior is prior × likelihood^α. With a known noise sd it is Gaussian.
// Otherwise it is Student's t with αn − p degrees of freedom, and under a flat
// prior its scale matrix is (XᵀX)⁻¹·SSE/(αn − p).
type LinearPosterior struct {
	// NoiseSD is the known noise sd, or the estimate √(α·SSE/(αn − p)) that stands in for it.
	NoiseSD float64

	fit     *LinearFit
	alpha   float64
	freedom float64
	root    root
	mean    []float64
}

// LinearEstimate is the centre and the scale of the belief about one number.
type LinearEstimate struct{ Mean, Scale float64 }

// Posterior gives the tempered posterior, or nil while the data does not determine one.
func (f *LinearFit) Posterior(alpha float64) *LinearPosterior {
	p := &LinearPosterior{NoiseSD: f.model.NoiseSD, fit: f, alpha: alpha, freedom: math.Inf(1)}
	if f.Aliased >= 0 && (f.model.PriorMean == nil || p.NoiseSD == 0) {
		return nil
	}
	if p.NoiseSD == 0 {
		// Each further period uses up a unit before tempering, or a file with few rows a day would have no fit.
		p.freedom = alpha*(f.Units-float64(f.Periods-1)) - float64(len(f.model.Basis))
		if p.freedom < 1 || f.Constant {
			return nil
		}
		p.NoiseSD = max(math.Sqrt(alpha*f.squaredError/p.freedom), f.rounding)
	}
	p.root = newRoot(len(f.data))
	p.root.merge(1, f.prior)
	p.root.merge(math.Sqrt(alpha)/p.NoiseSD, f.data)
	p.mean = p.root.solve()
	for _, c := range p.Coefficients() {
		if !usable(c.Mean, c.Scale) {
			return nil
		}
	}
	return p
}

// Reach gives how many scales an interval that holds the given mass reaches to each side.
func (p *LinearPosterior) Reach(mass float64) float64 {
	// Past this the two agree to six digits, and gonum's t quantile loses its own.
	const nearlyNormal = 1e6
	if p.freedom > nearlyNormal {
		return distuv.UnitNormal.Quantile((1 + mass) / 2)
	}
	return distuv.StudentsT{Sigma: 1, Nu: p.freedom}.Quantile((1 + mass) / 2)
}

// Interval gives the mean ± reach scales.
func (e LinearEstimate) Interval(reach float64) [2]float64 {
	return [2]float64{e.Mean - reach*e.Scale, e.Mean + reach*e.Scale}
}

// Predictions is the joint belief about several linear functions of the coefficients.
type Predictions struct {
	Means []float64
	// loadings turns independent standard draws into errors of Means.
	loadings *mat.Dense
}

func (p *LinearPosterior) predict(rows *mat.Dense) Predictions {
	count, _ := rows.Dims()
	means := make([]float64, count)
	for i := range means {
		means[i] = floats.Dot(rows.RawRowView(i), p.mean)
	}
	return Predictions{Means: means, loadings: p.root.whiten(rows)}
}

// Predict gives the belief about the mean outcome at each point.
func (p *LinearPosterior) Predict(points [][]float64) Predictions {
	return p.predict(p.fit.featuresOf(points))
}

// Estimates gives the belief about each function on its own.
func (p Predictions) Estimates() []LinearEstimate {
	estimates := make([]LinearEstimate, len(p.Means))
	for i, mean := range p.Means {
		estimates[i] = LinearEstimate{mean, floats.Norm(p.loadings.RawRowView(i), 2)}
	}
	return estimates
}

// Difference gives the belief about function i minus function j.
func (p Predictions) Difference(i, j int) LinearEstimate {
	return LinearEstimate{p.Means[i] - p.Means[j], floats.Distance(p.loadings.RawRowView(i), p.loadings.RawRowView(j), 2)}
}

// Coefficients gives the belief about each term's coefficient, in the user's units.
func (p *LinearPosterior) Coefficients() []LinearEstimate {
	return p.predict(p.fit.coding.decoder(p.fit.model.Basis)).Estimates()
}

// Along gives the mean outcome at each value of one factor, averaged over the
// values that the other factors had in the data.
func (p *LinearPosterior) Along(factor int, values []float64) []LinearEstimate {
	powers := p.fit.featuresByPower(factor)
	rows := mat.NewDense(len(values), len(p.mean), nil)
	for i, value := range values {
		x := (value - p.fit.coding.centre[factor]) / p.fit.coding.radius[factor]
		floats.AddScaledTo(rows.RawRowView(i), powers[0], x, powers[1])
		floats.AddScaled(rows.RawRowView(i), x*x, powers[2])
	}
	return p.predict(rows).Estimates()
}

// featuresByPower splits the mean features, with one factor set to x, into the parts that go with 1, x and x².
func (f *LinearFit) featuresByPower(factor int) [3][]float64 {
	basis := f.model.Basis
	var powers [3][]float64
	for power := range powers {
		powers[power] = make([]float64, len(basis))
	}
	for j, term := range basis {
		others := slices.DeleteFunc(slices.Clone(term), func(i int) bool { return i == factor })
		powers[len(term)-len(others)][j] = f.meanFeatures[basis.index(others)]
	}
	return powers
}

// PartialOutcomes gives, for each factor and tally, the tally's mean outcome without
// the fitted effects of its period and of the other factors: Along plus the residual.
func (p *LinearPosterior) PartialOutcomes() [][]float64 {
	f := p.fit
	residuals := f.residualsOf(p.mean)
	partial := make([][]float64, len(f.model.Low))
	for factor := range partial {
		powers := f.featuresByPower(factor)
		level, slope, bend := floats.Dot(powers[0], p.mean), floats.Dot(powers[1], p.mean), floats.Dot(powers[2], p.mean)
		for i, t := range f.tallies {
			x := (t.Point[factor] - f.coding.centre[factor]) / f.coding.radius[factor]
			partial[factor] = append(partial[factor], level+x*(slope+x*bend)+residuals[i])
		}
	}
	return partial
}
