package experiment

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const priceList = `"factors": [{"name": "price", "values": [34.99, 19.99, 29.99, 24.99]}]`

func priceTest(t *testing.T, fields string) (d Definition, err error) {
	t.Helper()
	require.NoError(t, DecodeJSON([]byte(`{"key": "price", "metric": "purchase", `+fields+`}`), &d))
	return d, d.Normalize()
}

func refusedField(t *testing.T, err error) string {
	t.Helper()
	var refusal *FieldError
	require.ErrorAs(t, err, &refusal)
	return refusal.Field + ": " + refusal.Detail
}

func TestAPriceListGivesItsPointsInOrder(t *testing.T) {
	d, err := priceTest(t, `"type": "logistic", "payoff": "price - 18", "control": {"price": 29.99}, `+priceList)
	require.NoError(t, err)
	assert.Equal(t, [][]float64{{19.99}, {24.99}, {29.99}, {34.99}}, d.Points())
	assert.Equal(t, "price=29.99", d.ServedArms()[d.DefaultArm()].Key)
	assert.Equal(t, Conversion, d.Metrics()[0].Type)
	payoff, err := d.PayoffFunc()
	require.NoError(t, err)
	assert.InDelta(t, 6.99, payoff([]float64{24.99}), 1e-12)

	again, err := d.Patched([]byte(`{}`))
	require.NoError(t, err)
	assert.Empty(t, d.ChangesTo(again), "the range that the list filled in is accepted back")
}

func TestAWrongCurveIsRefusedByItsCause(t *testing.T) {
	const logistic = `"type": "logistic", ` + priceList + `, `
	for fields, want := range map[string]string{
		`"type": "linear", "factors": [{"name": "p", "values": [1]}]`:                                                    "factors[0].values: give 2 to 101",
		`"type": "linear", "factors": [{"name": "p", "values": [1, 2, 1]}]`:                                              "factors[0].values: 1 and 1 are too close",
		`"type": "linear", "factors": [{"name": "p", "values": [1, 1e300]}]`:                                             "factors[0].values: must be numbers within",
		`"type": "linear", "factors": [{"name": "p", "values": [1, 2], "min": 0, "max": 5}]`:                             "factors[0].values: take the place of min",
		`"type": "linear", "terms": "quadratic", "factors": [{"name": "p", "values": [1, 2]}]`:                           "factors[0].values: quadratic terms need",
		`"type": "linear", "payoff": "price", ` + priceList:                                                              "payoff: belongs to a logistic",
		`"arms": [{"key": "a"}, {"key": "b"}], "control": {"price": 1}`:                                                  "control: belongs to a curve",
		logistic + `"control": {"price": 30}`:                                                                            "control: 30 is not a level of price, whose levels are 19.99, 24.99, 29.99, 34.99",
		logistic + `"control": {"cost": 30}`:                                                                             `control: "cost" is not one of the factors`,
		logistic + `"payoff": "price - cost"`:                                                                            `payoff: "cost" is not one of the factors`,
		logistic + `"payoff": "price -"`:                                                                                 "payoff: at position",
		logistic + `"payoff": "price > 20"`:                                                                              "payoff: ",
		logistic + `"payoff": "1 / (price - 24.99)"`:                                                                     "payoff: gives no number within ±1e+15 at price=24.99",
		logistic + `"payoff": "0 * price"`:                                                                               "payoff: is 0 at every point",
		logistic + `"noise_sd": 1`:                                                                                       "noise_sd: does not apply",
		logistic + `"cap": 100`:                                                                                          "cap: belongs to a value metric",
		logistic + `"secondary_metrics": [{"metric": "refund", "guardrail": true}]`:                                      "control: is needed, since a guardrail",
		logistic + `"retired_points": ["price=19.99"]`:                                                                   "control: is needed, since a retired point",
		logistic + `"control": {"price": 19.99}, "retired_points": ["price=19.99"]`:                                      "retired_points: the control cannot be retired",
		logistic + `"control": {"price": 19.99}, "retired_points": ["price=20"]`:                                         `retired_points: "price=20" is not one of the points`,
		logistic + `"control": {"price": 19.99}, "terms": "quadratic", "retired_points": ["price=24.99", "price=34.99"]`: "retired_points: the points that are left cannot measure price^2",
	} {
		_, err := priceTest(t, fields)
		assert.Contains(t, refusedField(t, err), want, fields)
	}
}

func TestACurveThatStartsToLeaveUnitsOutNeedsAControl(t *testing.T) {
	whole, err := priceTest(t, `"type": "linear", `+priceList)
	require.NoError(t, err)
	require.NoError(t, whole.CheckOutsiders())
	change := func(from Definition, patch string) (Definition, error) {
		next, err := from.Patched([]byte(patch))
		require.NoError(t, err)
		return next, from.CheckChange(next, true)
	}
	part, err := change(whole, `{"traffic_percent": 10}`)
	assert.Contains(t, refusedField(t, err), "control: is needed, since this experiment leaves units out")
	_, err = change(whole, `{"traffic_percent": 10, "control": {"price": 24.99}}`)
	require.NoError(t, err)
	_, err = change(part, `{"traffic_percent": 20}`)
	require.NoError(t, err, "one that was stored so can still be changed")
}

func TestAPointIsRetiredAsANamedArmIs(t *testing.T) {
	d, err := priceTest(t, `"type": "logistic", "control": {"price": 29.99}, `+priceList)
	require.NoError(t, err)
	for _, key := range []string{"price=34.99", "price=19.99", "price=19.99"} {
		d, err = d.Patched([]byte(`{"arms": [{"key": "` + key + `", "retired": true}]}`))
		require.NoError(t, err)
	}
	assert.Equal(t, []string{"price=19.99", "price=34.99"}, d.RetiredPoints)
	assert.Equal(t, []float64{0, 0.5, 0.5, 0}, d.FixedSplit())
	now := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	assert.Equal(t, map[int32]time.Time{0: now, 3: now}, Experiment{}.Redefined(d, now).RetiredAt)

	back, err := d.Patched([]byte(`{"retired_points": null}`))
	require.NoError(t, err)
	assert.Contains(t, refusedField(t, d.CheckChange(back, true)), "a retired point cannot return")
	_, err = d.Patched([]byte(`{"arms": [{"key": "price=39.99"}]}`))
	assert.Contains(t, refusedField(t, err), "a point cannot be added")
}

func TestWithoutAControlNoOneOutsideGetsADiscount(t *testing.T) {
	for fields, want := range map[string]string{
		`"payoff": "price - 22"`:                         "price=34.99",
		`"payoff": "40 - price"`:                         "price=19.99",
		`"payoff": "40 - price", "direction": "lower"`:   "price=34.99",
		`"payoff": "price", "control": {"price": 24.99}`: "price=24.99",
	} {
		d, err := priceTest(t, `"type": "logistic", `+priceList+`, `+fields)
		require.NoError(t, err)
		assert.Equal(t, want, d.ServedArms()[d.DefaultArm()].Key, fields)
	}
}
