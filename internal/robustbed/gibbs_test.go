package robustbed

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"temper/internal/robustbed/internal/vectors"
)

func TestGibbsMatchesReferenceValues(t *testing.T) {
	for _, c := range vectors.Read[struct {
		Beliefs                                                            [][2]float64
		Units                                                              int
		Alpha, Lambda, BestInformation, ExpectedInformation, KLFromUniform float64
		Best                                                               []int
		MeanShare                                                          []float64
	}](t, "gibbs") {
		var information [][]float64
		for _, b := range c.Beliefs {
			information = append(information, Beta{b[0], b[1]}.InformationCurve(0, float64(c.Units), c.Units, c.Alpha))
		}
		policy := NewGibbs(information, nil, c.Lambda)
		assert.InDeltaSlice(t, c.MeanShare, policy.MeanShare, 1e-6)
		assert.InDelta(t, c.ExpectedInformation, policy.ExpectedInformation, 1e-6)
		assert.InDelta(t, c.KLFromUniform, policy.KL, 1e-5)
		best := BestDesign(information)
		assert.Equal(t, c.Best, best)
		assert.InDelta(t, c.BestInformation, informationOf(best, information), 1e-6)
	}
}

// Random information is not concave, and a large λ then underflows any plain convolution.
func TestGibbsEqualsEnumeration(t *testing.T) {
	const steps = 9
	rng := rand.New(rand.NewPCG(3, 3))
	for trial := range 200 {
		information := make([][]float64, 3)
		for k := range information {
			for range steps + 1 {
				information[k] = append(information[k], 3*rng.Float64())
			}
		}
		lambda, weights := logUniform(rng, 0.01, 1e6), [][]float64{nil, {1, 2, 7}}[trial%2]

		var designs [][3]int
		var totals, logBases, logWeights []float64
		for i := range steps + 1 {
			for j := range steps + 1 - i {
				design, total, logBase := [3]int{i, j, steps - i - j}, 0.0, 0.0
				for k, s := range design {
					total += information[k][s]
					if weights != nil {
						logBase += float64(s)*math.Log(weights[k]) - math.Log(math.Gamma(float64(s+1)))
					}
				}
				designs, totals = append(designs, design), append(totals, total)
				logBases, logWeights = append(logBases, logBase), append(logWeights, logBase+lambda*total)
			}
		}
		floats.AddConst(-floats.LogSumExp(logBases), logBases)
		floats.AddConst(-floats.LogSumExp(logWeights), logWeights)
		want := Gibbs{MeanShare: make([]float64, 3)}
		for i, design := range designs {
			chance := math.Exp(logWeights[i])
			want.ExpectedInformation += chance * totals[i]
			want.KL += chance * (logWeights[i] - logBases[i])
			for k, s := range design {
				want.MeanShare[k] += chance * float64(s) / steps
			}
		}

		got := NewGibbs(information, weights, lambda)
		require.InDeltaSlice(t, want.MeanShare, got.MeanShare, 1e-7)
		require.InDelta(t, want.ExpectedInformation, got.ExpectedInformation, 1e-7)
		require.InDelta(t, want.KL, got.KL, 1e-6)
		best := BestDesign(information)
		require.Equal(t, designs[floats.MaxIdx(totals)], [3]int(best))
		require.InDelta(t, floats.Max(totals), informationOf(best, information), 1e-12)

		if trial < 10 {
			const draws = 20000
			seen := map[[3]int]float64{}
			for range draws {
				seen[[3]int(got.Draw(rng))] += 1.0 / draws
			}
			for i, design := range designs {
				require.InDelta(t, math.Exp(logWeights[i]), seen[design], 0.015)
			}
		}
	}
}

func TestGibbsSharesManyStepsEvenlyAmongEqualArms(t *testing.T) {
	curve := Beta{1, 1}.InformationCurve(0, 2500, 2500, 0.5)
	for _, lambda := range []float64{0.001, 200, 1e6} {
		policy := NewGibbs([][]float64{curve, curve, curve, curve}, nil, lambda)
		assert.InDeltaSlice(t, []float64{0.25, 0.25, 0.25, 0.25}, policy.MeanShare, 1e-8)
	}
	assert.Equal(t, []float64{1}, NewGibbs([][]float64{curve}, nil, 200).MeanShare)
}

func informationOf(design []int, information [][]float64) (total float64) {
	for k, steps := range design {
		total += information[k][steps]
	}
	return total
}
