package planner_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/experiment"
	"temper/internal/planner"
)

const logisticLine = `"type": "logistic", "factors": [{"name": "x", "min": -6, "max": 6}]`

func planLogistic(t *testing.T, fields string) (planner.Design, error) {
	t.Helper()
	var request planner.DesignRequest
	require.NoError(t, experiment.DecodeJSON([]byte(`{`+logisticLine+`, `+fields+`}`), &request))
	return planner.Plan(t.Context(), request)
}

func TestALogisticPlanPlacesUnitsWhereTheRateIsInDoubt(t *testing.T) {
	// The slope is known to be 1, so the logit at x is x plus a standard normal.
	design, err := planLogistic(t, `"units": 1, "alpha": 0.5, "outer": 200, "inner": 100, "estimates": 400, "lambda": 400,
		"prior": {"mean": [0, 1], "covariance": [[1, 0], [0, 1e-8]]}`)
	require.NoError(t, err)
	x := design.Best.Points[0][0]
	assert.InDelta(t, 0, x, 1.2, "a linear model would go to an end")

	// Sibson's information of one yes or no is α/(α−1)·log Σ_y (E p(y|θ)^α)^(1/α).
	var yes, no float64
	for z := -8.0; z < 8; z += 0.01 {
		weight, rate := 0.01*math.Exp(-z*z/2)/math.Sqrt(2*math.Pi), 1/(1+math.Exp(-x-z))
		yes, no = yes+weight*math.Sqrt(rate), no+weight*math.Sqrt(1-rate)
	}
	exact := -math.Log(yes*yes + no*no)
	assert.InEpsilon(t, exact, *design.Best.Information, 0.05)
	assert.Nil(t, design.Best.ExactInformation)
	assert.Less(t, design.Bound.Lower, exact)
}

func TestALogisticPlanNeedsNoPriorAndHasNoExactForm(t *testing.T) {
	design, err := planLogistic(t, `"units": 20, "estimates": 100`)
	require.NoError(t, err)
	assert.Positive(t, *design.Policy.ExpectedInformation)
	assert.NotNil(t, design.Bound)

	_, err = planLogistic(t, `"units": 20, "estimator": "exact"`)
	assert.ErrorContains(t, err, "no closed form")
}
