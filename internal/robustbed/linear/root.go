package linear

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Root is a least squares problem Xθ ≈ y reduced to Rθ = z, with R upper
// triangular and RᵀR = XᵀX. Working with R keeps the digits that forming XᵀX
// loses. Each row holds R's row and then z's entry.
type Root [][]float64

// NewRoot is a problem with no equations yet.
func NewRoot(size int) Root {
	r := make(Root, size)
	for i := range r {
		r[i] = make([]float64, size+1)
	}
	return r
}

// Add folds in the equation scale·features·θ ≈ scale·outcome by Givens rotations.
func (r Root) Add(scale float64, features []float64, outcome float64) {
	row := append(append(make([]float64, 0, len(r)+1), features...), outcome)
	floats.Scale(scale, row)
	for i, upper := range r {
		if row[i] == 0 {
			continue
		}
		length := math.Hypot(upper[i], row[i])
		cos, sin := upper[i]/length, row[i]/length
		upper, lower := upper[i:], row[i:]
		for j, u := range upper {
			upper[j], lower[j] = cos*u+sin*lower[j], cos*lower[j]-sin*u
		}
	}
}

// merge folds in all of another problem's equations.
func (r Root) merge(scale float64, other Root) {
	for _, row := range other {
		r.Add(scale, row[:len(r)], row[len(r)])
	}
}

// matrix is R.
func (r Root) matrix() *mat.Dense {
	m := mat.NewDense(len(r), len(r), nil)
	for i, row := range r {
		m.SetRow(i, row[:len(r)])
	}
	return m
}

// firstAliased gives the first column that the earlier ones explain, or -1.
func (r Root) firstAliased() int {
	const tolerance = 1e-7
	for j := range r {
		length := 0.0
		for _, row := range r {
			length = math.Hypot(length, row[j])
		}
		if r[j][j] <= tolerance*max(length, r[0][0]) {
			return j
		}
	}
	return -1
}

// Solve gives θ by back substitution.
func (r Root) Solve() []float64 {
	theta := make([]float64, len(r))
	for i, row := range r {
		theta[i] = row[len(r)]
	}
	r.colour(theta)
	return theta
}

// colour multiplies x by R⁻¹, in place.
func (r Root) colour(x []float64) {
	for i, row := range slices.Backward(r) {
		x[i] = (x[i] - floats.Dot(row[i+1:len(r)], x[i+1:])) / row[i]
	}
}

// whiten gives rows·R⁻¹, the rows in coordinates where XᵀX is the identity.
func (r Root) whiten(rows mat.Matrix) *mat.Dense {
	white := mat.DenseCopyOf(rows)
	for i := range white.RawMatrix().Rows {
		r.whitenRow(white.RawRowView(i))
	}
	return white
}

// whitenRow is whiten for one row, in place.
func (r Root) whitenRow(row []float64) {
	for i, upper := range r {
		if row[i] != 0 {
			row[i] /= upper[i]
			floats.AddScaled(row[i+1:], -row[i], upper[i+1:len(r)])
		}
	}
}

// Usable reports whether every entry is small enough to square and sum, which NaN is not.
func Usable(values ...float64) bool {
	return !slices.ContainsFunc(values, func(x float64) bool { return !(math.Abs(x) < 1e140) })
}

// squaredSingularValues gives the eigenvalues of mᵀm, largest first, or nil if m is not usable.
func squaredSingularValues(m *mat.Dense) []float64 {
	var svd mat.SVD
	if !Usable(m.RawMatrix().Data...) || !svd.Factorize(m, mat.SVDNone) {
		return nil
	}
	values := svd.Values(nil)
	floats.Mul(values, values)
	return values
}
