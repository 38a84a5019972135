package experiment

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"temper/internal/expression"
	"temper/internal/robustbed/linear"
)

// MaxFactors bounds the factors of a curve.
const MaxFactors = 10

// SmallestSetting bounds a linear model's numbers from below, so that no product of them underflows.
const SmallestSetting = 1e-15

const (
	defaultLevels = 5
	maxLevels     = 101
	// A linear model's numbers stay within these sizes, so that no product of them overflows.
	largestSetting = 1e15
	// narrowestRange, as a part of the size of its ends, keeps a factor's levels distinct.
	narrowestRange = 1e-9
	interceptName  = "intercept"
)

// factorName leaves out what separates CSV columns, terms and the parts of a point's key.
var factorName = regexp.MustCompile(`^[\pL_](?:[\pL\pM\pN_. -]{0,38}[\pL\pM\pN_])?$`)

// normalizeCurve fills in the defaults of a linear or logistic model and validates its own fields.
func (m *Model) normalizeCurve() error {
	if err := OneOf("terms", &m.Terms, LinearTerms, InteractionTerms, QuadraticTerms); err != nil {
		return err
	}
	if len(m.Factors) == 0 || len(m.Factors) > MaxFactors {
		return Invalid("factors", "a %s experiment needs 1 to %d factors, not %d", m.Type, MaxFactors, len(m.Factors))
	}
	for i := range m.Factors {
		if err := m.normalizeFactor(i); err != nil {
			return err
		}
	}
	if m.Type == Logistic && m.NoiseSD != nil {
		return Invalid("noise_sd", "does not apply to a logistic experiment, whose noise follows from its rate; remove it")
	}
	if sd := m.NoiseSD; sd != nil && !(*sd >= SmallestSetting && *sd <= largestSetting) {
		return Invalid("noise_sd", "must be from %g to %g; leave it out to estimate it from the data", SmallestSetting, largestSetting)
	}
	if m.Prior != nil {
		if err := m.Prior.validate(m.TermNames()); err != nil {
			return err
		}
	}
	return cmp.Or(m.checkPayoff(), m.checkControl(), m.normalizeRetired())
}

func (m *Model) normalizeFactor(i int) error {
	f := &m.Factors[i]
	field := fmt.Sprintf("factors[%d].", i)
	if err := f.normalizeValues(field); err != nil {
		return err
	}
	f.Levels = cmp.Or(f.Levels, defaultLevels)
	sameName := func(other Factor) bool { return strings.EqualFold(other.Name, f.Name) }
	switch {
	case !factorName.MatchString(f.Name):
		return Invalid(field+"name", "must be 1 to 40 letters, digits and underscores that do not start with a digit; spaces, dots and hyphens may stand inside")
	case strings.EqualFold(f.Name, interceptName):
		return Invalid(field+"name", "%q names the model's constant term; choose another name", f.Name)
	case slices.ContainsFunc(m.Factors[:i], sameName):
		return Invalid(field+"name", "%q is the name of an earlier factor; give each its own", f.Name)
	case !withinLargest(f.Min):
		return Invalid(field+"min", "must be a number within ±%g", largestSetting)
	case !withinLargest(f.Max):
		return Invalid(field+"max", "must be a number within ±%g", largestSetting)
	case f.Max <= f.Min:
		return Invalid(field+"max", "must be above min, which is %g", f.Min)
	case f.Max-f.Min < max(SmallestSetting, narrowestRange*math.Abs(f.Min)):
		return Invalid(field+"max", "is too close to min to tell levels apart; widen the range, or measure the factor from another origin")
	case f.Levels < 2 || f.Levels > maxLevels:
		return Invalid(field+"levels", "must be from 2 to %d, not %d", maxLevels, f.Levels)
	case len(f.Values) == 2 && m.Terms == QuadraticTerms:
		return Invalid(field+"values", "quadratic terms need at least 3 values")
	case f.Levels < 3 && m.Terms == QuadraticTerms:
		return Invalid(field+"levels", "quadratic terms need at least 3 levels")
	}
	return nil
}

