package simulate

import (
	"context"
	"fmt"
	"io"
)

// SegmentSuite holds the scenarios with segments.
type SegmentSuite struct{}

var (
	fiveAttributes   = [][]float64{{0.55, 0.35, 0.1}, {0.5, 0.25, 0.15, 0.1}, {0.8, 0.2}, {0.6, 0.38, 0.02}, {0.5, 0.5}}
	deviceAndCountry = fiveAttributes[:2]
	tenfold          = []float64{0.3, 1, 3}

	twoRates, fourRates = []float64{0.05, 0.055}, []float64{0.05, 0.0525, 0.055, 0.06}
)

func month(rates []float64, recomputes int, drift, noise float64) World {
	return World{Rates: rates, Units: 400_000, Days: 28, Recomputes: recomputes, Drift: drift, Noise: noise}
}

// alikeWorlds have the same lift, in percent, in every segment.
var alikeWorlds = []segmentWorld{
	{name: "Steady", World: month(twoRates, 1, 0, 0), shares: fiveAttributes},
	{name: "Noisy days", World: month(twoRates, 1, 0, 0.15), shares: fiveAttributes},
	{name: "Tenfold base rates, drifting mix", World: month(twoRates, 1, 0.5, 0), shares: fiveAttributes, levels: tenfold, mixDrifts: true},
	{name: "The same, on noisy days", World: month(twoRates, 1, 0.5, 0.15), shares: fiveAttributes, levels: tenfold, mixDrifts: true},
	{name: "The same, noisy in each segment", World: month(twoRates, 1, 0.5, 0.15), shares: fiveAttributes, levels: tenfold, mixDrifts: true, ownNoise: 0.15},
}

var (
	sameBestWorld    = segmentWorld{name: "The same arm is best everywhere", World: month(fourRates, 2, 0, 0), shares: deviceAndCountry}
	bestDiffersWorld = segmentWorld{name: "The best arm differs by device", World: month(fourRates, 2, 0, 0), shares: deviceAndCountry, rotated: true}
	hardWorld        = segmentWorld{name: "The same, with tenfold base rates and drift", World: month(fourRates, 2, 0.5, 0), shares: deviceAndCountry, rotated: true, levels: tenfold}

	alikePolicies, earningPolicies = []Policy{Fixed, Earn}, []Policy{Personalize, Earn, SeparateThompson}
	earningWorlds                  = []segmentWorld{sameBestWorld, bestDiffersWorld, hardWorld}
)

// TotalRuns is how often Run calls Progress, at a number of runs a cell.
func (SegmentSuite) TotalRuns(runs int) int {
	return runs * (len(alikeWorlds)*len(alikePolicies) + len(earningWorlds)*len(earningPolicies))
}

// Run writes the results as Markdown tables, and names the targets that were missed.
func (SegmentSuite) Run(ctx context.Context, options Options, out io.Writer) (missed []string, err error) {
	rows := [][]string{{"World", "Policy", "Regret", "Ever differs", "Ever unhealthy", "Lifts' coverage", "In segments"}}
	targetRows := [][]string{{"Scenario", "Figure", "Target", "Measured", "Met"}}
	run := func(w segmentWorld, policies []Policy) (found []segmentSummary) {
		for _, policy := range policies {
			var s segmentSummary
			if err == nil {
				s, err = runSegments(ctx, policy, w, options)
			}
			row := []string{w.name, string(policy), regretText(s.regret)}
			for _, share := range []float64{s.differs, s.unhealthy, s.coverage, s.segmentCoverage} {
				if row = append(row, fmt.Sprintf("%.3f", share)); policy == SeparateThompson {
					row[len(row)-1] = "–"
				}
			}
			rows, found = append(rows, row), append(found, s)
		}
		return found
	}
	hold := func(w segmentWorld, t target, figures ...float64) {
		t.figures = func(results) []float64 { return figures }
		worst, met := t.check(nil)
		if targetRows = append(targetRows, t.row(w.name, worst, met)); !met {
			missed = append(missed, w.name+": "+t.name)
		}
	}
	for _, w := range alikeWorlds {
		found := run(w, alikePolicies)
		hold(w, target{name: "Ever differs", bound: 0.05}, found[0].differs, found[1].differs)
		hold(w, target{name: "Coverage of overall lifts", atLeast: true, bound: 0.93}, found[0].coverage, found[1].coverage)
	}
	for i, w := range earningWorlds {
		found := run(w, earningPolicies)
		if bounds := []float64{1.3, 0.55}; i < len(bounds) {
			hold(w, target{name: "Regret of personalize over earn", bound: bounds[i]}, found[0].regret/found[1].regret)
			hold(w, target{name: "The same over separate Thompson sampling", bound: 1}, found[0].regret/found[2].regret)
		}
		hold(w, target{name: "Coverage of overall lifts under personalize", atLeast: true, bound: 0.93}, found[0].coverage)
	}
	if err != nil {
		return nil, err
	}
	_, err = io.WriteString(out, "### Segments\n\n"+markdownTable(rows)+"\n### Targets\n\n"+markdownTable(targetRows))
	return missed, err
}
