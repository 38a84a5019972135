package httpapi_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/storage/access"
	"temper/internal/testkit/stack"
)

const flagsPath = "/ofrep/v1/evaluate/flags"

func evaluation(unit string) string {
	return fmt.Sprintf(`{"context": {"targetingKey": %q, "plan": "free"}}`, unit)
}

type evaluatedFlag struct {
	Key      string `json:"key"`
	Value    any    `json:"value"`
	Variant  string `json:"variant"`
	Reason   string `json:"reason"`
	Metadata struct {
		Counted bool `json:"counted"`
	} `json:"metadata"`
}

func (f evaluatedFlag) String() string {
	return fmt.Sprintf("%s %s %v %s %t", f.Key, f.Variant, f.Value, f.Reason, f.Metadata.Counted)
}

func TestAFlagsValueAndReason(t *testing.T) {
	s := stack.New(t)
	const valued, bare = `[{"key": "a", "value": false}, {"key": "b", "value": true}]`, `[{"key": "a"}, {"key": "b"}]`
	create := func(key, fields, arms string) {
		s.Create(fmt.Sprintf(`{"key": %q, "metric": "purchase", %s "arms": %s}`, key, fields, arms))
	}
	create("closed", `"traffic_percent": 0,`, valued)
	create("draft", `"state": "draft",`, valued)
	create("forced", `"testers": {"42": "b"},`, bare)
	create("mixed", `"traffic_percent": 0,`, `[{"key": "a", "value": null}, {"key": "b", "value": "text"}]`)
	create("running", "", bare)
	create("shipped", "", valued)
	s.Patch("shipped", `{"state": "stopped", "shipped_arm": "b"}`)
	client := s.WithKey("").WithHeader("X-API-Key", s.As(access.Client).Key)

	flags := stack.Decode[map[string][]evaluatedFlag](client.Do(http.MethodPost, flagsPath, `{"context": {"targetingKey": 42}}`).Want(http.StatusOK))["flags"]
	require.Len(t, flags, 5)
	arm := flags[3].Variant
	assert.Equal(t, "[closed a false STATIC false forced b b TARGETING_MATCH false mixed a <nil> STATIC false "+
		"running "+arm+" "+arm+" SPLIT true shipped b true STATIC false]", fmt.Sprint(flags))
	assert.Zero(t, s.FreshReport("running").Units, "a unit of a bulk evaluation awaits its exposure")

	single := func(key string) string {
		return stack.Decode[evaluatedFlag](client.Do(http.MethodPost, flagsPath+"/"+key, evaluation("42")).Want(http.StatusOK)).String()
	}
	assert.Equal(t, "draft a false STATIC false", single("draft"))
	assert.Equal(t, "mixed a <nil> DISABLED false", single("mixed"))
	assert.Equal(t, flags[3].String(), single("running"))
	assert.EqualValues(t, 1, s.FreshReport("running").Units, "reading the one flag is an exposure")
}

func TestABulkEvaluationsETagFollowsItsAnswer(t *testing.T) {
	s := stack.New(t)
	assert.JSONEq(t, `{"flags": []}`, string(s.Do(http.MethodPost, flagsPath, evaluation("u")).Want(http.StatusOK).Body))
	s.Create(twoArms(""))
	tag := s.Do(http.MethodPost, flagsPath, evaluation("u")).Want(http.StatusOK).Header.Get("ETag")
	holder := s.WithHeader("If-None-Match", tag)
	s.Patch("button", `{"min_share": 0.2}`)
	assert.Empty(t, holder.Do(http.MethodPost, flagsPath, evaluation("u")).Want(http.StatusNotModified).Body, "a new split moves no unit")
	s.Another().WithHeader("If-None-Match", `"other", W/`+tag).Do(http.MethodPost, flagsPath, evaluation("u")).Want(http.StatusNotModified)
	holder.Do(http.MethodPost, flagsPath, evaluation("v")).Want(http.StatusOK)
	s.Patch("button", `{"state": "stopped"}`)
	holder.Do(http.MethodPost, flagsPath, evaluation("u")).Want(http.StatusOK)
}

func TestOFREPRefusalsHaveItsOwnShape(t *testing.T) {
	s := stack.NewWith(t, stack.Options{ClientRate: 0.001})
	s.Create(twoArms(""))
	refusal := func(c stack.Caller, path, body string, status int) map[string]string {
		return stack.Decode[map[string]string](c.Do(http.MethodPost, flagsPath+path, body).Want(status))
	}
	for body, code := range map[string]string{
		``: "PARSE_ERROR", `[]`: "PARSE_ERROR", `{"context": {"targetingKey": u}}`: "PARSE_ERROR",
		`{}`: "TARGETING_KEY_MISSING", `{"context": {"targetingKey": null}}`: "TARGETING_KEY_MISSING",
		`{"context": 7}`: "INVALID_CONTEXT", `{"context": {"targetingKey": {}}}`: "INVALID_CONTEXT", evaluation(strings.Repeat("x", 257)): "INVALID_CONTEXT",
	} {
		assert.Subset(t, refusal(s.Caller, "/button", body, http.StatusBadRequest), map[string]string{"key": "button", "errorCode": code}, body)
		assert.Equal(t, code, refusal(s.Caller, "", body, http.StatusBadRequest)["errorCode"], body)
	}
	assert.Equal(t, "FLAG_NOT_FOUND", refusal(s.Caller, "/absent%FF", evaluation("u"), http.StatusNotFound)["errorCode"])
	assert.Contains(t, refusal(s.WithKey("wrong"), "", evaluation("u"), http.StatusUnauthorized)["errorDetails"], "unknown or revoked")
	client := s.As(access.Client)
	client.Do(http.MethodPost, flagsPath, evaluation("u")).Want(http.StatusOK)
	assert.NotEmpty(t, client.Do(http.MethodPost, flagsPath, evaluation("u")).Want(http.StatusTooManyRequests).Header.Get("Retry-After"))
}

func TestBulkEvaluationHasAnExperimentOfImportsOnceSomeoneStartsIt(t *testing.T) {
	s := stack.New(t)
	listed := func(key string) bool {
		require.NoError(t, s.Allocator.Refresh(t.Context()))
		return strings.Contains(string(s.Do(http.MethodPost, flagsPath, evaluation("ann")).Want(http.StatusOK).Body), `"key":"`+key+`"`)
	}
	for key, state := range map[string]string{"started": "draft", "resumed": "running"} {
		s.Create(fmt.Sprintf(`{"key": %q, "state": %q, "metric": "purchase", "arms": [{"key": "a"}, {"key": "b"}]}`, key, state))
		s.Import(key, "outcome=bought", "arm,bought\na,1\nb,0\n").Want(http.StatusOK)
		if state == "running" {
			s.Patch(key, `{"state": "paused"}`)
		}
		assert.False(t, listed(key), key)
		s.Advance(time.Minute)
		s.Patch(key, `{"state": "running"}`)
		assert.True(t, listed(key), key)
		s.Work()
		assert.True(t, listed(key), key)
	}
}
