package simulate

import (
	"context"
	"io"
	"slices"
)

// Suite is a set of scenarios with the targets that Temper must meet in them.
type Suite []scenario

// scenario runs each of its policies in each of its settings.
type scenario struct {
	title    string
	settings []setting
	policies []Policy
	columns  []column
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

var targetHeadings = []string{"Scenario", "Figure", "Target", "Measured", "Met"}

// TotalRuns is how often Run calls Progress, at a number of runs a cell.
func (s Suite) TotalRuns(runs int) (total int) {
	for _, scenario := range s {
		for _, setting := range scenario.settings {
			total += len(scenario.policies) * setting.runs(runs)
		}
	}
	return total
}

// Run writes each scenario's results as a Markdown table as soon as it has them, and then names the targets that were missed.
func (s Suite) Run(ctx context.Context, options Options, out io.Writer) (missed []string, err error) {
	targetRows := [][]string{targetHeadings}
	for _, scenario := range s {
		found, err := scenario.run(ctx, options)
		if err != nil {
			return nil, err
		}
		if _, err := io.WriteString(out, scenario.table(found)); err != nil {
			return nil, err
		}
		for _, target := range scenario.targets {
			worst, met := target.check(found)
			targetRows = append(targetRows, target.row(scenario.title, worst, met))
			if !met {
				missed = append(missed, scenario.title+": "+target.name)
			}
		}
	}
	_, err = io.WriteString(out, "### Targets\n\n"+markdownTable(targetRows))
	return missed, err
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
