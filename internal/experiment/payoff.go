package experiment

import (
	"math"
	"slices"

	"temper/internal/expression"
)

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
