package robustbed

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
	features := make([]float64, len(b))
	for i, term := range b {
		features[i] = term.At(point)
	}
	return features
}
