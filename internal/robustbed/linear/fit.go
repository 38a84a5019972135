package linear

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"temper/internal/robustbed/internal/numeric"
)

// Model is outcome = φ(point)ᵀθ + Gaussian noise, in the user's units.
type Model struct {
	Basis Basis
	// Low and High are the corners of the box in which points may be chosen.
	Low, High []float64
	// PriorMean and PriorCovariance, which is positive definite, are nil for a flat prior.
	PriorMean       []float64
	PriorCovariance [][]float64
	// NoiseSD is 0 when unknown.
	NoiseSD float64
}

// PointTally sums up the outcomes of one or more units at one point in one period.
type PointTally struct {
	// Index numbers the point for the caller.
	Period, Index int
	Point         []float64
	Units, Mean   float64
	// Spread is the sum of squared distances from Mean.
	Spread float64
	// Days splits the units by day, and is empty where they have no dates.
	Days []DayTally
}

// Fit is the least squares fit of a model with an effect for each period.
// The effects average zero over the units, so with one period it is the plain fit.
type Fit struct {
	Units   float64
	Periods int
	// Pooled says that the periods' effects were left out, because the terms cannot be told from them.
	Pooled bool
	// Unvaried lists the factors that have one value throughout the data.
	Unvaried []int
	// Aliased is the first term that the data cannot tell from the earlier ones, or -1.
	Aliased int
	// Constant says that all outcomes are equal.
	Constant bool
	// Noise says how far the terms' effects move from day to day.
	Noise Noise

	model   Model
	tallies []PointTally
	coding  coding
	// period numbers each tally's period from 0, and periodUnits counts their units.
	period      []int
	periodUnits []float64
	data, prior numeric.Root
	// rounding is the size of noise that cannot be told from arithmetic error.
	rounding float64
	// The rest is set when no term is aliased. sandwich is Σ e²φφᵀ over the whitened features.
	sandwich     *mat.SymDense
	residuals    []float64
	leverages    []float64
	squaredError float64
	daily        dailyResiduals
}

// Fit fits the model to tallies, of which there may be none.
func (m Model) Fit(tallies []PointTally) *Fit {
	f := &Fit{model: m, tallies: tallies, data: numeric.NewRoot(len(m.Basis))}
	f.chooseCoding()
	f.prior = m.priorRoot(f.coding)
	if len(tallies) == 0 {
		return f
	}
	f.measureOutcomes()
	features, outcomes := f.reduce(func(t PointTally) int { return t.Period })
	if f.Aliased >= 0 && f.Periods > 1 {
		features, outcomes = f.reduce(func(PointTally) int { return 0 })
		f.Pooled = f.Aliased < 0
	}
	if f.Aliased < 0 {
		theta := f.data.Solve()
		f.residuals, f.leverages, f.sandwich = outcomes, make([]float64, len(tallies)), mat.NewSymDense(len(theta), nil)
		for i, t := range tallies {
			f.residuals[i] -= floats.Dot(features[i], theta)
			squares := t.Spread + t.Units*f.residuals[i]*f.residuals[i]
			f.squaredError += squares
			f.data.WhitenRow(features[i])
			f.leverages[i] = floats.Dot(features[i], features[i]) + 1/f.periodUnits[f.period[i]] - 1/f.Units
			blas64.Syr(squares, blas64.Vector{N: len(theta), Inc: 1, Data: features[i]}, f.sandwich.RawSymmetric())
		}
		f.daily = f.residualsByDay()
		f.Noise = f.measureNoise(features)
	}
	return f
}

// chooseCoding codes each factor by the range of its data, which may be far from the box.
func (f *Fit) chooseCoding() {
	low, high := slices.Clone(f.model.Low), slices.Clone(f.model.High)
	for i := range low {
		least, most := math.Inf(1), math.Inf(-1)
		for _, t := range f.tallies {
			least, most = min(least, t.Point[i]), max(most, t.Point[i])
		}
		// Values that differ by rounding alone would be stretched into a range.
		if most-least > 1e-13*max(math.Abs(least), high[i]-low[i]) {
			low[i], high[i] = least, most
		} else if len(f.tallies) > 0 {
			f.Unvaried = append(f.Unvaried, i)
		}
	}
	f.coding = newCoding(low, high)
}

// priorRoot writes the prior as the equations L⁻¹θ ≈ L⁻¹m, where LLᵀ is its covariance.
func (m Model) priorRoot(c coding) numeric.Root {
	size := len(m.Basis)
	prior := numeric.NewRoot(size)
	var cholesky mat.Cholesky
	if m.PriorMean == nil || !cholesky.Factorize(mat.NewSymDense(size, slices.Concat(m.PriorCovariance...))) {
		return prior
	}
	var upper mat.TriDense
	cholesky.UTo(&upper)
	var equations mat.Dense
	equations.Augment(c.decoder(m.Basis), mat.NewVecDense(size, m.PriorMean))
	blas64.Trsm(blas.Left, blas.Trans, 1, upper.RawTriangular(), equations.RawMatrix())
	for i := range size {
		row := equations.RawRowView(i)
		prior.Add(1, row[:size], row[size])
	}
	return prior
}

