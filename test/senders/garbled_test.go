// Package senders_test holds reports to the truth when what is sent about it is garbled.
package senders_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/analysis"
	"temper/internal/storage/access"
	"temper/internal/testkit"
	"temper/internal/testkit/stack"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const ordered, refunded = "Order Completed", "Order Refunded"

// perEuro is how much of each currency an order of one euro is.
var perEuro = map[string]float64{"EUR": 1, "SEK": 10, "JPY": 200}

type object = map[string]any

// device is a browser, with a clock that may be wrong.
type device struct {
	id    string
	ahead time.Duration
}

// person is the truth. Their user id is empty if they never log in.
type person struct {
	user    string
	devices []device
	// spent and refunds count from their arrival, and bought from when they saw the banner.
	spent, refunds    float64
	sawBanner, bought bool
}

// shop draws people, and queues the requests that tell of them.
type shop struct {
	*rand.Rand
	*stack.Stack
	page, server stack.Caller
	opened       time.Time
	requests     []func()
}

func oneOf[T any](s *shop, from ...T) T { return from[s.IntN(len(from))] }

// queue adds a request, and perhaps retries of it.
func (s *shop) queue(request func()) {
	for range oneOf(s, 1, 1, 2, 3) {
		s.requests = append(s.requests, request)
	}
}

// fromPage sends an event by the device's clock, through either door, after up to a minute in transit.
func (s *shop) fromPage(p *person, d device, name, id string, at time.Time, value float64, currency string) {
	s.queue(func() {
		happened, sent := at.Add(d.ahead), s.Now().Add(d.ahead-time.Duration(s.Int64N(int64(time.Minute))))
		if name != ordered || s.IntN(2) == 0 {
			event := object{"id": id, "unit": d.id, "name": name, "time": happened, "value": value, "currency": currency}
			s.page.Do(http.MethodPost, "/v1/events", object{"events": []object{event}, "sent_at": sent}).Want(http.StatusOK)
			return
		}
		user := oneOf(s, "undefined", "null", "None", "[object Object]")
		if p.user != "" {
			user = oneOf(s, user, p.user)
		}
		s.page.Do(http.MethodPost, "/v1/track", object{
			"messageId": fmt.Sprint(s.Uint64()), "anonymousId": d.id, "userId": user, "event": name, "timestamp": happened, "sentAt": sent,
			"properties": object{"order_id": id, oneOf(s, "revenue", "total", "Revenue"): value, "currency": currency},
		}).Want(http.StatusOK)
	})
}

func (s *shop) fromServer(p *person, name, id string, at time.Time, value float64, currency string) {
	s.queue(func() {
		unit := p.devices[0].id
		if p.user != "" {
			unit = oneOf(s, unit, p.user)
		}
		event := object{"id": id, "unit": unit, "name": name, "time": at, "value": value, "currency": currency}
		s.server.Do(http.MethodPost, "/v1/events", object{"events": []object{event}}).Want(http.StatusOK)
	})
}

func (s *shop) fetchArms(unit string) {
	s.page.Assign("basket", unit)
	s.page.Do(http.MethodPost, "/v1/assignments", object{"unit": unit, "experiments": []string{"banner"}}).Want(http.StatusOK)
}

