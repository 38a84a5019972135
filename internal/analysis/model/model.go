// Package model is the seam between package analysis and its models: what a
// model is given, what a fit must answer, and the settings that models share.
package model

import (
	"math"

	"temper/internal/robustbed"
)

// A normal approximation needs this many units before it may decide anything, and that of a rate this many conversions.
const (
	LeastUnits       = 100
	LeastConversions = 25
)

// Model fits the tallies of the metric at an index of Definition.Metrics.
// It is given Input.Adjusted. Its only error is a FieldError, for a setting that it cannot meet.
type Model func(in Input, metric int) (Fit, error)

// Fit is what the tallies say about one metric. Arms are indexes into Model.ServedArms.
// Only the primary metric's fit is asked for its Status, a proposal and a Section.
type Fit interface {
	// Alpha is the power that tempers the fit's posteriors.
	Alpha() float64
	Estimates() []ArmEstimate
	Compare(arm, rival int) Contest
	// Shrinkage is the share of a contest's variance that more units, dealt by a split, would leave.
	Shrinkage(arm, rival int, more float64, split []float64) float64

	Status() Status
	// Propose gives the split that the goal calls for now, in which the harmful arms get only min_share.
	Propose(harmful []int) Proposal
	// Describe takes the split that will be in force, which may be an older one than the proposal's.
	Describe(p Proposal, inForce []float64) Section
}

// Status is what a verdict must know of a fit, beside its contests.
type Status struct {
	// Leader is the arm with the best posterior mean that is not retired, or −1 while there is none.
	Leader int
	// Lacking ends a sentence that says why the data are too few for a verdict. It is empty once they are enough.
	Lacking string
	// Noun is the model's word for an arm, and Caveat follows the advice to ship one.
	Noun, Caveat string
	// Subject names what the arms are ranked by, where that is not the metric itself.
	Subject string
	// OpenToImports says that a file may bring arms of its own, so that no weights say what its split was.
	OpenToImports bool
}

// Missing says why two arms cannot be compared.
type Missing int

// The zero Missing says that they can.
const (
	NoData Missing = iota + 1
	// NeverMet is for arms that shared no period, even by way of other arms.
	NeverMet
	// NoControl is for the control against itself, and for a curve that names none.
	NoControl
)

// Contest is how one arm stands against another.
type Contest struct {
	// Missing is the only field of a contest that could not be held.
	Missing Missing
	// Lead is the gap between the two posterior means, and is positive when the first arm is the better.
	Lead, Variance float64
	// Level is the size of the outcome, of which effects are fractions.
	Level float64
	// Means and Variances are of the two arms on their own.
	Means, Variances [2]float64
	// Season is how far both arms stood above Means in the periods that compare them. It is 0 under a constant split.
	Season float64
	// Paid says that the means are payoffs, and so amounts even where the metric is a conversion.
	Paid bool
	// Thin says that the two arms have too little data for the contest to prove anything.
	Thin bool
	// Lasting is the lead that will remain. It is nil where the model does not compare arms day by day.
	Lasting *Lasting
}

// Held says whether the arms could be compared.
func (c Contest) Held() bool { return c.Missing == 0 }

// Solid says whether they were, and on enough data to prove something.
func (c Contest) Solid() bool { return c.Held() && !c.Thin }

// Proves says whether the evidence that the first arm has been ahead so far
// reaches a threshold, once that arm is given a start of margin times the level.
func (c Contest) Proves(margin, threshold float64) bool {
	return c.Held() && robustbed.LogEvidence(c.Lead+margin*c.Level, c.Variance, c.Level) >= math.Log(threshold)
}

// Mirror is the contest with its arms swapped.
func (c Contest) Mirror() Contest {
	c.Lead, c.Means, c.Variances = -c.Lead, [2]float64{c.Means[1], c.Means[0]}, [2]float64{c.Variances[1], c.Variances[0]}
	if c.Lasting != nil {
		c.Lasting = c.Lasting.Mirror()
	}
	return c
}

// UnitVariance estimates the variance of a unit's value on one arm, from that of its own units and the mean and variance of all arms.
//
// With skewed values, an arm that has missed the rare large ones looks both
// worse and surer than it is, and would be starved. So its variance is raised
// toward that of all arms, by as many units as hold borrowedOrders orders.
func UnitVariance(own float64, units int64, mean, pooled float64) float64 {
	// A variance takes far more data to estimate than a mean.
	const borrowedOrders = 400
	ordersPerUnit := mean * mean / (mean*mean + pooled)
	borrowed := borrowedOrders / (borrowedOrders + ordersPerUnit*float64(units))
	return max(own, own+borrowed*(pooled-own))
}

// Section is a fit's own part of the report and of the published policy.
type Section struct {
	// AlphaReason says in a sentence why α is what it is.
	AlphaReason string
	Rho         *float64
	Information Information
	Checks      []Check
	// Rankings follows the arms.
	Rankings []Ranking
	// Curve is nil for named arms.
	Curve *CurveReport

	// Reason says in words why the split in force gives way to the proposal.
	Reason string
	// Inputs is enough to compute the proposal again, and is stored with it as JSON.
	Inputs any
}

// Ranking is how an arm stands against all that are not retired. Both fields are nil where that is unknown.
type Ranking struct {
	ProbabilityBest *float64 `json:"probability_best"`
	// ExpectedLoss is what shipping this arm is expected to cost per unit against the best arm.
	ExpectedLoss *float64 `json:"expected_loss"`
}

// ArmEstimate is what a fit says about one arm. What it cannot say is nil.
type ArmEstimate struct {
	// Adjusted is the arm's rate or mean when arms are compared only within periods. It rests on EffectiveUnits.
	Adjusted, EffectiveUnits *float64
	// Posterior is tempered by α, and Nominal is the same at α = 1.
	Posterior, Nominal *Posterior
	// Payoff is set where arms are ranked by it, and not by the metric itself.
	Payoff *Payoff
}

// Information is in nats: what the next horizon of units is expected to teach, and what the data have taught.
type Information struct {
	Expected *float64 `json:"expected"`
	Realized *float64 `json:"realized"`
}

// Check is one test of an experiment's health.
type Check struct {
	Check  string `json:"check"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
}

// Interval is a 95% interval: its low end and its high end.
type Interval [2]float64

// Posterior is the belief about an arm's rate, Beta(A, B), or about its mean, a normal.
type Posterior struct {
	A        *float64 `json:"a"`
	B        *float64 `json:"b"`
	Mean     float64  `json:"mean"`
	SD       float64  `json:"sd"`
	Interval Interval `json:"interval"`
}

// PosteriorOf puts a belief in a report.
func PosteriorOf(belief robustbed.Belief) *Posterior {
	posterior := &Posterior{Mean: belief.Mean(), SD: math.Sqrt(belief.Variance()), Interval: belief.Interval(0.95)}
	if beta, ok := belief.(robustbed.Beta); ok {
		posterior.A, posterior.B = &beta.A, &beta.B
	}
	return posterior
}
