package worker_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"temper/internal/experiment"
	"temper/internal/identity"
	"temper/internal/storage"
	"temper/internal/testkit/stack"
)

var crowdKeys = []string{"plain", "triggered", "revenue", "stopped"}

func createForCrowd(s *stack.Stack) {
	for i, fields := range []string{"", `"trigger": "view", "window": "10m",`, `"type": "value", "cap": 50, "missing": "exclude",`, `"window": "5m",`} {
		create(s, crowdKeys[i], fields)
	}
}

// crowd does at random all that can change a tally.
type crowd struct {
	*rand.Rand
	t     *testing.T
	s     *stack.Stack
	units int
}

func (c crowd) unit() string { return fmt.Sprint("u", c.IntN(c.units)) }

func (c crowd) act() {
	var err error
	switch roll, key := c.IntN(100), crowdKeys[c.IntN(len(crowdKeys))]; {
	case roll < 10:
		c.s.Do("POST", "/v1/experiments/"+key+"/assignments", map[string]any{"unit": c.unit(), "await_exposure": true}).Want(200)
	case roll < 30:
		c.s.Assign(key, c.unit())
	case roll < 88:
		c.s.Send(stack.Event{
			ID: fmt.Sprint(c.IntN(30)), Unit: c.unit(), Name: []string{"buy", "buy", "view", experiment.ExposureEvent(key)}[roll%4], Value: new(float64(c.IntN(4000)) / 100),
			Time: c.s.Now().Add(-time.Duration(c.IntN(3)*c.IntN(120)) * time.Second).Format(time.RFC3339Nano),
		})
	case roll < 93:
		_, err = c.s.Allocator.Link(identity.Request{Anonymous: c.unit(), User: c.unit(), FromClient: roll%2 == 0})
	case roll < 94:
		if err = c.s.Service.Unlink(c.t.Context(), "test", c.unit()); errors.Is(err, storage.ErrNotFound) {
			err = nil
		}
	case roll < 96:
		_, err = c.s.Service.Erase(c.t.Context(), "test", c.unit())
	default:
		c.s.Advance(time.Minute)
	}
	if err != nil && !storage.Unavailable(err) {
		assert.ErrorAs(c.t, err, new(*experiment.FieldError))
	}
}

// administer makes each kind of change that asks for a recount, in the course of 200 turns.
func (c crowd) administer(turn int) {
	switch {
	case turn == 80:
		c.s.Patch("plain", `{"secondary_metrics": [{"metric": "view"}]}`)
	case turn == 100:
		c.s.Patch("revenue", `{"cap": "auto"}`)
	case turn == 120:
		c.s.Patch("stopped", `{"state": "stopped"}`)
	case turn == 150:
		unit := c.unit()
		c.s.Patch("plain", fmt.Sprintf(`{"testers": {%q: "b"}}`, unit))
		c.s.Assign("plain", unit)
	case turn%50 == 25:
		c.s.Import("revenue", "outcome=y&repeat=add", fmt.Sprintf("arm,y\na,%d\nb,2\n", turn)).Want(200)
		// This file is refused if a login or an erasure has changed the unit's arm meanwhile.
		live := c.s.Assign("revenue", c.unit())
		answer := c.s.Import("revenue", "unit=u&outcome=y", fmt.Sprintf("u,arm,y\n%s,%s,%d\nfiled%[3]d,b,2\n", live.Unit, live.Arm, turn))
		if answer.Status != 200 && answer.Status != 503 {
			assert.Contains(c.t, string(answer.Body), "line 2")
		}
	}
}
