package main

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/storage/access"
	"temper/internal/testkit"
	"temper/internal/testkit/browser"
	"temper/internal/testkit/stack"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestShop(t *testing.T) {
	s := stack.New(t)
	definition, err := os.ReadFile("experiment.json")
	require.NoError(t, err)
	s.Create(string(definition))
	temper, err := url.Parse(s.URL)
	require.NoError(t, err)
	site := shop(temper, s.As(access.Client).Key)
	open := httptest.NewServer(site)
	t.Cleanup(open.Close)
	blocked := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/t/temper.js" {
			panic(http.ErrAbortHandler)
		}
		site.ServeHTTP(w, r)
	}))
	t.Cleanup(blocked.Close)

	ctx := browser.Browser(t)
	type button struct{ Label, Arm string }
	visit := func(shop string) button {
		require.NoError(t, chromedp.Do(ctx, chromedp.Navigate(shop), chromedp.WaitReady(chromedp.CSS("#buy:not(.undecided)"))))
		shown, err := chromedp.Run(ctx, chromedp.Evaluate[button](`({Label: buy.textContent, Arm: buy.dataset.arm})`))
		require.NoError(t, err)
		return shown
	}
	buy := chromedp.Steps(chromedp.Click(chromedp.CSS("#buy")), chromedp.WaitVisible(chromedp.CSS("#thanks")))

	assert.Equal(t, button{Label: "Buy now"}, visit(blocked.URL), "without the client, the shop still sells")
	require.NoError(t, chromedp.Do(ctx, buy))
	assert.Zero(t, s.FreshReport("buy-button").Units)

	var shown button
	for shown.Arm == "" { // a busy machine may miss the client's timeout
		shown = visit(open.URL)
	}
	arm := slices.Index([]button{{"Buy now", "control"}, {"Get mine today", "green"}}, shown)
	require.NotEqual(t, -1, arm, shown)
	require.NoError(t, chromedp.Do(ctx, chromedp.SendKeys(chromedp.CSS("#name"), "customer-7"), chromedp.Click(chromedp.CSS("#sign-in button")), buy))
	require.Eventually(t, func() bool { return *s.FreshReport("buy-button").Arms[arm].Conversions == 1 }, time.Minute, 50*time.Millisecond)
	assert.Equal(t, shown.Arm, s.Assign("buy-button", "customer-7").Arm)
	assert.EqualValues(t, 1, s.FreshReport("buy-button").Units)
}
