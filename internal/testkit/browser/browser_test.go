package browser_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"temper/internal/testkit/browser"
)

func TestBrowserRunsAPagesScript(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "<!doctype html><script>document.title = 6 * 7</script>")
	}))
	t.Cleanup(server.Close)

	ctx := browser.Browser(t)
	require.NoError(t, chromedp.Do(ctx, chromedp.Navigate(server.URL)))
	title, err := chromedp.Run(ctx, chromedp.Title())
	require.NoError(t, err)
	require.Equal(t, "42", title)
}
