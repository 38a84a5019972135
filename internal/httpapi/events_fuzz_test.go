package httpapi

import (
	"math"
	"net/http"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"temper/internal/counting"
	"temper/internal/experiment"
)

// An event that Postgres refuses would fail its whole batch, so none may get through.
func FuzzParseEvents(f *testing.F) {
	f.Add([]byte(`{"events": [{"id": 1, "unit": "u", "name": "n", "value": 2.5, "time": "2026-01-01T00:00:00+01:00"}, 7], "sent_at": "2026-01-02T00:00:00Z"}`))
	f.Add([]byte(`{"events": [{"id": "\u0000", "unit": "\ud800", "name": "n"}], "events": null}`))
	f.Add([]byte(`{"sent_at": null, "events": [{"id": "\u00e9", "unit": -42, "name": "n", "value": 1e2, "time": null}, null, {}]}`))
	f.Add([]byte(`{"events": [{"id": 1, "id": 2, "unit": "u", "name": "n"}, {"id": 1, "unit": "u", "name": "n", "undecodable": 1}]}`))
	now := time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, body []byte) {
		events, _, err := parseEvents(body, counting.Envelope{Received: now})
		if err != nil {
			require.Less(t, problemOf(err).Status, http.StatusInternalServerError)
		}
		for _, event := range events {
			for _, text := range []string{event.ID, event.Unit, event.Name} {
				require.True(t, text != "" && len(text) <= experiment.MaxIDBytes && utf8.ValidString(text) && !strings.Contains(text, "\x00"), text)
			}
			require.WithinRange(t, event.Time, now.AddDate(-27, 0, 0), now.Add(time.Hour))
			require.True(t, event.Value == nil || math.Abs(*event.Value) <= experiment.MaxValue)
		}
	})
}
