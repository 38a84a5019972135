package model

import "github.com/go-json-experiment/json/jsontext"

// CurveReport is the part of a report that only a linear or logistic experiment has. Numbers are in the user's units.
// Intervals hold 95%. They are tempered and allow for the terms missing the shape, unless they are called nominal.
type CurveReport struct {
	// Control is the key of the control, if the definition names one.
	Control *string `json:"control"`
	// Coefficients lists every term, with null numbers until there is a fit. They take the terms for granted.
	Coefficients []Coefficient `json:"coefficients"`
	// ResidualSD is the spread of outcomes around the least squares fit. A logistic model has none.
	ResidualSD *float64 `json:"residual_sd"`
	// Curve has one entry for each factor. PayoffCurve is the same times the payoff, where there is one and a fit.
	Curve       []FactorCurve `json:"curve"`
	PayoffCurve []FactorCurve `json:"payoff_curve"`
	BestPoint   *BestPoint    `json:"best_point"`
	LackOfFit   LackOfFit     `json:"lack_of_fit"`
	// ImportedPoints lists the fullest of those that are not the experiment's own.
	ImportedPoints []ImportedPoint `json:"imported_points"`
}

// ImportedPoint is how the units of a file did at a point off the experiment's grid.
type ImportedPoint struct {
	Key   string         `json:"key"`
	Value jsontext.Value `json:"value"`
	Units int64          `json:"units"`
	// ObservedMean is a rate in a logistic experiment.
	ObservedMean float64    `json:"observed_mean"`
	Posterior    *Posterior `json:"posterior"`
	Payoff       *Payoff    `json:"payoff,omitzero"`
}

// Payoff is what a unit earns at a point: the chance of a conversion, times what one is worth there.
type Payoff struct {
	PerConversion float64  `json:"per_conversion"`
	ObservedMean  *float64 `json:"observed_mean"`
	Mean          float64  `json:"mean"`
	Interval      Interval `json:"interval"`
}

// Coefficient is the belief about one term, such as price, price^2 or price*size.
type Coefficient struct {
	Term string   `json:"term"`
	Mean *float64 `json:"mean"`
	// StandardError is the scale of the posterior. At α = 1 with a flat prior it is that of least squares.
	StandardError        *float64    `json:"standard_error"`
	Interval             *[2]float64 `json:"interval"`
	NominalMean          *float64    `json:"nominal_mean"`
	NominalStandardError *float64    `json:"nominal_standard_error"`
	NominalInterval      *[2]float64 `json:"nominal_interval"`
}

// FactorCurve shows the outcome along one factor, with the others at their best values.
type FactorCurve struct {
	Factor string `json:"factor"`
	// Fitted runs over the factor's range and any data beyond it. It is empty until there is a fit.
	Fitted []CurvePoint `json:"fitted"`
	// Levels is ordered by X. Where imports bring many distinct values, neighbours share an entry.
	Levels []CurveLevel `json:"levels"`
}

// CurvePoint is the fitted mean outcome at one value of a factor, and its band.
type CurvePoint struct {
	X               float64     `json:"x"`
	Mean            float64     `json:"mean"`
	Interval        *[2]float64 `json:"interval"`
	NominalInterval *[2]float64 `json:"nominal_interval"`
}

// CurveLevel is what the units at one level of a factor did.
type CurveLevel struct {
	X     float64 `json:"x"`
	Units int64   `json:"units"`
	// Share is the level's share of new units.
	Share        float64  `json:"share"`
	ObservedMean *float64 `json:"observed_mean"`
	// AdjustedMean is ObservedMean with the other factors moved to their best, and without the effects
	// of periods and covariates, and so the number to plot beside the curve. With no fit, the two are equal.
	AdjustedMean *float64 `json:"adjusted_mean"`
}

// BestPoint is where the fitted curve is best within the factors' ranges.
type BestPoint struct {
	// Value is a JSON object of the factors, like an assignment's. It may lie between levels.
	Value jsontext.Value `json:"value"`
	// Mean and Interval are of the outcome there.
	Mean     float64      `json:"mean"`
	Interval [2]float64   `json:"interval"`
	Payoff   *Payoff      `json:"payoff,omitzero"`
	Factors  []BestFactor `json:"factors"`
	// Arm is the key of the best of the experiment's own points, which can be shipped.
	Arm string `json:"arm"`
	// ProbabilityBest is the probability that Arm is the best of those points.
	ProbabilityBest float64 `json:"probability_best"`
	// ExpectedLoss is the outcome or payoff per unit that shipping Arm gives up against the best of them.
	ExpectedLoss float64 `json:"expected_loss"`
	Summary      string  `json:"summary"`
}

// BestFactor is one factor's part of the best point.
type BestFactor struct {
	Name  string  `json:"name"`
	Value float64 `json:"value"`
	// Interval is where in its range the factor's true best value lies.
	Interval [2]float64 `json:"interval"`
	// AtEdge says that Value is an end of the range, so a better one may lie beyond.
	AtEdge bool `json:"at_edge"`
}

// LackOfFit says whether the terms miss the shape of the data.
type LackOfFit struct {
	// OK is null while the data cannot tell.
	OK *bool `json:"ok"`
	// PValue stays valid however often the report is read.
	PValue *float64 `json:"p_value"`
	// MissingTerm is the term that the data most calls for, when OK is false.
	MissingTerm *string `json:"missing_term"`
	Detail      string  `json:"detail"`
}

// PayoffOf gives what a rate earns where a conversion is worth each.
func PayoffOf(each float64, rate *Posterior) *Payoff {
	low, high := each*rate.Interval[0], each*rate.Interval[1]
	return &Payoff{PerConversion: each, Mean: each * rate.Mean, Interval: [2]float64{min(low, high), max(low, high)}}
}

// Observe adds what an observed rate earned. Either may be nil.
func (p *Payoff) Observe(rate *float64) {
	if p != nil && rate != nil {
		p.ObservedMean = new(p.PerConversion * *rate)
	}
}
