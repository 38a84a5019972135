package counting

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/allocation"
	"temper/internal/experiment"
	"temper/internal/identity"
)

// enrolment is a visitor's assignment, in batch 100.
var enrolment = allocation.Assignment{Unit: "visitor-1", Experiment: 1, Period: 1, At: time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC), Batch: 100}

func pastOrder(unit string, age time.Duration, value float64, batch int64) Event {
	return Event{Unit: unit, ID: age.String(), Name: "purchase", Value: &value, Time: enrolment.At.Add(-age), Batch: batch}
}

// historyOf gives the covariates of revenue, for a visitor who may have been linked to account-1 in a batch.
func historyOf(t *testing.T, a allocation.Assignment, linkedIn int64, events ...Event) (covariates []float64) {
	t.Helper()
	var links identity.Links
	unit := a.Unit
	if linkedIn > 0 {
		unit = "account-1"
		links.Add(identity.Link{ID: unit, User: unit, Batch: linkedIn})
		links.Add(identity.Link{ID: a.Unit, User: unit, Batch: linkedIn})
	}
	rules := NewRules(experiment.Experiment{ID: 1, Definition: revenueUnder(experiment.Cap{})}, Batches{Stopped: identity.Now, Links: identity.Now})
	participants, err := NewRuleSet(rules).Participants(unit, &links, map[string]allocation.Assignments{a.Unit: {a}})
	require.NoError(t, err)
	require.Len(t, participants, 1)
	for _, x := range participants[0].Outcome(NewActivity(events), a.At).Values[0].Covariates {
		covariates = append(covariates, x.InexactFloat64())
	}
	return covariates
}

func TestHistoryFades(t *testing.T) {
	const age = 126 * experiment.OneDay
	long, short := math.Pow(2, -1.4), 1.0/512
	want := []float64{math.Log(1 + long), math.Log(1 + short), long, math.Sqrt(400 * long), 400 * long, math.Sqrt(400 * short), math.Log(1 + 400*long)}
	assert.InDeltaSlice(t, want, historyOf(t, enrolment, 0, pastOrder("visitor-1", age, 400, 1)), 0.0005)

	for i := 3; i < len(want); i++ {
		want[i] = -want[i]
	}
	assert.InDeltaSlice(t, want, historyOf(t, enrolment, 0, pastOrder("visitor-1", age, -400, 1)), 0.0005, "a refund")

	var giants []Event
	for i := range time.Duration(100) {
		giants = append(giants, pastOrder("visitor-1", time.Minute+i, experiment.MaxValue, 1))
		giants[i].ID = strconv.Itoa(int(i))
	}
	assert.InEpsilon(t, 100*experiment.MaxValue, historyOf(t, enrolment, 0, giants...)[4], 1e-4)
}

func TestHistoryIsWhatTheArmCannotHaveChanged(t *testing.T) {
	const week = 7 * experiment.OneDay
	dated, undated := enrolment, enrolment
	dated.Source, dated.Period, dated.Batch = allocation.DatedFiles, 0, 0
	undated.Source, undated.Period, undated.Batch = allocation.UndatedFile(0), 0, 0
	for name, c := range map[string]struct {
		assignment allocation.Assignment
		linkedIn   int64
		event      Event
		counts     bool
	}{
		"an hour before":                     {enrolment, 0, pastOrder("visitor-1", time.Hour, 50, 1), true},
		"sent later, as an import of events": {enrolment, 0, pastOrder("visitor-1", week, 50, 200), true},
		"sent later, and dated by its day":   {enrolment, 0, pastOrder("visitor-1", 12*time.Hour, 50, 200), false},
		"with the assignment":                {enrolment, 0, pastOrder("visitor-1", time.Second, 50, 99), false},
		"after it":                           {enrolment, 0, pastOrder("visitor-1", -time.Hour, 50, 200), false},
		"over a year before":                 {enrolment, 0, pastOrder("visitor-1", 53*week, 50, 1), false},
		"under an earlier login":             {enrolment, 50, pastOrder("account-1", week, 50, 1), true},
		"under a later login":                {enrolment, 150, pastOrder("account-1", week, 50, 1), false},
		"the visitor's own, with that login": {enrolment, 150, pastOrder("visitor-1", week, 50, 1), true},
		"before a file's time":               {dated, 0, pastOrder("visitor-1", week, 50, 1), true},
		"under a login, for a file":          {dated, 50, pastOrder("account-1", week, 50, 1), false},
		"before a file without times came":   {undated, 0, pastOrder("visitor-1", week, 50, 1), false},
	} {
		assert.Equal(t, c.counts, historyOf(t, c.assignment, c.linkedIn, c.event) != nil, name)
	}
}

func TestNothingAfterTheAssignmentChangesHistory(t *testing.T) {
	for seed := range uint64(100) {
		rng := rand.New(rand.NewPCG(seed, 3))
		draw := func(unit string, sign time.Duration, batch int64) (events []Event) {
			for range 1 + rng.IntN(6) {
				events = append(events, pastOrder(unit, sign*(time.Minute+time.Duration(rng.Int64N(int64(100*experiment.OneDay)))), float64(rng.IntN(500)-50), batch))
			}
			return events
		}
		past := draw("visitor-1", 1, 1)
		want := historyOf(t, enrolment, 0, past...)
		require.NotEmpty(t, want)

		// The person goes on to buy, and logs in to an account that has orders of its own, and copies of the visitor's.
		all := slices.Concat(past, draw("visitor-1", -1, 200), draw("account-1", 1, 1), draw("account-1", -1, 200))
		for _, e := range past {
			e.Unit = "account-1"
			all = append(all, e)
		}
		rng.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		assert.Equal(t, want, historyOf(t, enrolment, 150, all...), "seed %d", seed)

		copied := past[0]
		copied.Unit = "account-1"
		assert.Equal(t, want, historyOf(t, enrolment, 50, append(past, copied)...), "seed %d: a repeat counts once", seed)
	}
}
