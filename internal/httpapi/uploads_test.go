package httpapi

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSlowUploadsGiveWayAndWholeBodiesDoNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = maxBody - 1
		b, body, ended := newLimits(0).serverBodies, strings.Repeat("x", limit-100), make(chan error, 8)
		whole := func() (*claim, error) {
			c := &claim{room: b.bytes}
			read, err := b.read(t.Context(), c, strings.NewReader(body), limit)
			assert.True(t, err != nil || string(read) == body)
			return c, err
		}
		var senders []*io.PipeWriter
		for range bodyBudget / maxBody {
			source, sender := io.Pipe()
			senders = append(senders, sender)
			c := &claim{room: b.bytes, interrupt: func(time.Time) error { return source.Close() }}
			go func() {
				defer c.release()
				_, err := b.read(t.Context(), c, source, limit)
				ended <- err
			}()
			_, _ = io.WriteString(sender, body)
		}
		synctest.Wait()
		_, err := whole()
		require.ErrorIs(t, err, errBusy, "uploads that move keep their room")

		time.Sleep(2 * longSilence)
		first, err := whole()
		require.NoError(t, err)
		require.ErrorIs(t, <-ended, errTooSlow)

		// The others trickle, which protects them only for a while.
		for range 2 * longUpload / longSilence {
			time.Sleep(longSilence / 2)
			for _, sender := range senders[1:] {
				_, _ = io.WriteString(sender, "x")
			}
		}
		synctest.Wait()
		for range senders[1:] {
			_, err = whole()
			require.NoError(t, err)
			require.ErrorIs(t, <-ended, errTooSlow)
		}
		time.Sleep(time.Minute)
		_, err = whole()
		require.ErrorIs(t, err, errBusy)
		first.release()
		_, err = whole()
		require.NoError(t, err)
	})
}
