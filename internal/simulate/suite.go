package simulate

import (
	"context"
	"fmt"
	"io"
	"slices"
)

// Suite runs some simulations, and writes their tables and the targets that Temper must meet in them.
type Suite func(*Sheet)

// Sheet is what a suite writes on. After its first error it runs and writes no more.
type Sheet struct {
	// run simulates one cell of a table: a world, or many that the runs take in turn.
	run     func(setup, ...World) Summary
	out     io.Writer
	targets [][]string
	missed  []string
	err     error
}

// evenRuns covers every world equally often.
func evenRuns(least int, worlds []World) int {
	return (least + len(worlds) - 1) / len(worlds) * len(worlds)
}

// TotalRuns is how often Run calls Progress, at a number of runs a cell.
func (suite Suite) TotalRuns(runs int) (total int) {
	suite(&Sheet{out: io.Discard, run: func(_ setup, worlds ...World) Summary {
		total += evenRuns(runs, worlds)
		return Summary{}
	}})
	return total
}

// Run writes each Markdown table as soon as it has its results, and names the targets that were missed.
func (suite Suite) Run(ctx context.Context, options Options, out io.Writer) (missed []string, err error) {
	s := &Sheet{out: out, err: options.validate()}
	s.run = func(how setup, worlds ...World) (summary Summary) {
		if s.err == nil {
			cell := options
			cell.Runs = evenRuns(options.Runs, worlds)
			summary, s.err = runWorlds(ctx, how, worlds, cell)
		}
		return summary
	}
	suite(s)
	return s.missed, s.err
}

func (s *Sheet) write(text string) {
	if s.err == nil {
		_, s.err = io.WriteString(s.out, text)
	}
}

// relation says on which side of its bound a target's figures must lie.
type relation string

const atMost, atLeast relation = "≤", "≥"

// hold checks the worst of some figures against a target.
func (s *Sheet) hold(scenario, name string, side relation, bound float64, figures ...float64) {
	worst := slices.Max(figures)
	met := worst <= bound
	if side == atLeast {
		worst = slices.Min(figures)
		met = worst >= bound
	}
	verdict := "yes"
	if !met {
		verdict = "NO"
		s.missed = append(s.missed, scenario+": "+name)
	}
	row := []string{scenario, name, fmt.Sprint(side, " ", bound), fmt.Sprintf("%.3f", worst), verdict}
	s.targets = append(s.targets, row)
}

func (s *Sheet) writeTargets() {
	headings := []string{"Scenario", "Figure", "Target", "Measured", "Met"}
	s.write("### Targets\n\n" + markdownTable(slices.Insert(s.targets, 0, headings)))
}
