package robustbed

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Slopes regresses an outcome y on covariates x, from their centred sums of products: Σxxᵀ and Σxy.
// sizes holds each covariate's plain Σx², which says how much of its centred sum may be rounding.
//
// The covariates enter in order, by Gauss-Jordan elimination. One that is constant, or that those before it
// explain, is left out with a slope of 0, and so is each after the first most. used counts the rest.
func Slopes(products *mat.SymDense, withOutcome, sizes []float64, most int) (slopes []float64, used int) {
	const (
		rounding  = 1e-11
		collinear = 1e-6
	)
	n := len(withOutcome)
	rows := make([][]float64, n)
	for i := range rows {
		rows[i] = append(mat.Row(nil, i, products), withOutcome[i])
	}
	var entered []int
	for i, row := range rows {
		if len(entered) >= most || !(row[i] > collinear*products.At(i, i)+rounding*sizes[i]) {
			continue
		}
		entered = append(entered, i)
		floats.Scale(1/row[i], row)
		for j, other := range rows {
			if j != i {
				floats.AddScaled(other, -other[i], row)
			}
		}
	}
	slopes = make([]float64, n)
	for _, i := range entered {
		slopes[i] = rows[i][n]
	}
	return slopes, len(entered)
}
