package simulate

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/stat"

	"temper/internal/analysis/prose"
	"temper/internal/experiment"
)

var (
	priceTraffic  = []int64{12_000, 120_000}
	pickingPrices = pricing{kind: experiment.Logistic, policy: PickWinner}
	earningPrices = pricing{kind: experiment.Logistic, policy: Earn}
	curvePricings = []pricing{
		{kind: experiment.Logistic, policy: Learn}, pickingPrices, earningPrices, pickingPrices.inHaste(),
		{kind: experiment.Linear, policy: Learn}, {kind: experiment.Linear, policy: PickWinner}, {kind: experiment.Linear, policy: Earn},
	}
	pricings = append(slices.Clone(curvePricings), evenNamedPrices, evenNamedPrices.inHaste(), thompsonPrices)
)

// Prices is the suite of price tests: five demand curves, at light and at heavy traffic, as curves and as named arms.
type Prices struct{}

// priceSummary is how a pricing did over many runs. verdictUnits is a median, and +Inf when most runs reach no verdict.
type priceSummary struct{ wrongPrices, lostProfit, verdictUnits float64 }

// priceResults holds each pricing's summaries, by demand and then by traffic.
type priceResults map[pricing][][]priceSummary

// TotalRuns is how often Run calls Progress, at a number of runs a cell.
func (Prices) TotalRuns(runs int) int { return runs * len(pricings) * len(demands) * len(priceTraffic) }

// Run writes the results as Markdown tables, and names the targets that were missed.
func (Prices) Run(ctx context.Context, options Options, out io.Writer) (missed []string, err error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	found := priceResults{}
	for _, p := range pricings {
		found[p] = make([][]priceSummary, len(demands))
		for i, d := range demands {
			for _, units := range priceTraffic {
				summary, err := summarisePrices(ctx, p, d, units, options)
				if err != nil {
					return nil, err
				}
				found[p][i] = append(found[p][i], summary)
			}
		}
	}
	rows := [][]string{targetHeadings}
	for _, t := range found.targets() {
		worst, met := t.check(nil)
		if rows = append(rows, t.row("Prices", worst, met)); !met {
			missed = append(missed, "Prices: "+t.name)
		}
	}
	_, err = io.WriteString(out, found.tables(options.Runs)+"### Targets\n\n"+markdownTable(rows)+"\n")
	return missed, err
}

func summarisePrices(ctx context.Context, p pricing, d demand, units int64, options Options) (s priceSummary, err error) {
	outcomes := make([]priceOutcome, options.Runs)
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for run := 0; run < options.Runs && running.Err() == nil; run++ {
		group.Go(func() (err error) {
			if outcomes[run], err = runPrices(running, p, d, units, p.timed(), options.Seed, run); options.Progress != nil {
				options.Progress()
			}
			return err
		})
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return s, err
	}
	var waits []float64
	for _, o := range outcomes {
		s.wrongPrices += oneIf(o.wrongPrice) / float64(len(outcomes))
		s.lostProfit += o.lostProfit / float64(len(outcomes))
		waits = append(waits, o.verdictUnits)
	}
	slices.Sort(waits)
	s.verdictUnits = stat.Quantile(0.5, stat.Empirical, waits, nil)
	return s, nil
}

// timed says whether the study measures how long a verdict takes.
func (p pricing) timed() bool { return p.policy == PickWinner || p.policy == Fixed }

func (r priceResults) targets() []target {
	atMost := func(name string, bound float64, figures []float64) target {
		return target{name, false, bound, func(results) []float64 { return figures }}
	}
	// Under flat profit there is nothing to lose and no best price to find, so the ratios leave it out.
	ratios := func(p, rival pricing, worlds int, figure func(priceSummary) float64) (ratios []float64) {
		for i := range worlds {
			for j := range priceTraffic {
				ratios = append(ratios, figure(r[p][i][j])/figure(r[rival][i][j]))
			}
		}
		return ratios
	}
	var wrong []float64
	for _, p := range curvePricings {
		for _, summary := range slices.Concat(r[p]...) {
			wrong = append(wrong, summary.wrongPrices)
		}
	}
	units, lost := func(s priceSummary) float64 { return s.verdictUnits }, func(s priceSummary) float64 { return s.lostProfit }
	return []target{
		atMost("wrong prices, every curve, goal and world", 0.05, wrong),
		atMost("units to a verdict of logistic pick_winner over even named arms, logistic world", 0.7, ratios(pickingPrices, evenNamedPrices, 1, units)),
		atMost("the same, both with min_duration 1d", 0.7, ratios(pickingPrices.inHaste(), evenNamedPrices.inHaste(), 1, units)),
		atMost("the same, default settings, every world with a best price", 1, ratios(pickingPrices, evenNamedPrices, len(demands)-1, units)),
		atMost("lost profit of logistic earn over thompson, every world with a best price", 1, ratios(earningPrices, thompsonPrices, len(demands)-1, lost)),
	}
}

func (r priceResults) tables(runs int) string {
	table := func(title string, listed func(pricing) bool, figure func(priceSummary) string) string {
		rows := [][]string{{"Experiment"}}
		for _, d := range demands {
			rows[0] = append(rows[0], d.name)
		}
		for _, p := range pricings {
			if row := []string{p.String()}; listed(p) {
				for _, summaries := range r[p] {
					row = append(row, slashed(summaries, figure))
				}
				rows = append(rows, row)
			}
		}
		return prose.Sprintf("### %s\n\nCells read %d / %d units in %d days, from %d runs each.\n\n%s\n", title, priceTraffic[0], priceTraffic[1], priceDays, runs, markdownTable(rows))
	}
	return table("Prices: share of runs that ship a wrong one", func(p pricing) bool { return p != thompsonPrices },
		func(s priceSummary) string { return fmt.Sprintf("%.3f", s.wrongPrices) }) +
		table("Prices: median units to a verdict", pricing.timed, func(s priceSummary) string {
			if math.IsInf(s.verdictUnits, 1) {
				return "–"
			}
			return fmt.Sprintf("%.1fk", s.verdictUnits/1000)
		}) +
		table("Prices: lost profit", func(p pricing) bool { return p.policy == Earn || p == evenNamedPrices || p == thompsonPrices },
			func(s priceSummary) string { return fmt.Sprintf("%.0f", s.lostProfit) })
}
