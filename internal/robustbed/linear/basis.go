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

// Features gives φ(point), the value of each term.
func (b Basis) Features(point []float64) []float64 {
	return b.featuresIn(make([]float64, len(b)), point)
}

func (b Basis) featuresIn(features, point []float64) []float64 {
	for i, term := range b {
		features[i] = term.At(point)
	}
	return features
}

// coding maps a box of factor values onto [-1, 1], where the terms are far from collinear.
type coding struct{ centre, radius []float64 }

func newCoding(low, high []float64) coding {
	c := coding{centre: make([]float64, len(low)), radius: make([]float64, len(low))}
	for i := range low {
		c.centre[i], c.radius[i] = (low[i]+high[i])/2, (high[i]-low[i])/2
	}
	return c
}

func (c coding) code(point []float64) []float64 { return c.codeIn(make([]float64, len(point)), point) }

func (c coding) codeIn(coded, point []float64) []float64 {
	for i, x := range point {
		coded[i] = (x - c.centre[i]) / c.radius[i]
	}
	return coded
}

// decoder gives the matrix that turns coefficients in coded units into the user's.
func (c coding) decoder(basis Basis) *mat.Dense {
	decoder := mat.NewDense(len(basis), len(basis), nil)
	for column, term := range basis {
		// Multiply out the product of (x − centre)/radius: each subset keeps some of the x.
		for subset := range 1 << len(term) {
			kept, weight := Term{}, 1.0
			for place, factor := range term {
				weight /= c.radius[factor]
				if subset>>place&1 == 1 {
					kept = append(kept, factor)
				} else {
					weight *= -c.centre[factor]
				}
			}
			row := basis.index(kept)
			decoder.Set(row, column, decoder.At(row, column)+weight)
		}
	}
	return decoder
}

func (b Basis) index(term Term) int {
	return slices.IndexFunc(b, func(other Term) bool { return slices.Equal(term, other) })
}
