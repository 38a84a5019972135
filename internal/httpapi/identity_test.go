package httpapi_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/storage/access"
	"temper/internal/storage/ingest"
	"temper/internal/testkit/stack"
)

func link(c stack.Caller, anonymous, user string) stack.Response {
	return c.Do(http.MethodPost, "/v1/links", map[string]string{"anonymous_id": anonymous, "user": user})
}

func erase(c stack.Caller, unit string) ingest.Erasure {
	return stack.Decode[ingest.Erasure](c.Do(http.MethodPost, "/v1/erasures", map[string]string{"unit": unit}).Want(http.StatusOK))
}

func paid(id, unit string, value float64) stack.Event {
	return stack.Event{ID: id, Unit: unit, Name: "purchase", Value: &value}
}

func TestLoggingInKeepsTheArmAndMakesOneUnit(t *testing.T) {
	s := stack.New(t)
	client := s.As(access.Client)
	s.Create(`{"key": "button", "type": "value", "metric": "purchase", "goal": "fixed", ` + weights(0, 1) + `}`)
	client.Assign("button", "laptop")
	s.Send(paid("1", "laptop", 10), paid("2", "ann", 5))
	s.Work()
	s.Patch("button", `{`+weights(1, 0)+`}`)
	s.Advance(time.Hour)

	for _, device := range []string{"laptop", "laptop", "phone"} {
		link(client, device, "ann").Want(http.StatusNoContent)
	}
	for _, id := range []string{"phone", "ann", "laptop"} {
		assert.Equal(t, "green", client.Assign("button", id).Arm, id)
	}
	s.Send(paid("3", "phone", 1))
	report := s.FreshReport("button")
	assert.EqualValues(t, 1, report.Units)
	assert.Equal(t, 16.0, *report.Arms[1].ObservedMean)
	assert.Zero(t, report.Crossovers+report.LeftOut.Events["unassigned"])

	s.Create(manyArms(50))
	assert.Equal(t, client.Assign("many", "phone").Arm, client.Assign("many", "laptop").Arm, "an experiment that starts after the login")
	assert.EqualValues(t, 1, s.FreshReport("many").Units)
}

func TestTheUsersOwnArmStandsInACrossover(t *testing.T) {
	s := stack.New(t)
	s.Create(fixedSplit(0, 1))
	s.Assign("button", "visitor")
	s.Send(purchase("visitor"))
	s.Patch("button", `{`+weights(1, 0)+`}`)
	s.Advance(time.Minute)
	s.Assign("button", "ann")
	require.EqualValues(t, 2, s.FreshReport("button").Units)

	link(s.Caller, "visitor", "ann").Want(http.StatusNoContent)
	report := s.FreshReport("button")
	assert.Equal(t, []int64{1, 1, 0, 1}, []int64{report.Arms[0].Units, *report.Arms[0].Conversions, report.Arms[1].Units, report.Crossovers})
	assert.Equal(t, "control", s.Assign("button", "ann").Arm)
}

func TestOnlyAServerKeyMergesKnownUsers(t *testing.T) {
	s := stack.New(t)
	client := s.As(access.Client)
	s.Create(twoArms(""))
	for device, user := range map[string]string{"anns-phone": "ann", "bobs-phone": "bob"} {
		client.Assign("button", device)
		link(client, device, user).Want(http.StatusNoContent)
	}
	s.Assign("button", "known-to-the-server")
	s.Assign("button", "also-known")
	for _, pair := range [][2]string{{"ann", "bob"}, {"ann", "bobs-phone"}, {"anns-phone", "bob"}, {"ann", "nobody"}, {"known-to-the-server", "bob"}, {"known-to-the-server", "also-known"}} {
		link(client, pair[0], pair[1]).Refused(http.StatusConflict)
	}
	require.EqualValues(t, 4, s.FreshReport("button").Units)

	link(s.As(access.Server), "ann", "bob").Want(http.StatusNoContent)
	s.Send(purchase("anns-phone"), purchase("bob"))
	report := s.FreshReport("button")
	assert.Equal(t, []int64{3, 1}, []int64{report.Units, conversions(report)})
}

