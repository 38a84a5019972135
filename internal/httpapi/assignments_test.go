package httpapi_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/serving"
	"temper/internal/testkit"
	"temper/internal/testkit/stack"
)

func weights(control, green float64) string {
	return fmt.Sprintf(`"arms": [{"key": "control", "weight": %g}, {"key": "green", "weight": %g}]`, control, green)
}

func fixedSplit(control, green float64) string {
	return `{"key": "button", "metric": "purchase", "goal": "fixed", ` + weights(control, green) + `}`
}

func countArm(arms map[string]string, wanted string) (n int) {
	for _, arm := range arms {
		if arm == wanted {
			n++
		}
	}
	return n
}

func TestNoUnitChangesArmWhenTheSplitMoves(t *testing.T) {
	s := stack.New(t)
	s.Create(fixedSplit(0, 100))
	before := assignUnits(s.Caller, "button", "old", 100)
	require.Equal(t, 100, countArm(before, "green"))

	s.Patch("button", `{`+weights(10, 90)+`}`)
	assert.InDelta(t, 0.1, readPolicy(s.Caller, "button").Split["control"], 1e-12)
	assert.Equal(t, before, assignUnits(s.Caller, "button", "old", 100))
	assert.Equal(t, before, assignUnits(s.Another().Caller, "button", "old", 100), "an allocator with an empty cache")
	assert.InDelta(t, 25, countArm(assignUnits(s.Caller, "button", "new", 250), "control"), 24)
	assert.EqualValues(t, []int32{1, 2}, []int32{s.Assign("button", "old0").PolicyVersion, s.Assign("button", "new0").PolicyVersion})
	assert.True(t, healthCheck(t, s.FreshReport("button"), "sample_ratio").OK)
}

func TestTwoAllocatorsUnderDifferentVersionsAgree(t *testing.T) {
	fresh := stack.NewWith(t, stack.Options{PollEvery: time.Hour})
	fresh.Create(fixedSplit(1, 0))
	stale := fresh.Another()
	fresh.Patch("button", `{`+weights(0, 1)+`}`)
	require.Equal(t, "control", stale.Assign("button", "only-stale").Arm)
	require.Equal(t, "green", fresh.Assign("button", "only-fresh").Arm)

	var answers [4][60]serving.Answer
	var requests sync.WaitGroup
	for unit := range answers[0] {
		for i, s := range []*stack.Stack{fresh, stale, fresh, stale} {
			requests.Go(func() { answers[i][unit] = s.Assign("button", fmt.Sprint(unit)) })
		}
	}
	requests.Wait()
	for _, other := range answers[1:] {
		assert.Equal(t, answers[0], other)
	}
	assert.EqualValues(t, 62, fresh.FreshReport("button").Units)
}

func TestAUnitIsAStringOrAnInteger(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms(""))
	assign := func(body string) stack.Response { return s.Do(http.MethodPost, button+"/assignments", body) }
	assert.Equal(t, assign(`{"unit": "9007199254740993"}`).Want(http.StatusOK).Body, assign(`{"unit": 9007199254740993}`).Body)
	assert.Equal(t, "a\"b\\<é>\n", stack.Decode[serving.Answer](assign(`{"unit": "a\"b\\<\u00e9>\n"}`)).Unit)
	for _, body := range []string{`{}`, `{"unit": ""}`, `{"unit": null}`, `{"unit": 4.2}`, `{"unit": true}`, `{"unit": "\u0000"}`, "{\"unit\":\"\xff\"}", `{"unit":"` + strings.Repeat("x", 257) + `"}`} {
		assert.Equal(t, "unit", assign(body).Refused(http.StatusBadRequest).Field, body)
	}
	assert.EqualValues(t, 2, s.FreshReport("button").Units)
}

func TestAllocatorsPickUpPoliciesFromRedisAndSurviveAFlush(t *testing.T) {
	redis := testkit.OwnRedis(t)
	s := stack.NewWith(t, stack.Options{RedisURL: redis.URL, PollEvery: time.Hour})
	s.Create(`{"key": "button", "metric": "purchase", "arms": [{"key": "control", "prior": {"a": 100, "b": 100}}, {"key": "green"}]}`)
	other := s.Another()
	arms := assignUnits(s.Caller, "button", "u", 300)
	s.Work()
	require.EqualValues(t, 2, readPolicy(s.Caller, "button").Version)
	require.Eventually(t, func() bool { return other.Allocator.Policies()[0].Version == 2 }, 20*time.Second, time.Millisecond)

	redis.Kill()
	redis.Start()
	_, err := s.Service.PolicyCache.Publication(t.Context(), "button")
	require.Error(t, err)
	assert.Equal(t, arms, assignUnits(other.Caller, "button", "u", 300))
	assert.EqualValues(t, 300, s.FreshReport("button").Units)
	restored, err := s.Service.PolicyCache.Publication(t.Context(), "button")
	require.NoError(t, err)
	assert.Equal(t, s.Allocator.Policies()[0].Salt, restored.Salt)
	assert.EqualValues(t, 2, restored.Version)
}

func admitted(c stack.Caller, experiment string, n int) map[int]bool {
	units := map[int]bool{}
	for i := range n {
		if c.Assign(experiment, fmt.Sprint("u", i)).Counted {
			units[i] = true
		}
	}
	return units
}

