package arms

import (
	"slices"

	"temper/internal/analysis/model"
	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/robustbed"
)

// temper sets α: the definition's, or else the one that the daily gaps call for.
func (f *fit) temper() (err error) {
	if d := f.Experiment.Definition; !d.AlphaFromData() {
		f.alpha, err = model.PlannedAlpha(d.Model, func(alpha float64) float64 { return rhoAt(d, alpha) })
		return err
	}
	f.alpha = model.AlphaOf(f.alphaPairs())
	return nil
}

// alphaPairs sets each arm against the first that has units, which is nearly always the control.
func (f *fit) alphaPairs() (pairs []*model.Lasting) {
	first := slices.IndexFunc(f.totals, func(total counting.Moments) bool { return total.Units > 0 })
	for arm := first + 1; first >= 0 && arm < len(f.totals); arm++ {
		if lasting := f.lasting(arm, first); lasting != nil {
			pairs = append(pairs, lasting)
		}
	}
	return pairs
}

func (f *fit) Alpha() float64 { return f.alpha }

// rhoAt is ρ(α) from the priors, flat unless given, for an even split of the horizon. It depends
// on no data, so that a given ρ means one α for the whole experiment.
func rhoAt(d experiment.Definition, alpha float64) float64 {
	arms := float64(len(d.Arms))
	if d.Type != experiment.Conversion {
		// The limit for one flat prior an arm.
		return arms * (1 - alpha) * (1 - alpha) / (2 * alpha)
	}
	units := float64(experiment.SettingOr(d.Horizon, model.LeastHorizon)) / arms
	return robustbed.Rho(alpha, func(alpha float64) (total float64) {
		var previous experiment.BetaPrior
		var information float64
		for _, arm := range d.Arms {
			if prior := experiment.SettingOr(arm.Prior, experiment.FlatPrior); prior != previous {
				previous, information = prior, robustbed.Beta(prior).Information(units, alpha)
			}
			total += information
		}
		return total
	})
}
