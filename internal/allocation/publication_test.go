package allocation

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/stat/distuv"

	"temper/internal/experiment"
)

func servedSplit(salt uint64, shares ...float64) *Publication {
	p := &Publication{Salt: salt, State: experiment.Running, TrafficPercent: 100}
	for _, share := range shares {
		p.Arms = append(p.Arms, ArmShare{Share: share})
	}
	return p
}

func TestPicksFollowTheSplitIndependentlyOfOtherExperimentsAndOfAdmission(t *testing.T) {
	const units = 200_000
	shares := []float64{0.01, 0.29, 0, 0.7}
	first, second := servedSplit(1, shares...), servedSplit(2, 0.5, 0.5)
	first.TrafficPercent = 30
	type cell struct {
		first, second int32
		admitted      bool
	}
	counts := map[cell]float64{}
	for i := range units {
		unit := fmt.Sprint(i)
		counts[cell{first.Pick(unit), second.Pick(unit), first.Admits(unit)}]++
	}
	assert.Len(t, counts, 12, "an arm with no share gets no unit")
	chiSquare := 0.0
	for c, seen := range counts {
		expected := units * shares[c.first] * 0.5 * map[bool]float64{true: 0.3, false: 0.7}[c.admitted]
		chiSquare += (seen - expected) * (seen - expected) / expected
	}
	assert.Less(t, chiSquare, distuv.ChiSquared{K: 11}.Quantile(0.999))
}

func TestASmallMoveOfTheSplitChangesFewPicks(t *testing.T) {
	const units = 50_000
	before, after, moved := servedSplit(7, 0.5, 0.5), servedSplit(7, 0.45, 0.55), 0.0
	for i := range units {
		moved += math.Abs(float64(after.Pick(fmt.Sprint(i)) - before.Pick(fmt.Sprint(i))))
	}
	assert.InDelta(t, 0.05, moved/units, 0.004)
}

// Stored units were admitted by this hash, so another would put some of them into two experiments of a group.
func TestPlacesInAGroupNeverChange(t *testing.T) {
	p, admitted := servedSplit(1, 1), ""
	p.Group = &experiment.Group{Key: "checkout", To: 50}
	for unit := 'a'; unit <= 'z'; unit++ {
		if p.Admits(string(unit)) {
			admitted += string(unit)
		}
	}
	assert.Equal(t, "adfghjkmpqrsuxz", admitted)
}
