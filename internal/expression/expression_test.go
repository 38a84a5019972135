package expression_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/expression"
)

func TestConditions(t *testing.T) {
	var fields expression.Fields
	require.NoError(t, json.Unmarshal([]byte(`{"country": "DE", "age": 30, "pro": true, "utm-source": "mail", "type": "a", "count": 2, "max": 5, "gone": null}`), &fields))
	for source, want := range map[string]bool{
		`country in ["DE", "FR"] and staff != true`: true,
		`country not in ["DE", "FR"]`:               false,
		`age in [18, 30] and age == 30`:             true,
		`18 <= age < 65 && pro`:                     true,
		`$env["utm-source"] startsWith "m"`:         true,
		`lower(country) matches "^d.$"`:             true,
		`type == "a" and count > 1 and max == 5`:    true,
		`gone == nil and (visits ?? 0) < 3`:         true,
		`staff in [true]`:                           false,
		`country`:                                   false,
		`visits > 3 or pro`:                         false,
		`country > 3`:                               false,
		`not (visits > 3)`:                          false,
	} {
		condition, err := expression.Condition(source)
		require.NoError(t, err, source)
		assert.Equal(t, want, condition.Holds(fields), source)
		condition.Holds(nil)
	}
	condition, _ := expression.Condition(`b == 1 or $env["a b"] == lower(b)`)
	assert.Equal(t, []string{"a b", "b"}, condition.Names())
	staff, _ := expression.Condition(`staff != true`)
	assert.True(t, staff.Holds(nil))
}

func TestMistakesAreRefusedWithTheirPosition(t *testing.T) {
	for source, want := range map[string]string{
		`country = "DE"`:                    `position 9, near "= \"DE\""`,
		`größe == 1 and (b`:                 "position 17",
		`country in "DE"`:                   "takes a list",
		`staff == null`:                     "position 10",
		`user.plan == "pro"`:                "not nested",
		`now() > 1`:                         "position 1,",
		`repeat("a", 1000000) == a`:         "the functions are",
		`all(1..1000000, # > 0)`:            "the functions are",
		`a in 1..1000000`:                   "takes a list",
		`let a = b + b; a + a == ""`:        "only names",
		`len($env) > 0`:                     "give the name",
		`a matches b`:                       "in quotes",
		`a matches "("`:                     "position 11",
		`a matches "a{900}b{900}"`:          "patterns may be",
		`"DE"`:                              "true or false",
		`1 + "a" == b`:                      "position 3",
		strings.Repeat("a or ", 300) + "a":  "at most 500",
		strings.Repeat("(", 5000):           "the limit is 4000",
		strings.Repeat("(", 3900) + "a":     "position",
		strings.Repeat("not ", 900) + "pro": "",
	} {
		_, err := expression.Condition(source)
		assert.ErrorContains(t, err, want, "%.60s", source)
	}
}

func TestFormulas(t *testing.T) {
	formula, err := expression.Formula("max(price - 18, 0) / size")
	require.NoError(t, err)
	number, ok := formula.Number(expression.Fields{"price": 30.0, "size": 2.0})
	assert.True(t, ok)
	assert.Equal(t, 6.0, number)
	_, ok = formula.Number(expression.Fields{"price": 30.0, "size": 0.0})
	assert.False(t, ok)
	_, err = expression.Formula("price > 1")
	assert.ErrorContains(t, err, "must be a number")
}

func TestFieldsAreFlatAndBounded(t *testing.T) {
	var many []string
	for i := range expression.MaxFields + 1 {
		many = append(many, fmt.Sprintf(`"a%d": 1`, i))
	}
	for text, want := range map[string]string{
		`[]`:              "must be an object",
		`{"a": {"b": 1}}`: "flatten it",
		`{"a": 1e999}`:    "must be within",
		`{"a": "\u0000"}`: "no NUL",
		`{"a": "` + strings.Repeat("x", 501) + `"}`: "the limit is 500",
		"{" + strings.Join(many, ",") + "}":         "at most 100",
	} {
		assert.ErrorContains(t, json.Unmarshal([]byte(text), new(expression.Fields)), want)
	}
	fields := expression.Fields{"a": 1.5, "b": "x", "c": true}
	assert.Equal(t, expression.Fields{"a": 1.5, "c": true}, fields.Only([]string{"c", "a", "z"}).Fields())
	for text, want := range map[string]any{"1.50": 1.5, "01234": "01234", "TRUE": true, "": nil, "NaN": "NaN", "1_0": "1_0"} {
		assert.Equal(t, want, expression.FromText(text), text)
	}
}

func BenchmarkAudience(b *testing.B) {
	audience, _ := expression.Condition(`country in ["DE", "FR"] and staff != true`)
	fields := expression.Fields{"country": "FR", "device": "mobile"}
	for b.Loop() {
		audience.Holds(fields)
	}
}