// normalizeValues sorts a list of levels, and fills in the range from it.
func (f *Factor) normalizeValues(field string) error {
	if f.Values == nil {
		return nil
	}
	if len(f.Values) < 2 || len(f.Values) > maxLevels {
		return Invalid(field+"values", "give 2 to %d, not %d", maxLevels, len(f.Values))
	}
	values := slices.Sorted(slices.Values(f.Values))
	low, high := values[0], values[len(values)-1]
	if !withinLargest(low) || !withinLargest(high) {
		return Invalid(field+"values", "must be numbers within ±%g", largestSetting)
	}
	for i, x := range values[1:] {
		if x-values[i] < max(SmallestSetting, narrowestRange*max(math.Abs(x), high-low)) {
			return Invalid(field+"values", "%v and %v are too close to tell apart; give each level once", values[i], x)
		}
	}
	if (f.Min != 0 || f.Max != 0) && (f.Min != low || f.Max != high) || f.Levels != 0 && f.Levels != len(values) {
		return Invalid(field+"values", "take the place of min, max and levels; remove those three")
	}
	f.Values, f.Min, f.Max, f.Levels = values, low, high, len(values)
	return nil
}

// withinLargest is false for NaN too.
func withinLargest(x float64) bool { return math.Abs(x) <= largestSetting }

func (p *GaussianPrior) validate(terms []string) error {
	size, order := len(terms), strings.Join(terms, ", ")
	if len(p.Mean) != size {
		return Invalid("prior.mean", "needs %d numbers, one for each of: %s", size, order)
	}
	if len(p.Covariance) != size {
		return Invalid("prior.covariance", "needs %d rows, one for each of: %s", size, order)
	}
	const smallest, largest = SmallestSetting * SmallestSetting * SmallestSetting, largestSetting * largestSetting
	for i, row := range p.Covariance {
		switch {
		case !withinLargest(p.Mean[i]):
			return Invalid(fmt.Sprintf("prior.mean[%d]", i), "must be a number within ±%g", largestSetting)
		case len(row) != size:
			return Invalid(fmt.Sprintf("prior.covariance[%d]", i), "needs %d numbers, one for each of: %s", size, order)
		case !(row[i] >= smallest && row[i] <= largest):
			return Invalid(fmt.Sprintf("prior.covariance[%d][%d]", i, i), "is the variance of %s, and must be from %g to %g", terms[i], smallest, largest)
		}
		for j := range i {
			// A matrix that another program computed is symmetric only up to rounding.
			if mirror := p.Covariance[j][i]; !(math.Abs(row[j]-mirror) <= 1e-9*math.Sqrt(row[i]*p.Covariance[j][j])) {
				return Invalid(fmt.Sprintf("prior.covariance[%d][%d]", i, j), "must equal [%d][%d], which is %g: a covariance is symmetric", j, i, mirror)
			}
		}
	}
	if !new(mat.Cholesky).Factorize(mat.NewSymDense(size, slices.Concat(p.Covariance...))) {
		return Invalid("prior.covariance", "must be positive definite; make the entries off the diagonal smaller")
	}
	return nil
}

// Basis lists the model's terms.
func (m Model) Basis() linear.Basis {
	return linear.NewBasis(len(m.Factors), m.Terms != LinearTerms, m.Terms == QuadraticTerms)
}

// LinearModel gives the model in the form that is fitted.
func (m Model) LinearModel() linear.Model {
	model := linear.Model{Basis: m.Basis(), NoiseSD: SettingOr(m.NoiseSD, 0)}
	for _, factor := range m.Factors {
		model.Low, model.High = append(model.Low, factor.Min), append(model.High, factor.Max)
	}
	if m.Prior != nil {
		model.PriorMean, model.PriorCovariance = m.Prior.Mean, m.Prior.Covariance
	}
	if m.Type == Logistic {
		// On the logit scale, a unit's noise is all in its weight.
		model.NoiseSD, model.Logistic = 1, true
	}
	return model
}

// TermNames follows Basis.
func (m Model) TermNames() (names []string) {
	for _, term := range m.Basis() {
		names = append(names, m.TermName(term))
	}
	return names
}

