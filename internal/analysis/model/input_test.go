package model_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"temper/internal/allocation"
	"temper/internal/analysis/model"
	"temper/internal/counting"
)

func TestNoFitReadsTheLiveUnitsOfARetiredArm(t *testing.T) {
	var in model.Input
	in.Experiment.RetiredAt = map[int32]time.Time{1: start}
	cells := []counting.Cell{{Source: allocation.DatedFiles, Arm: 1}, {Period: 1, Arm: 0}, {Period: 1, Arm: 1}}
	for _, cell := range cells {
		in.Tallies = append(in.Tallies, counting.Tally{Cell: cell, Metrics: []counting.Moments{{Units: 10}}})
	}
	var read []counting.Cell
	for tally := range in.Outcomes(in.Tallies, 0) {
		read = append(read, tally.Cell)
	}
	assert.Equal(t, cells[:2], read)
}

func TestAnArmGetsNoCreditForTheSegmentsThatItWasGiven(t *testing.T) {
	splits := [][]float64{{0.9, 0.1}, {0.1, 0.9}}
	in := model.Input{Policies: allocation.Policies{{Version: 1, Split: []float64{0.5, 0.5}}}}
	for s, rate := range []float64{0.1, 0.3} {
		in.Policies[0].Strata = append(in.Policies[0].Strata, allocation.Stratum{Split: splits[s]})
		for arm, share := range splits[s] {
			cell, units := counting.Cell{Period: 1, Stratum: int32(s + 1), Arm: int32(arm)}, 10000*share
			moments := counting.Moments{Units: int64(units), Sum: rate * units, Spread: rate * (1 - rate) * units}
			in.Tallies = append(in.Tallies, counting.Tally{Cell: cell, Metrics: []counting.Moments{moments}})
		}
	}
	pooled := in.Pooled().Tallies
	assert.Len(t, pooled, 2)
	for _, arm := range pooled {
		assert.InDelta(t, 0.2, arm.Metrics[0].Sum/float64(arm.Metrics[0].Units), 1e-9)
		assert.Less(t, arm.Metrics[0].Units, int64(6000), "uneven splits know each arm less well")
	}
}
