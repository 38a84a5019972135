package clienttest

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/identity"
	"temper/internal/storage/access"
	"temper/internal/testkit/stack"
)

func (s shopper) slots() []string { return evaluate[[]string](s.tab, `Object.keys(localStorage)`) }

func untidyInput(t *testing.T, chromium context.Context) {
	s := newShopper(t, chromium, `{"key": "basket", "type": "value", "metric": "purchase", "currencies": {"EUR": 1, "JPY": 0.01}, "arms": [{"key": "a"}, {"key": "b"}]}`)
	s.connect(`visitor: "undefined"`)
	s.assign("basket")
	s.do(`for (const details of [
		{value: "48.00", id: null}, {value: 1, id: "undefined"}, {value: 1, id: "undefined"}, {value: 3000, currency: "jpy", id: ""}, {value: 20n},
		{value: "free"}, {value: NaN}, {value: {}}, {value: 1e300}, null,
	]) temper.track("purchase", details)`)
	s.flush()
	report := s.FreshReport("basket")
	assert.Equal(t, 100.0, total(report))
	assert.EqualValues(t, 5, report.LeftOut.Events["no_value"])
}

func userThatIsNoPerson(t *testing.T, chromium context.Context) {
	s := newShopper(t, chromium, revenue("basket", "purchase"))
	others := s.As(access.Client)
	for i := range identity.SharedVisitors {
		others.Do(http.MethodPost, "/v1/links", fmt.Sprintf(`{"anonymous_id": "v%d", "user": "guest"}`, i))
	}
	s.connect("")
	visitor, shown := s.unit(), s.assign("basket")
	// The client knows the first three, and learns of the others from Temper.
	for i, user := range []string{`"undefined"`, `"None"`, `{}`, `"<nil>"`, `"guest"`} {
		s.do(`temper.login(` + user + `); temper.track("purchase", {value: 1}); window.shown = temper.assign("basket", "usual")`)
		assert.Equal(t, shown, evaluate[assignment](s.tab, `window.shown`), user)
		s.flush()
		assert.Equal(t, visitor, s.unit(), user)
		report := s.FreshReport("basket")
		assert.Equal(t, []float64{1, float64(i + 1)}, []float64{float64(report.Units), total(report)}, user)
	}
}

func consent(t *testing.T, chromium context.Context) {
	s := newShopper(t, chromium, revenue("basket", "purchase"))
	s.do(`const real = localStorage; window.touched = 0; Object.defineProperty(window, "localStorage", {get: () => (touched++, real)})`)
	s.proxy.intercept("/v1/events", unavailable)
	s.connect("consent: false")
	visitor, shown := s.unit(), s.assign("basket")
	s.do(`temper.track("purchase", {value: 5}); await temper.flush()`)
	assert.Zero(t, evaluate[int](s.tab, `touched`))
	s.do(`temper.consent()`)
	assert.Len(t, s.slots(), 3, "the visitor, the exposure and the purchase")

	s.open(s.proxy.URL)
	s.proxy.intercept("", nil)
	s.connect("consent: false")
	assert.NotEqual(t, visitor, s.unit())
	s.do(`temper.consent(true)`)
	assert.Equal(t, visitor, s.unit(), "the stored visitor takes over")
	assert.Equal(t, shown, s.assign("basket"))
	s.flush()
	assert.Equal(t, 5.0, total(s.FreshReport("basket")))

	s.do(`localStorage.temperature = 20; temper.track("purchase"); temper.consent(false); temper.login("ann"); temper.track("purchase")`)
	assert.Equal(t, []string{"temperature"}, s.slots())
}

func prerenderedPage(t *testing.T, chromium context.Context) {
	s := stack.New(t)
	s.Create(headline)
	s.Create(checkoutButton)
	var prerendered, open atomic.Bool
	pages := site("", map[string]string{
		"/": `<script type="speculationrules">{"prerender": [{"urls": ["/next"]}]}</script>
			<script>setInterval(async () => (await fetch("/may-open")).ok && location.assign("/next"), 100)</script>`,
		"/next": fmt.Sprintf(`<script type="module">
			const key = %q, temper = (await import("/t/temper.js")).connect({key, timeout: 60000, consent: false});
			await temper.assign("headline");
			temper.track("purchase");
			await temper.flush();
			await fetch("/t/v1/experiments/checkout-button/assignments", {method: "POST", headers: {"X-API-Key": key}, body: '{"unit": "u"}'});
			if (document.prerendering) fetch("/prerendered");
			</script>`, s.As(access.Client).Key),
	})
	temper := newProxy(t, s, "/t", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		prerendered.CompareAndSwap(false, r.URL.Path == "/prerendered")
		if strings.HasSuffix(r.URL.Path, "may-open") && !open.Swap(false) {
			unavailable(w, r)
			return
		}
		pages.ServeHTTP(w, r)
	}))
	// Chromium prerenders nothing in a tab that a test controls.
	page := newTab(t, chromium, temper.URL+"/opener")
	page.do(`window.open("/", "_blank", "noopener")`)
	eventually(t, "the page is prerendered", prerendered.Load)
	require.Zero(t, storedEvents(s))
	for _, key := range []string{"headline", "checkout-button"} {
		report := s.FreshReport(key)
		assert.Equal(t, []int64{0, 1}, []int64{report.Units, report.LeftOut.Units["not_exposed"]}, key)
	}
	open.Store(true)
	eventually(t, "the opened page counts", func() bool { return total(s.FreshReport("headline")) == 1 })
	assert.Equal(t, 1, temper.count("POST /v1/assignments 200"), "it was not loaded again")
}