func TestErasingAUnitRemovesAllOfItAndKeepsTheTalliesRight(t *testing.T) {
	s := stack.NewWith(t, stack.Options{PollEvery: 10 * time.Millisecond})
	other := s.Another()
	s.Create(fixedSplit(0, 1))
	other.Assign("button", "secret-device")
	s.Assign("button", "stays")
	s.Send(purchase("secret-device"), purchase("stays"))
	s.Work()
	link(s.Caller, "secret-device", "secret-user").Want(http.StatusNoContent)
	s.Send(purchase("secret-user"), stack.Event{ID: "x", Unit: "secret-user", Name: "unused"}, purchase("stranger"))

	assert.Equal(t, ingest.Erasure{IDs: 2, Assignments: 1, Events: 3}, erase(s.Caller, "secret-user"))
	assert.Zero(t, erase(s.Caller, "secret-device"))
	report := s.FreshReport("button")
	assert.Equal(t, []int64{1, 1, 1}, []int64{report.Units, conversions(report), report.LeftOut.Events["unassigned"]})
	assert.NotContains(t, s.Log()+string(s.Do(http.MethodGet, "/v1/audit", nil).Body), "secret-")

	s.Patch("button", `{`+weights(1, 0)+`}`)
	require.NoError(t, other.Allocator.Refresh(t.Context()))
	assert.Equal(t, "control", other.Assign("button", "secret-device").Arm, "the other allocator's cache must forget the unit")
	assert.EqualValues(t, 2, s.FreshReport("button").Units)
}

func TestRacingLoginsAndMergesKeepOneArmAndOneUnit(t *testing.T) {
	const visitors = 40
	s := stack.New(t)
	s.Create(manyArms(20))
	for i := range visitors {
		visitor, user := fmt.Sprint("visitor", i), fmt.Sprint("user", i)
		var arm string
		var race sync.WaitGroup
		race.Go(func() { arm = s.Assign("many", visitor).Arm })
		race.Go(func() { link(s.Caller, visitor, user).Want(http.StatusNoContent) })
		race.Wait()
		require.Equal(t, arm, s.Assign("many", user).Arm)

		race.Go(func() { link(s.Caller, user, "left-"+user) })
		race.Go(func() { link(s.Caller, user, "right-"+user) })
		race.Wait()
	}
	assert.EqualValues(t, visitors, s.FreshReport("many").Units)
}

func TestAnArmThatWasOnlyFetchedYieldsToTheOneShownFirst(t *testing.T) {
	s := stack.New(t)
	fetch := func(unit string) {
		s.Do(http.MethodPost, button+"/assignments", map[string]any{"unit": unit, "await_exposure": true}).Want(http.StatusOK)
	}
	show := func(unit string) { s.Send(stack.Event{ID: "seen", Unit: unit, Name: "$exposure:button"}) }
	s.Create(fixedSplit(1, 0))
	fetch("ann")
	fetch("bob")
	show("bob")
	s.Patch("button", `{`+weights(0, 1)+`}`)
	for _, user := range []string{"ann", "bob"} {
		fetch(user + "s-phone")
		show(user + "s-phone")
		link(s.Caller, user+"s-phone", user).Want(http.StatusNoContent)
	}
	s.Send(purchase("anns-phone"))
	s.Work()
	show("ann")
	arms := s.FreshReport("button").Arms
	assert.Equal(t, []int64{1, 0, 1, 1}, []int64{arms[0].Units, *arms[0].Conversions, arms[1].Units, *arms[1].Conversions})
}

func TestAPagesEventStaysWithAVisitorThatOnlyTheServerCanLink(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms(""))
	link(s.Caller, "old-device", "ann").Want(http.StatusNoContent)
	s.Assign("button", "visitor")
	s.As(access.Client).Do(http.MethodPost, "/v1/track", `{"messageId": "1", "anonymousId": "visitor", "userId": "ann", "event": "purchase"}`).Want(http.StatusOK)
	assert.EqualValues(t, 1, conversions(s.FreshReport("button")))
}
