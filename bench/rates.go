package main

import (
	"fmt"
	"math/rand/v2"
)

const pageExperiments = 10

// goal is a ratio to a baseline. A row is missed below the floor. The aim is only shown.
type goal struct{ floor, aim float64 }

func (g goal) String() string {
	switch {
	case g.floor == 0:
		return ""
	case g.aim == 0:
		return fmt.Sprintf("≥ %.2f", g.floor)
	}
	return fmt.Sprintf("≥ %.2f, aim %.2f", g.floor, g.aim)
}

// sendAndCount sends a load, and charges it with all of the worker's work on its rows. It also gives the rate before that.
func (s *site) sendAndCount(l load) (r round, serving float64) {
	before := s.processorSeconds()
	r = s.sendFor(l, s.Duration)
	r.spent = map[string]float64{}
	for p, used := range s.processorSeconds() {
		r.spent[p.name] += used - before[p]
	}
	serving = r.rate()
	r.took += s.catchUp()
	return r, serving
}

// compare has a baseline and a load take turns. Each goes first in every other round,
// since a table that both fill is smaller for the first. It gives the rows that were acknowledged.
func (s *site) compare(work string, target goal, l load, baseline func() round) (rows int64) {
	var ratios, servingRatios, rates, baseRates series
	var failed int64
	spent := map[string]float64{}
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
		for program, seconds := range r.spent {
			spent[program] += seconds
		}
	}
	each := func(program string) float64 { return 1e6 * spent[program] / float64(rows) }
	detail := fmt.Sprintf("%.0f against %.0f a second; %.2f before the worker caught up; %d answers did not count; "+
		"until then each took %.0f µs in the allocator, %.0f in Postgres and %.0f in the worker",
		rates.median(), baseRates.median(), servingRatios.median(), failed,
		each("allocator"), each("postgres"), each("worker"))
	s.add(result{work, ratios.String(), target.String(), ratios.median() >= target.floor, detail})
	return rows
}

// overEcho compares a load with the same requests to the bare Echo server.
func (s *site) overEcho(work string, target goal, l load) (rows int64) {
	bare := l
	bare.address = s.bareAddress
	return s.compare(work, target, l, func() round { return s.sendFor(bare, s.Duration) })
}

func (s *site) pageLoads() {
	s.serve()
	pages := s.pages(s.createMany(pageExperiments, 3))
	s.populate(s.scaled(knownPeople), pages)
	flags := s.fromPage("/ofrep/v1/evaluate/flags", `{"context":{"targetingKey":"`+blank+`"}}`).want(counted, 1)
	s.overEcho("Page load of ten experiments, known unit", goal{0.75, 1}, pages.by(s.anyKnown))
	s.overEcho("The same by bulk OFREP", goal{0.75, 1}, flags.by(s.anyKnown))
	s.overEcho("Page load, one unit in five new", goal{0.42, 0.54}, pages.by(s.oneInFiveNew))
	s.checkReport()
}

func (s *site) singleUnits() {
	s.open(s.scaled(knownPeople))
	s.overEcho("One known unit", goal{0.75, 1}, s.assignments(mainExperiment).by(s.anyKnown))
	s.overEcho("One new unit", goal{0.3, 0.45}, s.assignments(mainExperiment).by(freshNumber))
	s.checkReport()
}

func (s *site) singleEvents() {
	s.open(s.scaled(knownPeople))
	sent := s.overEcho("One event a request", goal{0.38, 0.5}, s.loneEvents())
	// A page sends many events after a login, and only the first has the allocator look its link up.
	s.store(s.tracks(0), 2*int(s.known))
	sent += s.overEcho("One Segment track with both ids", goal{0.3, 0.5}, s.tracks(0))
	sent += s.overEcho("The same, one in ten from a new device", goal{}, s.tracks(0.1))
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
	bare := func() round { return s.insertBare(l.connections) }
	s.checkEvents(s.compare("Batches of 1,000 events, over a bare insert", goal{0.4, 0.6}, l, bare))
}

func (s *site) checkEvents(acknowledged int64) {
	if stored := s.number(`SELECT count(*) FROM events WHERE name <> 'baseline'`); stored < float64(acknowledged) {
		s.ok(fmt.Errorf("%d events were acknowledged, and %.0f are stored", acknowledged, stored))
	}
	s.checkReport()
}
