package planner

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"temper/internal/experiment"
	"temper/internal/robustbed/nested"
)

const (
	// maxSearchWork is the budget of one search. Its unit is a draw of one arm's rate, about 0.1 µs.
	maxSearchWork = 200_000_000
	// usualSearchWork sets the number of estimates when the request gives none.
	usualSearchWork = 20_000_000
	// estimateOverhead is the work of choosing a design and learning from its estimate, in draws from the prior.
	estimateOverhead = 256

	leastEstimates, usualEstimates = 100, 4000
	defaultOuter, defaultInner     = 32, 64
	mostDraws                      = 100_000
	defaultDelta                   = 0.05
)

func (r DesignRequest) checkSearch() error {
	if r.Estimator == NestedMC {
		return cmp.Or(
			experiment.Within("outer", r.Outer, 1, mostDraws),
			experiment.Within("inner", r.Inner, 2, mostDraws),
			experiment.Within("estimates", r.Estimates, leastEstimates, maxSearchWork/estimateOverhead),
			experiment.Within("delta", r.Delta, 1e-9, 0.5),
		)
	}
	for _, field := range []struct {
		name  string
		given bool
	}{{"outer", r.Outer != nil}, {"inner", r.Inner != nil}, {"estimates", r.Estimates != nil}, {"delta", r.Delta != nil}, {"seed", r.Seed != nil}} {
		if field.given {
			return experiment.Invalid(field.name, `belongs to nested Monte Carlo; remove it or set "estimator": "nested_mc"`)
		}
	}
	return nil
}

// searchSpace runs the search if it is within budget, and fills in what of the design does
// not depend on the kind of space. drawWork is the work of one draw from the prior.
func (r DesignRequest) searchSpace(ctx context.Context, d *Design, space nested.Space, drawWork int64) (nested.SearchResult, error) {
	outer, inner, delta := experiment.SettingOr(r.Outer, defaultOuter), experiment.SettingOr(r.Inner, defaultInner), experiment.SettingOr(r.Delta, defaultDelta)
	workEach := (outer*inner + estimateOverhead) * drawWork
	estimates := experiment.SettingOr(r.Estimates, min(max(usualSearchWork/workEach, leastEstimates), usualEstimates))
	switch allowed := maxSearchWork / workEach; {
	case allowed < leastEstimates:
		return nested.SearchResult{}, experiment.Invalid("outer", "outer × inner is %d, and the planner's budget allows %d for this model; lower them%s",
			outer*inner, maxSearchWork/leastEstimates/drawWork-estimateOverhead, r.otherWay())
	case allowed < estimates:
		return nested.SearchResult{}, experiment.Invalid("estimates", "the planner's budget allows %d for this model at this outer and inner; lower one of the three", allowed)
	}

	estimator := nested.Estimator{Alpha: d.Alpha, Outer: int(outer), Inner: int(inner)}
	found, err := estimator.Search(ctx, r.random(), space, d.Lambda, int(estimates))
	if err != nil {
		return found, err
	}
	d.Best.Information, d.Policy.ExpectedInformation, d.Policy.KL = &found.AtBest, &found.Expected, found.KL
	if bound, ok := estimator.Bound(found, d.Lambda, delta); ok {
		d.Bound = &DesignBound{bound, delta, describeBound(bound, delta)}
	}
	return found, nil
}

func (r DesignRequest) random() *rand.Rand {
	return rand.New(rand.NewPCG(experiment.SettingOr(r.Seed, 0), 1))
}

// saturationWarning speaks up once an estimate nears its ceiling, where all good designs look alike.
func (r DesignRequest) saturationWarning(estimate float64) *string {
	ceiling := math.Log(float64(experiment.SettingOr(r.Inner, defaultInner)))
	if estimate < 0.6*ceiling {
		return nil
	}
	return new(fmt.Sprintf("No estimate can exceed log(inner) = %.3g nats, and this one is near that. It understates the information, "+
		"and the search may miss the best design. Raise inner%s.", ceiling, r.otherWay()))
}

// otherWay ends a piece of advice about nested Monte Carlo.
func (r DesignRequest) otherWay() string {
	if r.Type == experiment.Logistic {
		return ", or plan for fewer units or terms"
	}
	return ", or use the exact estimator"
}

func describeBound(b nested.Bound, delta float64) string {
	const empty = "The bound is below zero, so it guarantees nothing. "
	switch {
	case b.Lower > 0:
		return fmt.Sprintf("With probability %.9g, the policy teaches at least %.3g nats.", 1-delta, b.Lower)
	case b.Noise > b.Complexity:
		return empty + "Most is lost to the estimator's noise: raise outer, or lower lambda."
	}
	return empty + "Most is lost to the complexity term: raise lambda, and outer with it."
}
