package results

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"temper/internal/analysis"
)

// colours is how many arms the stylesheet can tell apart.
const colours = 7

// armLabel names an arm in tables and plots. Its number does what its colour does, for any reader.
type armLabel struct {
	Key    string
	Number int
	// Colour is a class, which is "other" for the arms that get none.
	Colour                   string
	Control, Leader, Retired bool
}

func labelArms(report analysis.Report) []armLabel {
	labels := make([]armLabel, len(report.Arms))
	for k, arm := range report.Arms {
		labels[k] = armLabel{arm.Key, k + 1, "other", k == report.ControlArm(), isLeader(report, k), arm.Retired}
	}
	for colour, k := range foremost(report, colours) {
		labels[k].Colour = fmt.Sprint("colour", colour)
	}
	return labels
}

func isLeader(report analysis.Report, k int) bool {
	return report.Verdict.Leader != nil && *report.Verdict.Leader == report.Arms[k].Key
}

// foremost picks the control, the leader, those that harm a guardrail and then the arms with the least expected loss, and lists them in their own order.
func foremost(report analysis.Report, most int) []int {
	harms := report.Harms()
	ranked, losses := make([]int, len(report.Arms)), make([]float64, len(report.Arms))
	for k, arm := range report.Arms {
		ranked[k], losses[k] = k, math.Inf(1)
		if k == report.ControlArm() || isLeader(report, k) {
			losses[k] = math.Inf(-1)
		} else if slices.ContainsFunc(harms, func(harm analysis.Harm) bool { return harm.Arm == arm.Key }) {
			losses[k] = -math.MaxFloat64
		} else if arm.ExpectedLoss != nil && report.Units > 0 {
			losses[k] = *arm.ExpectedLoss
		}
	}
	slices.SortStableFunc(ranked, func(a, b int) int { return cmp.Compare(losses[a], losses[b]) })
	return slices.Sorted(slices.Values(ranked[:min(most, len(ranked))]))
}