// arrive draws a person who comes now, and queues what they do in the hours around that.
func (s *shop) arrive(number int) *person {
	p := &person{user: oneOf(s, "", fmt.Sprint("user-", number), fmt.Sprint("user-", number)), sawBanner: s.IntN(4) > 0}
	for len(p.devices) == 0 || p.user != "" && len(p.devices) < 3 && s.IntN(2) == 0 {
		d := device{fmt.Sprint("device-", number, "-", len(p.devices)), oneOf(s, 0, 0, 10*time.Minute, -10*time.Minute, 3*time.Hour, -40*time.Second)}
		if p.devices = append(p.devices, d); len(p.devices) == 1 {
			s.fetchArms(d.id)
		}
		s.queue(func() { s.fetchArms(d.id) })
		if p.user != "" {
			s.queue(func() {
				oneOf(s, s.page, s.server).Do(http.MethodPost, "/v1/links", object{"anonymous_id": d.id, "user": p.user}).Want(http.StatusNoContent)
			})
		}
	}
	sawAt, screen := s.opened.Add(time.Hour), oneOf(s, p.devices...)
	if p.sawBanner {
		s.fromPage(p, screen, "$exposure:banner", "seen", sawAt, 0, "EUR")
	}
	for order := range s.IntN(4) {
		id, euros, currency := fmt.Sprint("order-", order), float64(20+s.IntN(60)), oneOf(s, "EUR", "SEK", "JPY")
		sinceBanner := oneOf(s, -2*time.Hour, -20*time.Minute, -3*time.Second, 2*time.Second, 20*time.Minute)
		at, amount := sawAt.Add(sinceBanner), euros*perEuro[currency]
		switch {
		// Only one clock can tell what came a few seconds apart.
		case sinceBanner.Abs() < time.Minute:
			s.fromPage(p, screen, ordered, id, at, amount, currency)
		case s.IntN(3) == 0:
			s.fromPage(p, oneOf(s, p.devices...), ordered, id, at, amount, currency)
		default:
			s.fromServer(p, ordered, id, at, amount, currency)
			for range s.IntN(3) {
				s.fromPage(p, oneOf(s, p.devices...), ordered, id, at, oneOf(s, amount, 3*amount), currency)
			}
		}
		if at.After(s.opened) {
			p.spent, p.bought = p.spent+euros, p.bought || sinceBanner > 0
		}
		if s.IntN(4) == 0 {
			s.fromServer(p, refunded, id, sawAt.Add(30*time.Minute), amount, currency)
			p.refunds += euros
		}
	}
	return p
}

// armOf gives the index of the arm that all of a person's ids are served.
func (s *shop) armOf(t *testing.T, experiment string, p *person) int {
	arms := map[string]int{"control": 0, "green": 1}
	served := func(unit string) int {
		answer := s.page.Do(http.MethodPost, "/v1/experiments/"+experiment+"/assignments", object{"unit": unit, "await_exposure": true})
		return arms[stack.Decode[object](answer.Want(http.StatusOK))["arm"].(string)]
	}
	arm := served(p.devices[0].id)
	for _, d := range p.devices[1:] {
		require.Equal(t, arm, served(d.id), d.id)
	}
	return arm
}

func total(result analysis.Result) float64 { return *result.ObservedMean * float64(result.Units) }

func TestTheReportEqualsTheTruthHoweverItIsTold(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			s := &shop{Rand: rand.New(rand.NewPCG(seed, 13)), Stack: stack.New(t)}
			s.page, s.server = s.As(access.Client), s.As(access.Server)
			arms, rates := []object{{"key": "control"}, {"key": "green"}}, object{"EUR": 1, "SEK": 0.1, "JPY": 0.005}
			s.Create(object{"key": "banner", "metric": ordered, "goal": "fixed", "arms": arms})
			s.Create(object{
				"key": "basket", "metric": ordered, "type": "value", "currencies": rates, "goal": "fixed", "arms": arms,
				"secondary_metrics": []object{{"metric": refunded, "type": "value", "currencies": rates}},
			})
			s.opened = s.Now()
			var people []*person
			for number := range 50 {
				people = append(people, s.arrive(number))
			}
			s.Advance(2 * time.Hour)
			s.Shuffle(len(s.requests), func(i, j int) { s.requests[i], s.requests[j] = s.requests[j], s.requests[i] })
			for _, request := range s.requests {
				if request(); s.IntN(50) == 0 {
					s.Work()
				}
			}

			var truth [2]struct{ units, spent, refunds, sawBanner, bought float64 }
			for _, p := range people {
				arm := &truth[s.armOf(t, "basket", p)]
				arm.units, arm.spent, arm.refunds = arm.units+1, arm.spent+p.spent, arm.refunds+p.refunds
				if arm = &truth[s.armOf(t, "banner", p)]; p.sawBanner {
					if arm.sawBanner++; p.bought {
						arm.bought++
					}
				}
			}
			basket, banner := s.FreshReport("basket"), s.FreshReport("banner")
			for arm, want := range truth {
				assert.EqualValues(t, want.units, basket.Arms[arm].Units)
				assert.InDelta(t, want.spent, total(basket.Arms[arm].Result), 1e-6)
				assert.InDelta(t, want.refunds, total(basket.Secondary[0].Arms[arm].Result), 1e-6)
				assert.EqualValues(t, want.sawBanner, banner.Arms[arm].Units)
				assert.EqualValues(t, want.bought, *banner.Arms[arm].Conversions)
			}
		})
	}
}
