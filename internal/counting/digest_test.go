package counting

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"temper/internal/experiment"
)

func TestResumingFromADigestEqualsJudgingAllEvents(t *testing.T) {
	random, start := rand.New(rand.NewPCG(5, 5)), time.Unix(1e9, 0)
	moment := func() time.Time { return start.Add(time.Duration(random.IntN(40)) * 2 * time.Second) }
	oneIn := func(n int) bool { return random.IntN(n) == 0 }
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	resumed, refused := 0, 0
	for range 20_000 {
		var e experiment.Experiment
		require.NoError(t, experiment.DecodeJSON([]byte(`{"key": "k", "metric": "buy", "arms": [{"key": "a"}, {"key": "b"}]`+
			pick(``, `, "type": "value"`, `, "type": "value", "cap": 5, "missing": "exclude"`)+
			pick(``, ``, `, "trigger": "view"`)+
			pick(``, `, "secondary_metrics": [{"metric": "view"}, {"metric": "view", "type": "value"}]`)+`}`), &e.Definition))
		require.NoError(t, e.Normalize())
		if oneIn(2) {
			e.Window = experiment.Duration(20 * time.Second)
		}
		if oneIn(4) {
			e.StoppedAt = new(moment())
		}
		rules := NewRules(e, 1, 8)
		ids := []string{"user", "phone", "tablet"}[:1+random.IntN(3)]
		var assignments []Assignment
		for _, id := range ids[random.IntN(len(ids)):] {
			a := Assignment{Unit: id, Arm: random.Int32N(2), Period: 1, At: moment(), AwaitsExposure: oneIn(2), Imported: oneIn(10)}
			if a.Imported || oneIn(10) {
				a.ImportedOutcome = new(float64(random.IntN(2)))
			}
			assignments = append(assignments, a)
		}
		events := make([]Event, 1+random.IntN(10))
		for i := range events {
			events[i] = Event{Unit: pick(ids...), Name: pick("buy", "buy", "view", experiment.ExposureEvent("k")), Time: moment(), FromClient: oneIn(5), Batch: random.Int64N(10)}
			if oneIn(50) {
				events[i].Name = experiment.ForcedEvent("k")
			} else if !oneIn(5) {
				events[i].Value = new(float64(random.IntN(90)-20) / 10)
			}
		}
		cut, matured := random.IntN(len(events)), []time.Time{moment(), moment()}
		slices.SortFunc(matured, time.Time.Compare)
		first := rules.Judge("user", assignments, events[:cut], matured[0])
		after, ok := rules.Resume("user", assignments, &first.Digest, events[cut:], matured[1])
		if !ok {
			refused++
			continue
		}
		resumed++
		before, _ := rules.Resume("user", assignments, &first.Digest, nil, matured[0])
		whole, difference := rules.Judge("user", assignments, events, matured[1]), Ledger{}
		difference.Post(&first, 1)
		difference.Post(&before, -1)
		difference.Post(&after, 1)
		difference.Post(&whole, -1)
		require.Empty(t, difference.Entries(), "%+v\n%+v\n%+v, cut at %d", e, assignments, events, cut)
		require.True(t, whole.Digest.Equal(&after.Digest))
	}
	require.Greater(t, resumed, refused)
	require.Greater(t, refused, 1000)
}
