package simulate

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"temper/internal/analysis"
	"temper/internal/analysis/model"
	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/robustbed"
)

// Further policies, for worlds with segments.
const (
	// Personalize is the goal earn with a split for each segment.
	Personalize Policy = "personalize"
	// SeparateThompson is Thompson sampling in each combination of values, from its own counts alone.
	SeparateThompson Policy = "separate_thompson"
)

// segmentSummary holds means over the runs.
type segmentSummary struct {
	regret float64
	// differs and unhealthy are the shares of runs in which that was ever so.
	differs, unhealthy float64
	// coverage is that of the arms' overall lifts at the end, and segmentCoverage that of their lifts by the first attribute.
	coverage, segmentCoverage float64
}

func runSegments(ctx context.Context, policy Policy, w segmentWorld, options Options) (mean segmentSummary, err error) {
	if err := cmp.Or(options.validate(), w.validate()); err != nil {
		return mean, err
	}
	runs, combinations := make([]segmentSummary, options.Runs), w.combinations()
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for run := 0; run < options.Runs && running.Err() == nil; run++ {
		group.Go(func() (err error) {
			t := &segmentTraffic{traffic: newTraffic(w.World, options.Seed, run), world: w, combinations: combinations}
			if policy == SeparateThompson {
				t.runSeparately()
			} else {
				runs[run], err = t.runTemper(policy)
			}
			if runs[run].regret = t.regret; options.Progress != nil {
				options.Progress()
			}
			return err
		})
	}
	err = cmp.Or(group.Wait(), ctx.Err())
	for _, r := range runs {
		n := float64(len(runs))
		mean = segmentSummary{
			mean.regret + r.regret/n, mean.differs + r.differs/n, mean.unhealthy + r.unhealthy/n, mean.coverage + r.coverage/n, mean.segmentCoverage + r.segmentCoverage/n,
		}
	}
	return mean, err
}

func (t *segmentTraffic) runSeparately() {
	players := make([]rival, len(t.combinations))
	for i := range players {
		players[i].arms = make([]rivalArm, len(t.Rates))
	}
	for look := range t.looks() {
		t.draw(look, func(i int) []float64 {
			probability, _ := robustbed.ProbabilityBest(players[i].beliefs())
			return thompsonSplit(probability)
		}, func(i, arm int, units, conversions float64) {
			players[i].arms[arm].units += units
			players[i].arms[arm].conversions += conversions
		})
	}
}

func (t *segmentTraffic) runTemper(policy Policy) (r segmentSummary, err error) {
	player, err := t.newTemper(policy)
	if err != nil {
		return r, err
	}
	outlook, err := player.start()
	for look := 0; look < t.looks() && err == nil; look++ {
		t.observe(look, &player.Input)
		player.Now = firstMidnight.Add(time.Duration(86400*(look+1)/t.Recomputes) * time.Second)
		outlook, err = player.decide()
		r.differs, r.unhealthy = max(r.differs, oneIf(outlook.Differs)), max(r.unhealthy, oneIf(outlook.State == analysis.Unhealthy))
	}
	if err != nil {
		return r, err
	}
	decision, err := analysis.Decide(player.Input)
	if err != nil {
		return r, err
	}
	r.coverage = liftCoverage(decision.Report.Arms, t.world.overallRates())
	for value, segment := range decision.Report.Segments[0].Values {
		r.segmentCoverage += liftCoverage(segment.Arms, t.world.rates(value)) / float64(len(t.world.shares[0]))
	}
	return r, nil
}

func liftCoverage(arms []analysis.ArmReport, rates []float64) (share float64) {
	for k, arm := range arms[1:] {
		share += covers(intervalOf(arm.Lift), rates[k+1]/rates[0]-1) / float64(len(arms)-1)
	}
	return share
}

func (t *segmentTraffic) newTemper(policy Policy) (*temper, error) {
	goal := experiment.Goal(policy)
	if policy == Personalize {
		goal = experiment.Earn
	}
	player, err := newTemper(goal, t.World)
	if err != nil {
		return nil, err
	}
	player.Experiment.Personalize = policy == Personalize
	for i, shares := range t.world.shares {
		attribute := counting.Attribute{Name: attributeName(i), Segments: make([]counting.Segment, len(shares))}
		for value := range shares {
			attribute.Segments[value].Value = strconv.Itoa(value)
		}
		player.Experiment.Segments, player.Attributes = append(player.Experiment.Segments, attribute.Name), append(player.Attributes, attribute)
	}
	return player, player.Experiment.Normalize()
}

// observe stands in for the allocator and the worker: it assigns the units before a look, and tallies them.
func (t *segmentTraffic) observe(look int, in *model.Input) {
	policy, strata := in.Policy(), make([]int32, len(t.combinations))
	t.draw(look, func(i int) []float64 {
		strata[i] = policy.Strata.OfSegment(t.combinations[i].segment)
		return policy.SplitOf(strata[i])
	}, func(i, arm int, units, conversions float64) {
		cell := counting.Cell{Period: policy.Version, Day: counting.DayOf(in.Now), Stratum: strata[i], Arm: int32(arm)}
		moments := counting.Moments{Units: int64(units), Sum: conversions, Spread: conversions - conversions*conversions/units}
		addTo(&in.Tallies, cell, moments)
		for a, value := range t.combinations[i].values {
			addTo(&in.Attributes[a].Segments[value].Cells, cell, moments)
			for b, other := range t.combinations[i].values[:a] {
				in.Attributes[a].AddShared(value, in.Attributes[b], other, cell.Arm, units)
			}
		}
	})
}

// addTo keeps the tallies in order. The cell is of the latest period and day.
func addTo(tallies *[]counting.Tally, cell counting.Cell, moments counting.Moments) {
	at := len(*tallies)
	for at > 0 && (*tallies)[at-1].Compare(cell) >= 0 {
		at--
	}
	if at == len(*tallies) || (*tallies)[at].Cell != cell {
		*tallies = slices.Insert(*tallies, at, counting.Tally{Cell: cell, Metrics: make([]counting.Moments, 1)})
	}
	tally := &(*tallies)[at]
	tally.Entered, tally.Metrics[0] = tally.Entered+moments.Units, tally.Metrics[0].Plus(moments)
}
