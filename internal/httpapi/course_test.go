package httpapi_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/analysis"
	"temper/internal/counting"
	"temper/internal/serving"
	"temper/internal/testkit/stack"
)

const halt, addBlue = `{"state": "halted"}`, `{"arms": [{"key": "blue", "value": 3}]}`

func TestAHaltServesTheControlCountsNothingAndGivesArmsBack(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms(`"testers": {"qa": "green"}`))
	before := assignUnits(s.Caller, "button", "u", 20)
	s.Do(http.MethodPost, "/v1/experiments/button/assignments", `{"unit": "waiting", "await_exposure": true}`).Want(http.StatusOK)
	s.Send(purchase("u0"))
	s.Advance(time.Minute)
	beforeHalt := s.Now().Format(time.RFC3339Nano)
	s.Patch("button", halt)
	for _, unit := range []string{"u0", "u1", "u2", "u3", "u4", "u5", "u6", "qa", "new"} {
		answer := s.Assign("button", unit)
		assert.Equal(t, []any{"control", serving.Halted, false}, []any{answer.Arm, answer.Reason, answer.Counted}, unit)
	}
	s.Advance(10 * day)
	duringHalt := s.Now().Format(time.RFC3339Nano)
	s.Send(purchase("u1"), stack.Event{ID: "late", Unit: "u2", Name: "purchase", Time: beforeHalt}, stack.Event{ID: "1", Unit: "waiting", Name: "$exposure:button"})
	assert.EqualValues(t, 2, conversions(s.FreshReport("button")))

	s.Patch("button", pause)
	assert.Equal(t, before, assignUnits(s.Caller, "button", "u", 20))
	s.Patch("button", halt)
	s.Patch("button", resume)
	s.Advance(time.Minute)
	s.Send(purchase("u3"), stack.Event{ID: "late", Unit: "u4", Name: "purchase", Time: duringHalt})
	report := s.FreshReport("button")
	assert.Equal(t, []int64{20, 3, 2, 1}, []int64{report.Units, conversions(report), report.LeftOut.Events["halted"], report.LeftOut.Units["not_exposed"]})
	assert.Equal(t, counting.Halted, readUnit(s, "u1", "").Events[0].Counted["button"])

	s.Create(`{"key": "draft", "state": "draft", "metric": "purchase", "arms": [{"key": "a"}, {"key": "b"}]}`)
	s.Do(http.MethodPatch, "/v1/experiments/draft", halt).Want(http.StatusConflict)
}

func TestAHaltAddsNoDayToMinDuration(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms(""))
	greenWinsClearly(s)
	s.Advance(day)
	s.Patch("button", halt)
	assert.Equal(t, analysis.TooEarly, verdictAfter(s, 10*day))
	assert.Contains(t, s.Report("button").Verdict.Summary, "resume it")
	s.Patch("button", resume)
	assert.Equal(t, analysis.TooEarly, verdictAfter(s, 6*day-time.Hour))
	assert.Equal(t, analysis.Winner, verdictAfter(s, 2*time.Hour))
}

func TestAnAddedArmGetsAFairStartUnderEveryGoal(t *testing.T) {
	s := stack.New(t)
	for _, goal := range []string{"learn", "pick_winner", "earn", "fixed"} {
		s.Create(`{"key": "` + goal + `", "goal": "` + goal + `", "metric": "purchase", "arms": [{"key": "control"}, {"key": "green"}]}`)
		s.Import(goal, "outcome=bought", "arm,bought\n"+strings.Repeat("control,1\ngreen,1\ngreen,1\n"+strings.Repeat("control,0\ngreen,0\n", 9), 200)).Want(http.StatusOK)
		s.Patch(goal, addBlue)
		arms := s.FreshReport(goal).Arms
		assert.InDelta(t, 1.0/3, arms[2].Share, 1e-9, goal)
		assert.InDelta(t, 1, arms[0].Share+arms[1].Share+arms[2].Share, 1e-9, goal)
		assert.GreaterOrEqual(t, arms[0].Share, 0.01, goal)
	}
}

func TestAnAddedArmMovesNobodyAndHasItsOwnMinDuration(t *testing.T) {
	s := stack.NewWith(t, stack.Options{PollEvery: time.Hour})
	s.Create(twoArms(`"goal": "fixed"`))
	greenWinsClearly(s)
	require.Equal(t, analysis.Winner, verdictAfter(s, 10*day))
	before, behind := assignUnits(s.Caller, "button", "u", 30), s.Another()
	s.Patch("button", addBlue)
	assert.Equal(t, before, assignUnits(s.Caller, "button", "u", 30))
	var purchases []stack.Event
	var blue string
	for unit, arm := range assignUnits(s.Caller, "button", "later", 450) {
		switch arm {
		case "green":
			purchases = append(purchases, purchase(unit))
		case "blue":
			blue = unit
		}
	}
	assert.Equal(t, "blue", behind.Assign("button", blue).Arm, "an allocator that has not heard of the arm")
	s.Send(purchases...)

	assert.Equal(t, analysis.TooEarly, verdictAfter(s, 7*day-time.Hour))
	report := s.Report("button")
	assert.Contains(t, report.Verdict.Summary, "the new arm blue")
	assert.Equal(t, analysis.Beats, *report.Arms[1].VersusControl, "the older arms' standing does not wait")
	assert.Equal(t, "Each arm got its share of the units.", healthCheck(t, report, "sample_ratio").Detail)
	assert.Equal(t, analysis.Winner, verdictAfter(s, 2*time.Hour))
	s.Do(http.MethodGet, "/v1/experiments/button/export", nil).Want(http.StatusOK)
}

func TestWhatIsNoNewArmIsRefused(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms(""))
	s.Assign("button", "ann")
	refused := func(patch string, status int) string {
		return s.Do(http.MethodPatch, "/v1/experiments/button", patch).Refused(status).Field
	}
	assert.Equal(t, "arms[0].key", refused(`{"arms": [{"key": "gren", "retired": true}]}`, http.StatusConflict))
	assert.Equal(t, "arms[2].key", refused(`{"arms": [{"key": "GREEN"}]}`, http.StatusBadRequest))
	assert.Equal(t, "arms[1].key", refused(`{"arms": [{"key": "blue"}, {"key": "control"}]}`, http.StatusConflict))
	assert.Equal(t, "arms", refused(`{"arms": [{"key": "green", "retired": true}]}`, http.StatusConflict))
	s.Patch("button", `{"state": "stopped"}`)
	assert.Equal(t, "arms", refused(`{"arms": [{"key": "pink"}]}`, http.StatusConflict))
}

func TestAnArmThatIsAddedAfterAnImportIsNoMismatch(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms(`"goal": "fixed"`))
	s.Import("button", "units=n&outcome=y", "arm,n,y\ncontrol,1000,50\ngreen,1000,52\n").Want(http.StatusOK)
	s.Patch("button", `{"arms": [{"key": "blue"}]}`)
	assert.True(t, healthCheck(t, s.FreshReport("button"), "sample_ratio").OK)
}
