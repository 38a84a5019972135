package httpapi_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/api"
	"temper/internal/service"
	"temper/internal/storage/access"
	"temper/internal/testkit/stack"
)

// Each operation's summary ends with the roles that it takes beside admin.
func TestEveryOperationTakesTheRolesThatTheContractNames(t *testing.T) {
	s := stack.New(t)
	callers := map[access.Role]stack.Caller{}
	for _, role := range []access.Role{access.Analyst, access.Server, access.Client} {
		callers[role] = s.As(role)
	}
	contract, err := openapi3.NewLoader().LoadFromData(api.Contract)
	require.NoError(t, err)
	for pattern, item := range contract.Paths.Map() {
		for method, operation := range item.Operations() {
			if !strings.HasPrefix(pattern, "/v1/") && pattern != "/metrics" && !strings.HasPrefix(pattern, "/ofrep/") {
				continue
			}
			path := strings.NewReplacer("{key}", "absent", "{id}", "999").Replace(pattern)
			if strings.Contains(path, "{") || operation.Security != nil && len(*operation.Security) == 0 {
				continue
			}
			for _, secret := range []string{"", "wrong"} {
				assert.Equal(t, http.StatusUnauthorized, s.WithKey(secret).Do(method, path, "{}").Status, "%s %s", method, path)
			}
			_, roles, _ := strings.Cut(operation.Summary, "(")
			for role, caller := range callers {
				forbidden := caller.Do(method, path, `{"x": 1}`).Status == http.StatusForbidden
				assert.Equal(t, !strings.Contains(roles, string(role)), forbidden, "%s %s as %s", method, path, role)
			}
		}
	}
	for _, path := range []string{"/healthz", "/readyz", "/openapi.yaml"} {
		s.WithKey("").Do(http.MethodGet, path, nil).Want(http.StatusOK)
	}
}

func TestARevokedKeyEndsOnEveryAllocator(t *testing.T) {
	s := stack.NewWith(t, stack.Options{PollEvery: 10 * time.Millisecond})
	other := s.Another()
	key := stack.Decode[service.NewKey](s.Do(http.MethodPost, "/v1/keys", `{"role": "analyst"}`).Want(http.StatusCreated))
	status := func(on *stack.Stack) int {
		return on.WithKey(key.Secret).Do(http.MethodGet, "/v1/experiments", nil).Status
	}
	require.Equal(t, http.StatusOK, status(other))
	assert.NotContains(t, s.Log()+string(s.Do(http.MethodGet, "/v1/keys", nil).Body)+string(s.Do(http.MethodGet, "/v1/audit", nil).Body), key.Secret)

	s.Do(http.MethodDelete, fmt.Sprint("/v1/keys/", key.ID), nil).Want(http.StatusOK)
	assert.Equal(t, http.StatusUnauthorized, status(s))
	require.Eventually(t, func() bool { return status(other) == http.StatusUnauthorized }, 20*time.Second, 5*time.Millisecond)

	s.Do(http.MethodDelete, "/v1/keys/2", nil).Want(http.StatusOK)
	assert.Contains(t, s.Do(http.MethodDelete, "/v1/keys/1", nil).Refused(http.StatusConflict).Detail, "last admin key")
}

func TestTheConfiguredAdminKeyReplacesTheOneBefore(t *testing.T) {
	s := stack.New(t)
	for _, secret := range []string{"first-secret", "first-secret", "second-secret", ""} {
		generated, err := s.Service.EnsureAdminKey(t.Context(), secret)
		require.NoError(t, err)
		assert.Empty(t, generated)
	}
	s.WithKey("second-secret").Do(http.MethodGet, "/v1/keys", nil).Want(http.StatusOK)
	s.WithKey("first-secret").Do(http.MethodGet, "/v1/keys", nil).Want(http.StatusUnauthorized)
}

func TestAClientKeyIsHeldToItsOrigins(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms(""))
	client := s.As(access.Client, "https://Shop.example:443/")
	from := func(origin string) stack.Response {
		return client.WithHeader("Origin", origin).Do(http.MethodPost, button+"/assignments", `{"unit": 1}`)
	}
	assert.Equal(t, "*", from("https://shop.example").Want(http.StatusOK).Header.Get("Access-Control-Allow-Origin"))
	from("https://other.example").Refused(http.StatusForbidden)
	s.Do(http.MethodPatch, "/v1/keys/2", `{"origins": ["https://other.example"]}`).Want(http.StatusOK)
	from("https://other.example").Want(http.StatusOK)
	assert.Equal(t, "origins[0]", s.Do(http.MethodPatch, "/v1/keys/2", `{"origins": ["shop.example/cart"]}`).Refused(http.StatusBadRequest).Field)
}

func TestClientKeysAreLimitedByTheVisitorsAddress(t *testing.T) {
	s := stack.NewWith(t, stack.Options{ClientRate: 0.001})
	s.Create(twoArms(""))
	client := s.As(access.Client)
	assign := func(c stack.Caller, forwardedFor string) stack.Response {
		return c.WithHeader("X-Forwarded-For", forwardedFor).Do(http.MethodPost, button+"/assignments", `{"unit": 1}`)
	}
	assign(client, "203.0.113.1").Want(http.StatusOK)
	assert.NotEmpty(t, assign(client, "198.51.100.7, 203.0.113.1").Want(http.StatusTooManyRequests).Header.Get("Retry-After"), "a visitor cannot choose its address")
	assign(s.Caller, "203.0.113.1").Want(http.StatusOK)
	// Two addresses can share a bucket by chance, and three hardly.
	assert.True(t, slices.ContainsFunc([]string{"203.0.113.2", "203.0.113.3"}, func(address string) bool { return assign(client, address).Status == http.StatusOK }))
}

func TestInputPastALimitIsRefused(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms(""))
	post := func(path, body string) stack.Response { return s.Do(http.MethodPost, path, body) }
	assert.Contains(t, post(button+"/assignments", strings.Repeat(" ", 65<<10)).Refused(http.StatusRequestEntityTooLarge).Detail, "65536")
	assert.Contains(t, post("/v1/events", `{"events": [`+strings.Repeat("1,", 10_000)+`1]}`).Refused(http.StatusRequestEntityTooLarge).Detail, "10000")
	assert.Contains(t, post("/v1/events", `{"events": [`+strings.Repeat("1,", 10_000)+`]}`).Refused(http.StatusBadRequest).Detail, "not valid JSON")
	assert.Contains(t, post("/v1/events", `{"events": `+strings.Repeat("[", 100_000)).Refused(http.StatusBadRequest).Detail, "nests")
	assert.Equal(t, "events", post("/v1/events", `{}`).Refused(http.StatusBadRequest).Field)
	assert.Equal(t, "events", post("/v1/events", `{"events": 1}`).Refused(http.StatusBadRequest).Field)
}

func TestMetricsShowTrafficAndTheWorkersBacklog(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms(""))
	s.Work()
	s.Assign("button", "ann")
	s.Send(purchase("ann"), purchase("ann"), purchase(""))
	scrape := string(s.Do(http.MethodGet, "/metrics", nil).Want(http.StatusOK).Body)
	for _, line := range []string{
		`temper_events_total{result="accepted"} 1`, `temper_events_total{result="duplicate"} 1`, `temper_events_total{result="rejected"} 1`,
		`temper_request_duration_seconds_count{method="POST",route="/v1/experiments/:key/assignments"} 1`,
		"temper_worker_backlog_rows 2", "temper_assignment_queue_depth 0", "temper_postgres_up 1", "temper_worker_last_pass_age_seconds ",
	} {
		assert.Contains(t, scrape, line)
	}
}
