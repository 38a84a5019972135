package demo

import (
	"context"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/cookiejar"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/allocation"
	"temper/internal/analysis"
	"temper/internal/daemon"
	"temper/internal/experiment"
	"temper/internal/testkit/stack"
)

// printed passes on each write, so that a test can wait for it.
type printed chan string

func (p printed) Write(text []byte) (int, error) {
	p <- string(text)
	return len(text), nil
}

func TestTheDemoTellsItsStoriesAndLeavesNothing(t *testing.T) {
	own := t.TempDir()
	t.Setenv("TEMPER_DATA_DIR", own+"/data")
	t.Setenv("XDG_DATA_HOME", own)
	t.Setenv("DATABASE_URL", "not a URL")
	t.Setenv("REDIS_URL", "not a URL")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	ctx, stop := context.WithCancel(t.Context())
	out, ended := make(printed, 2), make(chan struct{})
	go func() {
		defer close(ended)
		defer close(out)
		assert.NoError(t, Run(ctx, daemon.Front{}, listener, out))
	}()
	t.Cleanup(func() { <-ended })
	find := func(pattern, text string) string {
		match := regexp.MustCompile(pattern).FindStringSubmatch(text)
		require.NotNil(t, match, "%s is not in %q", pattern, text)
		return match[1]
	}
	folder, welcome := find(`in (.+), which is removed`, <-out), <-out
	require.DirExists(t, folder)
	api := stack.NewCaller(t, "http://"+listener.Addr().String(), find(`TEMPER_KEY=(\S+)`, welcome))

	button := api.Report("buy-button")
	assert.Equal(t, analysis.Winner, button.Verdict.State)
	assert.Equal(t, "pay-securely", *button.Verdict.Leader)

	headline := api.Report("front-page-headline")
	var clicks int64
	for _, arm := range headline.Arms {
		clicks += *arm.Conversions
	}
	assert.Greater(t, headline.Arms[3].Share, 0.7, "the best headline has most of the traffic")
	assert.Greater(t, float64(clicks)/float64(headline.Units), 0.068, "an even split would give 5.9%")
	lasting := headline.Arms[3].LastingLift.Interval
	assert.True(t, lasting[0] < 0.56 && 0.56 < lasting[1], "the interval %v holds the true lift", lasting)

	twins := api.Report("noisy-a-a")
	page, same := twins.Arms[0], twins.Arms[1]
	assert.Greater(t, max(page.Nominal.Interval[0], same.Nominal.Interval[0]), min(page.Nominal.Interval[1], same.Nominal.Interval[1]), "the nominal intervals stand apart")
	assert.Equal(t, analysis.Continue, twins.Verdict.State)
	assert.Negative(t, same.Lift.Interval[0])
	assert.Positive(t, same.Lift.Interval[1])

	banner := api.Report("new-banner")
	old, animated := banner.Arms[0], banner.Arms[1]
	assert.Greater(t, animated.Nominal.Interval[0], old.Nominal.Interval[1], "on average it looks like a winner")
	assert.Equal(t, analysis.Continue, banner.Verdict.State)
	assert.Contains(t, banner.Verdict.Summary, "The lift of animated-banner is fading")

	gallery := api.Report("product-gallery")
	device := gallery.Segments[0]
	assert.Equal(t, "The arms differ by device: carousel leads for mobile; grid leads for desktop.", device.Summary)
	assert.Greater(t, min(device.Values[0].Arms[1].Share, device.Values[1].Arms[0].Share), 0.9)
	assert.False(t, gallery.Segments[1].Differs)
	assert.NotContains(t, gallery.Verdict.Summary, "pick_winner", "personalize forbids that goal")

	price := api.Report("monthly-price")
	assert.InDelta(t, 15.5, price.BestPoint.Factors[0].Value, 1)
	assert.Contains(t, price.Verdict.Summary, "Ship price=15.99")
	for _, report := range []analysis.Report{button, headline, twins, banner, gallery, price} {
		for _, check := range report.Health {
			assert.True(t, check.OK, "%s: %s", report.Experiment, check.Detail)
		}
		e := stack.Decode[experiment.Experiment](api.Do(http.MethodGet, "/v1/experiments/"+report.Experiment, nil))
		assert.True(t, e.Simulated)
		assert.GreaterOrEqual(t, time.Since(*e.StartedAt), 28*day)
	}

	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	open := func(url string) string {
		response, err := (&http.Client{Jar: jar}).Get(url)
		require.NoError(t, err)
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return string(page)
	}
	list := open(find(`(http\S+token=\S+)`, welcome))
	assert.Contains(t, list, "noisy-a-a")
	assert.Contains(t, list, "Simulated")
	bannerPage := open("http://" + listener.Addr().String() + "/dashboard/experiments/new-banner")
	assert.Contains(t, bannerPage, "<bdi>old-banner</bdi> is expected to do better from now on")
	assert.NotContains(t, bannerPage, "Chance best")

	api.Do(http.MethodPatch, "/v1/experiments/monthly-price", `{"state": "stopped", "shipped_arm": "price=15.99", "rollout_percent": 50}`).Want(http.StatusOK)
	counted := func() bool {
		return api.Report("buy-button").Units > button.Units && api.Report("monthly-price").Rollout.Current().Units > 0
	}
	for deadline := time.Now().Add(time.Minute); !counted(); <-time.After(100 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "no live visitor was counted")
	}
	stop()
	<-ended
	assert.NoDirExists(t, folder)
	assert.NoDirExists(t, own+"/data")
	assert.NoDirExists(t, own+"/temper")
}

// This is why one run of the test above speaks for every run.
func TestArmsAndOutcomesDoNotDependOnTheSalt(t *testing.T) {
	draw := func(salt uint64) (arms []int32, outcomes []string) {
		a := audience{story: buttonTest(), random: rand.New(rand.NewPCG(1, 2))}
		a.State = experiment.Running
		policy := allocation.Publish(experiment.Experiment{Definition: a.Definition}, allocation.Policy{Version: 1, Split: []float64{0.6, 0.39, 0.01}}, salt, 0)
		asks, events := a.draw(&policy, 1000, time.Time{})
		for _, ask := range asks {
			arms = append(arms, policy.Pick(ask.Unit))
		}
		for _, event := range events {
			outcomes = append(outcomes, event.Name)
		}
		return arms, outcomes
	}
	arms, outcomes := draw(7)
	otherArms, otherOutcomes := draw(8)
	require.Len(t, arms, 1000)
	require.NotEmpty(t, outcomes)
	assert.Equal(t, arms, otherArms)
	assert.Equal(t, outcomes, otherOutcomes)
}

func TestVisitorsCanSeeAnArmThatTheStoryLacks(t *testing.T) {
	a := audience{story: buttonTest(), random: rand.New(rand.NewPCG(1, 2))}
	d := a.Definition
	d.State, d.Arms = experiment.Running, append(d.Arms, experiment.Arm{Key: "added"})
	policy := allocation.Publish(experiment.Experiment{Definition: d}, allocation.Policy{Version: 1, Split: []float64{0, 0, 0, 1}}, 1, 0)
	requests, events := a.draw(&policy, 100, time.Time{})
	assert.Len(t, requests, 100)
	assert.NotEmpty(t, events)
}

func buttonTest() story {
	all := stories()
	return all[slices.IndexFunc(all, func(s story) bool { return s.Key == "buy-button" })]
}
