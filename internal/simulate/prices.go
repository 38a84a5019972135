package simulate

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"temper/internal/analysis"
	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/robustbed"
)

const (
	priceCost = 18
	// A price test is judged over priceDays. Its traffic goes on for up to longestPriceDays, to find how long a verdict takes.
	priceDays, longestPriceDays = 28, 112
)

var prices = []float64{20, 30, 40, 50, 60}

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

// pricing is one way to run a price test: a type of experiment with a goal, or Thompson sampling.
type pricing struct {
	kind   experiment.Type
	policy Policy
	// hasty lowers min_duration to a day. Under heavy traffic, any test otherwise ends on its seventh day.
	hasty bool
}

var (
	evenNamedPrices = pricing{kind: experiment.Value, policy: Fixed}
	thompsonPrices  = pricing{kind: experiment.Value, policy: Thompson}
)

func (p pricing) String() string {
	name := string(p.kind)
	if p.kind == experiment.Value {
		name = "named arms"
	}
	if name += ", " + string(p.policy); p.hasty {
		name += ", min_duration 1d"
	}
	return name
}

func (p pricing) inHaste() pricing { return pricing{p.kind, p.policy, true} }

// definition measures purchases with a payoff for a logistic curve, and each unit's profit otherwise.
func (p pricing) definition() experiment.Definition {
	d := experiment.Definition{Key: "price", Measurement: experiment.Measurement{Event: "purchase"}, Goal: experiment.Goal(p.policy), Model: experiment.Model{Type: p.kind}}
	if p.hasty {
		d.MinDuration = new(experiment.Duration(experiment.OneDay))
	}
	if !p.kind.OnPoints() {
		for _, price := range prices {
			d.Arms = append(d.Arms, experiment.Arm{Key: strconv.FormatFloat(price, 'f', -1, 64)})
		}
		return d
	}
	// The control is the first price, as it is of named arms.
	d.Factors, d.Control = []experiment.Factor{{Name: "price", Values: prices}}, map[string]float64{"price": prices[0]}
	if p.kind == experiment.Logistic {
		d.Payoff = fmt.Sprint("price - ", priceCost)
	} else {
		d.Terms = experiment.QuadraticTerms
	}
	return d
}

// priceTester sees each day's purchases, and decides. It gets none before the first day.
type priceTester func(day int, purchases []counting.Moments) (analysis.QuickDecision, error)

func (p pricing) tester() (priceTester, error) {
	if p == thompsonPrices {
		return thompsonTester(), nil
	}
	t, err := temperFor(p.definition(), 1)
	return func(day int, purchases []counting.Moments) (analysis.QuickDecision, error) {
		if purchases == nil {
			return t.start()
		}
		outcomes := slices.Clone(purchases)
		for k := 0; k < len(prices) && p.kind != experiment.Logistic; k++ {
			margin := prices[k] - priceCost
			outcomes[k].Sum, outcomes[k].Spread = margin*outcomes[k].Sum, margin*margin*outcomes[k].Spread
		}
		return t.observe(day, outcomes)
	}, err
}

// thompsonTester shares traffic by each price's chance of earning the most. It knows the margins, and keeps a Beta for each rate.
func thompsonTester() priceTester {
	rates := slices.Repeat([]robustbed.Beta{{A: 1, B: 1}}, len(prices))
	return func(_ int, purchases []counting.Moments) (analysis.QuickDecision, error) {
		decision := evenStart(len(prices))
		if purchases == nil {
			return decision, nil
		}
		profits := make([]robustbed.Belief, len(prices))
		for k, price := range prices {
			rates[k] = rates[k].Update(purchases[k].Sum, float64(purchases[k].Units), 1)
			profits[k] = robustbed.Normal{Centre: (price - priceCost) * rates[k].Mean(), SD: (price - priceCost) * math.Sqrt(rates[k].Variance())}
		}
		probability, _ := robustbed.ProbabilityBest(profits)
		decision.Split = thompsonSplit(probability)
		return decision, nil
	}
}

// priceOutcome is how one run went. All but verdictUnits covers the first priceDays.
type priceOutcome struct {
	lostProfit float64
	// wrongPrice says that a verdict was for a price which earns more than min_effect less than the best, or that one of equals was the winner.
	wrongPrice bool
	// verdictUnits is +Inf while there has been no verdict.
	verdictUnits float64
}

// runPrices watches a test once a day. With patient, it goes on past priceDays until there is a verdict.
func runPrices(ctx context.Context, p pricing, d demand, units int64, patient bool, seed uint64, run int) (priceOutcome, error) {
	world := World{Units: units * longestPriceDays / priceDays, Days: longestPriceDays, Recomputes: 1}
	var profits []float64
	for _, price := range prices {
		world.Rates, profits = append(world.Rates, d.chance(price)), append(profits, d.chance(price)*(price-priceCost))
	}
	best, result := floats.Max(profits), priceOutcome{verdictUnits: math.Inf(1)}
	tied := best-floats.Min(profits) < 1e-9
	test, err := p.tester()
	if err != nil {
		return result, err
	}
	t := newTraffic(world, seed, run)
	decision, err := test(0, nil)
	for day := 0; err == nil && ctx.Err() == nil; day++ {
		if day >= priceDays && (!patient || tied || day == longestPriceDays || !math.IsInf(result.verdictUnits, 1)) {
			break
		}
		purchases := t.draw(day, decision.Split)
		if decision, err = test(day, purchases); decision.State.Ships() {
			result.verdictUnits = min(result.verdictUnits, float64(world.unitsBefore(day+1)))
		}
		if day >= priceDays {
			continue
		}
		for k, arm := range purchases {
			result.lostProfit += float64(arm.Units) * (best - profits[k])
		}
		if decision.State.Ships() && (profits[decision.Leader] < (1-analysis.DefaultMinEffect)*best || tied && decision.State == analysis.Winner) {
			result.wrongPrice = true
		}
	}
	return result, err
}
