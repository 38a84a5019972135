package robustbed

import (
	"math"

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

// RoundPrior is a belief before any data: with the box coded onto [-1, 1], the coefficients are independent, around 0.
func (m LinearModel) RoundPrior(sd, alpha float64) *LinearPosterior {
	f := m.Fit(nil)
	for i, row := range f.prior {
		clear(row)
		row[i] = 1 / sd
	}
	return &LinearPosterior{NoiseSD: m.NoiseSD, fit: f, alpha: alpha, freedom: math.Inf(1), root: f.prior, mean: f.prior.solve()}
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

// Coefficients gives the belief about each term's coefficient, in the user's units.
func (p *LinearPosterior) Coefficients() []LinearEstimate {
	return p.predict(p.fit.coding.decoder(p.fit.model.Basis)).Estimates()
}

// Coded gives the posterior's mean for points as LinearFit.Code gives them.
func (p *LinearPosterior) Coded() []float64 { return p.mean }