func (f *Fit) measureOutcomes() {
	least, most, spread := math.Inf(1), math.Inf(-1), 0.0
	for _, t := range f.tallies {
		f.Units += t.Units
		least, most, spread = min(least, t.Mean), max(most, t.Mean), spread+t.Spread
	}
	f.rounding = max(1e-11*max(-least, most), 1e-100)
	f.Constant = max(most-least, math.Sqrt(spread/f.Units)) <= f.rounding
}

// reduce takes the periods' effects out of the tallies, and folds them into the data's root.
func (f *Fit) reduce(periodOf func(PointTally) int) (features [][]float64, outcomes []float64) {
	numbers := map[int]int{}
	f.period, f.periodUnits, outcomes = make([]int, len(f.tallies)), nil, make([]float64, len(f.tallies))
	for i, t := range f.tallies {
		if _, seen := numbers[periodOf(t)]; !seen {
			numbers[periodOf(t)], f.periodUnits = len(numbers), append(f.periodUnits, 0)
		}
		f.period[i] = numbers[periodOf(t)]
		f.periodUnits[f.period[i]] += t.Units
		outcomes[i] = t.Mean
	}
	f.Periods = len(numbers)
	f.levelColumn(outcomes)

	features, f.data = f.levelledFeatures(), numeric.NewRoot(len(f.model.Basis))
	for i, t := range f.tallies {
		f.data.Add(math.Sqrt(t.Units), features[i], outcomes[i])
	}
	f.Aliased = f.data.FirstAliased()
	return features, outcomes
}

// levelledFeatures gives a row for each tally, with the periods' effects taken out. They outweigh all else in a fit,
// so none keeps them. Each is allocated alone, since a process near its cap may have no room for one large block.
func (f *Fit) levelledFeatures() [][]float64 {
	rows := make([][]float64, len(f.tallies))
	for i, t := range f.tallies {
		rows[i] = f.model.Basis.Features(f.coding.code(t.Point))
	}
	f.levelPeriods(func(i int) []float64 { return rows[i] })
	return rows
}

func (f *Fit) levelColumn(column []float64) {
	f.levelPeriods(func(i int) []float64 { return column[i : i+1] })
}

// levelPeriods shifts each period's rows so that their mean is the mean of all.
func (f *Fit) levelPeriods(row func(tally int) []float64) {
	if f.Periods == 1 {
		return
	}
	width := len(row(0))
	means, overall := mat.NewDense(f.Periods, width, nil), make([]float64, width)
	for i, t := range f.tallies {
		floats.AddScaled(means.RawRowView(f.period[i]), t.Units/f.periodUnits[f.period[i]], row(i))
		floats.AddScaled(overall, t.Units/f.Units, row(i))
	}
	for i := range f.tallies {
		floats.Sub(row(i), means.RawRowView(f.period[i]))
		floats.Add(row(i), overall)
	}
}

// parameters counts the terms and the periods' effects.
func (f *Fit) parameters() float64 { return float64(len(f.model.Basis) + f.Periods - 1) }

// ResidualSD gives s = √(SSE/(n − p)), if there are more units than parameters.
func (f *Fit) ResidualSD() (float64, bool) {
	if f.Aliased >= 0 || f.Units <= f.parameters() {
		return 0, false
	}
	return math.Sqrt(f.squaredError / (f.Units - f.parameters())), true
}

// Alpha measures the tempering that uneven noise between units calls for,
//
//	α = min(1, s² / λmax((XᵀX)⁻¹ Σ e²φφᵀ)),
//
// the assumed variance over the sandwich estimate's in the direction where their
// ratio is smallest. A known noise sd stands in for s. It needs residuals.
func (f *Fit) Alpha() (float64, bool) {
	sd, ok := f.ResidualSD()
	if !ok || f.Constant {
		return 0, false
	}
	if sd <= f.rounding {
		return 1, true
	}
	if f.model.NoiseSD > 0 {
		sd = f.model.NoiseSD
	}
	var sandwich mat.Dense
	sandwich.Apply(func(_, _ int, x float64) float64 { return x / sd / sd }, f.sandwich)
	squares := numeric.SquaredSingularValues(&sandwich)
	if squares == nil {
		return 0, false
	}
	return min(1, 1/math.Sqrt(squares[0])), true
}

// Basis lists the model's terms.
func (f *Fit) Basis() Basis { return f.model.Basis }

// Code maps a point to the units of the fit, in which the data lie within [-1, 1].
func (f *Fit) Code(point []float64) []float64 { return f.coding.code(point) }

// PriorEquations gives the prior of the coded coefficients θ as rows (r, z), each of which says that r·θ − z
// is a standard normal. It is nil for a flat prior.
func (f *Fit) PriorEquations() [][]float64 {
	if f.model.PriorMean == nil {
		return nil
	}
	return f.prior
}

// featuresOf gives a row of coded features for each point.
func (f *Fit) featuresOf(points [][]float64) *mat.Dense {
	rows := mat.NewDense(len(points), len(f.model.Basis), nil)
	for i, point := range points {
		rows.SetRow(i, f.model.Basis.Features(f.coding.code(point)))
	}
	return rows
}
