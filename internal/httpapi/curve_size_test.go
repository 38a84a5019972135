package httpapi_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"temper/internal/testkit/stack"
)

func TestACurveIsKeptWithinItsSize(t *testing.T) {
	s := stack.New(t)
	s.Create(`{"key": "grid", "type": "linear", "metric": "y", "factors": [{"name": "a", "min": 0, "max": 1, "levels": 32}, {"name": "b", "min": 0, "max": 1, "levels": 32}],
		"secondary_metrics": [{"metric": "m1"}]}`)
	patch := func(key, body string) string {
		return string(s.Do(http.MethodPatch, "/v1/experiments/"+key, body).Body)
	}
	assert.Contains(t, patch("grid", `{"secondary_metrics": [{"metric": "m1"}, {"metric": "m2"}]}`), "a curve of 1024 points takes at most 1, not 2")

	s.Create(`{"key": "line", "type": "linear", "metric": "y", "factors": [{"name": "x", "min": -2, "max": -1}], "segments": ["a", "b", "c", "d", "e"], "covariates": ["f", "g", "h", "i"]}`)
	rows := func(count int) string {
		var file strings.Builder
		for x := range count {
			fmt.Fprintf(&file, "%d,%d\n", x, x%7)
		}
		return "x,y\n" + file.String()
	}
	assert.Contains(t, s.Import("line", "outcome=y", rows(1099)).Refused(http.StatusBadRequest).Detail, "at most 1098 distinct points")
	imported(s.Import("line", "outcome=y", rows(1075)))
	assert.Contains(t, patch("line", `{"covariates": ["f", "g", "h", "i", "j"]}`), "at most 990 distinct points off its grid, and this one has imported 1075")
	s.Do(http.MethodPatch, "/v1/experiments/line", `{"secondary_metrics": [{"metric": "m"}]}`).Want(http.StatusOK)
}
