package simulate

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
)

// Suite is a set of scenarios with the targets that Temper must meet in them.
type Suite []scenario

// scenario runs each of its policies in each of its settings.
type scenario struct {
	title    string
	settings []setting
	policies []Policy
	targets  []target
}

// setting is a column of results: one world, or many that the runs take in turn.
type setting struct {
	name   string
	worlds []World
}

// runs covers every world of the setting equally often.
func (s setting) runs(least int) int {
	return (least + len(s.worlds) - 1) / len(s.worlds) * len(s.worlds)
}

// results holds a scenario's summaries by policy, in the order of its settings.
type results map[Policy][]Summary

// target bounds the worst of some figures.
type target struct {
	name    string
	atLeast bool
	bound   float64
	figures func(results) []float64
}

// The indexes of the settings of threeWorlds.
const (
	steady = iota
	drifting
	noisy
)

// threeWorlds gives four weeks of traffic that is steady, drifts, and has noisy days.
func threeWorlds(units int64, orderSpread float64, rates ...float64) []setting {
	world := func(drift, noise float64) []World {
		return []World{{Rates: rates, Units: units, Days: 28, Recomputes: 4, Drift: drift, Noise: noise, OrderSpread: orderSpread}}
	}
	return []setting{steady: {"steady", world(0, 0)}, drifting: {"drift", world(0.5, 0)}, noisy: {"noise", world(0, 0.15)}}
}

func ofEveryGoal(figure func(Summary) float64) func(results) []float64 {
	return func(r results) (figures []float64) {
		for _, goal := range goals {
			for _, summary := range r[goal] {
				figures = append(figures, figure(summary))
			}
		}
		return figures
	}
}

func coverageAtLeast(bound float64) target {
	return target{"coverage, every goal and world", true, bound, ofEveryGoal(func(s Summary) float64 { return s.Coverage })}
}

func earnRegretAtMost(bound float64, rival Policy, where string, settings ...int) target {
	return target{fmt.Sprintf("regret of earn over %s, %s", rival, where), false, bound, func(r results) (ratios []float64) {
		for _, i := range settings {
			ratios = append(ratios, r[Earn][i].Regret/r[rival][i].Regret)
		}
		return ratios
	}}
}

var (
	fewFalseWinners = target{"false winners, every goal and world", false, 0.05, ofEveryGoal(func(s Summary) float64 { return s.FalseWinners })}
	fewFalseAlarms  = target{"false sample ratio alarms, every goal and world", false, 0.01, ofEveryGoal(func(s Summary) float64 { return s.FalseAlarms })}
	earlierVerdict  = target{"units to a verdict of pick_winner over learn, steady", false, 0.7, func(r results) []float64 {
		picked, learned := r[PickWinner][steady].UnitsToVerdict, r[Learn][steady].UnitsToVerdict
		if picked == nil || learned == nil {
			return []float64{math.Inf(1)}
		}
		return []float64{float64(*picked) / float64(*learned)}
	}}
	equalArmTargets = []target{fewFalseWinners, coverageAtLeast(0.91), fewFalseAlarms}
)

const (
	usualUnits = 400_000
	// skewedOrders makes the top 1% of orders a fifth of the revenue.
	skewedOrders = 1.5
)

// Standard is the suite behind the headline figures. upworthy may be nil.
func Standard(upworthy []World) Suite {
	everyPolicy := slices.Concat(goals, rivals)
	suite := Suite{
		{"A/A, rates 5% and 5%", threeWorlds(usualUnits, 0, 0.05, 0.05), everyPolicy, equalArmTargets},
		{"A/A, skewed revenue", threeWorlds(usualUnits, skewedOrders, 0.05, 0.05), goals, equalArmTargets},
		{"Five arms, rates 4% to 5%", threeWorlds(usualUnits, 0, 0.04, 0.042, 0.044, 0.046, 0.05), everyPolicy, []target{
			coverageAtLeast(0.93),
			earnRegretAtMost(0.65, WeightedThompson, "steady and drift", steady, drifting),
			earnRegretAtMost(1, WeightedThompson, "noise", noisy),
			earlierVerdict,
			fewFalseAlarms,
		}},
	}
	if upworthy == nil {
		return suite
	}
	return append(suite, scenario{"Upworthy headline tests", []setting{{"one day", upworthy}}, append([]Policy{Earn}, rivals...),
		[]target{earnRegretAtMost(0.8, WeightedThompson, "one day", 0)}})
}

