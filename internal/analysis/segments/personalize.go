package segments

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"temper/internal/allocation"
	"temper/internal/analysis/model"
	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/robustbed"
	"temper/internal/robustbed/twoway"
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
	var traffic float64
	for _, c := range all {
		beliefs := make([]robustbed.Belief, len(open))
		for j, arm := range open {
			beliefs[j] = robustbed.Normal{Centre: c.merit[arm], SD: math.Sqrt(c.variance[arm])}
		}
		c.chances, _ = robustbed.ProbabilityBest(beliefs)
		traffic += c.units
	}
	plan, strata := Plan{Split: whole.Split}, gather(all, open)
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
func gather(all []*cell, open []int) (strata []*stratum) {
	bySize := slices.SortedStableFunc(slices.Values(all), largestFirst)
	for radius := sameChances; strata == nil && len(all) > 0 || len(strata) > mostStrata; radius *= 1.5 {
		strata = nil
		for _, c := range bySize {
			nearest, gap := -1, math.Inf(1)
			for at, s := range strata {
				if move := model.Move(s.centre, c.chances); move < gap {
					nearest, gap = at, move
				}
			}
			if gap > radius && (c.units >= model.LeastUnits || nearest < 0) {
				nearest = len(strata)
				strata = append(strata, &stratum{centre: c.chances, StratumInputs: StratumInputs{ProbabilityBest: make([]float64, len(open)), KnownUnits: make([]float64, len(open))}})
			}
			c.stratum = nearest
			strata[nearest].units += c.units
		}
	}
	for _, c := range all {
		s := strata[c.stratum]
		floats.AddScaled(s.ProbabilityBest, c.units/s.units, c.chances)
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
func list(strata allocation.Strata, all []*cell) {
	for _, c := range all {
		if c.within == nil || c.within.stratum != c.stratum {
			strata[c.stratum].Segments = append(strata[c.stratum].Segments, c.Segment)
		}
	}
}

// Leaders gives all of each segment's traffic to the best of the open arms there. Units in no such segment get the arm rest.
func Leaders(studies []*Study, arms int, open []int, rest int) allocation.Strata {
	all, strata := cells(studies, open), make(allocation.Strata, arms)
	for _, c := range all {
		c.stratum = slices.MaxFunc(open, func(a, b int) int { return cmp.Compare(c.merit[a], c.merit[b]) })
	}
	list(strata, all)
	strata[rest].Segments = append(strata[rest].Segments, allocation.Segment{})
	for arm := range strata {
		strata[arm].Split = make([]float64, arms)
		strata[arm].Split[arm] = 1
	}
	return slices.DeleteFunc(strata, func(s allocation.Stratum) bool { return len(s.Segments) == 0 })
}

// mostCellArms bounds the cells times the arms, and so the time that a decision takes.
const mostCellArms = 2000

// cell is a set of units that may get a split of its own: those with one value of an attribute, or of each of two.
type cell struct {
	allocation.Segment
	// within is the cell with only this one's first attribute, or nil.
	within *cell
	// units leaves out those of narrower cells.
	units float64
	// merit and variance follow the arms. Merit is a fraction of the level, and more is better.
	merit, variance []float64
	// noise is the variance of one unit's outcome on that scale.
	noise float64
	// chances has each open arm's of being best, and stratum is the index of the one that the cell is put in.
	chances []float64
	stratum int
}

// cells divides the units by the attribute that matters most, and then by the one that adds most to it.
// A cell comes after the one that it is within. There are none until every open arm has been compared.
func cells(studies []*Study, open []int) (all []*cell) {
	if len(studies) == 0 {
		return nil
	}
	first := slices.MaxFunc(studies, func(a, b *Study) int { return cmp.Compare(a.relevance(), b.relevance()) })
	second, further := first.bestAddition(studies)
	sign := first.metric.Direction.Sign()
	var narrow []*cell
	for v, g := range first.segments {
		beliefs := first.beliefs[v*first.arms:][:first.arms]
		if first.Segments[v].Value == experiment.OtherSegment || g.units < model.LeastUnits ||
			slices.ContainsFunc(open, func(arm int) bool { return math.IsInf(beliefs[arm].Variance, 1) }) {
			continue
		}
		wide := &cell{Segment: allocation.Segment{first.Name: first.Segments[v].Value}, units: g.units, noise: g.variance / (g.level * g.level)}
		for _, b := range beliefs {
			wide.merit, wide.variance = append(wide.merit, sign*b.Mean), append(wide.variance, b.Variance)
		}
		all = append(all, wide)
		if second == nil {
			continue
		}
		for w, share := range second.Mix(first.Attribute, v) {
			c := &cell{Segment: wide.With(second.Name, second.Segments[w].Value), within: wide, units: wide.units * share, noise: wide.noise}
			if second.Segments[w].Value == experiment.OtherSegment || c.units < model.LeastUnits {
				continue
			}
			c.merit, c.variance = slices.Clone(wide.merit), slices.Clone(wide.variance)
			for k, b := range further[w*first.arms:][:first.arms] {
				c.merit[k], c.variance[k] = c.merit[k]+sign*b.Own, c.variance[k]+b.OwnVariance
			}
			narrow = append(narrow, c)
		}
	}
	slices.SortStableFunc(narrow, largestFirst)
	for _, c := range narrow[:min(len(narrow), mostCellArms/first.arms)] {
		c.within.units = max(c.within.units-c.units, 0)
		all = append(all, c)
	}
	return all
}

func largestFirst(a, b *cell) int { return cmp.Compare(b.units, a.units) }

// relevance ranks the attributes. One with a single segment can change no split.
func (s *Study) relevance() float64 {
	if len(s.segments) < 2 {
		return math.Inf(-1)
	}
	return s.finding.LogEvidence
}

// bestAddition gives the attribute that says most beyond this one, and its beliefs about that. It is nil if the evidence is against each.
// Attributes that go together, such as device and browser, would otherwise count one effect twice.
func (s *Study) bestAddition(studies []*Study) (best *Study, beliefs []twoway.Belief) {
	var most twoway.Finding
	for _, other := range studies {
		if other == s {
			continue
		}
		rest := other.estimates
		rest.Estimate = slices.Clone(rest.Estimate)
		for w := range other.segments {
			for v, share := range s.Mix(other.Attribute, w) {
				for k := range s.arms {
					rest.Estimate[w*s.arms+k] -= share * s.beliefs[v*s.arms+k].Own
				}
			}
		}
		if finding := twoway.Weigh(nil, rest); finding.LogEvidence > most.LogEvidence {
			best, most, beliefs = other, finding, finding.Borrow(rest, 1)
		}
	}
	return best, beliefs
}

// Shares gives each of an attribute's segments the split that a policy gives its units on average.
func Shares(policy allocation.Policy, attributes []counting.Attribute, of counting.Attribute) [][]float64 {
	read := slices.DeleteFunc(slices.Clone(attributes), func(a counting.Attribute) bool { return !policy.Strata.Read(a.Name) })
	// Each combination of the values that the policy reads has one split.
	combinations := []allocation.Segment{{}}
	for _, attribute := range read {
		var longer []allocation.Segment
		for _, start := range combinations {
			for _, segment := range attribute.Segments {
				longer = append(longer, start.With(attribute.Name, segment.Value))
			}
		}
		combinations = longer
	}
	splits := make([][]float64, len(combinations))
	for i, combination := range combinations {
		splits[i] = splitOf(policy, combination)
	}
	shares := make([][]float64, len(of.Segments))
	for v := range shares {
		weights := []float64{1}
		for _, attribute := range read {
			var longer []float64
			mix := attribute.Mix(of, v)
			for _, weight := range weights {
				longer = append(longer, floats.ScaleTo(make([]float64, len(mix)), weight, mix)...)
			}
			weights = longer
		}
		shares[v] = floats.ScaleTo(make([]float64, len(policy.Split)), max(1-floats.Sum(weights), 0), policy.Split)
		for i, weight := range weights {
			floats.AddScaled(shares[v], weight, splits[i])
		}
	}
	return shares
}

func splitOf(p allocation.Policy, s allocation.Segment) []float64 {
	return p.SplitOf(p.Strata.OfSegment(s))
}
