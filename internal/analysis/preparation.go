package analysis

import (
	"temper/internal/analysis/prose"
	"temper/internal/experiment"
)

// Preparation says what was done to one metric's values before the arms were compared.
type Preparation struct {
	// Cap is the one in force, which keeps each unit's sum within ±Cap.
	Cap *float64 `json:"cap"`
	// VarianceLeft is the share of the variance that adjustment left, and VarianceReason says in a sentence what that saved.
	VarianceLeft   *float64 `json:"variance_left"`
	VarianceReason string   `json:"variance_reason"`
}

// Adjusted says whether the adjustment changed anything.
func (p Preparation) Adjusted() bool { return p.VarianceLeft != nil && *p.VarianceLeft < 1 }

// WasCapped says whether the cap touched any of the arm's units.
func (r Result) WasCapped() bool { return r.CappedUnits != nil && *r.CappedUnits > 0 }

func (a *analysis) preparation(f metricFit) Preparation {
	p := Preparation{VarianceLeft: new(1.0)}
	if f.index < len(a.Caps) && a.Caps[f.index] > 0 {
		p.Cap = &a.Caps[f.index]
	}
	switch adjustment := f.adjustment; {
	case !experiment.SettingOr(a.Experiment.Adjust, true):
		p.VarianceReason = "Adjustment is turned off."
	case adjustment == nil:
		p.VarianceReason = "Nothing is adjusted: so far, what was known of the units before their assignment does not predict " + f.Title() + "."
	case adjustment.VarianceLeft > 0.995:
		p.VarianceLeft = &adjustment.VarianceLeft
		p.VarianceReason = "What was known of the units before their assignment explains under 1% of the variance of " + f.Title() + "."
	default:
		var units float64
		for _, arm := range adjustment.Observed {
			units += float64(arm.Units)
		}
		p.VarianceLeft = &adjustment.VarianceLeft
		p.VarianceReason = prose.Sprintf("What was known of the units before their assignment explains %.0f%% of the variance of %s. Without it, the same precision would take about %s.",
			100*(1-adjustment.VarianceLeft), f.Title(), prose.Count(prose.RoundedUp(max(units/adjustment.VarianceLeft-units, 1)), "more unit"))
	}
	return p
}
