package curve

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/floats"

	"temper/internal/analysis/model"
	"temper/internal/experiment"
	"temper/internal/robustbed"
)

// Propose gets no harmful points, since a curve has no control to do worse than.
func (f *fit) Propose([]int) model.Proposal {
	e := f.Experiment
	p := model.Proposal{Split: model.EvenParts(1, len(f.points)), Horizon: model.Horizon(e.Definition, f.units), Lambda: Lambda(e.Model), MinShare: experiment.SettingOr(e.MinShare, 0)}
	if e.Goal != experiment.Fixed && f.posterior != nil {
		policy := f.posterior.Designs(f.points, p.Horizon).Policy(context.Background(), p.Lambda, p.MinShare)
		p.Split, p.Gap = policy.Split, &policy.Gap
	}
	return p
}

// splitInputs is what a split was computed from.
type splitInputs struct {
	Goal     experiment.Goal `json:"goal"`
	Alpha    float64         `json:"alpha"`
	Lambda   float64         `json:"lambda"`
	Horizon  float64         `json:"horizon"`
	MinShare float64         `json:"min_share"`
	Units    int64           `json:"units"`
	// Gap bounds, in nats, how far the split's objective is from the best.
	Gap          *float64            `json:"gap"`
	Coefficients []model.Coefficient `json:"coefficients"`
}

// reason says in words why the split in force gives way to the proposal.
func (f *fit) reason(split []float64) string {
	before := f.Policy().Split
	switch {
	case f.Experiment.Goal == experiment.Fixed:
		return "The goal is fixed, so the points share traffic evenly."
	case f.posterior == nil:
		return "The points share traffic evenly until there is a fit."
	case len(before) != len(split):
		return "The split starts from the prior, and favours the points that teach most about the coefficients."
	}
	change := floats.SubTo(make([]float64, len(split)), split, before)
	moved := floats.Norm(change, 1) / 2
	if moved < 0.001 {
		return "The split stays as it was."
	}
	up := floats.MaxIdx(change)
	return fmt.Sprintf("%.1f%% of traffic moved toward the points that now teach most about the coefficients; the share of %s rose most, from %.3g%% to %.3g%%.",
		100*moved, f.key(up), 100*before[up], 100*split[up])
}

// information is undefined under a flat prior, against which any data teaches infinitely much.
func (f *fit) information(split []float64, horizon float64) (information model.Information) {
	if f.Experiment.Prior == nil || f.posterior == nil || f.nominal == nil {
		return information
	}
	information.Expected = Information(f.posterior, f.alpha, f.points, floats.ScaleTo(make([]float64, len(split)), horizon, split))
	if realized, ok := f.nominal.RealizedInformation(f.alpha); ok {
		information.Realized = &realized
	}
	return information
}

// Lambda defaults to 10/p. The information grows with the p terms, so that gives much the same split for any p.
func Lambda(m experiment.Model) float64 {
	return experiment.SettingOr(m.Lambda, 10/float64(len(m.Basis())))
}

// Information gives what that many units at each point teach, or nil where that overflows.
func Information(belief *robustbed.LinearPosterior, alpha float64, points [][]float64, units []float64) *float64 {
	if gains := belief.Gains(points, units); gains != nil {
		return new(gains.Information(alpha))
	}
	return nil
}
