package main

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
)

const (
	mainExperiment = "checkout"
	metric         = "purchase"
	knownPeople    = 100_000
	batchEvents    = 1000
	idLength       = 32
)

// Ids are numbered. A person's number is that of their visitor id, and these ranges lie apart from those.
const (
	users uint64 = (iota + 1) << 40
	devices
	strangers
	fresh
)

// blank stands in a request for an id.
var blank = strings.Repeat("?", idLength)

var freshNumber = countFrom(fresh)

func countFrom(first uint64) func() uint64 {
	var given atomic.Uint64
	return func() uint64 { return first + given.Add(1) - 1 }
}

// putID writes the id with a number. Ids look random, so they fall all over an index.
func putID(into []byte, number uint64) {
	var bits [idLength / 2]byte
	random := rand.NewPCG(number, number)
	binary.LittleEndian.PutUint64(bits[:], random.Uint64())
	binary.LittleEndian.PutUint64(bits[8:], random.Uint64())
	hex.Encode(into, bits[:])
}

func numberedID(number uint64) string {
	var id [idLength]byte
	putID(id[:], number)
	return string(id[:])
}

// idOf gives the number of the id that a person uses now. Those with an even number have logged in.
func idOf(person uint64) uint64 {
	if person%2 == 0 {
		return users + person
	}
	return person
}

func (s *site) anyKnown() uint64 { return idOf(rand.Uint64N(s.known)) }

func (s *site) oneInFiveNew() uint64 {
	if rand.N(5) == 0 {
		return freshNumber()
	}
	return s.anyKnown()
}

// eachFrom goes through the people in order.
func eachFrom(first uint64) func() uint64 {
	next := countFrom(first)
	return func() uint64 { return idOf(next()) }
}

func (s *site) create(experiment string, percent int) {
	s.call(http.MethodPost, "/v1/experiments", `{"key": %q, "metric": %q, "traffic_percent": %d,
		"arms": [{"key": "control"}, {"key": "green"}, {"key": "blue"}]}`, experiment, metric, percent)
}

// createMany makes the main experiment and others of the same metric. The last few admit 20% of new units.
func (s *site) createMany(count, partial int) []string {
	keys := []string{mainExperiment}
	for len(keys) < count {
		keys = append(keys, fmt.Sprint("experiment-", len(keys)))
	}
	for i, key := range keys {
		if i < count-partial {
			s.create(key, 100)
		} else {
			s.create(key, 20)
		}
	}
	return keys
}

// open starts the programs with one experiment, and so many people in it.
func (s *site) open(people int) {
	s.serve()
	s.create(mainExperiment, 100)
	s.populate(people, s.assignments(mainExperiment))
}

// populate has people visit, half of them log in, and all of them come back.
func (s *site) populate(people int, visit load) {
	first := s.known
	s.known += uint64(people)
	s.store(visit.by(countFrom(first)), people)
	links, pair := s.fromServer("/v1/links", `{"anonymous_id":"`+blank+`","user":"`+blank+`"}`), countFrom((first+1)/2)
	links.fill = func(ids [][]byte) {
		person := 2 * pair()
		putID(ids[0], person)
		putID(ids[1], users+person)
	}
	s.store(links, int((s.known+1)/2-(first+1)/2))
	s.store(visit.by(eachFrom(first)), people)
	s.catchUp()
	s.exec(`VACUUM ANALYZE`, `CHECKPOINT`)
}

func (s *site) requests(path, headers string, bodies []string) load {
	l := load{address: s.address, connections: 32, rows: 1}
	for _, body := range bodies {
		l.requests = append(l.requests, fmt.Sprintf(
			"POST %s HTTP/1.1\r\nHost: bench\r\n%s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", path, headers, len(body), body))
	}
	return l
}

func (s *site) fromServer(path string, bodies ...string) load {
	return s.requests(path, "Authorization: Bearer "+s.serverKey, bodies)
}

func (s *site) fromPage(path string, bodies ...string) load {
	return s.requests(path, "Authorization: Bearer "+s.clientKey+"\r\nOrigin: https://shop.example.com\r\n"+
		"User-Agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/130.0.0.0 Safari/537.36", bodies)
}

const counted = `"counted":true`

func (s *site) assignments(experiment string) load {
	return s.fromServer("/v1/experiments/"+experiment+"/assignments", `{"unit":"`+blank+`"}`).want(counted, 1)
}

func (s *site) pages(experiments []string) load {
	return s.fromPage("/v1/assignments", `{"unit":"`+blank+`","experiments":["`+strings.Join(experiments, `","`)+`"]}`).want(counted, 1)
}

// mixed gives so many texts, of which some name the metric and the rest an event that no experiment reads.
func mixed(format string, count, ofMetric int) []string {
	return append(slices.Repeat([]string{fmt.Sprintf(format, metric)}, ofMetric), slices.Repeat([]string{fmt.Sprintf(format, "pageview")}, count-ofMetric)...)
}

var eventFormat = `{"id":"` + blank + `","unit":"` + blank + `","name":%q}`

// batches has four senders post events, of which so many in each batch are of the metric.
func batches(from func(string, ...string) load, size, ofMetric int, unit func() uint64) load {
	l := from("/v1/events", `{"events":[`+strings.Join(mixed(eventFormat, size, ofMetric), ",")+`]}`)
	return l.on(4).want(fmt.Sprintf(`"accepted":%d,`, size), size).by(freshNumber, unit)
}

// loneEvents and fullBatches come from known people, and one in ten is of the metric.
func (s *site) loneEvents() load {
	return s.fromPage("/v1/events", mixed(`{"events":[`+eventFormat+`]}`, 10, 1)...).want(`"accepted":1,`, 1).by(freshNumber, s.anyKnown)
}

func (s *site) fullBatches() load {
	return batches(s.fromServer, batchEvents, batchEvents/10, s.anyKnown)
}

// totals reads from a report its units, with those that await exposure, and their conversions.
func (s *site) totals(experiment string) (units, conversions float64) {
	var report struct {
		Arms []struct {
			Units       float64 `json:"units"`
			Conversions float64 `json:"conversions"`
		} `json:"arms"`
		LeftOut struct {
			Units map[string]float64 `json:"units"`
		} `json:"left_out"`
	}
	s.ok(json.Unmarshal(s.call(http.MethodGet, "/v1/experiments/"+experiment+"/report", ""), &report))
	for _, arm := range report.Arms {
		units, conversions = units+arm.Units, conversions+arm.Conversions
	}
	return units + report.LeftOut.Units["not_exposed"], conversions
}

// checkReport fails the row unless the main report covers the stored rows, so that no speed comes from work left undone.
func (s *site) checkReport() {
	const people = `SELECT count(DISTINCT coalesce(user_id, unit)) FROM `
	wantUnits := s.number(people+`assignments LEFT JOIN links USING (unit) WHERE experiment_id = (SELECT id FROM experiments WHERE key = $1)`, mainExperiment)
	wantConversions := s.number(people+`events LEFT JOIN links USING (unit) WHERE name = $1`, metric)
	s.await(fmt.Sprintf("a report of %.0f units and %.0f conversions", wantUnits, wantConversions), time.Minute, func() bool {
		units, conversions := s.totals(mainExperiment)
		return units == wantUnits && conversions == wantConversions
	})
}
