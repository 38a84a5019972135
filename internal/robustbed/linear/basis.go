package linear

import (
	"slices"

	"gonum.org/v1/gonum/mat"
)

// Term is a product of factors, each given by its index, in rising order.
// The intercept is empty, and {0, 0} is the first factor squared.
type Term []int

// At evaluates the term at a point.
func (t Term) At(point []float64) float64 {
	product := 1.0
	for _, factor := range t {
		product *= point[factor]
	}
	return product
}

// Basis lists the terms of a linear model. None is of a degree above two.
type Basis []Term

// NewBasis gives the intercept and each factor, then if asked the product of
// each pair of factors, then if asked each factor's square.
func NewBasis(factors int, products, squares bool) Basis {
	basis := Basis{{}}
	for i := range factors {
		basis = append(basis, Term{i})
	}
	for i := 0; products && i < factors; i++ {
		for j := i + 1; j < factors; j++ {
			basis = append(basis, Term{i, j})
		}
	}
	for i := 0; squares && i < factors; i++ {
		basis = append(basis, Term{i, i})
	}
	return basis
}

// Code maps a point to the units of the fit, in which the data lie within [-1, 1] and the terms are far from collinear.
func (f *Fit) Code(point []float64) []float64 {
	// A constant capacity lets the result stay on the caller's stack.
	coded := make([]float64, 0, 16)
	for i, x := range point {
		coded = append(coded, (x-f.centre[i])/f.radius[i])
	}
	return coded
}

// features fills a row with φ(point): the value of each term, in coded units.
func (f *Fit) features(row, point []float64) []float64 {
	coded := f.Code(point)
	for i, term := range f.Basis {
		row[i] = term.At(coded)
	}
	return row
}

// decoder gives the matrix that turns coefficients in coded units into the user's.
func (f *Fit) decoder() *mat.Dense {
	decoder := mat.NewDense(len(f.Basis), len(f.Basis), nil)
	for column, term := range f.Basis {
		// Multiply out the product of (x − centre)/radius: each subset keeps some of the x.
		for subset := range 1 << len(term) {
			kept, weight := Term{}, 1.0
			for place, factor := range term {
				weight /= f.radius[factor]
				if subset>>place&1 == 1 {
					kept = append(kept, factor)
				} else {
					weight *= -f.centre[factor]
				}
			}
			row := f.Basis.index(kept)
			decoder.Set(row, column, decoder.At(row, column)+weight)
		}
	}
	return decoder
}

func (b Basis) index(term Term) int {
	return slices.IndexFunc(b, func(other Term) bool { return slices.Equal(term, other) })
}
