package analysis

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"temper/internal/allocation"
	"temper/internal/analysis/model"
	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/robustbed"
)

// mismatchEvidence keeps false alarms under 1 in 200 runs, however long and
// closely they are watched. An alarm blocks the verdict, so it must be rare.
const mismatchEvidence = 200

// imbalance is the evidence that some units did not follow the split that they should have.
type imbalance struct {
	robustbed.Imbalance
	imported bool
	// segment is nil for all units.
	segment allocation.Segment
}

func (i *imbalance) mismatched() bool { return i != nil && i.LogEvidence >= math.Log(mismatchEvidence) }

// worstImbalance gives the plainest one, of live or imported units, overall or in a segment.
// All segments together have the whole's rate of false alarms.
func (a *analysis) worstImbalance() (worst *imbalance) {
	measure := func(tallies []counting.Tally, segment allocation.Segment, looks int) {
		for source, intakes := range [][]robustbed.Intake{a.liveIntakes(tallies), a.importedIntakes(tallies)} {
			if len(intakes) == 0 {
				continue
			}
			own := &imbalance{robustbed.MeasureImbalance(intakes, len(intakes[0].Shares)), source > 0, segment}
			own.LogEvidence -= math.Log(float64(looks))
			if worst == nil || own.LogEvidence > worst.LogEvidence {
				worst = own
			}
		}
	}
	measure(a.Tallies, nil, 1)
	for _, study := range a.studies {
		for _, segment := range study.Segments {
			measure(segment.Cells, allocation.Segment{study.Name: segment.Value}, a.segments)
		}
	}
	return worst
}

// importedIntakes is nil unless the goal is fixed, since only then does the definition say what split a file had.
func (a *analysis) importedIntakes(tallies []counting.Tally) []robustbed.Intake {
	if a.Experiment.Goal != experiment.Fixed || a.status.OpenToImports {
		return nil
	}
	units := make([]float64, len(a.arms))
	for _, tally := range tallies {
		if !tally.Live() && !a.arms[tally.Arm].Retired {
			units[tally.Arm] += float64(tally.Entered)
		}
	}
	if floats.Sum(units) == 0 {
		return nil
	}
	// An arm that was added afterwards was not in the files' test.
	shares := a.Experiment.FixedSplit()
	for arm := range a.Experiment.AddedAt {
		if units[arm] == 0 {
			shares[arm] = 0
		}
	}
	if sum := floats.Sum(shares); sum > 0 {
		floats.Scale(1/sum, shares)
	}
	return []robustbed.Intake{{Units: units, Shares: shares}}
}

// liveIntakes holds each period's and stratum's units against the split under which they were assigned.
func (a *analysis) liveIntakes(tallies []counting.Tally) []robustbed.Intake {
	var intakes []robustbed.Intake
	sameSplit := func(a, b counting.Cell) bool { return a.Period == b.Period && a.Stratum == b.Stratum }
	for group := range model.Runs(tallies, sameSplit) {
		split := a.Policies.Of(group[0].Period).SplitOf(group[0].Stratum)
		units := make([]float64, len(split))
		for _, tally := range group {
			if tally.Live() && int(tally.Arm) < len(units) {
				units[tally.Arm] += float64(tally.Entered)
			}
		}
		if len(split) == len(a.Policy().Split) && floats.Sum(units) > 0 {
			intakes = append(intakes, robustbed.Intake{Units: units, Shares: split})
		}
	}
	return intakes
}
