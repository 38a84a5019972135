package robustbed

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// Differences of log-gamma values lose their digits at large arguments. The
// functions here split log Γ into Stirling's formula and its small remainder,
// so that the large parts cancel on paper (Loader 2000).

const (
	halfLogTwoPi = 0.91893853320467274178
	// Z95 is how many standard deviations either side of a normal's mean hold 95%.
	Z95 = 1.959963984540054
)

// stirlingRemainder is log Γ(x) − ((x − ½) log x − x + ½ log 2π).
func stirlingRemainder(x float64) float64 {
	if x < 12 {
		logGamma, _ := math.Lgamma(x)
		return logGamma - (x-0.5)*math.Log(x) + x - halfLogTwoPi
	}
	r := 1 / (x * x)
	return (1.0/12 - r*(1.0/360-r*(1.0/1260-r*(1.0/1680-r/1188)))) / x
}

// betaRemainder is log B(a, b) − a log(a/s) − b log(b/s), where s = a + b.
func betaRemainder(a, b float64) float64 {
	return halfLogTwoPi + 0.5*math.Log(1/a+1/b) + stirlingRemainder(a) + stirlingRemainder(b) - stirlingRemainder(a+b)
}

// deviance is x log(x/m) + m − x. The caller gives gap = m − x free of cancellation.
func deviance(x, m, gap float64) float64 {
	if math.Abs(gap) < 0.1*x {
		v := gap / (m + x)
		w := v * v
		return v * (gap - 2*x*w*(1.0/3+w*(1.0/5+w*(1.0/7+w*(1.0/9+w/11)))))
	}
	if x == 0 {
		return m
	}
	return x*math.Log(x/m) + gap
}

func normalCDF(z float64) float64 { return 0.5 * math.Erfc(-z/math.Sqrt2) }

// LogNormalCDF is log Φ(z), and stays finite far into the lower tail.
func LogNormalCDF(z float64) float64 {
	if z > -30 {
		return math.Log(normalCDF(z))
	}
	r := 1 / (z * z)
	return -0.5*z*z - math.Log(-z) - halfLogTwoPi + math.Log1p(-r*(1-3*r*(1-5*r)))
}

// Logistic gives 1/(1 + e^−u) and its complement, each to full precision.
func Logistic(u float64) (p, q float64) {
	e := math.Exp(-math.Abs(u))
	if u < 0 {
		return e / (1 + e), 1 / (1 + e)
	}
	return 1 / (1 + e), e / (1 + e)
}

// StudentWidening multiplies an estimated variance, so that a normal 95% interval is as wide as Student's.
func StudentWidening(freedom float64) float64 {
	ratio := distuv.StudentsT{Sigma: 1, Nu: min(freedom, 1e6)}.Quantile(0.975) / 1.96
	return ratio * ratio
}

// logSum adds up numbers that are given by their logs. Its zero value is the empty sum.
type logSum struct{ largest, scaled float64 }

// Add adds weight·exp(logTerm).
func (s *logSum) Add(logTerm, weight float64) {
	if s.scaled == 0 {
		s.largest, s.scaled = logTerm, weight
		return
	}
	if logTerm > s.largest {
		s.largest, s.scaled = logTerm, s.scaled*math.Exp(s.largest-logTerm)+weight
		return
	}
	s.scaled += weight * math.Exp(logTerm-s.largest)
}

// Log is the log of the sum.
func (s *logSum) Log() float64 { return s.largest + math.Log(s.scaled) }

// expOrZero flushes to zero early, so that no product of two results is a slow subnormal.
func expOrZero(x float64) float64 {
	if x < -345 {
		return 0
	}
	return math.Exp(x)
}

// bisect finds where below turns from true to false, by halving a range so many times.
func bisect(low, high float64, halvings int, below func(x float64) bool) float64 {
	for range halvings {
		middle := (low + high) / 2
		if below(middle) {
			low = middle
		} else {
			high = middle
		}
	}
	return (low + high) / 2
}
