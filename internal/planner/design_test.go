package planner

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"temper/internal/analysis/analysistest"
	"temper/internal/experiment"
)

const (
	paperArms = `"arms": [{"key": "a", "prior": {"a": 2, "b": 3}}, {"key": "b", "prior": {"a": 1, "b": 5}}]`
	flatLine  = `"type": "linear", "factors": [{"name": "x", "min": -1, "max": 1, "levels": 7}]`
	priorLine = flatLine + `, "noise_sd": 2, "prior": {"mean": [0, 0], "covariance": [[1, 0], [0, 3]]}`
)

func planFields(ctx context.Context, t *testing.T, fields string) (Design, error) {
	t.Helper()
	var request DesignRequest
	require.NoError(t, experiment.DecodeJSON([]byte("{"+fields+"}"), &request))
	return Plan(ctx, request)
}

func mustPlan(t *testing.T, fields string) Design {
	t.Helper()
	design, err := planFields(t.Context(), t, fields)
	require.NoError(t, err)
	assert.InDelta(t, 1, floats.Sum(design.Policy.MeanShare), 1e-9)
	assert.Len(t, design.Policy.MeanShare, len(design.Arms))
	return design
}

func TestPlanGivesThePublishedAllocations(t *testing.T) {
	for _, c := range []struct {
		alpha, information float64
		first              int64
	}{{0.01, 0.026570, 25}, {0.1, 0.218969, 20}, {1, 1.138182, 13}} {
		design := mustPlan(t, fmt.Sprintf(`%s, "units": 25, "alpha": %g`, paperArms, c.alpha))
		assert.Equal(t, []int64{c.first, 25 - c.first}, design.Best.Units)
		assert.InDelta(t, c.information, *design.Best.Information, 1e-5)
		assert.Less(t, *design.Policy.ExpectedInformation, *design.Best.Information)
		assert.Nil(t, design.Bound)
	}
}

func TestPlanTurnsRhoBackIntoAlpha(t *testing.T) {
	for _, model := range []string{paperArms, flatLine, priorLine} {
		rho := mustPlan(t, model+`, "units": 40, "alpha": 0.3`).Rho
		assert.InDelta(t, 0.3, mustPlan(t, fmt.Sprintf(`%s, "units": 40, "rho": %g`, model, rho)).Alpha, 1e-6)
	}
}

func TestPlanDealsEveryUnitAboveTheFloor(t *testing.T) {
	design := mustPlan(t, `"units": 1000003, "min_share": 0.1, "arms": [
		{"key": "new"}, {"key": "known", "prior": {"a": 1e8, "b": 1e8}}, {"key": "gone", "retired": true}]`)
	assert.Equal(t, []int64{900002, 100001, 0}, design.Best.Units)
	assert.GreaterOrEqual(t, design.Policy.MeanShare[1], 0.1)
	assert.Equal(t, []int64{5, 5}, mustPlan(t, paperArms+`, "units": 10, "min_share": 0.5`).Best.Units)
	assert.Equal(t, []int64{25, 10, 10, 10, 10, 10, 25}, mustPlan(t, flatLine+`, "units": 100, "min_share": 0.1`).Best.Units)
}

func TestPlanTakesWeightsAsTheBasePolicy(t *testing.T) {
	design := mustPlan(t, `"units": 100, "lambda": 1e-6, "arms": [{"key": "a", "weight": 4}, {"key": "b", "weight": 1}]`)
	assert.InDeltaSlice(t, []float64{0.8, 0.2}, design.Policy.MeanShare, 1e-6)
}

func TestPlanPutsALineOnItsEnds(t *testing.T) {
	flat := mustPlan(t, flatLine+`, "units": 1000`)
	assert.Equal(t, []int64{500, 0, 0, 0, 0, 0, 500}, flat.Best.Units)
	assert.Nil(t, flat.Best.Information)
	assert.InDelta(t, 0.38686582, flat.Policy.MeanShare[0], 1e-5)

	design := mustPlan(t, priorLine+`, "units": 10, "alpha": 0.4`)
	assert.Equal(t, []int64{5, 0, 0, 0, 0, 0, 5}, design.Best.Units)
	assert.InDelta(t, math.Log((1+1)*(1+3))/2, *design.Best.Information, 1e-12)
}

