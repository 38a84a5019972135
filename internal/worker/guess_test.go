package worker_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/storage"
	"temper/internal/testkit/stack"
)

// A fresh allocator tries its first commit as if every unit were new.
func TestACommitThatIsNotAllNewStoresEachUnitOnce(t *testing.T) {
	for other, wantArm := range map[string]int32{"known": 1, "phone": 1, "new": 0, "other": 0} {
		t.Run(other, func(t *testing.T) {
			s := stack.New(t)
			create(s, "e", "")
			seat(t, s, "e", s.Now(), &storage.Ask{Unit: "known", Arm: 1})
			require.NoError(t, s.Service.Link(t.Context(), storage.Link{Anonymous: "phone", User: "known"}))
			at := s.Now().Add(-time.Minute)
			asks := []*storage.Ask{
				{Unit: "new", Experiment: 1, Version: 2, Admit: true, FromClient: true},
				{Unit: other, Experiment: 1, Version: 2, Admit: true, AwaitsExposure: true},
			}
			require.NoError(t, s.Service.Store.TryAssign(t.Context(), asks, at))
			assert.Equal(t, storage.Seat{Held: true, Period: 2}, asks[0].Seat)
			assert.Equal(t, wantArm, asks[1].Seat.Arm)
			assert.Equal(t, 1, count(t, s, `assignments WHERE unit = 'new' AND from_client AND NOT awaits_exposure AND assigned_at < now() - interval '50s'`))
			assert.EqualValues(t, 2, s.FreshReport("e").Units)
		})
	}
}