func TestRampingAdmitsMoreAndDropsNoOne(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms(`"traffic_percent": 20`))
	few := admitted(s.Caller, "button", 200)
	assert.InDelta(t, 40, len(few), 28)
	s.Patch("button", `{"traffic_percent": 70}`)
	more := admitted(s.Caller, "button", 200)
	assert.InDelta(t, 140, len(more), 33)
	assert.Subset(t, more, few)
	s.Patch("button", `{"traffic_percent": 0}`)
	assert.Equal(t, more, admitted(s.Another().Caller, "button", 250))
	assert.EqualValues(t, len(more), s.FreshReport("button").Units)
}

func TestExperimentsInAGroupShareNoUnit(t *testing.T) {
	s := stack.New(t)
	inGroup := func(key string, from, to int) string {
		return strings.Replace(twoArms(fmt.Sprintf(`"group": {"key": "checkout", "from": %d, "to": %d}`, from, to)), "button", key, 1)
	}
	s.Create(inGroup("left", 0, 50))
	assert.Contains(t, s.Do(http.MethodPost, "/v1/experiments", inGroup("right", 40, 100)).Refused(http.StatusConflict).Detail, `"left" holds 0 to 50`)
	s.Create(inGroup("right", 50, 100))
	left, right := admitted(s.Caller, "left", 100), admitted(s.Caller, "right", 100)
	for i := range 100 {
		require.NotEqual(t, left[i], right[i])
		user := fmt.Sprint("user", i)
		link(s.Caller, fmt.Sprint("u", i), user).Want(http.StatusNoContent)
		require.Equal(t, []bool{left[i], right[i]}, []bool{s.Assign("left", user).Counted, s.Assign("right", user).Counted}, "a login must not open the other experiment")
	}
}

func TestRetiringArmsKeepsTheOthersAndAllHistory(t *testing.T) {
	s := stack.New(t)
	s.Create(manyArms(4))
	arms := assignUnits(s.Caller, "many", "u", 120)
	for unit := range arms {
		s.Send(stack.Event{ID: "1", Unit: unit, Name: "m"})
	}
	before := s.FreshReport("many")
	s.Patch("many", `{"arms": [{"key": "arm1", "retired": true}, {"key": "arm3", "retired": true}]}`)
	for unit, now := range assignUnits(s.Caller, "many", "u", 120) {
		assert.Equal(t, map[string]string{"arm0": "arm0", "arm1": "arm0", "arm2": "arm2", "arm3": "arm0"}[arms[unit]], now)
	}
	for i, arm := range s.FreshReport("many").Arms {
		assert.Equal(t, before.Arms[i].Conversions, arm.Conversions)
		assert.Equal(t, i%2 == 1, arm.Retired && arm.Share == 0)
	}
	newcomers := assignUnits(s.Caller, "many", "new", 60)
	assert.Equal(t, 60, countArm(newcomers, "arm0")+countArm(newcomers, "arm2"))
	assert.Equal(t, before.Arms[1].Units, s.FreshReport("many").Arms[1].Units)
	s.Do(http.MethodPatch, "/v1/experiments/many", `{"arms": [{"key": "arm1", "retired": false}]}`).Refused(http.StatusConflict)
}

func TestATesterSeesTheForcedArmAndIsNotCounted(t *testing.T) {
	s := stack.New(t)
	s.Create(fixedSplit(1, 0))
	s.Assign("button", "had-an-arm")
	s.Assign("button", "visitor")
	s.Work()
	s.Patch("button", `{"testers": {"had-an-arm": "green", "new": "green"}}`)
	for _, unit := range []string{"had-an-arm", "new"} {
		forced := s.Assign("button", unit)
		assert.Equal(t, "green false tester", fmt.Sprint(forced.Arm, " ", forced.Counted, " ", forced.Reason))
		s.Send(purchase(unit))
	}
	s.Patch("button", `{"testers": null}`)
	s.Assign("button", "new")
	report := s.FreshReport("button")
	assert.EqualValues(t, 1, report.Units)
	assert.Zero(t, conversions(report))
	assert.EqualValues(t, 2, report.LeftOut.Units["tester"])
}

func TestALinearExperimentAssignsPointsAndFitsTheirValues(t *testing.T) {
	s := stack.New(t)
	s.Create(`{"key": "price", "type": "linear", "metric": "revenue", "terms": "quadratic", "missing": "exclude",
		"factors": [{"name": "price", "min": 5, "max": 15, "levels": 5}]}`)
	assert.Nil(t, s.Report("price").BestPoint)
	var events []stack.Event
	for i := range 200 {
		unit := fmt.Sprint(i)
		price := stack.Decode[struct {
			Value map[string]float64 `json:"value"`
		}](s.Do(http.MethodPost, "/v1/experiments/price/assignments", map[string]int{"unit": i})).Value["price"]
		if i%4 != 0 {
			events = append(events,
				stack.Event{ID: "a", Unit: unit, Name: "revenue", Value: new(22 * price)},
				stack.Event{ID: "b", Unit: unit, Name: "revenue", Value: new(-price*price + float64(i%3-1)/1000)})
		}
	}
	s.Send(events...)
	report := s.FreshReport("price")
	assert.EqualValues(t, 150, report.Units)
	for i, want := range []float64{0, 22, -1} {
		assert.InDelta(t, want, *report.Coefficients[i].Mean, 0.01, report.Coefficients[i].Term)
	}
	assert.InDelta(t, 11, report.BestPoint.Factors[0].Value, 0.01)
}
