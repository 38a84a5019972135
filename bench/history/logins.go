package main

import (
	"math"
	"math/rand/v2"
	"strconv"
	"time"

	"temper/internal/allocation"
	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/identity"
)

// withLogins draws a test of people who buy at their own steady paces, and whose past orders are under their user ids.
// Four in ten are logged in before they are assigned. Of the rest, one in five logs in later on the first arm,
// and four in five on the second. An adjustment that read the history which those logins reveal would blame the second arm.
func withLogins(rng *rand.Rand) population {
	const people, ordersADay = 1500, 0.02
	start := time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
	p := population{counting.Tallies{}, start.Add(testLength)}
	for range people {
		arm, unit := rng.Int32N(2), "visitor-1"
		var links identity.Links
		batch := int64(earlierBatch)
		if rng.Float64() >= 0.4 {
			batch = laterBatch
		}
		if batch == earlierBatch || rng.Float64() < 0.2+0.6*float64(arm) {
			unit = "account-1"
			links.Add(identity.Link{ID: unit, User: unit, Batch: batch})
			links.Add(identity.Link{ID: "visitor-1", User: unit, Batch: batch})
		}
		events := map[string][]counting.Event{}
		pace, basket := ordersADay*math.Pow(rng.ExpFloat64(), 2)/2, 40*math.Exp(rng.NormFloat64()/2)
		for day, order := -90+rng.ExpFloat64()/pace, 0; day < 28; day, order = day+rng.ExpFloat64()/pace, order+1 {
			e := counting.Event{
				Unit: "visitor-1", ID: strconv.Itoa(order), Name: definition.Event, Value: new(math.Round(basket * rng.ExpFloat64())),
				Time: start.Add(time.Duration(day * float64(experiment.OneDay))), Batch: laterBatch,
			}
			if day < 0 {
				e.Unit, e.Batch = "account-1", earlierBatch
			}
			events[e.Unit] = append(events[e.Unit], e)
		}
		outcome := count(unit, allocation.Assignment{Unit: "visitor-1", Arm: arm, At: start}, &links, events)
		p.tallies.Add(&outcome, 1)
	}
	return p
}
