package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
)

const eightAttributes = `{"device":"mobile","country":"DE","plan":"pro","staff":false,"visits":12,"browser":"Chrome","language":"de-DE","source":"newsletter"}`

// audiences sets a page load with attributes, whose experiments all have audiences, against one with neither.
// Where three of the plain experiments admit 20%, three of these refuse everyone, and so are evaluated at every load.
func (s *site) audiences() {
	s.serve()
	plain := s.pages(s.createMany(pageExperiments, 3))
	var keys []string
	for i := range pageExperiments {
		audience := `country in ["DE", "FR"] and staff != true`
		if i >= pageExperiments-3 {
			audience = `country in ["DE", "FR"] and plan == "free"`
		}
		keys = append(keys, fmt.Sprint("targeted-", i))
		s.call(http.MethodPost, "/v1/experiments", `{"key": %q, "metric": %q, "audience": %q,
			"arms": [{"key": "control"}, {"key": "green"}, {"key": "blue"}]}`, keys[i], metric, audience)
	}
	targeted := s.fromPage("/v1/assignments", `{"unit":"`+blank+`","attributes":`+eightAttributes+`,"experiments":["`+strings.Join(keys, `","`)+`"]}`).want(counted, 1)
	first := s.known
	s.populate(s.scaled(knownPeople), plain)
	// The second visit finds every unit's refusals in the cache.
	for range 2 {
		s.store(targeted.by(eachFrom(first)), s.scaled(knownPeople))
		s.store(plain.by(eachFrom(first)), s.scaled(knownPeople))
	}
	s.catchUp()
	against := func(work string, unit func() uint64) {
		s.compare(work, goal{floor: 0.8}, targeted.by(unit), func() round {
			r := s.sendFor(plain.by(unit), s.Duration)
			r.took += s.catchUp()
			return r
		})
	}
	against("Page load with 8 attributes and ten audiences, over one without", s.anyKnown)
	against("The same, one unit in five new", func() uint64 {
		if rand.N(5) == 0 {
			return freshNumber()
		}
		return s.anyKnown()
	})
	s.checkReport()
}
