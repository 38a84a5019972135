package storage_test

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/testkit"
	"temper/internal/testkit/stack"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// recording is what the programs that wrote a dump answered on a restore of it.
type recording struct {
	// Clock is the time at which the totals hold.
	Clock         time.Time                     `json:"clock"`
	Secrets       map[string]string             `json:"secrets"`
	SessionCookie string                        `json:"session_cookie"`
	Keys          []any                         `json:"keys"`
	Audit         []any                         `json:"audit"`
	Links         map[string]string             `json:"links"`
	Experiments   map[string]recordedExperiment `json:"experiments"`

	Schema4 recordedSinceSchema4 `json:",embed"`
}

type recordedExperiment struct {
	Posted  jsontext.Value `json:"posted"`
	Read    any            `json:"read"`
	History []any          `json:"history"`
	// FinalReport is a stopped experiment's. Totals is part of a live one's, once the inbox was counted.
	FinalReport any            `json:"final_report"`
	Totals      map[string]any `json:"totals"`
	// Served lists ids by reason and arm.
	Served map[string]map[string][]string `json:"served"`
	Shares []recordedShare                `json:"shares"`
	// DecidedAgain is part of an expired one's report after a change of min_effect.
	DecidedAgain any `json:"decided_again"`
}

// upgraded is the service on a restore of the dump.
type upgraded struct {
	*stack.Stack
	want recording
}

func readFile(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

// restore gives a database with one of the dumps in it.
func restore(t *testing.T, schema string) session {
	db := connect(t, testkit.Database(t))
	db.run(readFile(t, "testdata/"+schema+".sql") + "RESET ALL; SET search_path = temper, public")
	return db
}

// upgrade starts the service on a restored dump, and counts all that waits.
func upgrade(t *testing.T, db session, schema string) upgraded {
	expected := readFile(t, "testdata/"+schema+".expected.json")
	var u upgraded
	require.NoError(t, json.Unmarshal([]byte(expected), &u.want, json.RejectUnknownMembers(true)))
	u.Stack = stack.NewWith(t, stack.Options{DatabaseURL: db.Config().ConnString()})
	u.Advance(time.Until(u.want.Clock))
	u.Work()
	return u
}

// as gives a caller with one of the dump's keys, whose failures are t's.
func (u upgraded) as(t *testing.T, name string) stack.Caller {
	return stack.NewCaller(t, u.URL, u.want.Secrets[name])
}

func (u upgraded) get(t *testing.T, path string) map[string]any {
	return stack.Decode[map[string]any](u.as(t, "admin").Do(http.MethodGet, path, nil).Want(http.StatusOK))
}

func TestADatabaseOfSchema3OpensWhole(t *testing.T) {
	u := upgrade(t, restore(t, "schema3"), "schema3")
	u.checkWhole(t)
	for key, e := range u.want.Experiments {
		if e.FinalReport != nil {
			assert.Equal(t, false, u.get(t, "/v1/experiments/"+key)["adjust"], "%s stays as it was if a late event has it decided again", key)
		}
	}
	u.checkImportsOfSchema3(t)
}

// checkWhole holds the service against what every release has recorded.
func (u upgraded) checkWhole(t *testing.T) {
	t.Run("definitions", u.checkDefinitions)
	t.Run("history and audit", u.checkHistory)
	t.Run("keys and sessions", u.checkKeys)
	t.Run("reports", u.checkReports)
	t.Run("arms", u.checkArms)
	t.Run("old definitions can be posted again", u.postAgain)
	t.Run("links", u.checkLinks)
	u.Work()
	t.Run("definitions after use", u.checkDefinitions)
	t.Run("reports after use", u.checkReports)
	for key, e := range u.want.Experiments {
		if e.Totals != nil {
			u.FreshReport(key)
		}
	}
}

func (u upgraded) checkImportsOfSchema3(t *testing.T) {
	several, err := u.Service.Importer.Imports(t.Context(), "imported")
	require.NoError(t, err)
	require.Len(t, several, 3)
	assert.Equal(t, []int64{2, 6, 12}, []int64{several[0].Summary.Added, several[1].Summary.Added, several[2].Summary.Added})
	assert.ErrorContains(t, u.Service.UndoImport(t.Context(), "test", "imported", several[0].Summary.ID), "one of several")
	sole, err := u.Service.Importer.Imports(t.Context(), "imported-value")
	require.NoError(t, err)
	require.NoError(t, u.Service.UndoImport(t.Context(), "test", "imported-value", sole[0].Summary.ID))
	assert.Zero(t, u.FreshReport("imported-value").Units)
}

func (u upgraded) checkDefinitions(t *testing.T) {
	for key, e := range u.want.Experiments {
		assertHolds(t, key, e.Read, u.get(t, "/v1/experiments/"+key))
	}
	for _, key := range []string{"deleted", "deleted-late"} {
		u.as(t, "admin").Do(http.MethodGet, "/v1/experiments/"+key, nil).Want(http.StatusNotFound)
	}
}

func (u upgraded) checkHistory(t *testing.T) {
	for key, e := range u.want.Experiments {
		got := u.get(t, "/v1/experiments/"+key+"/history?limit=1000")["history"]
		if e.FinalReport == nil {
			got = first(len(e.History), got)
		}
		assertHolds(t, key+".history", e.History, got)
	}
	assertHolds(t, "audit", u.want.Audit, first(len(u.want.Audit), u.get(t, "/v1/audit?limit=1000")["audit"]))
}

func (u upgraded) checkKeys(t *testing.T) {
	assertHolds(t, "keys", u.want.Keys, first(len(u.want.Keys), u.get(t, "/v1/keys")["keys"]))
	for name, status := range map[string]int{
		"configured": http.StatusOK, "analyst": http.StatusOK, "server": http.StatusForbidden, "revoked": http.StatusUnauthorized,
	} {
		assert.Equal(t, status, u.as(t, name).Do(http.MethodGet, "/v1/experiments", nil).Status, name)
	}
	for origin, status := range map[string]int{"https://shop.example.com": http.StatusOK, "https://other.example.com": http.StatusForbidden} {
		page := u.as(t, "client").WithHeader("Origin", origin)
		assert.Equal(t, status, page.Do(http.MethodPost, "/v1/experiments/plain/assignments", `{"unit": "cv"}`).Status, origin)
	}

	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, u.URL+"/dashboard/experiments/shipped", nil)
	require.NoError(t, err)
	request.Header.Set("Cookie", u.want.SessionCookie)
	response, err := http.DefaultTransport.RoundTrip(request)
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, http.StatusOK, response.StatusCode, "the session is not sent to sign in")
}

