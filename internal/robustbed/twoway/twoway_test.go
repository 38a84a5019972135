package twoway

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
)

func randomTable(rng *rand.Rand, segments, arms int, own float64) Table {
	t := NewTable(segments, arms)
	for c := range t.Estimate {
		t.Precision[c] = 50 + 2000*rng.Float64()
		t.Estimate[c] = 0.3*float64(c/arms) + 0.1*float64(c%arms) + own*rng.NormFloat64() + rng.NormFloat64()/math.Sqrt(t.Precision[c])
	}
	return t
}

// covariance writes the model out as one normal over all cells, without and with the sampling errors.
func covariance(t Table, size float64) (prior, whole *mat.SymDense) {
	n := len(t.Estimate)
	prior, whole = mat.NewSymDense(n, nil), mat.NewSymDense(n, nil)
	for i := range n {
		for j := range i + 1 {
			var c float64
			if i/t.Arms == j/t.Arms {
				c += 1e5
			}
			if i%t.Arms == j%t.Arms {
				c += 1 / armPrecision
			}
			if whole.SetSym(i, j, c); i == j {
				c += size * size
				whole.SetSym(i, j, c+1/t.Precision[i])
			}
			prior.SetSym(i, j, c)
		}
	}
	return prior, whole
}

func TestEvidenceAndBeliefsAreThoseOfTheModelWrittenOut(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, own := range []float64{0, 0.03, 0.1, 0.4} {
		table := randomTable(rng, 5, 3, own)
		n := len(table.Estimate)
		var none, some float64
		mean := mat.NewVecDense(n, nil)
		for i, size := range append([]weighted{{0, 1}}, ownSizes[:]...) {
			prior, whole := covariance(table, size.size)
			var solved, posterior mat.VecDense
			require.NoError(t, solved.SolveVec(whole, mat.NewVecDense(n, table.Estimate)))
			logDet, _ := mat.LogDet(whole)
			weight := size.prior * math.Exp(-(logDet+mat.Dot(&solved, mat.NewVecDense(n, table.Estimate)))/2)
			if i == 0 {
				none, weight = weight, weight*(1-priorChance)
			} else {
				some, weight = some+weight, weight*priorChance
			}
			posterior.MulVec(prior, &solved)
			mean.AddScaledVec(mean, weight, &posterior)
		}
		finding := Weigh(nil, table)
		if none > 0 {
			assert.InDelta(t, math.Log(some/none), finding.LogEvidence, 0.01)
		}
		for c, belief := range finding.Borrow(table, 1) {
			assert.InDelta(t, mean.AtVec(c)/((1-priorChance)*none+priorChance*some), belief.Mean, 1e-3)
		}
	}
}

func TestNoiseThatChangesEachDayIsNoDifference(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	var days []Table
	for range 20 {
		days = append(days, randomTable(rng, 4, 2, 0.15))
	}
	finding := Weigh(days, NewTable(4, 2))
	assert.Less(t, finding.LogEvidence, 1.0)
	assert.Less(t, finding.Kept, 0.2)
	for _, day := range days {
		day.Estimate[0] += 0.4
	}
	assert.Greater(t, Weigh(days, NewTable(4, 2)).LogEvidence, 10.0)
}
