package experiment

import (
	"crypto/sha256"
	"fmt"
	"math"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// boxModel has factors x0, x1, … on [-1, 1], with the given numbers of levels.
func boxModel(terms Terms, levels ...int) Model {
	m := Model{Type: Linear, Terms: terms}
	for i, count := range levels {
		m.Factors = append(m.Factors, Factor{Name: fmt.Sprint("x", i), Min: -1, Max: 1, Levels: count})
	}
	return m
}

func TestLevelsAreTidyDecimals(t *testing.T) {
	for factor, want := range map[*Factor][]float64{
		{Min: 0.1, Max: 0.5, Levels: 5}:            {0.1, 0.2, 0.3, 0.4, 0.5},
		{Min: 5, Max: 15, Levels: 7}:               {5, 6.66667, 8.33333, 10, 11.66667, 13.33333, 15},
		{Min: 4.99, Max: 7.99, Levels: 4}:          {4.99, 5.99, 6.99, 7.99},
		{Min: -1e15, Max: 1e15, Levels: 3}:         {-1e15, 0, 1e15},
		{Min: 0, Max: 1e-15, Levels: 3}:            {0, 5e-16, 1e-15},
		{Min: 0.123456789, Max: 1, Levels: 2}:      {0.123456789, 1},
		{Min: 1e6, Max: 1e6 + 0.015625, Levels: 3}: {1e6, 1000000.0078125, 1000000.015625},
	} {
		assert.Equal(t, want, factor.LevelValues())
	}
}

func TestPointsNeverChange(t *testing.T) {
	for want, levels := range map[string][]int{
		"9af1c40e53e3f56c": {7},
		"b1130026191af622": {3, 4, 5},
		"9db42b5993e079c1": {101, 101},
		"8aabf3b3a95921d8": {41, 25},
		"4e27d6b0d0262f69": {3, 4, 5, 6, 7, 3, 4, 5, 6},
		"0f1c712a47c76aa2": {5, 5, 5, 5, 5, 5, 5, 5, 5, 5},
	} {
		m, digest := boxModel(QuadraticTerms, levels...), sha256.New()
		for _, point := range m.Points() {
			digest.Write([]byte(m.PointArm(point).Key + "\n"))
		}
		assert.Equal(t, want, fmt.Sprintf("%.8x", digest.Sum(nil)), "stored assignments would change arm for levels %v", levels)
	}
}

func TestASampledGridIsDistinctAndBalanced(t *testing.T) {
	m := boxModel(QuadraticTerms, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5)
	keys, perLevel := map[string]bool{}, map[[2]float64]int{}
	for _, point := range m.Points() {
		keys[m.PointArm(point).Key] = true
		for i, x := range point {
			perLevel[[2]float64{float64(i), x}]++
		}
	}
	assert.Len(t, keys, 1024)
	assert.Len(t, perLevel, 50)
	for level, count := range perLevel {
		corners := 256 * math.Floor(math.Abs(level[1]))
		assert.InDelta(t, corners+512.0/5, count, 2)
	}
}

func TestPointArmNamesItsFactors(t *testing.T) {
	m := Model{Factors: []Factor{{Name: "price"}, {Name: "größe 2"}}}
	arm := m.PointArm([]float64{0.3, math.Copysign(0, -1)})
	assert.Equal(t, "price=0.3,größe 2=0", arm.Key)
	var value map[string]float64
	require.NoError(t, json.Unmarshal(arm.Value, &value))
	assert.Equal(t, map[string]float64{"price": 0.3, "größe 2": 0}, value)
}

func TestLinearModelDefaultsAndTermNames(t *testing.T) {
	m := Model{Factors: []Factor{{Name: "price", Max: 1}, {Name: "size", Max: 1}}}
	require.NoError(t, m.normalizeCurve())
	assert.Len(t, m.Points(), 25)
	assert.Equal(t, []string{"intercept", "price", "size"}, m.TermNames())
	m.Terms = QuadraticTerms
	assert.Equal(t, []string{"intercept", "price", "size", "price*size", "price^2", "size^2"}, m.TermNames())
}

func TestLinearModelIsRefusedByField(t *testing.T) {
	prior := func(covariance ...[]float64) func(*Model) {
		return func(m *Model) { m.Prior = &GaussianPrior{Mean: []float64{0, 0}, Covariance: covariance} }
	}
	for _, c := range []struct {
		field string
		spoil func(*Model)
	}{
		{"terms", func(m *Model) { m.Terms = "cubic" }},
		{"factors", func(m *Model) { m.Factors = nil }},
		{"factors", func(m *Model) { m.Factors = make([]Factor, 11) }},
		{"factors[0].name", func(m *Model) { m.Factors[0].Name = "a*b" }},
		{"factors[0].name", func(m *Model) { m.Factors[0].Name = `a"` }},
		{"factors[0].name", func(m *Model) { m.Factors[0].Name = "Intercept" }},
		{"factors[1].name", func(m *Model) { m.Factors = append(m.Factors, Factor{Name: "X0", Max: 1}) }},
		{"factors[0].min", func(m *Model) { m.Factors[0].Min = math.NaN() }},
		{"factors[0].max", func(m *Model) { m.Factors[0].Max = 1e300 }},
		{"factors[0].max", func(m *Model) { m.Factors[0].Max = -1 }},
		{"factors[0].max", func(m *Model) { m.Factors[0].Max = -1 + 1e-12 }},
		{"factors[0].levels", func(m *Model) { m.Factors[0].Levels = 102 }},
		{"factors[0].levels", func(m *Model) { m.Terms, m.Factors[0].Levels = QuadraticTerms, 2 }},
		{"noise_sd", func(m *Model) { m.NoiseSD = new(0.0) }},
		{"min_share", func(m *Model) { m.MinShare = new(0.21) }},
		{"prior.mean", func(m *Model) { m.Prior = &GaussianPrior{} }},
		{"prior.covariance", prior([]float64{1, 0})},
		{"prior.covariance[1]", prior([]float64{1, 0}, []float64{1})},
		{"prior.covariance[1][1]", prior([]float64{1, 0}, []float64{0, 0})},
		{"prior.covariance[1][0]", prior([]float64{1, 0.5}, []float64{0, 1})},
		{"prior.covariance", prior([]float64{1, 2}, []float64{2, 1})},
	} {
		m := boxModel(LinearTerms, 5)
		c.spoil(&m)
		var refusal *FieldError
		require.ErrorAs(t, m.Normalize(), &refusal, c.field)
		assert.Equal(t, c.field, refusal.Field)
	}
}
