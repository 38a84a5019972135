package model

import (
	"iter"
	"slices"
	"time"

	"temper/internal/allocation"
	"temper/internal/counting"
	"temper/internal/experiment"
)

// Input is all that a decision may depend on.
type Input struct {
	Experiment experiment.Experiment
	// Tallies is ordered by source, period, day, stratum and arm.
	Tallies []counting.Tally
	// ControlAtRetirement has, by each retired arm's index, the control's live cells as they stood at that retirement.
	// They are what the arm's own cells can be compared with, since both stop counting at one moment.
	ControlAtRetirement map[int32][]counting.Tally
	// Attributes has the primary metric's tallies by segment, as they were observed.
	Attributes []counting.Attribute
	// Caps follows Definition.Metrics, and has the cap in force or 0. It may be nil.
	Caps []float64
	// ImportedPoints holds, in the user's units, imported points that are not the experiment's own.
	ImportedPoints [][]float64
	// Policies holds every version so far, oldest first. It is empty at creation.
	Policies allocation.Policies
	Now      time.Time
	// Change says in words what a person just did, if anything. A change publishes at once.
	Change string
	// Noiseless says that the tallies hold expected outcomes, as a forecast's do, and so fit a shape better than real ones would.
	Noiseless bool

	// Once Adjusted has changed a metric, adjustments follows Definition.Metrics.
	adjustments []*Adjustment
}

// cutShort says whether a cell's units stopped counting when their arm was retired. The other
// arms' units went on converting, so no fit may compare the two.
func (in *Input) cutShort(cell counting.Cell) bool {
	_, retired := in.Experiment.RetiredAt[cell.Arm]
	return retired && cell.Live()
}

// Outcomes visits the tallies that a fit may read, with their moments on one metric, less the covariates.
func (in *Input) Outcomes(tallies []counting.Tally, metric int) iter.Seq2[*counting.Tally, counting.Moments] {
	return func(yield func(*counting.Tally, counting.Moments) bool) {
		for i := range tallies {
			tally := &tallies[i]
			usable := metric < len(tally.Metrics) && tally.Metrics[metric].Units > 0 && !in.cutShort(tally.Cell)
			if usable && !yield(tally, Plain(tally.Metrics[metric])) {
				return
			}
		}
	}
}

// Widened gives each version of the split a share of 0 for the arms that were added after it.
func (in Input) Widened() Input {
	if len(in.Experiment.AddedAt) == 0 {
		return in
	}
	return in.WithSplits(func(split []float64) []float64 {
		return slices.Concat(split, make([]float64, max(len(in.Experiment.Arms)-len(split), 0)))
	})
}

// WithSplits gives a copy in which every split of every version has been replaced.
func (in Input) WithSplits(replace func(split []float64) []float64) Input {
	in.Policies = slices.Clone(in.Policies)
	for i := range in.Policies {
		policy := &in.Policies[i]
		policy.Split = replace(policy.Split)
		policy.Strata = slices.Clone(policy.Strata)
		for s, stratum := range policy.Strata {
			policy.Strata[s].Split = replace(stratum.Split)
		}
	}
	return in
}

// Policy gives the policy in force, or the zero one at creation.
func (in Input) Policy() allocation.Policy {
	if len(in.Policies) == 0 {
		return allocation.Policy{}
	}
	return in.Policies[len(in.Policies)-1]
}
