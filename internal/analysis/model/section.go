package model

import (
	"math"

	"temper/internal/robustbed"
)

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
