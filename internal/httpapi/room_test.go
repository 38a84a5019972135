package httpapi

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFullRoomRefusesOnceItsPatienceIsOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, patience := range []time.Duration{0, time.Second} {
			r, nothing := newRoom(3, patience), func() error { return nil }
			first := &claim{room: r}
			require.NoError(t, first.grow(t.Context(), 2))
			require.NoError(t, r.hold(t.Context(), 1, nothing))
			started := time.Now()
			require.ErrorIs(t, r.hold(t.Context(), 2, nothing), errBusy)
			assert.Equal(t, patience, time.Since(started))
			first.release()
			require.NoError(t, r.hold(t.Context(), 3, nothing))
			assert.Zero(t, r.used.Load())
		}
	})
}