// TermName gives names such as intercept, price, price^2 and price*size.
func (m Model) TermName(term linear.Term) string {
	if len(term) == 0 {
		return interceptName
	}
	var parts []string
	for len(term) > 0 {
		name, power := m.Factors[term[0]].Name, 1
		for power < len(term) && term[power] == term[0] {
			power++
		}
		if power > 1 {
			name = fmt.Sprintf("%s^%d", name, power)
		}
		parts, term = append(parts, name), term[power:]
	}
	return strings.Join(parts, "*")
}

const logisticOnly = `belongs to a logistic experiment; remove it or set "type": "logistic"`

// PayoffFunc gives what one conversion is worth at a point. That is 1 without a payoff, and NaN where the payoff is no usable number.
func (m Model) PayoffFunc() (func(point []float64) float64, error) {
	if m.Payoff == "" {
		return func([]float64) float64 { return 1 }, nil
	}
	formula, err := expression.Formula(m.Payoff)
	if err != nil {
		return nil, Invalid("payoff", "%v", err)
	}
	for _, name := range formula.Names() {
		if !slices.ContainsFunc(m.Factors, func(f Factor) bool { return f.Name == name }) {
			return nil, Invalid("payoff", "%.40q is not one of the factors; write a cost as a number, as in price - 18", name)
		}
	}
	return func(point []float64) float64 {
		fields := make(expression.Fields, len(point))
		for i, x := range point {
			fields[m.Factors[i].Name] = x
		}
		if worth, ok := formula.Number(fields); ok && withinLargest(worth) {
			return worth
		}
		return math.NaN()
	}, nil
}

// Payoffs gives what a conversion is worth at each of a curve's own points. It is nil without a payoff.
func (m Model) Payoffs() (payoffs []float64) {
	payoff, err := m.PayoffFunc()
	if err != nil || m.Payoff == "" {
		return nil
	}
	for _, point := range m.Points() {
		payoffs = append(payoffs, payoff(point))
	}
	return payoffs
}

func (m Model) checkPayoff() error {
	if m.Payoff == "" {
		return nil
	}
	if m.Type != Logistic {
		return Invalid("payoff", logisticOnly)
	}
	payoff, err := m.PayoffFunc()
	if err != nil {
		return err
	}
	var largest float64
	for _, point := range m.Points() {
		if largest = max(largest, math.Abs(payoff(point))); math.IsNaN(largest) {
			return Invalid("payoff", "gives no number within ±%g at %s", largestSetting, m.PointArm(point).Key)
		}
	}
	if largest < SmallestSetting {
		return Invalid("payoff", "is 0 at every point, so none could be the best")
	}
	return nil
}

// These bound the memory of a decision on a curve. Each metric is fitted over all points.
const (
	mostImportedPoints = 100_000
	// mostPointsTimesMetrics is for the experiment's own points, each of which is compared with others.
	mostPointsTimesMetrics = 2 * MaxPoints
)

// ImportedPointsLimit is how many distinct points off its grid a curve takes.
func (d Definition) ImportedPointsLimit() int {
	return mostImportedPoints / (1 + 2*len(d.Secondary) + 10*len(d.Groupings()))
}

// ImportedPointsRule says that limit in words.
func (d Definition) ImportedPointsRule() string {
	subject := "an experiment"
	if d.ImportedPointsLimit() < mostImportedPoints {
		subject += " with this many secondary metrics, segments and covariates"
	}
	return fmt.Sprintf("%s takes at most %d distinct points off its grid", subject, d.ImportedPointsLimit())
}

func (d *Definition) checkCurveSize() error {
	if len(d.Secondary) == 0 {
		return nil
	}
	// Named arms are too few to pass it.
	points := len(d.ServedArms())
	if points*(1+len(d.Secondary)) > mostPointsTimesMetrics {
		return Invalid("secondary_metrics", "a curve of %d points takes at most %d, not %d; give fewer, or use fewer levels", points, mostPointsTimesMetrics/points-1, len(d.Secondary))
	}
	return nil
}
