package analysis

import (
	"cmp"
	"math"
	"slices"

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
type sampleRatio struct{ live, imported *robustbed.Imbalance }

func (a *analysis) sampleRatio() sampleRatio {
	return sampleRatio{a.liveImbalance(), a.importedImbalance()}
}

// importedImbalance is nil unless the goal is fixed, since only then does the definition say what split a file had.
// A curve's file brings points of its own.
func (a *analysis) importedImbalance() *robustbed.Imbalance {
	if a.Experiment.Goal != experiment.Fixed || a.Experiment.Type.OnPoints() {
		return nil
	}
	units := make([]float64, len(a.arms))
	for _, tally := range a.Tallies {
		if tally.Period <= counting.DatedImport && !a.arms[tally.Arm].Retired {
			units[tally.Arm] += float64(tally.Entered)
		}
	}
	if floats.Sum(units) == 0 {
		return nil
	}
	return new(robustbed.MeasureImbalance([]robustbed.Intake{{Units: units, Shares: a.Experiment.FixedSplit()}}, len(units)))
}

// liveImbalance holds each period's units against the split under which they were assigned.
func (a *analysis) liveImbalance() *robustbed.Imbalance {
	arms := len(a.Policy().Split)
	intakes := make([]robustbed.Intake, 0, len(a.Policies))
	units := make([]float64, len(a.Policies)*arms)
	period, covered := counting.DatedImport, false
	for i := range a.Tallies {
		tally := &a.Tallies[i]
		if tally.Period <= counting.DatedImport || tally.Entered == 0 {
			continue
		}
		if tally.Period != period {
			period = tally.Period
			at, found := slices.BinarySearchFunc(a.Policies, period, func(p allocation.Policy, version int32) int {
				return cmp.Compare(p.Version, version)
			})
			if covered = found && len(a.Policies[at].Split) == arms; covered {
				intakes = append(intakes, robustbed.Intake{Units: units[at*arms : (at+1)*arms], Shares: a.Policies[at].Split})
			}
		}
		if covered && int(tally.Arm) < arms {
			intakes[len(intakes)-1].Units[tally.Arm] += float64(tally.Entered)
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
		check.Detail = prose.Sprintf("The arm %s has %.0f live units where the split should have given it about %.0f. "+
			"Look for a page, redirect or trigger that fails or fires differently for one arm.", arms[r.live.Arm].Key, r.live.Units, r.live.Expected)
	default:
		check.Detail = prose.Sprintf("The arm %s has %.0f imported units where the fixed split should have given it about %.0f. "+
			"Look for rows that were lost on the way, or set the weights that the test really had.", arms[r.imported.Arm].Key, r.imported.Units, r.imported.Expected)
	}
	return check
}
