package study

import (
	"fmt"

	"gonum.org/v1/gonum/floats"

	"temper/internal/experiment"
	"temper/internal/planner"
	"temper/internal/robustbed"
)

func allocationStudy(r *runner) {
	const units = 25
	priors := []robustbed.Beta{{A: 2, B: 3}, {A: 1, B: 5}}
	table := Table{
		Title: "Best allocation of 25 units to arms with priors Beta(2,3) and Beta(1,5)",
		Rows:  [][]string{{"alpha", "units on the first arm", "paper", "information", "paper"}},
	}
	panel := Panel{Title: "A smaller α moves the best design to one arm", XLabel: "units on the first arm, of 25", YLabel: "information, as a part of the most"}
	for _, paper := range []struct {
		alpha, information float64
		first              int
	}{{0.01, 0.026570, 25}, {0.1, 0.218969, 20}, {1, 1.138182, 13}} {
		best, most := r.bestUnits(priors, units, paper.alpha)
		table.Rows = append(table.Rows, row("%.6f", fmt.Sprint(paper.alpha), int(best[0]), paper.first, most, paper.information))
		first, information := informationBySplit(priors, units, paper.alpha)
		floats.Scale(1/most, information)
		panel.Series = append(panel.Series, Series{Name: fmt.Sprint("α = ", paper.alpha), X: first, Y: information})
	}
	r.Tables, r.Panels = append(r.Tables, table), append(r.Panels, panel)

	line := Panel{Title: "A finite λ keeps traffic in the middle of a line", XLabel: "level", YLabel: "share of units", LegendTop: true}
	for _, lambda := range []float64{1, 5, 25} {
		design, err := planner.Plan(r.ctx, planner.DesignRequest{Units: 1000, Model: experiment.Model{
			Type: experiment.Linear, Factors: []experiment.Factor{{Name: "x", Min: -1, Max: 1, Levels: len(lineLevels)}}, Lambda: &lambda,
		}})
		if r.failed(err) {
			return
		}
		line.Series = append(line.Series, Series{Name: fmt.Sprint("λ = ", lambda), X: lineLevels, Y: design.Policy.MeanShare})
	}
	r.Panels = append(r.Panels, line)
}
