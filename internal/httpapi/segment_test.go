package httpapi_test

import (
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/clients/segment"
	"temper/internal/storage/access"
	"temper/internal/testkit"
	"temper/internal/testkit/stack"
)

type segmentAnswer struct {
	stack.Receipt
	Linked  int `json:"linked"`
	Ignored int `json:"ignored"`
}

func segmentBatch(messages ...string) string {
	return `{"batch": [` + strings.Join(messages, ",") + `]}`
}

func sendSegment(c stack.Caller, messages ...string) segmentAnswer {
	return stack.Decode[segmentAnswer](c.Do(http.MethodPost, "/v1/batch", segmentBatch(messages...)).Want(http.StatusOK))
}

func segmentPurchase(ids string) string {
	return `{"type": "track", "event": "purchase", "messageId": "m", ` + ids + `}`
}

func segmentIdentify(anonymous, user string) string {
	return fmt.Sprintf(`{"type": "identify", "anonymousId": %q, "userId": %q}`, anonymous, user)
}

func TestEverySegmentPathTakesItsKeyInAHeaderOrTheBody(t *testing.T) {
	s := stack.New(t)
	key, nobody := s.As(access.Client, "https://shop.example").Key, s.WithKey("").WithHeader("Content-Type", "text/plain")
	basic := nobody.WithHeader("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(key+":")))
	body := func(writeKey string) string {
		return fmt.Sprintf(`{"writeKey": %q, "userId": "u", "previousId": "p", "event": "e", "batch": []}`, writeKey)
	}
	for _, call := range segment.Calls {
		for _, path := range []string{"/v1/" + call, "/v1/" + call[:1]} {
			basic.Do(http.MethodPost, path, body("")).Want(http.StatusOK)
			nobody.Do(http.MethodPost, path, body(key)).Want(http.StatusOK)
		}
	}
	nobody.Do(http.MethodPost, "/v1/t", body("wrong")).Want(http.StatusUnauthorized)
	nobody.Do(http.MethodPost, "/v1/t", body(s.As(access.Analyst).Key)).Want(http.StatusForbidden)
	nobody.WithHeader("Origin", "https://other.example").Do(http.MethodPost, "/v1/t", body(key)).Want(http.StatusForbidden)
	assert.Equal(t, "*", nobody.Do(http.MethodPost, "/v1/t", "{").Want(http.StatusBadRequest).Header.Get("Access-Control-Allow-Origin"))
	assert.Equal(t, "event", basic.Do(http.MethodPost, "/v1/track", `{"userId": "u"}`).Refused(http.StatusBadRequest).Field)
	assert.NotContains(t, s.Log(), key)
}

func TestASegmentBatchKeepsItsGoodMessages(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms(""))
	assignUnits(s.Caller, "button", "visitor", 2)
	messages := []string{
		segmentPurchase(`"userId": "ann"`), `{"type": "track"}`, segmentIdentify("visitor0", "ann"), `{"type": "page", "userId": "ann"}`,
		segmentPurchase(`"anonymousId": "visitor1", "userId": "bob"`),
	}
	got := sendSegment(s.Caller, messages...)
	require.Len(t, got.Rejected, 1)
	assert.Equal(t, []int{2, 1, 1, 1}, []int{got.Accepted, got.Linked, got.Ignored, got.Rejected[0].Index})
	assert.Equal(t, 2, sendSegment(s.Caller, messages...).Duplicates)
	s.Assign("button", "bob")
	report := s.FreshReport("button")
	assert.EqualValues(t, 2, report.Units, "a track with both ids links them")
	assert.EqualValues(t, 2, conversions(report))
}