func (u upgraded) checkReports(t *testing.T) {
	for key, e := range u.want.Experiments {
		if e.FinalReport != nil {
			report := u.get(t, "/v1/experiments/"+key+"/report")
			// Schema 3 had no check of identity.
			recorded := e.FinalReport.(map[string]any)["health"].([]any)
			report["health"] = slices.DeleteFunc(report["health"].([]any), func(check any) bool {
				return isIdentityCheck(check) && !slices.ContainsFunc(recorded, isIdentityCheck)
			})
			assertHolds(t, key, e.FinalReport, report)
		} else if e.Totals != nil {
			report := u.get(t, "/v1/experiments/"+key+"/report")
			assertHolds(t, key, e.Totals, report)
			assert.Equal(t, e.Totals["left_out"], report["left_out"], "%s leaves out nothing more", key)
		}
	}
}

func isIdentityCheck(check any) bool { return check.(map[string]any)["check"] == "identity" }

func (u upgraded) checkArms(t *testing.T) {
	server := u.as(t, "server")
	for key, e := range u.want.Experiments {
		served := map[string]map[string]any{}
		for reason, byArm := range e.Served {
			for arm, ids := range byArm {
				for _, id := range ids {
					served[id] = map[string]any{"arm": arm, "reason": reason}
				}
			}
		}
		for id, want := range served {
			// Schema 3 served each id of a user its own arm, and counted the user's.
			if users, known := served[u.want.Links[id]]; known && want["reason"] != "tester" {
				want = users
			}
			// Awaiting exposure, the request cannot start a unit that has not started.
			request := map[string]any{"unit": id, "await_exposure": true}
			assertHolds(t, key+"."+id, want, stack.Decode[any](server.Do(http.MethodPost, "/v1/experiments/"+key+"/assignments", request).Want(http.StatusOK)))
		}
	}
}

func (u upgraded) postAgain(t *testing.T) {
	for key, e := range u.want.Experiments {
		response := u.as(t, "admin").Do(http.MethodPost, "/v1/experiments", string(e.Posted))
		assert.Equal(t, http.StatusOK, response.Status, "%s: %s", key, response.Body)
	}
}

// checkLinks enters every linked id in a new experiment, which must find one unit for each user.
func (u upgraded) checkLinks(t *testing.T) {
	admin, users := u.as(t, "admin"), map[string]bool{}
	admin.Create(`{"key": "new", "metric": "new", "arms": [{"key": "a"}, {"key": "b"}, {"key": "c"}]}`)
	for id, user := range u.want.Links {
		assert.Equal(t, admin.Assign("new", id).Arm, admin.Assign("new", user).Arm, id)
		users[user] = true
	}
	require.NoError(t, u.Worker.RunOnce(t.Context()))
	assert.EqualValues(t, len(users), admin.Report("new").Units)
}

// first cuts a list to the entries that it had before the upgrade.
func first(n int, list any) []any {
	entries, _ := list.([]any)
	return entries[:min(n, len(entries))]
}

// assertHolds requires all that is in the JSON value want to be in got, whose objects may have gained fields.
func assertHolds(t *testing.T, path string, want, got any) {
	t.Helper()
	switch want := want.(type) {
	case map[string]any:
		object, isObject := got.(map[string]any)
		assert.True(t, isObject, "%s is %v", path, got)
		for name, value := range want {
			assertHolds(t, path+"."+name, value, object[name])
		}
	case []any:
		if list, _ := got.([]any); assert.Len(t, list, len(want), path) {
			for i, value := range want {
				assertHolds(t, fmt.Sprintf("%s[%d]", path, i), value, list[i])
			}
		}
	case float64:
		assert.InDelta(t, want, got, 1e-9, path)
	default:
		assert.Equal(t, want, got, path)
	}
}
