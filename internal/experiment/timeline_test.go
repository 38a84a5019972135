package experiment

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestRunningTimeAgreesWithACountOfTheHours(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	at := func(hour int) time.Time { return time.Unix(int64(hour)*3600, 0) }
	const hours = 60
	for range 500 {
		var e Experiment
		var running [hours]bool
		for hour := range running {
			if random.IntN(8) == 0 {
				e.Pauses = append(e.Pauses, at(hour))
			}
			running[hour] = len(e.Pauses)%2 == 0
		}
		start, ran := random.IntN(hours), time.Duration(0)
		require.Zero(t, e.RanBetween(at(start), at(start-5)))
		for hour := start; hour < hours; hour++ {
			if running[hour] {
				ran += time.Hour
				require.Equal(t, at(hour+1), e.AfterRunning(at(start), ran))
			}
			require.Equal(t, ran, e.RanBetween(at(start), at(hour+1)))
		}
		require.Equal(t, !running[hours-1], e.AfterRunning(at(start), ran+time.Hour).IsZero())
	}
}
