package main

import (
	"fmt"
	"math/rand/v2"
)

const pageExperiments = 10

// sendAndCount sends a load, and charges it with all of the worker's work on its rows. It also gives the rate before that.
func (s *site) sendAndCount(l load) (r round, serving float64) {
	r = s.sendFor(l, s.Duration)
	serving = r.rate()
	r.took += s.catchUp()
	return r, serving
}

// compare has a baseline and a load take turns. Each goes first in every other round,
// since a table that both fill is smaller for the first. It gives the rows that were acknowledged.
func (s *site) compare(work string, floor float64, l load, baseline func() round) (rows int64) {
	var ratios, servingRatios, rates, baseRates series
	var failed int64
	for turn := range s.Rounds {
		var base round
		if turn%2 == 1 {
			base = baseline()
		}
		r, serving := s.sendAndCount(l)
		if turn%2 == 0 {
			base = baseline()
		}
		ratios, servingRatios = append(ratios, r.rate()/base.rate()), append(servingRatios, serving/base.rate())
		rates, baseRates = append(rates, r.rate()), append(baseRates, base.rate())
		rows, failed = rows+r.rows, failed+r.failed
	}
	target := ""
	if floor > 0 {
		target = fmt.Sprintf("≥ %.2f", floor)
	}
	s.add(result{
		work, ratios.String(), target, ratios.median() >= floor,
		fmt.Sprintf("%.0f against %.0f a second; %.2f before the worker caught up; %d answers did not count",
			rates.median(), baseRates.median(), servingRatios.median(), failed),
	})
	return rows
}

// overEcho compares a load with the same requests to the bare Echo server.
func (s *site) overEcho(work string, floor float64, l load) (rows int64) {
	bare := l
	bare.address = s.bareAddress
	return s.compare(work, floor, l, func() round { return s.sendFor(bare, s.Duration) })
}

func (s *site) pageLoads() {
	s.serve()
	pages := s.pages(s.createMany(pageExperiments, 3))
	s.populate(s.scaled(knownPeople), pages)
	flags := s.fromPage("/ofrep/v1/evaluate/flags", `{"context":{"targetingKey":"`+blank+`"}}`).want(counted, 1)
	s.overEcho("Page load of ten experiments, known unit", 0.75, pages.by(s.anyKnown))
	s.overEcho("The same by bulk OFREP", 0.75, flags.by(s.anyKnown))
	s.overEcho("Page load, one unit in five new", 0.27, pages.by(s.oneInFiveNew))
	s.checkReport()
}

func (s *site) singleUnits() {
	s.open(s.scaled(knownPeople))
	s.overEcho("One known unit", 0.9, s.assignments(mainExperiment).by(s.anyKnown))
	s.overEcho("One new unit", 0.4, s.assignments(mainExperiment).by(freshNumber))
	s.checkReport()
}

func (s *site) singleEvents() {
	s.open(s.scaled(knownPeople))
	sent := s.overEcho("One event a request", 0.35, s.loneEvents())
	// A page sends many events after a login, and only the first has the allocator look its link up.
	s.store(s.tracks(0), 2*int(s.known))
	sent += s.overEcho("One Segment track with both ids", 0.35, s.tracks(0))
	sent += s.overEcho("The same, one in ten from a new device", 0, s.tracks(0.1))
	s.checkEvents(sent)
}

// tracks come from people who have logged in. A share of them bring an anonymous id that has yet to be linked.
func (s *site) tracks(newDevices float64) load {
	// However long the run, no user gains more ids than a person could have.
	const mostDevices = 40
	l := s.fromPage("/v1/track", mixed(`{"messageId":"`+blank+`","anonymousId":"`+blank+`","userId":"`+blank+`","event":%q}`, 10, 1)...)
	l.fill = func(ids [][]byte) {
		person := rand.Uint64N(s.known) &^ 1
		anonymous := person
		if rand.Float64() < newDevices {
			anonymous = devices + person*mostDevices + rand.Uint64N(mostDevices)
		}
		putID(ids[0], freshNumber())
		putID(ids[1], anonymous)
		putID(ids[2], users+person)
	}
	return l.want(`"success":true`, 1)
}

func (s *site) eventBatches() {
	s.open(s.scaled(knownPeople))
	l := s.fullBatches()
	s.checkEvents(s.compare("Batches of 1,000 events, over a bare insert", 0.5, l, func() round { return s.insertBare(l.connections) }))
}

func (s *site) checkEvents(acknowledged int64) {
	if stored := s.number(`SELECT count(*) FROM events WHERE name <> 'baseline'`); stored < float64(acknowledged) {
		s.ok(fmt.Errorf("%d events were acknowledged, and %.0f are stored", acknowledged, stored))
	}
	s.checkReport()
}
