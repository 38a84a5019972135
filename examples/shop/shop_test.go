package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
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

type button struct{ Label, Arm string }

var buttons = map[string]button{"": {Label: "Buy now"}, "control": {"Buy now", "control"}, "green": {"Get mine today", "green"}}

// visit is a browser at a shop whose Temper can be cut off.
type visit struct {
	*stack.Stack
	t    *testing.T
	ctx  context.Context
	url  string
	down *atomic.Bool
}

func newVisit(t *testing.T) visit {
	v := visit{Stack: stack.New(t), t: t, down: new(atomic.Bool)}
	definition, err := os.ReadFile("experiment.json")
	require.NoError(t, err)
	v.Create(string(definition))
	temper, err := url.Parse(v.URL)
	require.NoError(t, err)
	site := shop(temper, v.As(access.Client).Key)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case v.down.Load() && strings.HasPrefix(r.URL.Path, "/t/"):
			panic(http.ErrAbortHandler)
		case r.URL.Path == "/session.js": // a busy machine would miss the client's timeout
			script, _ := files.ReadFile("site/session.js")
			w.Header().Set("Content-Type", "text/javascript")
			_, _ = w.Write(bytes.Replace(script, []byte("key })"), []byte("key, timeout: 60000 })"), 1))
		case r.URL.Path == "/blocked": // as in a browser that blocks storage and cookies
			page, _ := files.ReadFile("site/index.html")
			_, _ = w.Write(append(page, `<script>
				Object.defineProperty(document, "cookie", {get: () => "", set() {}});
				for (const name of ["localStorage", "sessionStorage"]) Object.defineProperty(window, name, {get() { throw new Error("denied") }});
				</script>`...))
		default:
			site.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	v.url, v.ctx = server.URL, browser.Browser(t)
	return v
}

func (v visit) open(path string) button {
	require.NoError(v.t, chromedp.Do(v.ctx, chromedp.Navigate(v.url+path), chromedp.WaitReady(chromedp.CSS("#buy:not(.undecided)"))))
	return v.button()
}

func (v visit) button() button {
	shown, err := chromedp.Run(v.ctx, chromedp.Evaluate[button](`({Label: buy.textContent, Arm: buy.dataset.arm})`))
	require.NoError(v.t, err)
	return shown
}

func (v visit) run(script string) {
	_, err := chromedp.Run(v.ctx, chromedp.Evaluate[chromedp.Void](script))
	require.NoError(v.t, err)
}

func (v visit) signIn(name string) {
	v.run(fmt.Sprintf(`document.getElementById("name").value = %q; document.getElementById("sign-in").requestSubmit()`, name))
}

func (v visit) buy() {
	require.NoError(v.t, chromedp.Do(v.ctx, chromedp.Click(chromedp.CSS("#buy")), chromedp.WaitVisible(chromedp.CSS("#thanks"))))
}

// customer gives the name of a new user in an arm.
func (v visit) customer(arm string) string {
	for {
		if name := rand.Text(); v.Assign("buy-button", name).Arm == arm {
			return name
		}
	}
}

func (v visit) awaitConversions(control, green int64) {
	require.Eventually(v.t, func() bool {
		arms := v.FreshReport("buy-button").Arms
		return *arms[0].Conversions == control && *arms[1].Conversions == green
	}, time.Minute, 50*time.Millisecond)
}

func TestTheShopSellsWhileTemperIsDown(t *testing.T) {
	v := newVisit(t)
	name := v.customer("green")
	v.down.Store(true)
	assert.Equal(t, buttons[""], v.open("/"))
	v.signIn(name)
	v.buy()
	v.down.Store(false)
	v.awaitConversions(0, 1)
}

func TestTheShopFollowsItsCustomer(t *testing.T) {
	first := newVisit(t)
	shown := first.open("/")
	require.NotEmpty(t, shown.Arm)
	assert.Equal(t, buttons[shown.Arm], shown)
	first.signIn("newcomer")
	first.buy()
	conversions := map[string]int64{shown.Arm: 1}
	first.awaitConversions(conversions["control"], conversions["green"])
	assert.EqualValues(t, 1, first.FreshReport("buy-button").Units)

	// A second tab knows the customer, and changes to one of the other arm.
	first.open("/")
	second, other := first, map[string]string{"control": "green", "green": "control"}[shown.Arm]
	var closeTab context.CancelFunc
	second.ctx, closeTab = chromedp.NewContext(first.ctx)
	defer closeTab()
	assert.Equal(t, shown, second.open("/"))
	require.NoError(t, chromedp.Do(second.ctx, chromedp.WaitVisible(chromedp.CSS("#sign-out"))))
	second.signIn(first.customer(other))
	require.Eventually(t, func() bool { return second.button() == buttons[other] }, time.Minute, 50*time.Millisecond)
	first.run(`dispatchEvent(new Event("focus"))`)
	require.Eventually(t, func() bool { return first.button() == buttons[other] }, time.Minute, 50*time.Millisecond)
	first.run(`buy.click()`)
	first.awaitConversions(1, 1)
}

func TestTheShopWorksWithoutStorage(t *testing.T) {
	v := newVisit(t)
	name := v.customer("green")
	require.NotEmpty(t, v.open("/blocked").Arm)
	v.signIn(name)
	require.Eventually(t, func() bool { return v.button() == buttons["green"] }, time.Minute, 50*time.Millisecond)
	v.buy()
	v.awaitConversions(0, 1)
}
