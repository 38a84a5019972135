package planner

import (
	"context"
	"math"

	"temper/internal/analysis/model"
	"temper/internal/experiment"
	"temper/internal/robustbed"
	"temper/internal/robustbed/nested"
)

// mostExactValues is how many values of information a plan works out one by one. Past it they are interpolated.
const mostExactValues = 6000

// armPlanner plans over the arms that can have traffic.
type armPlanner struct {
	DesignRequest
	// open holds those arms' indexes, which priors and weights follow.
	open    []int
	priors  []robustbed.Beta
	weights []float64
	budget  budget
}

func planArms(ctx context.Context, r DesignRequest) (Design, error) {
	p := armPlanner{DesignRequest: r}
	for k, arm := range r.Arms {
		if arm.Retired || arm.Weight != nil && *arm.Weight == 0 {
			continue
		}
		p.open, p.priors = append(p.open, k), append(p.priors, robustbed.Beta(experiment.SettingOr(arm.Prior, experiment.FlatPrior)))
		if arm.Weight != nil {
			p.weights = append(p.weights, *arm.Weight)
		}
	}
	var err error
	if p.budget, err = r.budget(len(p.open)); err != nil {
		return Design{}, err
	}
	design := Design{Lambda: experiment.SettingOr(r.Lambda, model.DefaultLambda)}
	rhoAt := func(alpha float64) float64 { return robustbed.EvenRho(p.priors, float64(r.Units), alpha) }
	if design.Alpha, err = model.PlannedAlpha(r.Model, rhoAt); err != nil {
		return Design{}, err
	}
	design.Rho = rhoAt(design.Alpha)
	if r.Estimator == Exact {
		err = p.solve(ctx, &design)
	} else {
		err = p.search(ctx, &design)
	}
	return design, err
}

func (p armPlanner) solve(ctx context.Context, d *Design) error {
	b := p.budget
	information := make([][]float64, len(p.priors))
	for k, prior := range p.priors {
		if len(p.priors)*b.steps > mostExactValues {
			information[k] = prior.InformationCurve(b.unitsFor(0), b.unitsFor(float64(b.steps)), b.steps, d.Alpha)
		}
		for s := len(information[k]); s <= b.steps && ctx.Err() == nil; s++ {
			information[k] = append(information[k], prior.Information(b.unitsFor(float64(s)), d.Alpha))
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	best := robustbed.BestDesign(information)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	policy := robustbed.NewGibbs(information, p.weights, d.Lambda)
	p.describe(d, best, policy.MeanShare)
	d.Best.Information, d.Policy.ExpectedInformation, d.Policy.KL = d.Best.ExactInformation, &policy.ExpectedInformation, policy.KL
	return nil
}

func (p armPlanner) search(ctx context.Context, d *Design) error {
	// Every round solves a policy, at a cost of arms × steps².
	p.budget.steps = min(p.budget.steps, 2*maxDesignSteps/len(p.priors))
	space := nested.ArmSpace{Priors: p.priors, Weights: p.weights}
	for s := range p.budget.steps + 1 {
		space.Units = append(space.Units, math.Round(p.budget.unitsFor(float64(s))))
	}
	found, err := p.searchSpace(ctx, d, space, int64(len(p.priors)))
	if err == nil {
		p.describe(d, found.Best, found.MeanShare)
	}
	return err
}

// describe turns the open arms' steps, and their mean shares of the steps, into units and shares of all arms.
func (p armPlanner) describe(d *Design, best []int, meanShare []float64) {
	d.Best.Units, d.Policy.MeanShare = make([]int64, len(p.Arms)), make([]float64, len(p.Arms))
	information := 0.0
	for i, units := range p.budget.deal(best) {
		d.Best.Units[p.open[i]] = units
		d.Policy.MeanShare[p.open[i]] = p.budget.unitsFor(meanShare[i]*float64(p.budget.steps)) / float64(p.Units)
		information += p.priors[i].Information(float64(units), d.Alpha)
	}
	d.Best.ExactInformation = &information
}
