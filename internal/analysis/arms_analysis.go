package analysis

import (
	"fmt"
	"math"

	"temper/internal/experiment"
	"temper/internal/robustbed"
)

// leastHorizon is the fewest units that a policy plans for by default.
const leastHorizon = 1000

// armsAnalysis is the state of knowledge from which the policy, the verdict and
// the report of an experiment on named arms all follow.
type armsAnalysis struct {
	Situation
	// active lists the arms that are not retired.
	active    []int
	primary   *metricFit
	secondary []*metricFit
	units     int64
	span      runSpan
}

func analyseArms(s Situation) (*armsAnalysis, error) {
	alpha, err := givenArmsAlpha(s.Experiment.Definition)
	if err != nil {
		return nil, err
	}
	metrics := s.Experiment.Metrics()
	a := &armsAnalysis{Situation: s, primary: fitMetric(s, 0, metrics[0], alpha), span: s.runSpan()}
	for i, metric := range metrics[1:] {
		a.secondary = append(a.secondary, fitMetric(s, i+1, metric, alpha))
	}
	for k, arm := range s.Experiment.Arms {
		a.units += a.primary.totals[k].Units
		if !arm.Retired {
			a.active = append(a.active, k)
		}
	}
	return a, nil
}

func (a *armsAnalysis) key(arm int) string { return a.Experiment.Arms[arm].Key }

func (a *armsAnalysis) alphaFromData() bool {
	return a.Experiment.Alpha == nil && a.Experiment.Rho == nil
}

// givenArmsAlpha is the α that the definition sets, itself or through ρ, or nil.
func givenArmsAlpha(d experiment.Definition) (*float64, error) {
	if d.Rho == nil {
		return d.Alpha, nil
	}
	alpha, err := plannedAlpha(d.Model, func(alpha float64) float64 { return armsRho(d, alpha) })
	return &alpha, err
}

// armsRho is ρ(α) from the priors, for an even split of the horizon. It depends
// on no data, so that a given ρ means one α for the whole experiment.
func armsRho(d experiment.Definition, alpha float64) float64 {
	arms := float64(len(d.Arms))
	if d.Type == experiment.Value {
		// The limit for one flat prior an arm.
		return arms * (1 - alpha) * (1 - alpha) / (2 * alpha)
	}
	units := float64(settingOr(d.Horizon, leastHorizon)) / arms
	return robustbed.Rho(alpha, func(alpha float64) (total float64) {
		var previous experiment.BetaPrior
		var information float64
		for _, arm := range d.Arms {
			if *arm.Prior != previous {
				previous, information = *arm.Prior, robustbed.Beta(*arm.Prior).Information(units, alpha)
			}
			total += information
		}
		return total
	})
}

func (a *armsAnalysis) alphaReason() string {
	alpha, noise := a.primary.alpha, a.primary.noise
	switch {
	case a.Experiment.Rho != nil:
		return fmt.Sprintf("α is %.3g because the definition sets ρ to %.4g.", alpha, *a.Experiment.Rho)
	case a.Experiment.Alpha != nil:
		return fmt.Sprintf("α is %.3g because the definition sets it.", alpha)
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

func settingOr[T any](setting *T, fallback T) T {
	if setting == nil {
		return fallback
	}
	return *setting
}
