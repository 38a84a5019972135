package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"
)

// freshness sends conversions one at a time, at random moments of the worker's cycle.
func (s *site) freshness() {
	s.open(s.scaled(knownPeople / 10))
	var delays series
	for person := range min(uint64(3*s.Rounds), s.known) {
		s.pause(rand.N(time.Second))
		delays = append(delays, s.timeConversion(idOf(person)).Seconds())
	}
	slowest := slices.Max(delays)
	s.add(result{
		"From an event to its report", fmt.Sprintf("%.2f s", slowest), "≤ 2 s", slowest <= 2,
		fmt.Sprintf("the slowest of %d; their median is %.2f s", len(delays), delays.median()),
	})
}

// timeConversion says how long a unit's first conversion takes to reach the main report.
func (s *site) timeConversion(unit uint64) time.Duration {
	_, before := s.totals(mainExperiment)
	started := time.Now()
	s.call(http.MethodPost, "/v1/events", `{"events": [{"id": "first", "unit": %q, "name": %q}]}`, numberedID(unit), metric)
	s.await("a conversion to be reported", time.Minute, func() bool {
		_, conversions := s.totals(mainExperiment)
		return conversions > before
	})
	return time.Since(started)
}

func (s *site) lag() {
	s.open(s.scaled(knownPeople))
	s.lagUnder("new units", s.assignments(mainExperiment).by(freshNumber))
	s.lagUnder("counted events", batches(s.fromServer, batchEvents, batchEvents, s.anyKnown))
	s.checkReport()
}

// lagUnder follows the age of the oldest row that is not counted, which never comes down once the worker cannot keep up.
func (s *site) lagUnder(what string, l load) {
	const limit = 5.0
	var r round
	third, sent := 6*s.Duration, make(chan error, 1)
	go func() {
		var err error
		r, err = l.runFor(s.ctx, 3*third)
		sent <- err
	}()
	var lags [3]series
	started := time.Now()
	for i := range lags {
		// A third always has a sample, and only samples from before the load's end.
		for len(lags[i]) == 0 || s.err == nil && time.Since(started) < time.Duration(i+1)*third {
			lags[i] = append(lags[i], s.gauge("temper_worker_lag_seconds"))
			s.pause(third / 50)
		}
	}
	s.ok(<-sent)
	lowest, rest := slices.Min(lags[2]), s.catchUp()
	s.add(result{
		"Lag under the top rate of " + what, fmt.Sprintf("down to %.1f s", lowest), fmt.Sprintf("≤ %g s in the last third", limit), lowest <= limit,
		fmt.Sprintf("peaks of %.1f, %.1f and %.1f s by thirds of %v, at %.0f rows a second; then %.1f s to catch up; %d answers did not count",
			slices.Max(lags[0]), slices.Max(lags[1]), slices.Max(lags[2]), 3*third, r.rate(), rest.Seconds(), r.failed),
	})
}
