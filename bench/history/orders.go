package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"time"

	"temper/internal/allocation"
	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/formats/csvimport"
	"temper/internal/identity"
)

const historyLength = 90 * experiment.OneDay

// shop holds real orders, by customer.
type shop struct {
	orders      map[string][]counting.Event
	first, last time.Time
}

func readOrders(path, unit, at, value string) (*shop, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// The reader wants an arm, and the customer stands in for it.
	reader, err := csvimport.NewReader(file, csvimport.Options{Columns: csvimport.Columns{Arm: unit, Time: at, Outcome: value}, Numeric: true})
	if err != nil {
		return nil, err
	}
	s := &shop{orders: map[string][]counting.Event{}}
	for {
		row, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		} else if row.NoArm {
			continue // a guest's order belongs to no known customer
		}
		id := "customer-" + row.Arm
		s.orders[id] = append(s.orders[id], counting.Event{Unit: id, ID: strconv.Itoa(row.Line), Name: definition.Event, Value: &row.Outcome, Time: row.Time})
		if s.first.IsZero() || row.Time.Before(s.first) {
			s.first = row.Time
		}
		if row.Time.After(s.last) {
			s.last = row.Time
		}
	}
	if s.last.Sub(s.first) < historyLength+testLength {
		return nil, fmt.Errorf("%s must span 118 days: 90 of history and 28 of the test", path)
	}
	return s, nil
}

// starts gives the midnights that cut into quarters the time in which a test has its whole history and length.
func (s *shop) starts() (starts []time.Time) {
	earliest, latest := s.first.Add(historyLength), s.last.Add(-testLength)
	for quarter := range time.Duration(3) {
		starts = append(starts, earliest.Add(latest.Sub(earliest)/4*(quarter+1)).Truncate(experiment.OneDay))
	}
	return starts
}

// customers holds the outcomes of a test in which everyone has the first arm.
type customers struct {
	outcomes []counting.Outcome
	population
}

// knownAt assigns everyone who had bought before a time, at that time.
func (s *shop) knownAt(start time.Time) *customers {
	c := &customers{population: population{counting.Tallies{}, start.Add(testLength)}}
	for _, id := range slices.Sorted(maps.Keys(s.orders)) {
		var events []counting.Event
		for _, e := range s.orders[id] {
			if e.Batch = laterBatch; e.Time.Before(start) {
				e.Batch = earlierBatch
			}
			if e.Time.Before(c.end) {
				events = append(events, e)
			}
		}
		if slices.ContainsFunc(events, func(e counting.Event) bool { return e.Batch == earlierBatch }) {
			outcome := count(id, allocation.Assignment{Unit: id, At: start}, &identity.Links{}, map[string][]counting.Event{id: events})
			// Totals for the whole experiment decide nothing here, and take time to add up.
			outcome.Events = nil
			c.outcomes = append(c.outcomes, outcome)
			c.tallies.Add(&outcome, 1)
		}
	}
	return c
}

// split moves each customer to the second arm by the toss of a coin.
func (c *customers) split(rng *rand.Rand) population {
	moved, tallies := counting.Tallies{}, counting.Tallies{}
	for i := range c.outcomes {
		if rng.IntN(2) == 1 {
			moved.Add(&c.outcomes[i], 1)
		}
	}
	for entry, sums := range c.tallies {
		tallies.At(entry).Add(sums, 1)
	}
	tallies.Subtract(moved)
	for entry, sums := range moved {
		if !entry.Measure.IsTotal() {
			entry.Arm = 1
		}
		tallies.At(entry).Add(sums, 1)
	}
	return population{tallies, c.end}
}
