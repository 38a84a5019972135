// Package simulate runs synthetic traffic through the production decision code,
// and through four common rivals, to measure regret, coverage and verdicts.
package simulate

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"temper/internal/counting"
	"temper/internal/experiment"
)

const (
	maxLooks = 10_000
	maxUnits = 1_000_000_000_000
	// Every order's value is drawn, so a revenue metric costs time with each unit.
	maxRevenueUnits = 1_000_000_000
	// noveltyHalfLife is in days.
	noveltyHalfLife = 3
)

// World is the truth behind a simulated experiment.
type World struct {
	// Rates holds each arm's long-run conversion rate. The first is the control's.
	Rates []float64
	// Units arrive evenly over Days, and the policy is recomputed Recomputes times a day.
	Units            int64
	Days, Recomputes int
	// Drift moves all rates together, along a trend and a weekly cycle.
	Drift float64
	// Noise is the log-sd of a factor of mean 1, drawn for each arm on each day.
	Noise float64
	// Persistence is the correlation of that factor's log from one day to the next.
	Persistence float64
	// Novelty multiplies the last arm's rate by 1 + Novelty·2^(−day/3).
	Novelty float64
	// OrderSpread, if above 0, makes the metric revenue: each conversion has a
	// lognormal value with mean 1 and this log-sd.
	OrderSpread float64
	// AddedAfter, if above 0, is the number of days after which the last arm is added.
	AddedAfter int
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

// season multiplies every rate in the stretch that ends with a look.
func (w World) season(look int) float64 {
	gone, day := (float64(look)+0.5)/float64(w.looks()), float64(look/w.Recomputes)
	return 1 + w.Drift*(1.2*(gone-0.5)+0.4*math.Sin(2*math.Pi*day/7))
}

// traffic draws one run of a world.
type traffic struct {
	World
	// weather has a source of its own, so that every policy meets the same days.
	weather, visitors *rand.Rand
	// luck is each arm's standard normal behind today's noise.
	luck, today []float64
}

func newTraffic(w World, seed uint64, run int) *traffic {
	seeds := rand.New(rand.NewPCG(seed, uint64(run)))
	source := func() *rand.Rand { return rand.New(rand.NewPCG(seeds.Uint64(), seeds.Uint64())) }
	return &traffic{World: w, weather: source(), visitors: source(), luck: make([]float64, len(w.Rates)), today: make([]float64, len(w.Rates))}
}

func (t *traffic) beginDay(day int) {
	carried := t.Persistence
	if day == 0 {
		carried = 0
	}
	for arm, rate := range t.Rates {
		t.luck[arm] = carried*t.luck[arm] + math.Sqrt(1-carried*carried)*t.weather.NormFloat64()
		t.today[arm] = rate * lognormal(t.luck[arm], t.Noise)
	}
	t.today[len(t.today)-1] *= 1 + t.Novelty*math.Exp2(-float64(day)/noveltyHalfLife)
}

// draw shares the units before a look by a split, and gives what they did. Looks must come in order.
func (t *traffic) draw(look int, split []float64) []counting.Moments {
	if look%t.Recomputes == 0 {
		t.beginDay(look / t.Recomputes)
	}
	arms := make([]counting.Moments, len(split))
	unitsLeft, shareLeft := float64(t.unitsBefore(look+1)-t.unitsBefore(look)), 1.0
	for arm, share := range split {
		units := unitsLeft
		if arm < len(split)-1 {
			units = t.binomial(unitsLeft, share/shareLeft)
		}
		unitsLeft, shareLeft = unitsLeft-units, shareLeft-share
		if units == 0 {
			continue
		}
		conversions := t.binomial(units, t.today[arm]*t.season(look))
		sum, squares := conversions, conversions
		if t.OrderSpread > 0 {
			sum, squares = 0, 0
			for range int(conversions) {
				value := lognormal(t.visitors.NormFloat64(), t.OrderSpread)
				sum, squares = sum+value, squares+value*value
			}
		}
		arms[arm] = counting.Moments{Units: int64(units), Sum: sum, Spread: max(squares-sum*sum/units, 0)}
	}
	return arms
}

func (t *traffic) binomial(n, p float64) float64 {
	if n == 0 || p <= 0 {
		return 0
	}
	if p >= 1 {
		return n
	}
	return distuv.Binomial{N: n, P: p, Src: t.visitors}.Rand()
}

// lognormal turns a standard normal into a factor whose mean is 1.
func lognormal(z, logSD float64) float64 {
	return math.Exp(logSD*z - logSD*logSD/2)
}
