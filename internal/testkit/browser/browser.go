// Package browser gives tests a real headless Chromium. It stands apart from
// testkit so that other tests need not compile chromedp.
package browser

import (
	"context"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

// timeout fails a test that waits for something that never appears.
const timeout = 3 * time.Minute

// usualPrograms are tried in order. scripts/deps.sh looks for the same ones.
var usualPrograms = []string{
	"chromium", "chromium-browser", "google-chrome",
	"/Applications/Chromium.app/Contents/MacOS/Chromium",
	"/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
}

// Browser starts a Chromium with an empty profile and returns the context of
// its first tab, for chromedp. It ends with the test, or after three minutes.
// TEMPER_CHROMIUM names the program when it is in no usual place.
func Browser(t testing.TB) context.Context {
	t.Helper()
	// chromedp itself turns the sandbox off for root, and only for root.
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program(t)),
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
	)
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	// The browser lives as long as the context of the first action, so that must be this one.
	require.NoError(t, chromedp.Do(ctx, chromedp.Navigate("about:blank")), "start Chromium")
	return ctx
}

func program(t testing.TB) string {
	t.Helper()
	if chosen := os.Getenv("TEMPER_CHROMIUM"); chosen != "" {
		return chosen
	}
	for _, name := range usualPrograms {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatal("found no Chromium: run `make test`, which installs it, or set TEMPER_CHROMIUM")
	return ""
}
