package linear

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"temper/internal/robustbed/internal/numeric"
)

// Posterior is prior × likelihood^α. With a known noise sd it is Gaussian.
// Otherwise it is Student's t with αn − p degrees of freedom, and under a flat
// prior its scale matrix is (XᵀX)⁻¹·SSE/(αn − p).
type Posterior struct {
	// NoiseSD is the known noise sd, or the estimate √(α·SSE/(αn − p)) that stands in for it.
	NoiseSD float64

	fit     *Fit
	alpha   float64
	freedom float64
	root    numeric.Root
	mean    []float64
}

// Model is the one that was fitted.
func (p *Posterior) Model() *Model { return &p.fit.model }

// Estimate is the centre and the scale of the belief about one number.
type Estimate struct{ Mean, Scale float64 }

// Posterior gives the tempered posterior, or nil while the data does not determine one.
func (f *Fit) Posterior(alpha float64) *Posterior {
	p := &Posterior{NoiseSD: f.model.NoiseSD, fit: f, alpha: alpha, freedom: math.Inf(1)}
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
	p.root = numeric.NewRoot(len(f.data))
	p.root.Merge(1, f.prior)
	p.root.Merge(math.Sqrt(alpha)/p.NoiseSD, f.data)
	p.mean = p.root.Solve()
	for _, c := range p.Coefficients() {
		if !numeric.Usable(c.Mean, c.Scale) {
			return nil
		}
	}
	return p
}

// RoundPrior is a belief before any data: with the box coded onto [-1, 1], the coefficients are independent, around 0.
func (m Model) RoundPrior(sd, alpha float64) *Posterior {
	f := m.Fit(nil)
	for i, row := range f.prior {
		clear(row)
		row[i] = 1 / sd
	}
	return &Posterior{NoiseSD: m.NoiseSD, fit: f, alpha: alpha, freedom: math.Inf(1), root: f.prior, mean: f.prior.Solve()}
}

// Reach gives how many scales an interval that holds the given mass reaches to each side.
func (p *Posterior) Reach(mass float64) float64 {
	// Past this the two agree to six digits, and gonum's t quantile loses its own.
	const nearlyNormal = 1e6
	if p.freedom > nearlyNormal {
		return distuv.UnitNormal.Quantile((1 + mass) / 2)
	}
	return distuv.StudentsT{Sigma: 1, Nu: p.freedom}.Quantile((1 + mass) / 2)
}

// Interval gives the mean ± reach scales.
func (e Estimate) Interval(reach float64) [2]float64 {
	return [2]float64{e.Mean - reach*e.Scale, e.Mean + reach*e.Scale}
}

// Predictions is the joint belief about several linear functions of the coefficients.
type Predictions struct {
	Means []float64
	// Loadings turns independent standard draws into errors of Means.
	Loadings *mat.Dense
}

func (p *Posterior) predict(rows *mat.Dense) Predictions {
	count, _ := rows.Dims()
	means := make([]float64, count)
	for i := range means {
		means[i] = floats.Dot(rows.RawRowView(i), p.mean)
	}
	return Predictions{Means: means, Loadings: p.root.Whiten(rows)}
}

// Predict gives the belief about the mean outcome at each point.
func (p *Posterior) Predict(points [][]float64) Predictions {
	return p.predict(p.fit.featuresOf(points))
}

// Estimates gives the belief about each function on its own.
func (p Predictions) Estimates() []Estimate {
	estimates := make([]Estimate, len(p.Means))
	for i, mean := range p.Means {
		estimates[i] = Estimate{mean, floats.Norm(p.Loadings.RawRowView(i), 2)}
	}
	return estimates
}

// Coefficients gives the belief about each term's coefficient, in the user's units.
func (p *Posterior) Coefficients() []Estimate {
	return p.predict(p.fit.coding.decoder(p.fit.model.Basis)).Estimates()
}

// Coded gives the posterior's mean for points as Fit.Code gives them.
func (p *Posterior) Coded() []float64 { return p.mean }
