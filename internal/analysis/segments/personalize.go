package segments

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"temper/internal/allocation"
	"temper/internal/analysis/model"
	"temper/internal/experiment"
	"temper/internal/robustbed"
)

const (
	// Segments whose chances of each arm being best are within sameChances of each other, in total variation, share a split.
	// Each split has tallies of its own, so there are at most mostStrata.
	sameChances = 0.1
	mostStrata  = 12
)

// Plan is a split for each segment.
type Plan struct {
	// Split is the average over all units, and is for those in no stratum.
	Split  []float64
	Strata allocation.Strata
	// Move is the share of the traffic that would change arms, against the policy in force.
	Move float64
	// Inputs follows Strata, and is enough to compute each split again.
	Inputs []StratumInputs
}

// StratumInputs is what one stratum's split was computed from. Its lists follow the arms that are neither retired nor harmful.
type StratumInputs struct {
	Horizon         float64   `json:"horizon"`
	ProbabilityBest []float64 `json:"probability_best"`
	// KnownUnits is how many units each arm's belief is worth, with what it borrows.
	KnownUnits []float64 `json:"known_units"`
}

// stratum holds sums over its cells, weighted by their units.
type stratum struct {
	StratumInputs
	units  float64
	centre []float64
}

// Personalize gives each segment a split for the goal earn, under the settings of the whole experiment's proposal.
// It has no strata where the segments all call for much the same, and that proposal then stands.
func Personalize(in model.Input, studies []*Study, whole model.Proposal, finish func(split []float64)) Plan {
	active := experiment.ActiveArms(in.Experiment.Arms)
	open := whole.Open(active)
	all := cells(studies, open)
	chances, traffic := make([][]float64, len(all)), 0.0
	for i, c := range all {
		beliefs := make([]robustbed.Belief, len(open))
		for j, arm := range open {
			beliefs[j] = robustbed.Normal{Centre: c.merit[arm], SD: math.Sqrt(c.variance[arm])}
		}
		chances[i], _ = robustbed.ProbabilityBest(beliefs)
		traffic += c.units
	}
	plan, strata := Plan{Split: whole.Split}, gather(all, chances, open)
	if len(strata) > 1 {
		plan.Split = make([]float64, len(whole.Split))
		for _, s := range strata {
			// A stratum that borrows much is taught by the others' further units too.
			s.Horizon = whole.Horizon * min(max(floats.Sum(s.KnownUnits), s.units)/traffic, 1)
			split := s.split(in.Experiment.Arms, active, whole)
			finish(split)
			floats.AddScaled(plan.Split, s.units/traffic, split)
			plan.Strata, plan.Inputs = append(plan.Strata, allocation.Stratum{Split: split}), append(plan.Inputs, s.StratumInputs)
		}
		list(plan.Strata, all)
	}
	before, after := in.Policy(), allocation.Policy{Split: plan.Split, Strata: plan.Strata}
	if len(all) == 0 || len(before.Split) != len(plan.Split) {
		plan.Move = model.Move(before.Split, plan.Split)
		return plan
	}
	for _, c := range all {
		plan.Move += c.units / traffic * model.Move(splitOf(before, c.Segment), splitOf(after, c.Segment))
	}
	return plan
}

// gather joins each cell to a larger one with much the same chances, and notes its place among the strata.
func gather(all []cell, chances [][]float64, open []int) (strata []*stratum) {
	bySize := make([]int, len(all))
	for i := range bySize {
		bySize[i] = i
	}
	slices.SortStableFunc(bySize, func(a, b int) int { return cmp.Compare(all[b].units, all[a].units) })
	for radius := sameChances; strata == nil && len(all) > 0 || len(strata) > mostStrata; radius *= 1.5 {
		strata = nil
		for _, i := range bySize {
			nearest, gap := -1, math.Inf(1)
			for at, s := range strata {
				if move := model.Move(s.centre, chances[i]); move < gap {
					nearest, gap = at, move
				}
			}
			if gap > radius && (all[i].units >= model.LeastUnits || nearest < 0) {
				nearest = len(strata)
				strata = append(strata, &stratum{centre: chances[i], StratumInputs: StratumInputs{ProbabilityBest: make([]float64, len(open)), KnownUnits: make([]float64, len(open))}})
			}
			all[i].stratum = nearest
			strata[nearest].units += all[i].units
		}
	}
	for i, c := range all {
		s := strata[c.stratum]
		floats.AddScaled(s.ProbabilityBest, c.units/s.units, chances[i])
		for j, arm := range open {
			s.KnownUnits[j] += c.units / s.units * c.noise / c.variance[arm]
		}
	}
	return strata
}

func (s *stratum) split(arms []experiment.Arm, active []int, p model.Proposal) []float64 {
	open := p.Open(active)
	p.Horizon = s.Horizon
	return p.Solved(arms, active, model.Relevance(experiment.Earn, s.ProbabilityBest, nil), func(arm int, least, most float64, steps int) []float64 {
		curve := floats.Span(make([]float64, steps+1), least, most)
		for step, units := range curve {
			curve[step] = math.Log1p(units/max(s.KnownUnits[slices.Index(open, arm)], 1)) / 2
		}
		return curve
	}).Split
}

// list puts each cell's segment in its stratum, unless the wider segment around it is there too.
func list(strata allocation.Strata, all []cell) {
	for i, c := range all {
		if c.within == i || all[c.within].stratum != c.stratum {
			strata[c.stratum].Segments = append(strata[c.stratum].Segments, c.Segment)
		}
	}
}

// Leaders gives all of each segment's traffic to the best of the open arms there. Units in no such segment get the arm rest.
func Leaders(studies []*Study, arms int, open []int, rest int) allocation.Strata {
	all, strata := cells(studies, open), make(allocation.Strata, arms)
	for i, c := range all {
		all[i].stratum = slices.MaxFunc(open, func(a, b int) int { return cmp.Compare(c.merit[a], c.merit[b]) })
	}
	list(strata, all)
	strata[rest].Segments = append(strata[rest].Segments, allocation.Segment{})
	for arm := range strata {
		strata[arm].Split = make([]float64, arms)
		strata[arm].Split[arm] = 1
	}
	return slices.DeleteFunc(strata, func(s allocation.Stratum) bool { return len(s.Segments) == 0 })
}
