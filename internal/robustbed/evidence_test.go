package robustbed

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/stat/distuv"
)

func gapOfCounts(x, n, y, m float64) [2]float64 {
	p, q := x/n, y/m
	return RateGapInterval([2]float64{p, q}, [2]float64{p * (1 - p) / n, q * (1 - q) / m})
}

func TestARateGapLeavesOutZeroJustWhenPearsonsTestRejects(t *testing.T) {
	for _, units := range [][2]float64{{300, 20_000}, {500, 500}, {4000, 150}} {
		n, m := units[0], units[1]
		for x := 1.0; x < n; x++ {
			y := m / 10
			pooled := (x + y) / (n + m)
			z := (x/n - y/m) / math.Sqrt(pooled*(1-pooled)*(1/n+1/m))
			interval := gapOfCounts(x, n, y, m)
			assert.Equal(t, [2]bool{z > Z95, z < -Z95}, [2]bool{interval[0] > 0, interval[1] < 0}, "%v of %v", x, n)
		}
	}
}

func TestARateGapAgainstAKnownRateIsWilsonsInterval(t *testing.T) {
	// Wilson's interval for 3 of 40 is (3 + z²/2 ± z·√(3·37/40 + z²/4))/(40 + z²).
	interval := gapOfCounts(3, 40, 5e12, 1e14)
	assert.InDeltaSlice(t, []float64{0.025836 - 0.05, 0.198642 - 0.05}, interval[:], 1e-5)
}

func TestARateGapCoversWithFewConversionsOnOneArm(t *testing.T) {
	const n, m, p, q = 200, 2000, 0.04, 0.05
	var coverage float64
	for x := 1.0; x < 40; x++ {
		for y := 40.0; y < 180; y++ {
			if interval := gapOfCounts(x, n, y, m); interval[0] < p-q && p-q < interval[1] {
				coverage += distuv.Binomial{N: n, P: p}.Prob(x) * distuv.Binomial{N: m, P: q}.Prob(y)
			}
		}
	}
	assert.InDelta(t, 0.95, coverage, 0.01)
}
