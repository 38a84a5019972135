// Package simulate runs synthetic traffic through the production decision code,
// and through four common rivals, to measure regret, coverage and verdicts.
package simulate

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"temper/internal/experiment"
)

const (
	maxLooks = 10_000
	maxUnits = 1_000_000_000_000
	// Every order's value is drawn, so a revenue metric costs time with each unit.
	maxRevenueUnits = 1_000_000_000
	// noveltyHalfLife is in days.
	noveltyHalfLife = 3
	priceCost       = 18
)

// World is the truth behind a simulated experiment. Its exported fields are the flags of `allocator simulate`.
type World struct {
	Rates []float64 `xor:"what" placeholder:"R" help:"Each arm's true conversion rate, the control's first."`

	Units      int64 `default:"400000" help:"Units over the whole test."`
	Days       int   `default:"28" help:"Days over which they come."`
	Recomputes int   `default:"4" help:"Recomputes of the policy a day."`

	Drift       float64 `help:"Strength of a trend and a weekly cycle in all rates, from 0 to 1."`
	Noise       float64 `help:"Log-sd of each arm's rate from day to day, such as 0.15."`
	Persistence float64 `help:"Correlation of that noise from one day to the next, such as 0.5."`
	// Novelty multiplies the last arm's rate by 1 + Novelty·2^(−day/3).
	Novelty float64 `help:"Extra lift of the last arm on its first day, such as 0.3, which halves every three days."`

	OrderSpread float64 `help:"Make the metric revenue, with lognormal order values of this log-sd."`
	AddedAfter  int     `placeholder:"DAYS" help:"Add the last arm only after so many days."`

	attributes
	// prices, if set, makes each arm a price, and a conversion worth that price less priceCost.
	prices []float64
	// overtime is how many more days the traffic may go on, only to find how long a verdict takes.
	overtime int
}

func (w World) validate() error {
	between := func(x, low, high float64) bool { return x >= low && x <= high }
	switch {
	case len(w.Rates) < 2 || len(w.Rates) > experiment.MaxArms:
		return fmt.Errorf("rates: give one for each of 2 to %d arms, such as 0.05,0.055", experiment.MaxArms)
	case slices.ContainsFunc(w.Rates, func(rate float64) bool { return !between(rate, 0, 1) }):
		return errors.New("rates: each must be from 0 to 1; write 5% as 0.05")
	case w.Units < 1 || w.Units > maxUnits:
		return fmt.Errorf("units: must be from 1 to %d", int64(maxUnits))
	case w.Days < 1 || w.Recomputes < 1 || w.Days > maxLooks/w.Recomputes:
		return fmt.Errorf("days and recomputes: each must be at least 1, and their product at most %d", maxLooks)
	case !between(w.Drift, 0, 1):
		return errors.New("drift: must be from 0 to 1")
	case !between(w.Noise, 0, 1):
		return errors.New("noise: must be from 0 to 1")
	case !between(w.Persistence, 0, 0.99):
		return errors.New("persistence: must be from 0 to 0.99")
	case w.Persistence > 0 && w.Noise == 0:
		return errors.New("persistence: needs noise, which is what persists")
	case !between(w.Novelty, -1, 10):
		return errors.New("novelty: must be from -1 to 10; write 30% as 0.3")
	case w.AddedAfter < 0 || w.AddedAfter >= w.Days || w.AddedAfter > 0 && len(w.Rates) < 3:
		return errors.New("added-after: needs at least three rates, and must be fewer days than the test has")
	case !between(w.OrderSpread, 0, 3):
		return errors.New("order-spread: must be from 0 to 3")
	case w.OrderSpread > 0 && w.Units > maxRevenueUnits:
		return fmt.Errorf("units: must be at most %d with order-spread", maxRevenueUnits)
	}
	return nil
}

func (w World) looks() int { return w.Days * w.Recomputes }

// armsAt is how many arms there are in the stretch that ends with a look.
func (w World) armsAt(look int) int {
	if look < w.AddedAfter*w.Recomputes {
		return len(w.Rates) - 1
	}
	return len(w.Rates)
}

// meanSeason is over the days on which an arm runs.
func (w World) meanSeason(arm int) float64 {
	var seasons []float64
	for look := range w.looks() {
		if arm < w.armsAt(look) {
			seasons = append(seasons, w.season(look))
		}
	}
	return stat.Mean(seasons, nil)
}

// unitsBefore is how many units have come when a number of looks have been taken.
func (w World) unitsBefore(looks int) int64 { return w.Units * int64(looks) / int64(w.looks()) }

// gone is the part of the test that has passed in the middle of the stretch that ends with a look.
func (w World) gone(look int) float64 { return (float64(look) + 0.5) / float64(w.looks()) }

// season multiplies every rate in the stretch that ends with a look.
func (w World) season(look int) float64 {
	day := float64(look / w.Recomputes)
	return 1 + w.Drift*(1.2*(w.gone(look)-0.5)+0.4*math.Sin(2*math.Pi*day/7))
}

// worth is what a conversion in an arm earns.
func (w World) worth(arm int) float64 {
	if w.prices == nil {
		return 1
	}
	return w.prices[arm] - priceCost
}

// earnings gives what a unit earns in each arm, at some rates.
func (w World) earnings(rates []float64) []float64 {
	earnings := slices.Clone(rates)
	for arm := range earnings {
		earnings[arm] *= w.worth(arm)
	}
	return earnings
}