func TestNestedPlansComeCloseToExactOnes(t *testing.T) {
	const search = `, "estimator": "nested_mc", "estimates": 1000, "seed": 7`
	for _, model := range []string{paperArms + `, "units": 25`, priorLine + `, "units": 4`} {
		exact, estimated := mustPlan(t, model), mustPlan(t, model+search)
		assert.InEpsilon(t, *exact.Best.Information, *estimated.Best.ExactInformation, 0.02)
		assert.InEpsilon(t, *exact.Best.Information, *estimated.Best.Information, 0.08)
		assert.Negative(t, estimated.Bound.Lower)
		assert.Contains(t, estimated.Bound.Summary, "below zero")
		assert.Nil(t, estimated.Warning)
	}
	assert.Contains(t, *mustPlan(t, priorLine+`, "units": 100000`+search).Warning, "understates")
}

func TestNestedPlanIsSeededAndCanBoundAboveZero(t *testing.T) {
	const request = paperArms + `, "units": 25, "estimator": "nested_mc", "lambda": 20, "outer": 400, "inner": 16, "estimates": 100, "seed": `
	design := mustPlan(t, request+"1")
	assert.Positive(t, design.Bound.Lower)
	assert.Contains(t, design.Bound.Summary, "With probability 0.95,")
	assert.Equal(t, design, mustPlan(t, request+"1"))
	assert.NotEqual(t, design, mustPlan(t, request+"2"))
}

func TestPlanRefusesByField(t *testing.T) {
	const nested = `, "units": 25, "estimator": "nested_mc"`
	for fields, field := range map[string]string{
		paperArms: "units",
		paperArms + `, "units": 5, "type": "value"`:                         "arms[0].prior",
		`"type": "value", "units": 5, "arms": [{"key": "a"}, {"key": "b"}]`: "type",
		paperArms + `, "units": 5, "estimator": "guess"`:                    "estimator",
		paperArms + `, "units": 5, "seed": 1`:                               "seed",
		paperArms + `, "units": 5, "rho": 1000`:                             "rho",
		paperArms + `, "units": 5, "min_share": 0.5`:                        "min_share",
		paperArms + nested + `, "inner": 1`:                                 "inner",
		paperArms + nested + `, "delta": 0`:                                 "delta",
		paperArms + nested + `, "outer": 100000, "inner": 100000`:           "outer",
		paperArms + nested + `, "estimates": 100000`:                        "estimates",
		flatLine + nested:                         "prior",
		flatLine + `, "units": 1`:                 "units",
		priorLine + nested + `, "min_share": 0.1`: "min_share",
		flatLine + `, "units": 5, "prior": {"mean": [0, 0], "covariance": [[1, 0], [0, 1]]}`: "noise_sd",
	} {
		_, err := planFields(t.Context(), t, fields)
		var refusal *experiment.FieldError
		require.ErrorAs(t, err, &refusal, fields)
		assert.Equal(t, field, refusal.Field, fields)
	}
}

func TestACancelledPlanGivesNoDesign(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, model := range []string{paperArms, priorLine} {
		for _, estimator := range []string{"exact", "nested_mc"} {
			_, err := planFields(ctx, t, fmt.Sprintf(`%s, "units": 2500, "estimator": %q`, model, estimator))
			assert.ErrorIs(t, err, context.Canceled)
		}
	}
}

func TestAnyLinearModelGivesAFinitePlanOrARefusal(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		request := DesignRequest{Model: analysistest.HostileInput(t, rng).Experiment.Model, Units: []int64{1, 30, maxDesignUnits}[rng.IntN(3)]}
		if seed%2 == 0 {
			request.MinShare, request.Estimator = nil, NestedMC
			request.Outer, request.Inner, request.Estimates = new(int64(2)), new(int64(2)), new(int64(leastEstimates))
		}
		design, err := Plan(t.Context(), request)
		if err != nil {
			require.ErrorAs(t, err, new(*experiment.FieldError), "seed %d", seed)
			continue
		}
		_, err = json.Marshal(design)
		require.NoError(t, err, "seed %d", seed)
		var dealt int64
		for _, units := range design.Best.Units {
			dealt += units
		}
		require.Equal(t, request.Units, dealt, "seed %d", seed)
	}
}