// Varied is the suite that keeps the defaults from fitting only the standard one.
func Varied() Suite {
	policies := []Policy{PickWinner, Earn, Fixed, Thompson, WeightedThompson}
	unequal := func(title string, units int64, rates ...float64) scenario {
		return scenario{title, threeWorlds(units, 0, rates...), policies, []target{
			fewFalseWinners, coverageAtLeast(0.91), earnRegretAtMost(1, WeightedThompson, "every world", steady, drifting, noisy),
		}}
	}
	equal := func(title string, units int64, arms int, rate float64) scenario {
		return scenario{title, threeWorlds(units, 0, slices.Repeat([]float64{rate}, arms)...), policies[:3], equalArmTargets[:2]}
	}
	return Suite{
		unequal("Two arms, rates 4.5% and 5%", usualUnits, 0.045, 0.05),
		unequal("Ten arms, rates 4% to 5%", usualUnits, append(floats.Span(make([]float64, 9), 0.04, 0.046), 0.05)...),
		unequal("Five arms, rates 0.4% to 0.5%", usualUnits, 0.004, 0.0042, 0.0044, 0.0046, 0.005),
		unequal("Five arms, rates 40% to 50%", usualUnits, 0.4, 0.42, 0.44, 0.46, 0.5),
		unequal("Five arms, 5,000 units", 5000, 0.04, 0.042, 0.044, 0.046, 0.05),
		equal("A/A, ten arms", usualUnits, 10, 0.05),
		equal("A/A, rates 0.5%", usualUnits, 2, 0.005),
		equal("A/A, rates 50%", usualUnits, 2, 0.5),
		equal("A/A, 5,000 units", 5000, 2, 0.05),
	}
}

// TotalRuns is how often Run calls Progress, at a number of runs a cell.
func (s Suite) TotalRuns(runs int) (total int) {
	for _, scenario := range s {
		for _, setting := range scenario.settings {
			total += len(scenario.policies) * setting.runs(runs)
		}
	}
	return total
}

// Run gives the suite's results as Markdown tables, and names the targets that were missed.
func (s Suite) Run(ctx context.Context, options Options) (tables string, missed []string, err error) {
	var text strings.Builder
	targetRows := [][]string{{"Scenario", "Figure", "Target", "Measured", "Met"}}
	for _, scenario := range s {
		found, err := scenario.run(ctx, options)
		if err != nil {
			return "", nil, err
		}
		text.WriteString(scenario.table(found))
		for _, target := range scenario.targets {
			worst, met := target.check(found)
			targetRows = append(targetRows, target.row(scenario.title, worst, met))
			if !met {
				missed = append(missed, scenario.title+": "+target.name)
			}
		}
	}
	return text.String() + "### Targets\n\n" + markdownTable(targetRows), missed, nil
}

func (s scenario) run(ctx context.Context, options Options) (results, error) {
	found := results{}
	for _, policy := range s.policies {
		for _, setting := range s.settings {
			cell := options
			cell.Runs = setting.runs(options.Runs)
			summary, err := runWorlds(ctx, policy, setting.worlds, cell)
			if err != nil {
				return nil, err
			}
			found[policy] = append(found[policy], summary)
		}
	}
	return found, nil
}

func (t target) check(found results) (worst float64, met bool) {
	if t.atLeast {
		worst = slices.Min(t.figures(found))
		return worst, worst >= t.bound
	}
	worst = slices.Max(t.figures(found))
	return worst, worst <= t.bound
}
