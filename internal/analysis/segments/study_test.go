package segments_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"temper/internal/allocation"
	. "temper/internal/analysis/analysistest"
	"temper/internal/analysis/segments"
	"temper/internal/experiment"
)

// byDevice studies a week in which each arm gets so many units a day on each device.
func byDevice(t *testing.T, units int64, mobile, desktop []float64, others ...string) []*segments.Study {
	trial := NewTrial(t, 2, func(d *experiment.Definition) { d.Segments = append([]string{"device"}, others...) })
	trial.RunByDevice(7, []int64{units, units}, mobile, desktop)
	return segments.Studies(trial.Input, 1)
}

func TestArmsDifferOnlyIfTheyDoOnEveryScale(t *testing.T) {
	mobile := []float64{0.10, 0.15}
	assert.True(t, byDevice(t, 100_000, mobile, []float64{0.50, 0.45})[0].Differs)
	for scale, desktop := range map[string][]float64{
		"percent": {0.50, 0.75},
		"points":  {0.50, 0.55},
		"odds":    {0.50, 0.6136},
	} {
		assert.False(t, byDevice(t, 100_000, mobile, desktop)[0].Differs, "the same lift in %s", scale)
	}
}

func TestMoreAttributesNeedMoreEvidence(t *testing.T) {
	leastUnits := func(others ...string) (units int64) {
		for units = 200; units < 20000; units += 200 {
			if byDevice(t, units, []float64{0.1, 0.11}, []float64{0.11, 0.1}, others...)[0].Differs {
				break
			}
		}
		return units
	}
	alone := leastUnits()
	assert.Greater(t, alone, int64(1000), "with fewer, the gaps are under 2.8 standard errors apart")
	assert.Greater(t, leastUnits("country", "plan", "browser", "language"), alone)
}

func TestASegmentBorrowsUntilItsOwnDataForbidThat(t *testing.T) {
	liftOnMobiles := func(units int64) float64 {
		study := byDevice(t, units, []float64{0.10, 0.12}, []float64{0.12, 0.10})[0]
		c := study.Fit(nil, 0).Compare(1, 0)
		return c.Means[0]/c.Means[1] - 1
	}
	assert.Less(t, liftOnMobiles(50), 0.1)
	assert.InDelta(t, 0.2, liftOnMobiles(100_000), 0.01)
}

func TestEachSegmentIsShippedItsBestOpenArm(t *testing.T) {
	studies := byDevice(t, 10000, []float64{0.10, 0.15}, []float64{0.15, 0.10})
	splitOf := func(open []int, device string) []float64 {
		policy := allocation.Policy{Strata: segments.Leaders(studies, 2, open, 0)}
		return policy.SplitOf(policy.Strata.OfSegment(allocation.Segment{"device": device}))
	}
	assert.Equal(t, []float64{0, 1}, splitOf([]int{0, 1}, "mobile"))
	assert.Equal(t, []float64{1, 0}, splitOf([]int{0, 1}, "desktop"))
	assert.Equal(t, []float64{1, 0}, splitOf([]int{0, 1}, "tablet"))
	assert.Equal(t, []float64{1, 0}, splitOf([]int{0}, "mobile"))
}
