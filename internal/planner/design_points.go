package planner

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"temper/internal/analysis/curve"
	"temper/internal/analysis/model"
	"temper/internal/experiment"
	"temper/internal/robustbed/linear"
	"temper/internal/robustbed/nested"
)

const (
	// mostSearchedCoordinates bounds the points × factors that a search of the box places.
	mostSearchedCoordinates = 120
	// vagueLogitSD is the prior of a logistic model that gives none: the sd of each coefficient, with the
	// factors scaled to run from −1 to 1. The rate in the middle is then about equally likely to be anything.
	vagueLogitSD = 1.5
)

func planPoints(ctx context.Context, r DesignRequest) (Design, error) {
	equation, points := r.LinearModel(), r.Points()
	logistic := r.Type == experiment.Logistic
	switch {
	case logistic && r.MinShare != nil:
		return Design{}, experiment.Invalid("min_share", "does not apply to a search of the whole box; remove it")
	case logistic:
	case r.Prior != nil && r.NoiseSD == nil:
		return Design{}, experiment.Invalid("noise_sd", "is needed to plan with a prior, since there is no data to estimate it from")
	case r.Prior == nil && r.Estimator == NestedMC:
		return Design{}, experiment.Invalid("prior", "nested Monte Carlo draws from the prior; give one with noise_sd, or use the exact estimator")
	case r.Prior == nil && r.Units < int64(len(equation.Basis)):
		return Design{}, experiment.Invalid("units", "%d terms need at least as many units, or a prior", len(equation.Basis))
	case r.MinShare != nil && r.Estimator == NestedMC:
		return Design{}, experiment.Invalid("min_share", "does not apply to a search of the whole box; remove it, or use the exact estimator")
	}
	rhoAt, err := curve.RhoFunc(r.Model, points, float64(r.Units))
	if err != nil {
		return Design{}, err
	}
	var d Design
	if d.Alpha, err = model.PlannedAlpha(r.Model, rhoAt); err != nil {
		return Design{}, err
	}
	d.Rho = rhoAt(d.Alpha)
	prior := equation.Fit(nil).Posterior(d.Alpha)
	if logistic && r.Prior == nil {
		prior = equation.RoundPrior(vagueLogitSD, d.Alpha)
	}
	if r.Estimator == NestedMC {
		err = searchBox(ctx, r, &d, prior, points)
	} else {
		err = solvePoints(ctx, r, &d, prior, points)
	}
	return d, err
}

// solvePoints takes a nil prior for a flat one.
func solvePoints(ctx context.Context, r DesignRequest, d *Design, prior *linear.Posterior, points [][]float64) error {
	b, err := r.budget(len(points))
	if err != nil {
		return err
	}
	units := float64(r.Units)
	var designs linear.PointDesigns
	if prior == nil {
		designs = r.LinearModel().FlatDesigns(points)
	} else {
		designs = prior.Designs(points, units)
	}
	floor := float64(b.floor) / units
	d.Lambda = curve.Lambda(r.Model)
	policy := designs.Policy(ctx, d.Lambda, floor)
	d.Policy = DesignPolicy{MeanShare: policy.Split, KL: policy.KL}
	d.Best = BestDesign{Units: b.deal(designs.Best(ctx, b.steps, floor)), Points: points}
	if prior != nil {
		best := make([]float64, len(points))
		for j, count := range d.Best.Units {
			best[j] = float64(count)
		}
		d.Best.Information = prior.Information(points, best)
		d.Best.ExactInformation = d.Best.Information
		d.Policy.ExpectedInformation = prior.Information(points, floats.ScaleTo(best, units, policy.Split))
	}
	return nil
}

// searchBox shares the units evenly among at most two points for each term, and searches for where to put those.
func searchBox(ctx context.Context, r DesignRequest, d *Design, prior *linear.Posterior, grid [][]float64) error {
	terms := int64(len(r.Basis()))
	placed := min(r.Units, 2*terms, int64(mostSearchedCoordinates/len(r.Factors)))
	d.Best.Units = budget{free: r.Units, steps: int(placed)}.deal(slices.Repeat([]int{1}, int(placed)))
	space := nested.BoxSpace{Belief: prior}
	for _, units := range d.Best.Units {
		space.Units = append(space.Units, float64(units))
	}
	d.Lambda = experiment.SettingOr(r.Lambda, model.DefaultLambda)
	work := 1 + terms*(placed+8)/100 + placed/10
	if prior.Fit.Logistic {
		// Each point's likelihood takes a logarithm and an exponential.
		work += placed / 3
	}
	found, err := r.searchSpace(ctx, d, space, work)
	if err != nil {
		return err
	}
	d.Best.Points = space.Points(nil, found.Best)
	if !prior.Fit.Logistic {
		d.Best.ExactInformation = prior.Information(d.Best.Points, space.Units)
	}

	const draws = 1000
	random := r.random()
	d.Policy.MeanShare = make([]float64, len(grid))
	for range draws {
		for j, point := range space.Points(random, found.Draw(random)) {
			d.Policy.MeanShare[nearestPoint(r.Model, grid, point)] += space.Units[j] / float64(r.Units) / draws
		}
	}
	return nil
}

// nearestPoint measures each factor as a part of its range.
func nearestPoint(m experiment.Model, points [][]float64, to []float64) int {
	nearest, least := 0, math.Inf(1)
	for j, point := range points {
		distance := 0.0
		for i, factor := range m.Factors {
			gap := (point[i] - to[i]) / (factor.Max - factor.Min)
			distance += gap * gap
		}
		if distance < least {
			nearest, least = j, distance
		}
	}
	return nearest
}
