package curve

import (
	"temper/internal/analysis/model"
	"temper/internal/experiment"
	"temper/internal/robustbed"
	"temper/internal/robustbed/linear"
)

// giveAlpha sets α where the definition does, itself or through ρ, and otherwise leaves it 0.
func (f *fit) giveAlpha() error {
	// ρ is about the experiment as a whole, so every metric gets the primary one's α.
	m := f.Experiment.Model
	var rhoAt func(alpha float64) float64
	var err error
	switch {
	case !lacksNoise(m):
		rhoAt, err = f.rhoFunc(m)
	case m.Rho != nil:
		err = experiment.Invalid("rho", "with a prior, what rho means depends on the noise; give noise_sd too, or alpha instead")
	}
	if err != nil || m.AlphaFromData() {
		return err
	}
	f.alpha, err = model.PlannedAlpha(m, rhoAt)
	f.alphaReason = model.GivenAlphaReason(m, f.alpha)
	return err
}

// lacksNoise says whether ρ depends on a noise sd that the model does not give.
func lacksNoise(m experiment.Model) bool { return m.Prior != nil && m.LinearModel().NoiseSD == 0 }

// rho goes with α. It is nil where it cannot be computed.
func (f *fit) rho(nominal *linear.Posterior) *float64 {
	m := f.settings
	if m.Rho != nil {
		return m.Rho
	}
	if lacksNoise(m) {
		if nominal == nil {
			return nil
		}
		m.NoiseSD = &nominal.NoiseSD
	}
	rhoAt, err := f.rhoFunc(m)
	if err != nil {
		return nil
	}
	return new(rhoAt(f.alpha))
}

func (f *fit) rhoFunc(m experiment.Model) (func(alpha float64) float64, error) {
	return RhoFunc(m, f.points[:f.own], float64(experiment.SettingOr(f.Experiment.Horizon, model.LeastHorizon)))
}

// RhoFunc gives ρ as a function of α, from the prior, for an even split of the units.
// A linear model's Gaussian prior needs its noise sd.
func RhoFunc(m experiment.Model, points [][]float64, units float64) (func(alpha float64) float64, error) {
	if m.Prior == nil {
		return func(alpha float64) float64 { return linear.FlatRho(len(m.Basis()), alpha) }, nil
	}
	if prior := m.LinearModel().Fit(nil).Posterior(1); prior != nil {
		if gains := gainsOf(m.Type, prior, points, model.EvenParts(units, len(points))); gains != nil {
			return gains.Rho, nil
		}
	}
	return nil, experiment.Invalid("prior", "is too far in size from the factors and their noise to compute with; rescale the factors")
}

// unitWeights says how much a unit at each point counts on the model's scale. It is nil where all count alike.
func unitWeights(kind experiment.Type, belief *linear.Posterior, points [][]float64) (weights []float64) {
	if kind != experiment.Logistic {
		return nil
	}
	for _, logit := range belief.Predict(points).Means {
		p, q := robustbed.Logistic(logit)
		weights = append(weights, max(p*q, 1e-15))
	}
	return weights
}

// gainsOf is exact for a linear model, and Laplace's approximation for a logistic one.
func gainsOf(kind experiment.Type, belief *linear.Posterior, points [][]float64, units []float64) linear.Gains {
	weights := unitWeights(kind, belief, points)
	if weights == nil {
		return belief.Gains(points, units)
	}
	for j := range weights {
		weights[j] *= units[j]
	}
	return belief.Gains(points, weights)
}

// Information gives what that many units at each point teach about the coefficients, or nil where that overflows.
func Information(kind experiment.Type, belief *linear.Posterior, alpha float64, points [][]float64, units []float64) *float64 {
	if gains := gainsOf(kind, belief, points, units); gains != nil {
		return new(gains.Information(alpha))
	}
	return nil
}