func TestOnASharedComputerASegmentEventIsItsUsers(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms(""))
	client := s.As(access.Client)
	client.Assign("button", "bob")
	got := sendSegment(client, segmentIdentify("family-pc", "ann"), segmentIdentify("family-pc", "bob"), segmentPurchase(`"anonymousId": "family-pc", "userId": "bob"`))
	require.Len(t, got.Rejected, 1)
	assert.Contains(t, got.Rejected[0].Reason, "another user")
	assert.EqualValues(t, 1, conversions(s.FreshReport("button")))

	client.Assign("button", "ann")
	const merge = `{"previousId": "ann", "userId": "bob"}`
	client.Do(http.MethodPost, "/v1/alias", merge).Want(http.StatusConflict)
	sendSegment(client, segmentPurchase(`"anonymousId": "ann", "userId": "bob"`))
	assert.EqualValues(t, 2, s.FreshReport("button").Units, "a client key merges no users")
	s.As(access.Server).Do(http.MethodPost, "/v1/alias", merge).Want(http.StatusOK)
	assert.EqualValues(t, 1, s.FreshReport("button").Units)
}

func TestASegmentBatchIsToBeRetriedIfAnyPartWasNotStored(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms(""))
	db := testkit.Connect(t, s.Options.DatabaseURL)
	execute := func(sql string) {
		_, err := db.Exec(t.Context(), sql)
		require.NoError(t, err)
	}
	execute(`CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'`)
	// The fault comes with each kind's marks, as a distributed table takes no trigger.
	marks := map[string]string{"links": "NEW.names IS NULL", "events": "NEW.names IS NOT NULL"}
	for i, table := range []string{"links", "events"} {
		s.Assign("button", "visitor-"+table)
		messages := []string{segmentPurchase(`"userId": "` + table + `"`), segmentIdentify("visitor-"+table, table)}
		execute(`CREATE TRIGGER fail BEFORE INSERT ON marks FOR EACH ROW WHEN (` + marks[table] + `) EXECUTE FUNCTION fail()`)
		refusal := s.Do(http.MethodPost, "/v1/batch", segmentBatch(messages...)).Want(http.StatusServiceUnavailable)
		assert.NotEmpty(t, refusal.Header.Get("Retry-After"))
		execute(`DROP TRIGGER fail ON marks`)
		assert.Empty(t, sendSegment(s.Caller, messages...).Rejected)
		assert.EqualValues(t, i+1, conversions(s.FreshReport("button")))
	}
}

func TestSegmentsGzipAndLimits(t *testing.T) {
	s := stack.New(t)
	packing := s.WithHeader("Content-Encoding", "gzip").WithHeader("Content-Type", "text/plain")
	packed := func(text string) string {
		var out strings.Builder
		w := gzip.NewWriter(&out)
		_, _ = io.WriteString(w, text)
		require.NoError(t, w.Close())
		return out.String()
	}
	body := segmentBatch(segmentPurchase(`"userId": "u"`))
	full := body + strings.Repeat(" ", 2<<20-len(body))
	assert.Equal(t, 1, stack.Decode[segmentAnswer](packing.Do(http.MethodPost, "/v1/batch", packed(full)).Want(http.StatusOK)).Accepted)
	packing.Do(http.MethodPost, "/v1/batch", packed(full+" ")).Want(http.StatusRequestEntityTooLarge)
	packing.Do(http.MethodPost, "/v1/batch", body).Want(http.StatusBadRequest)
	packing.Do(http.MethodPost, "/v1/batch", packed(body)[:30]).Want(http.StatusBadRequest)
	s.Do(http.MethodPost, "/v1/batch", full+" ").Want(http.StatusRequestEntityTooLarge)
	s.Do(http.MethodPost, "/v1/batch", segmentBatch(strings.Repeat("0,", segment.MaxMessages)+"0")).Want(http.StatusBadRequest)

	var logins []string
	for i := range 101 {
		logins = append(logins, segmentIdentify(fmt.Sprint("visitor", i), fmt.Sprint("user", i)))
	}
	s.As(access.Client).Do(http.MethodPost, "/v1/batch", segmentBatch(logins...)).Want(http.StatusRequestEntityTooLarge)
	assert.Equal(t, 101, sendSegment(s.As(access.Server), logins...).Linked)
}
