package analysis

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"

	"temper/internal/allocation"
	"temper/internal/analysis/prose"
	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/robustbed"
)

// mismatchEvidence keeps false alarms under 1 in 200 runs, however long and
// closely they are watched. An alarm blocks the verdict, so it must be rare.
const mismatchEvidence = 200

// sampleRatio compares the arms' units with the splits that they should follow. Each part is nil without such units.
type sampleRatio struct {
	live, imported *robustbed.Imbalance
	// among names the segment that the parts are of, or is empty for the whole.
	among string
}

// sampleRatio gives the segment with the plainest mismatch, if that is plainer than the whole's. All segments together have the whole's rate of false alarms.
func (a *analysis) sampleRatio() sampleRatio {
	worst, segments := sampleRatio{live: a.liveImbalance(a.Tallies), imported: a.importedImbalance(a.Tallies)}, 0
	for _, study := range a.studies {
		segments += len(study.Segments)
	}
	for _, study := range a.studies {
		for _, segment := range study.Segments {
			own := sampleRatio{live: a.liveImbalance(segment.Cells), imported: a.importedImbalance(segment.Cells)}
			for _, part := range [...]*robustbed.Imbalance{own.live, own.imported} {
				if part != nil {
					part.LogEvidence -= math.Log(float64(segments))
				}
			}
			if own.mismatched() && own.logEvidence() > worst.logEvidence() {
				worst = sampleRatio{own.live, own.imported, " whose " + allocation.Segment{study.Name: segment.Value}.String() + ","}
			}
		}
	}
	return worst
}

func (r sampleRatio) logEvidence() float64 {
	none := &robustbed.Imbalance{}
	return max(cmp.Or(r.live, none).LogEvidence, cmp.Or(r.imported, none).LogEvidence)
}

// importedImbalance is nil unless the goal is fixed, since only then does the definition say what split a file had.
// A curve's file brings points of its own.
func (a *analysis) importedImbalance(tallies []counting.Tally) *robustbed.Imbalance {
	if a.Experiment.Goal != experiment.Fixed || a.Experiment.Type.OnPoints() {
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
	return new(robustbed.MeasureImbalance([]robustbed.Intake{{Units: units, Shares: shares}}, len(units)))
}

// liveImbalance holds each period's and stratum's units against the split under which they were assigned.
func (a *analysis) liveImbalance(tallies []counting.Tally) *robustbed.Imbalance {
	arms := len(a.Policy().Split)
	var intakes []robustbed.Intake
	var last counting.Cell
	var units []float64
	for i := range tallies {
		tally := &tallies[i]
		if !tally.Live() || tally.Entered == 0 {
			continue
		}
		if tally.Period != last.Period || tally.Stratum != last.Stratum {
			last, units = tally.Cell, nil
			if split := a.Policies.Of(tally.Period).SplitOf(tally.Stratum); len(split) == arms && arms > 0 {
				units = make([]float64, arms)
				intakes = append(intakes, robustbed.Intake{Units: units, Shares: split})
			}
		}
		if int(tally.Arm) < len(units) {
			units[tally.Arm] += float64(tally.Entered)
		}
	}
	if len(intakes) == 0 {
		return nil
	}
	return new(robustbed.MeasureImbalance(intakes, arms))
}

func mismatch(i *robustbed.Imbalance) bool {
	return i != nil && i.LogEvidence >= math.Log(mismatchEvidence)
}

func (r sampleRatio) mismatched() bool { return mismatch(r.live) || mismatch(r.imported) }

func (r sampleRatio) check(arms []ArmReport) Check {
	check := Check{Check: "sample_ratio", OK: !r.mismatched()}
	switch {
	case r == sampleRatio{}:
		check.Detail = "There are no units to check. Imported units are checked only on named arms with the goal fixed, which says what their split was."
	case check.OK:
		check.Detail = "Each arm got its share of the units."
	case mismatch(r.live):
		check.Detail = prose.Sprintf("The arm %s has %.0f live units%s where the split should have given it about %.0f. "+
			"Look for a page, redirect or trigger that fails or fires differently for one arm.", arms[r.live.Arm].Key, r.live.Units, r.among, r.live.Expected)
	default:
		check.Detail = prose.Sprintf("The arm %s has %.0f imported units%s where the fixed split should have given it about %.0f. "+
			"Look for rows that were lost on the way, or set the weights that the test really had.", arms[r.imported.Arm].Key, r.imported.Units, r.among, r.imported.Expected)
	}
	return check
}
