package senders_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/analysis"
	"temper/internal/serving"
	"temper/internal/storage/access"
	"temper/internal/testkit"
	"temper/internal/testkit/stack"
)

// site has the experiment "e" on the metric "paid", with further fields.
type site struct {
	*stack.Stack
	t            *testing.T
	page, server stack.Caller
}

func newSite(t *testing.T, fields string) site {
	t.Parallel()
	s := site{Stack: stack.New(t), t: t}
	s.page, s.server = s.As(access.Client), s.As(access.Server)
	s.Create(`{` + fields + `"key": "e", "metric": "paid", "goal": "fixed", "arms": [{"key": "control"}, {"key": "green"}]}`)
	return s
}

func (s site) report() analysis.Report { return s.FreshReport("e") }

func (s site) check(name string) analysis.Check {
	health := s.report().Health
	at := slices.IndexFunc(health, func(check analysis.Check) bool { return check.Check == name })
	require.GreaterOrEqual(s.t, at, 0, "%s is not among %v", name, health)
	return health[at]
}

// sendNewUnitsTo makes one arm all but certain.
func (s site) sendNewUnitsTo(arm string) {
	weights := map[string]int{arm: 1}
	s.Patch("e", object{"arms": []object{{"key": "control", "weight": weights["control"]}, {"key": "green", "weight": weights["green"]}}})
}

func link(c stack.Caller, anonymous, user string) stack.Response {
	return c.Do(http.MethodPost, "/v1/links", object{"anonymous_id": anonymous, "user": user})
}

func track(anonymous, user string) object {
	return object{"type": "track", "event": "paid", "messageId": "m-" + anonymous, "anonymousId": anonymous, "userId": user}
}

func conversions(report analysis.Report) int64 {
	return *report.Arms[0].Conversions + *report.Arms[1].Conversions
}

func TestAPlaceholderMergesNoOneAndIsNoUnit(t *testing.T) {
	s := newSite(t, "")
	for i := range 60 {
		visitor, placeholder := fmt.Sprint("visitor", i), []string{"undefined", "null", "None", "[object Object]"}[i%4]
		s.page.Assign("e", visitor)
		s.page.Do(http.MethodPost, "/v1/track", track(visitor, placeholder)).Want(http.StatusOK)
		link(s.server, visitor, placeholder).Refused(http.StatusBadRequest)
	}
	assert.Equal(t, []int64{60, 60}, []int64{s.report().Units, conversions(s.report())})
	require.True(t, s.check("identity").OK)

	for range 5 {
		assert.Equal(t, serving.Placeholder, s.page.Assign("e", "undefined").Reason)
	}
	s.Allocator.Flush(t.Context())
	assert.EqualValues(t, 60, s.report().Units)
	assert.Contains(t, s.check("identity").Detail, "5 requests gave a placeholder")
}

func TestAnIDThatManyVisitorsShareIsNoPerson(t *testing.T) {
	for _, role := range []access.Role{access.Client, access.Server} {
		t.Run(string(role), func(t *testing.T) {
			s := newSite(t, "")
			sender := s.As(role)
			for i := range 55 {
				sender.Assign("e", fmt.Sprint("visitor", i))
				sender.Do(http.MethodPost, "/v1/track", track(fmt.Sprint("visitor", i), "shop-front")).Want(http.StatusOK)
				if i == 30 {
					require.EqualValues(t, 1, s.report().Units, "so far it could be one person")
				}
			}
			assert.Equal(t, []int64{55, 55}, []int64{s.report().Units, conversions(s.report())})
			assert.False(t, s.check("identity").OK)
			assert.Contains(t, s.check("identity").Detail, `"shop-front"`)
		})
	}
}

func TestAStoppedExperimentTakesLateEventsAndErasuresButNoLinks(t *testing.T) {
	s := newSite(t, "")
	for i := range 40 {
		s.server.Assign("e", fmt.Sprint("u", i))
	}
	s.Advance(time.Hour)
	before := s.Now().Format(time.RFC3339)
	s.Advance(time.Hour)
	s.Patch("e", `{"state": "stopped"}`)
	final := s.report()
	for i := 0; i < 20; i += 2 {
		link(s.server, fmt.Sprint("u", i), fmt.Sprint("u", i+1)).Want(http.StatusNoContent)
	}
	assert.Equal(t, final.Arms, s.report().Arms)

	s.server.Send(stack.Event{ID: "late", Unit: "u0", Name: "paid", Time: before})
	s.Do(http.MethodPost, "/v1/erasures", `{"unit": "u39"}`).Want(http.StatusOK)
	assert.Equal(t, []int64{39, 1}, []int64{s.report().Units, conversions(s.report())})
}

