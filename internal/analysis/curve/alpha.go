package curve

import (
	"cmp"
	"fmt"
	"math"

	"temper/internal/analysis/model"
	"temper/internal/analysis/prose"
	"temper/internal/experiment"
	"temper/internal/robustbed"
)

// temper sets α and its reason, and gives the ρ that goes with it.
func (f *fit) temper() (rho *float64, err error) {
	m := f.Experiment.Model
	horizon := float64(experiment.SettingOr(f.Experiment.Horizon, model.LeastHorizon))
	if m.Prior != nil && m.NoiseSD == nil {
		if m.Rho != nil {
			return nil, experiment.Invalid("rho", "with a prior, what rho means depends on the noise; give noise_sd too, or alpha instead")
		}
		f.chooseAlpha()
		// The estimate stands in for the noise sd, where there is one to compute with.
		if nominal := f.solved.Posterior(1); nominal != nil {
			m.NoiseSD = &nominal.NoiseSD
			if rhoAt, err := RhoFunc(m, f.points, horizon); err == nil {
				rho = new(rhoAt(f.alpha))
			}
		}
		return rho, nil
	}
	rhoAt, err := RhoFunc(m, f.points, horizon)
	if err != nil {
		return nil, err
	}
	if m.Rho == nil {
		f.chooseAlpha()
		return new(rhoAt(f.alpha)), nil
	}
	f.alpha, err = model.PlannedAlpha(m, rhoAt)
	f.alphaReason = model.GivenAlphaReason(m, f.alpha)
	return m.Rho, err
}

// chooseAlpha takes the definition's α, or else the data's.
func (f *fit) chooseAlpha() {
	if given := cmp.Or(f.Experiment.Alpha, f.AssumedAlpha); given != nil {
		f.alpha, f.alphaReason = *given, model.GivenAlphaReason(f.Experiment.Model, *given)
		return
	}
	measured, ok := f.solved.Alpha()
	f.alpha = max(measured*f.solved.Noise.Discount(), robustbed.MinAlpha)
	switch {
	case !ok:
		f.alpha, f.alphaReason = model.StartingAlpha, "α is 0.5, the cautious start: it takes a fit to measure how uneven the noise around it is."
	case f.solved.Noise.Freedom > 0:
		f.alphaReason = dailyAlphaReason(f.alpha, measured, f.solved.Noise)
	case measured > 0.985:
		f.alphaReason = fmt.Sprintf("α is %.2g: the noise is nowhere larger than the model assumes, so the data count in full.", f.alpha)
	default:
		f.alphaReason = fmt.Sprintf("α is %.2g: where the model understates the noise most, its sd is %.2f times what is assumed, so the data count for less.",
			f.alpha, 1/math.Sqrt(measured))
	}
}

// dailyAlphaReason explains an α that is the product of the one for uneven noise and the days' discount.
func dailyAlphaReason(alpha, uneven float64, noise robustbed.Noise) string {
	finding := "no more from day to day than chance explains"
	switch {
	case noise.Dispersion >= 1.15:
		finding = prose.Sprintf("%.1f times as much from day to day as chance explains", math.Sqrt(noise.Dispersion))
	case noise.Discount() <= 0.985:
		finding += ", though it takes more days to confirm that"
	}
	if uneven <= 0.985 {
		finding += prose.Sprintf(". Where the model understates the noise between units most, its sd is %.2f times what is assumed", 1/math.Sqrt(uneven))
	}
	effect := "The data count in full"
	if alpha <= 0.985 {
		effect = "So the data count for less"
	}
	return fmt.Sprintf("α is %.2g: over %d days the shape of the curve has moved %s. %s.", alpha, noise.Days, finding, effect)
}

// RhoFunc gives ρ as a function of α, from the prior, for an even split of the units.
// A Gaussian prior needs the model's noise sd.
func RhoFunc(m experiment.Model, points [][]float64, units float64) (func(alpha float64) float64, error) {
	if m.Prior == nil {
		return func(alpha float64) float64 { return robustbed.FlatRho(len(m.Basis()), alpha) }, nil
	}
	if prior := m.LinearModel().Fit(nil).Posterior(1); prior != nil {
		if gains := prior.Gains(points, model.EvenParts(units, len(points))); gains != nil {
			return gains.Rho, nil
		}
	}
	return nil, experiment.Invalid("prior", "is too far in size from the factors and noise_sd to compute with; rescale the factors")
}
