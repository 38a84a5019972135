package model

import (
	"fmt"
	"math"
	"slices"

	"temper/internal/analysis/prose"
	"temper/internal/robustbed"
)

// AlphaOf widens the posteriors by as much as the plain average may miss the lasting gap, over some pairs of arms.
func AlphaOf(pairs []*Lasting) float64 {
	if len(pairs) == 0 {
		return StartingAlpha
	}
	var inflation float64
	for _, pair := range pairs {
		switch {
		case len(pair.Gaps.Days) == 0:
			inflation++
		case pair.onFirstDay():
			inflation += 1 / StartingAlpha
		default:
			inflation += pair.Inflation()
		}
	}
	return max(float64(len(pairs))/inflation, robustbed.MinAlpha)
}

// AlphaReason explains what AlphaOf gives.
func AlphaReason(pairs []*Lasting) string {
	alpha := AlphaOf(pairs)
	switch {
	case !slices.ContainsFunc(pairs, func(pair *Lasting) bool { return !pair.onFirstDay() }):
		return "α is 0.5, the cautious start: it takes outcomes from two days to measure how much the gaps between arms move from day to day."
	case !slices.ContainsFunc(pairs, func(pair *Lasting) bool { return len(pair.Gaps.Days) > 0 }):
		return "α is 1, so the data count in full: the units came without times, so noise from day to day could not be measured."
	case !slices.ContainsFunc(pairs, func(pair *Lasting) bool { return pair.Basis != Undated }):
		return fmt.Sprintf("α is %.2g: most units came without times, and those count in full.", alpha)
	}
	var days int
	var unsteady float64
	for _, pair := range pairs {
		days, unsteady = max(days, len(pair.Gaps.Days)), max(unsteady, 1-pair.Chance(robustbed.Steady))
	}
	widening := prose.Sprintf("intervals are %.0f%% wider than nominal", 100*(1/math.Sqrt(alpha)-1))
	finding := "have moved no more from day to day than chance explains, and until more days confirm it, " + widening
	switch {
	case alpha > 0.985:
		finding = "have moved no more from day to day than chance explains, so the data count in full"
	case unsteady > ClearPattern:
		finding = "have moved more from day to day than chance explains, so " + widening
	case unsteady > 0.5:
		finding = "may have moved more from day to day than chance explains, so " + widening
	}
	return fmt.Sprintf("α is %.2g: over %s the gaps between arms %s.", alpha, prose.Count(int64(days), "day"), finding)
}

// onFirstDay says that the pair rests on one day, which says nothing of the noise between days.
func (l *Lasting) onFirstDay() bool { return len(l.Gaps.Days) == 1 && l.Basis != Undated }
