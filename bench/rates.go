package main

import (
	"fmt"
	"math/rand/v2"
	"sync/atomic"

	"temper/internal/experiment"
)

// comparison holds rounds in which a baseline and the product took turns.
type comparison struct {
	baseRates, rates, servingRates series
	baseP99s, p99s                 series
	failed                         int64
}

func (l *lab) compare(baseline, product func() (round, error)) (c comparison, err error) {
	for range l.Rounds {
		base, err := baseline()
		if err != nil {
			return c, fmt.Errorf("baseline: %w", err)
		}
		r, err := product()
		if err != nil {
			return c, err
		}
		progress("  %.0f against %.0f rows/s; %d answers did not count; %.2f s to catch up", r.rate(), base.rate(), r.failed, r.catchUp.Seconds())
		c.baseRates, c.rates = append(c.baseRates, base.rate()), append(c.rates, r.rate())
		c.servingRates = append(c.servingRates, float64(r.rows)/(r.took-r.catchUp).Seconds())
		c.baseP99s, c.p99s = append(c.baseP99s, milliseconds(base.p99)), append(c.p99s, milliseconds(r.p99))
		c.failed += r.failed
	}
	return c, nil
}

func (c comparison) rate(work string, target float64) result {
	detail := fmt.Sprintf("%.0f against %.0f a second", c.rates.median(), c.baseRates.median())
	if serving := c.servingRates.median(); serving > c.rates.median() {
		detail += fmt.Sprintf("; %.0f without the worker's catching up", serving)
	}
	if c.failed > 0 {
		detail += fmt.Sprintf("; %d answers did not count", c.failed)
	}
	return c.rates.over(c.baseRates).atLeast(target, work, detail)
}

// bare sends the same requests to the bare Echo server.
func (l *lab) bare(requests load) func() (round, error) {
	requests.address = l.baseline
	return func() (round, error) { return requests.runFor(l.ctx, l.Duration) }
}

// counted numbers units from a first one on.
func counted(first uint64) func() uint64 {
	var asked atomic.Uint64
	return func() uint64 { return first + asked.Add(1) - 1 }
}

func (l *lab) knownUnits() ([]result, error) {
	s, err := l.newSite(0)
	if err != nil {
		return nil, err
	}
	known := l.scaled(100_000)
	if err := s.assignments(mainExperiment, counted(0)).store(l.ctx, known); err != nil {
		return nil, err
	}
	if _, err := s.catchUp(); err != nil {
		return nil, err
	}
	requests := s.assignments(mainExperiment, func() uint64 { return rand.Uint64N(uint64(known)) })
	c, err := l.compare(l.bare(requests), func() (r round, err error) {
		err = s.withWorker(func() (err error) {
			r, err = requests.runFor(l.ctx, l.Duration)
			return err
		})
		return r, err
	})
	if err != nil {
		return nil, err
	}
	return []result{
		c.rate(fmt.Sprintf("One of %d known units: rate over bare Echo", known), 0.90),
		c.p99s.over(c.baseP99s).atMost(1.5, "The same: p99 over bare Echo", fmt.Sprintf("%.2f against %.2f ms", c.p99s.median(), c.baseP99s.median())),
	}, nil
}

func (l *lab) newUnits() ([]result, error) {
	s, err := l.newSite(0)
	if err != nil {
		return nil, err
	}
	return s.newUnitRate("New unit", 0.50)
}

func (l *lab) newUnitsAmongStored() ([]result, error) {
	s, err := l.crowdedSite()
	if err != nil {
		return nil, err
	}
	return s.newUnitRate(fmt.Sprintf("New unit, %d stored", s.stored), 0.40)
}

func (s *site) newUnitRate(work string, target float64) ([]result, error) {
	requests := s.assignments(mainExperiment, freshNumber)
	c, err := s.lab.compare(s.lab.bare(requests), func() (round, error) { return s.runTallied(requests) })
	if err != nil {
		return nil, err
	}
	return []result{c.rate(work+": rate over bare Echo", target)}, s.checkTallied()
}

// The events rows are the two ends of real traffic, and a mix. The worker only reads past
// an event that no experiment counts, and must look up the unit of one that it does.

func (l *lab) uncountedEvents() ([]result, error) {
	return l.eventRate("Events that no experiment counts", experiment.Conversion, 0)
}

func (l *lab) mixedEvents() ([]result, error) {
	return l.eventRate("Events of assigned units, one in ten of the metric", experiment.Conversion, batchEvents/10)
}

func (l *lab) countedEvents() ([]result, error) {
	return l.eventRate("Events of assigned units, all of the metric", experiment.Conversion, batchEvents)
}

// valuedEvents each change their unit's digest, where a conversion does so once.
func (l *lab) valuedEvents() ([]result, error) {
	return l.eventRate("Events of assigned units, all of a value metric", experiment.Value, batchEvents)
}

func (l *lab) eventRate(work string, metricType experiment.Type, counted int) ([]result, error) {
	s, err := l.newSiteOf(metricType, l.scaled(someUnits))
	if err != nil {
		return nil, err
	}
	requests := s.events(counted, s.anyStored)
	c, err := l.compare(
		func() (round, error) { return s.insertBare(l.ctx, l.Duration) },
		func() (round, error) { return s.runTallied(requests) })
	if err != nil {
		return nil, err
	}
	return []result{c.rate(work+": rate over bare unnest", 0.60)}, s.checkTallied()
}