func TestAServersWordOutranksAClientsWhicheverCameFirst(t *testing.T) {
	s := newSite(t, "")
	for id := 5000; id < 5020; id++ {
		link(s.page, fmt.Sprint(id), fmt.Sprint("made-up-", id%2)).Want(http.StatusNoContent)
	}
	for id := 5000; id < 5020; id++ {
		paid := stack.Event{ID: "order", Unit: fmt.Sprint(id), Name: "paid", Time: s.Now().Add(time.Minute).Format(time.RFC3339)}
		if id%4 < 2 {
			s.server.Send(paid)
		}
		s.server.Assign("e", fmt.Sprint(id))
		s.server.Send(paid)
	}
	s.Advance(time.Hour)
	require.Equal(t, []int64{20, 20}, []int64{s.report().Units, conversions(s.report())})

	link(s.page, "5000", "made-up-0").Refused(http.StatusConflict)
	for _, unit := range []string{"made-up-0", "5001"} {
		s.Do(http.MethodPost, "/v1/erasures", object{"unit": unit}).Want(http.StatusOK)
	}
	assert.Equal(t, []int64{19, 19}, []int64{s.report().Units, conversions(s.report())})
}

func TestAClientCannotFillAUserUpOrUndoAServersLinks(t *testing.T) {
	s := newSite(t, "")
	for _, device := range []string{"laptop", "phone"} {
		s.server.Assign("e", device)
	}
	link(s.server, "laptop", "ann").Want(http.StatusNoContent)
	// Slowly at first, so that the user reaches the limit of ids before it is taken for a shared one.
	for round := range 27 {
		var batch []object
		for i := range 40 + 60*(round/26) {
			batch = append(batch, object{"type": "identify", "anonymousId": fmt.Sprint("junk-", round, "-", i), "userId": "ann"})
		}
		s.page.Do(http.MethodPost, "/v1/batch", object{"batch": batch}).Want(http.StatusOK)
		s.Advance(2 * time.Hour)
	}
	link(s.page, "one-more", "ann").Refused(http.StatusConflict)
	link(s.server, "phone", "ann").Want(http.StatusNoContent)
	assert.EqualValues(t, 1, s.report().Units)
}

func TestTheArmThatIsServedIsTheArmThatCounts(t *testing.T) {
	s := newSite(t, "")
	s.sendNewUnitsTo("green")
	require.Equal(t, "green", s.page.Assign("e", "phone").Arm)
	s.sendNewUnitsTo("control")
	require.Equal(t, "control", s.page.Assign("e", "desktop").Arm)
	link(s.page, "desktop", "ann").Want(http.StatusNoContent)
	link(s.page, "phone", "ann").Want(http.StatusNoContent)
	for _, id := range []string{"phone", "desktop", "ann"} {
		assert.Equal(t, "control", s.page.Assign("e", id).Arm, id)
	}
	report := s.report()
	assert.Equal(t, []int64{1, 0, 1}, []int64{report.Arms[0].Units, report.Arms[1].Units, report.Crossovers})
	assert.Contains(t, s.check("identity").Detail, "saw two arms")

	s.Do(http.MethodDelete, "/v1/links/phone", nil).Want(http.StatusNoContent)
	s.Do(http.MethodDelete, "/v1/links/phone", nil).Refused(http.StatusNotFound)
	assert.Equal(t, "green", s.page.Assign("e", "phone").Arm)
	report = s.report()
	assert.Equal(t, []int64{1, 1, 0}, []int64{report.Arms[0].Units, report.Arms[1].Units, report.Crossovers})
}

