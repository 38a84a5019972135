package analysis

import (
	"cmp"
	"math"
	"slices"

	"temper/internal/allocation"
	"temper/internal/analysis/prose"
	"temper/internal/counting"
	"temper/internal/robustbed"
)

// mismatchEvidence keeps false alarms under 1 in 200 runs, however long and
// closely they are watched. An alarm blocks the verdict, so it must be rare.
const mismatchEvidence = 200

// sampleRatio compares live units with the splits under which they were assigned.
type sampleRatio struct {
	robustbed.Imbalance
	periods int
}

func (a *analysis) sampleRatio() sampleRatio {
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
		return sampleRatio{}
	}
	return sampleRatio{robustbed.MeasureImbalance(intakes, arms), len(intakes)}
}

func (r sampleRatio) mismatched() bool { return r.LogEvidence >= math.Log(mismatchEvidence) }

func (r sampleRatio) check(arms []ArmReport) Check {
	check := Check{Check: "sample_ratio", OK: !r.mismatched()}
	switch {
	case r.periods == 0:
		check.Detail = "There are no live units to check. Imported units are not checked, as their split is unknown."
	case check.OK:
		check.Detail = "Each arm got its share of the units."
	default:
		check.Detail = prose.Sprintf("The arm %s has %.0f live units where the split should have given it about %.0f. "+
			"Look for a page, redirect or trigger that fails or fires differently for one arm.", arms[r.Arm].Key, r.Units, r.Expected)
	}
	return check
}
