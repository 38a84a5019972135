package arms

import (
	"fmt"
	"math"

	"temper/internal/analysis/model"
	"temper/internal/analysis/prose"
	"temper/internal/experiment"
	"temper/internal/robustbed"
)

// temper sets α: the definition's, or else the one that the noise between days calls for.
func (f *fit) temper(days []robustbed.Period) (err error) {
	switch d := f.Experiment.Definition; {
	case !d.AlphaFromData():
		f.alpha, err = model.PlannedAlpha(d.Model, func(alpha float64) float64 { return rhoAt(d, alpha) })
		return err
	case f.priors != nil:
		f.noise = robustbed.MeasureNoise(days, len(f.totals), func(_ int, rate float64) float64 { return max(rate*(1-rate), 0) })
	case f.unitVariance != nil:
		f.noise = robustbed.MeasureNoise(days, len(f.totals), func(arm int, _ float64) float64 { return f.unitVariance[arm] })
	}
	// Units without times show no noise between days, so they count in full. The variances of the two kinds add.
	f.alpha = experiment.SettingOr(f.AssumedAlpha, f.noise.Alpha()/(1-f.undated+f.undated*f.noise.Alpha()))
	return nil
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

func (f *fit) alphaReason() string {
	alpha, noise := f.alpha, f.noise
	switch {
	case !f.Experiment.AlphaFromData():
		return model.GivenAlphaReason(f.Experiment.Model, alpha)
	case f.undated == 1:
		return "α is 1, so the data count in full: the units came without times, so noise from day to day could not be measured."
	case f.undated > 0 && noise.Freedom == 0:
		return fmt.Sprintf("α is %.2g: units that came without times count in full, and the others for half until there are outcomes from two days.", alpha)
	case noise.Freedom == 0:
		return "α is 0.5, the cautious start: it takes outcomes from two days to measure how much the gaps between arms move from day to day."
	}
	finding := prose.Sprintf("have moved %.1f times as much from day to day as chance explains", math.Sqrt(noise.Dispersion))
	if noise.Dispersion < 1.15 {
		finding = "have moved no more from day to day than chance explains"
	}
	effect := prose.Sprintf("so intervals are %.0f%% wider than nominal", 100*(1/math.Sqrt(alpha)-1))
	switch {
	case alpha > 0.985:
		effect = "so the data count in full"
	case noise.Dispersion < 1.15:
		effect = prose.Sprintf("and until more days confirm it, intervals are %.0f%% wider than nominal", 100*(1/math.Sqrt(alpha)-1))
	}
	return fmt.Sprintf("α is %.2g: over %d days the gaps between arms %s, %s.", alpha, noise.Days, finding, effect)
}