func TestAnEventMakesAgainALinkThatWasUndone(t *testing.T) {
	s := newSite(t, "")
	s.page.Assign("e", "phone")
	s.server.Assign("e", "ann")
	for range 2 {
		for range 3 {
			s.page.Do(http.MethodPost, "/v1/track", track("phone", "ann")).Want(http.StatusOK)
			require.NoError(t, s.Allocator.Refresh(t.Context()))
		}
		require.EqualValues(t, 1, s.report().Units)
		s.Do(http.MethodDelete, "/v1/links/phone", nil).Want(http.StatusNoContent)
		require.EqualValues(t, 2, s.report().Units)
	}
}

func TestAUserInTwoExclusiveExperimentsCountsInTheFirst(t *testing.T) {
	s := newSite(t, `"group": {"key": "g", "from": 0, "to": 50},`)
	s.Create(`{"key": "other", "metric": "paid", "group": {"key": "g", "from": 50, "to": 100}, "arms": [{"key": "a"}, {"key": "b"}]}`)
	for _, key := range []string{"other", "e"} {
		visitor := 0
		for !s.page.Assign(key, fmt.Sprint(key, visitor)).Counted {
			visitor++
		}
		link(s.page, fmt.Sprint(key, visitor), "ann").Want(http.StatusNoContent)
	}
	assert.EqualValues(t, 1, s.FreshReport("other").Units)
	assert.Equal(t, []int64{0, 1}, []int64{s.report().Units, s.report().LeftOut.Units["in_other_experiment"]})
	assert.Contains(t, s.check("identity").Detail, "another experiment of the group")
	assert.Equal(t, serving.NotAdmitted, s.page.Assign("e", "ann").Reason)
}

func TestCrawlersAreNoUnits(t *testing.T) {
	s := newSite(t, "")
	for agent, counted := range map[string]bool{
		"Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)":                                       false,
		"Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; bingbot/2.0) Chrome/116.0.1938.76 Safari/537.36": false,
		"facebookexternalhit/1.1": false,
		"curl/8.5.0":              true,
		"Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) HeadlessChrome/130.0.0.0 Safari/537.36": true,
		"Mozilla/5.0 (Linux; Android 13; CUBOT) AppleWebKit/537.36 Chrome/120.0.0.0 Mobile Safari/537.36":               true,
	} {
		assert.Equal(t, counted, s.page.WithHeader("User-Agent", agent).Assign("e", agent).Counted, agent)
	}
	assert.True(t, s.server.WithHeader("User-Agent", "Googlebot/2.1").Assign("e", "a server's").Counted)
	s.Allocator.Flush(t.Context())
	assert.Equal(t, []int64{4, 3}, []int64{s.report().Units, s.report().LeftOut.Requests["crawler"]})
}

func TestAReloadNeedsNoQueryAlsoAfterAnotherUnitsErasure(t *testing.T) {
	t.Parallel()
	s := stack.NewWith(t, stack.Options{Timeout: 5 * time.Second})
	s.Create(`{"key": "e", "metric": "paid", "traffic_percent": 50, "arms": [{"key": "a"}, {"key": "b"}]}`)
	first := map[string]serving.Answer{}
	for i := range 30 {
		first[fmt.Sprint(i)] = s.Assign("e", fmt.Sprint(i))
	}
	s.Assign("e", "leaves")
	s.Do(http.MethodPost, "/v1/erasures", `{"unit": "leaves"}`).Want(http.StatusOK)

	_, err := testkit.Connect(t, s.Options.DatabaseURL).Exec(t.Context(), `BEGIN; LOCK assignments, links`)
	require.NoError(t, err)
	for unit, answer := range first {
		require.Equal(t, answer, s.Assign("e", unit))
	}
}

func TestABatchOfNewPairsIsLinkedInOneCommit(t *testing.T) {
	s := newSite(t, "")
	var batch []object
	for i := range 2500 {
		batch = append(batch, track(fmt.Sprint("visitor", i), fmt.Sprint("user", i)))
	}
	assert.Equal(t, 2500, stack.Decode[stack.Receipt](s.server.Do(http.MethodPost, "/v1/batch", object{"batch": batch}).Want(http.StatusOK)).Accepted)
	var links, commits int
	require.NoError(t, testkit.Connect(t, s.Options.DatabaseURL).QueryRow(t.Context(),
		`SELECT count(*), count(DISTINCT batch) FROM links WHERE unit <> user_id`).Scan(&links, &commits))
	assert.Equal(t, []int{2500, 1}, []int{links, commits})
}
