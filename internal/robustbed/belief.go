package robustbed

import "math"

// Belief is a distribution over one arm's rate or mean: a Beta or a Normal.
type Belief interface {
	Mean() float64
	Variance() float64
	// Interval is the central interval that holds the given probability.
	Interval(probability float64) [2]float64
	// Mirror is the belief about an outcome that is high when this one is low.
	Mirror() Belief

	density() density
}

// Beta is a belief about a rate. A and B are at least 0.01.
type Beta struct{ A, B float64 }

// Update is the posterior after conversions among units, with the likelihood raised to α.
func (b Beta) Update(conversions, units, alpha float64) Beta {
	return Beta{b.A + alpha*conversions, b.B + alpha*(units-conversions)}
}

// Mean is the expected rate.
func (b Beta) Mean() float64 { return b.A / (b.A + b.B) }

// Variance is that of the rate.
func (b Beta) Variance() float64 {
	total := b.A + b.B
	return b.A / total * b.B / total / (total + 1)
}

// Interval is the central interval that holds the given probability.
func (b Beta) Interval(probability float64) [2]float64 {
	// gonum's incomplete beta function fails silently for large shapes.
	d, tail := b.density(), (1-probability)/2
	return [2]float64{d.outcome(upperQuantile(d, 1-tail)), d.outcome(upperQuantile(d, tail))}
}

// Mirror is the belief about one minus the rate.
func (b Beta) Mirror() Belief { return Beta{b.B, b.A} }

// Normal is a belief about a mean. SD is positive, and no less than 1e-12·|Centre|.
type Normal struct{ Centre, SD float64 }

// Mean is the centre.
func (n Normal) Mean() float64 { return n.Centre }

// Variance is the square of SD.
func (n Normal) Variance() float64 { return n.SD * n.SD }

// Interval is the central interval that holds the given probability.
func (n Normal) Interval(probability float64) [2]float64 {
	radius := n.SD * math.Sqrt2 * math.Erfinv(probability)
	return [2]float64{n.Centre - radius, n.Centre + radius}
}

// Mirror is the belief about the negated mean.
func (n Normal) Mirror() Belief { return Normal{-n.Centre, n.SD} }

// density is a belief on a scale where it is smooth and has one peak.
type density interface {
	at(u float64) float64
	// support is where all but about 1e-9 of the probability lies.
	support() (low, high float64)
	// panelWidth is how far down from u one panel of quadrature may reach.
	panelWidth(u float64) float64
	// outcome turns u back into a rate or a mean.
	outcome(u float64) float64
}

const (
	supportSDs = 6.3
	panelSDs   = 1.6
)

func (n Normal) density() density { return n }

func (n Normal) at(u float64) float64 {
	z := (u - n.Centre) / n.SD
	return math.Exp(-0.5*z*z-halfLogTwoPi) / n.SD
}

func (n Normal) support() (low, high float64) {
	return n.Centre - supportSDs*n.SD, n.Centre + supportSDs*n.SD
}

func (n Normal) panelWidth(float64) float64 { return panelSDs * n.SD }

func (Normal) outcome(u float64) float64 { return u }

// logitBeta is the density of a rate's logit, which has no pole whatever the shapes.
type logitBeta struct {
	Beta
	mode, logPeak float64
}

func (b Beta) density() density {
	return &logitBeta{b, math.Log(b.A / b.B), -betaRemainder(b.A, b.B)}
}

// fall is how far the log density at u lies below its peak.
func (d *logitBeta) fall(u float64) float64 {
	smaller, distance, total := d.A, u-d.mode, d.A+d.B
	if d.A > d.B {
		smaller, distance = d.B, -distance
	}
	if distance > 100 {
		return total*(distance+math.Log(smaller/total)) - smaller*distance
	}
	return total*math.Log1p(smaller/total*math.Expm1(distance)) - smaller*distance
}

func (d *logitBeta) slope(u float64) float64 {
	p, q := Logistic(u)
	return d.A*q - d.B*p
}

func (d *logitBeta) at(u float64) float64 { return math.Exp(d.logPeak - d.fall(u)) }

func (d *logitBeta) support() (low, high float64) {
	// The log density is concave, so Newton's method closes in from outside.
	edge := func(u float64) float64 {
		const target = supportSDs * supportSDs / 2
		for {
			excess := d.fall(u) - target
			if math.Abs(excess) < 1 {
				return u
			}
			u += excess / d.slope(u)
		}
	}
	reach := supportSDs * math.Sqrt(1/d.A+1/d.B)
	return edge(d.mode - reach), edge(d.mode + reach)
}

func (d *logitBeta) panelWidth(u float64) float64 {
	p, q := Logistic(u)
	byCurvature := panelSDs / math.Sqrt((d.A+d.B)*p*q)
	bySlope := panelSDs * supportSDs / math.Abs(d.A*q-d.B*p)
	// Beyond log(a+b) the tails are plain exponentials, and panels may grow.
	width := min(byCurvature, bySlope)
	if width <= 1 {
		return width
	}
	return min(width, max(1, (math.Abs(u)-math.Log1p(d.A+d.B))/2))
}

func (*logitBeta) outcome(u float64) float64 {
	p, _ := Logistic(u)
	return p
}
