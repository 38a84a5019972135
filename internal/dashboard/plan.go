package dashboard

import (
	"cmp"
	"math"
	"slices"

	"temper/internal/analysis"
	"temper/internal/dashboard/form"
	"temper/internal/experiment"
	"temper/internal/planner"
)

const mostPlannedRows = 12

// planView is the first split and the forecast of a definition that is not stored.
type planView struct {
	experiment.Definition
	// Forecast is nil until the guesses are filled in.
	Forecast *planner.Forecast
	Shares   []plannedShare
	// Unlisted counts the arms with the smallest shares, which are left out of Shares.
	Unlisted int
}

type plannedShare struct {
	Key   string
	Share float64
	// Bar is the share as a percentage of the largest.
	Bar float64
}

func preview(r *request) (page, error) {
	plan, err := planOf(r.form)
	if plan == nil {
		return page{}, err
	}
	return definitionPage(r, "New experiment", createView{Plan: plan})
}

// planOf is nil when the form has errors.
func planOf(f *form.Form) (*planView, error) {
	plan := &planView{Definition: f.Definition()}
	// A plan does not depend on these names, so it need not wait for them.
	plan.Key, plan.Event = "plan", cmp.Or(plan.Event, "metric")
	guess, guessed := readGuess(f, plan.Type)
	if f.Failed() {
		return nil, nil
	}
	if err := plan.Normalize(); err != nil {
		return nil, err
	}
	if guessed {
		forecast, err := planner.ForecastOf(plan.Definition, guess)
		if err != nil {
			return nil, err
		}
		plan.Forecast = &forecast
	}
	first, err := analysis.Decide(analysis.Input{Experiment: experiment.Experiment{Definition: plan.Definition}})
	if err != nil {
		return nil, err
	}
	largest := slices.Max(first.Split)
	for _, arm := range first.Report.Arms {
		plan.Shares = append(plan.Shares, plannedShare{arm.Key, arm.Share, math.Round(1e4*arm.Share/largest) / 100})
	}
	if len(plan.Shares) > mostPlannedRows {
		slices.SortStableFunc(plan.Shares, func(a, b plannedShare) int { return cmp.Compare(b.Share, a.Share) })
		plan.Shares, plan.Unlisted = plan.Shares[:mostPlannedRows], len(plan.Shares)-mostPlannedRows
	}
	return plan, nil
}

// readGuess says whether every guess that the type needs is given.
func readGuess(f *form.Form, model experiment.Type) (guess planner.Guess, complete bool) {
	var baseline *float64
	lift, daily, sd := f.Number("lift"), f.Number("daily_units"), new(0.0)
	if model != "" && !model.Converts() {
		baseline, sd = f.Number("mean"), f.Number("sd")
	} else if baseline = f.Number("rate"); baseline != nil {
		*baseline /= 100
	}
	if baseline == nil || lift == nil || daily == nil || sd == nil {
		return guess, false
	}
	return planner.Guess{Baseline: *baseline, SD: *sd, Lift: *lift / 100, DailyUnits: *daily}, true
}
