package simulate

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"temper/internal/analysis/prose"
	"temper/internal/experiment"
)

// A price test is judged over priceDays. Where its verdict is timed, it may go on for priceOvertime.
const priceDays, priceOvertime = 28, 84

var (
	prices       = []float64{20, 30, 40, 50, 60}
	priceTraffic = []int64{12_000, 120_000}
)

// demand is the chance of a purchase at each price.
type demand struct {
	name   string
	chance func(price float64) float64
}

func logisticDemand(price float64) float64 { return 1 / (1 + math.Exp((price-10)/11)) }

// demands has first the one that a logistic curve fits, and last the one with no best price.
// The lucky price is the best by a little, and no smooth curve through its neighbours shows that.
var demands = []demand{
	{"logistic", logisticDemand},
	{"exponential", func(price float64) float64 { return 0.25 * math.Exp(-(price-20)/12) }},
	{"threshold", func(price float64) float64 { return (0.12 - 0.001*price) / (1 + oneIf(price >= 50)) }},
	{"lucky price", func(price float64) float64 { return logisticDemand(price) * (1 + 0.35*oneIf(price == 40)) }},
	{"flat profit", func(price float64) float64 { return 0.5 / (price - priceCost) }},
}

var (
	pickingPrices  = setup{policy: PickWinner, curve: experiment.Logistic}
	hastyPicking   = setup{policy: PickWinner, curve: experiment.Logistic, hasty: true}
	earningPrices  = setup{policy: Earn, curve: experiment.Logistic}
	namedPrices    = setup{policy: Fixed}
	hastyNamed     = setup{policy: Fixed, hasty: true}
	thompsonPrices = setup{policy: Thompson}

	curvePricings = []setup{
		{policy: Learn, curve: experiment.Logistic}, pickingPrices, earningPrices, hastyPicking,
		{policy: Learn, curve: experiment.Linear},
		{policy: PickWinner, curve: experiment.Linear},
		{policy: Earn, curve: experiment.Linear},
	}
	pricings = append(slices.Clone(curvePricings), namedPrices, hastyNamed, thompsonPrices)
)

func (s setup) String() string {
	name := fmt.Sprint(cmp.Or(s.curve, "named arms"), ", ", s.policy)
	if s.hasty {
		name += ", min_duration 1d"
	}
	return name
}

// timed says whether the suite measures how long a verdict takes.
func (s setup) timed() bool { return s.policy == PickWinner || s.policy == Fixed }

// priceFigure holds one figure of each pricing, by demand and then by traffic.
type priceFigure map[setup][]float64

// Prices is the suite that tests five demands, at light and at heavy traffic, as curves and as named arms.
func Prices(s *Sheet) {
	wrong, wait, lost := priceFigure{}, priceFigure{}, priceFigure{}
	var found Summary
	for _, p := range pricings {
		for i, d := range demands {
			flat := i == len(demands)-1
			for _, units := range priceTraffic {
				found = s.run(p, d.world(units, p.timed() && !flat))
				if flat {
					found.CostlyVerdicts = found.Winners // among equal prices, any winner is wrong
				}
				wrong[p] = append(wrong[p], found.CostlyVerdicts)
				wait[p] = append(wait[p], found.verdictUnits/1000)
				lost[p] = append(lost[p], found.Regret)
			}
		}
	}
	s.write(wrong.table("share of runs that ship a wrong one", "%.3f", found.Runs, func(p setup) bool {
		return p != thompsonPrices
	}))
	s.write(wait.table("median units to a verdict", "%.1fk", found.Runs, setup.timed))
	s.write(lost.table("lost profit", "%.0f", found.Runs, func(p setup) bool {
		return p.policy == Earn || p == namedPrices || p == thompsonPrices
	}))

	hold := func(name string, bound float64, figures []float64) { s.hold("Prices", name, atMost, bound, figures...) }
	var wrongOnCurves []float64
	for _, p := range curvePricings {
		wrongOnCurves = append(wrongOnCurves, wrong[p]...)
	}
	hold("wrong prices, every curve, goal and world", 0.05, wrongOnCurves)
	hold("units to a verdict of logistic pick_winner over even named arms, logistic world", 0.7,
		wait.ratios(pickingPrices, namedPrices, 1))
	hold("the same, both with min_duration 1d", 0.7, wait.ratios(hastyPicking, hastyNamed, 1))
	// Under flat profit there is nothing to lose and no best price to find, so the ratios leave it out.
	hold("the same, default settings, every world with a best price", 1,
		wait.ratios(pickingPrices, namedPrices, len(demands)-1))
	hold("lost profit of logistic earn over thompson, every world with a best price", 1,
		lost.ratios(earningPrices, thompsonPrices, len(demands)-1))
	s.writeTargets()
	s.write("\n")
}

func (d demand) world(units int64, overtime bool) World {
	w := World{Units: units, Days: priceDays, Recomputes: 1, prices: prices}
	for _, price := range prices {
		w.Rates = append(w.Rates, d.chance(price))
	}
	if overtime {
		w.overtime = priceOvertime
	}
	return w
}

// ratios divides one pricing's figures by a rival's, under the first so many demands.
func (f priceFigure) ratios(p, rival setup, demands int) []float64 {
	cells := demands * len(priceTraffic)
	return floats.DivTo(make([]float64, cells), f[p][:cells], f[rival][:cells])
}

func (f priceFigure) table(title, format string, runs int, listed func(setup) bool) string {
	text := func(figure float64) string {
		if math.IsInf(figure, 1) {
			return "–"
		}
		return fmt.Sprintf(format, figure)
	}
	rows := [][]string{{"Experiment"}}
	for _, d := range demands {
		rows[0] = append(rows[0], d.name)
	}
	for _, p := range pricings {
		row := []string{p.String()}
		for figures := range slices.Chunk(f[p], len(priceTraffic)) {
			row = append(row, slashed(figures, text))
		}
		if listed(p) {
			rows = append(rows, row)
		}
	}
	return prose.Sprintf("### Prices: %s\n\nCells read %d / %d units in %d days, from %d runs each.\n\n%s\n",
		title, priceTraffic[0], priceTraffic[1], priceDays, runs, markdownTable(rows))
}
