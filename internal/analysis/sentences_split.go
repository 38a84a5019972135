package analysis

import (
	"strings"

	"gonum.org/v1/gonum/floats"

	"temper/internal/allocation"
	"temper/internal/analysis/model"
	"temper/internal/analysis/prose"
	"temper/internal/experiment"
)

// KeptSplitReason is the reason of a version that a change made without moving the split.
func KeptSplitReason(change string) string {
	return prose.Sentence(change) + " The split stays as it was."
}

// splitReason says why the split moves. ofModel is the reason that the fit gives for a split without strata.
func (a *analysis) splitReason(ofModel string, strata allocation.Strata) string {
	switch starting := a.starting(); {
	case len(starting) > 0:
		return prose.Sprintf("The new arm %s has an even share, %.1f%%, "+
			"until it has had its min_duration and %d units. The goal divides the rest.",
			a.key(starting[0]), 100/float64(len(a.active)), model.LeastUnits)
	case a.imbalance.mismatched() && a.Experiment.Goal != experiment.Fixed:
		return "The split follows the goal, but says nothing of the arms while the check sample_ratio fails."
	case len(strata) > 0:
		return "The split goes by segment: " + a.strataText(strata) + "."
	case len(a.Policy().Strata) > 0:
		return "All segments now share one split. " + ofModel
	}
	return ofModel
}

func (a *analysis) strataText(strata allocation.Strata) string {
	var parts []string
	for _, stratum := range strata {
		var places []string
		for _, segment := range stratum.Segments {
			if len(segment) > 0 {
				places = append(places, "where "+segment.String())
			} else {
				places = append(places, "elsewhere")
			}
		}
		top := floats.MaxIdx(stratum.Split)
		parts = append(parts, prose.Sprintf("%s gets %.0f%% %s", a.key(top), 100*stratum.Split[top], someOf(places)))
	}
	return strings.Join(parts, "; ")
}
