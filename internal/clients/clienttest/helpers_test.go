package clienttest

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	esbuild "github.com/evanw/esbuild/pkg/api"
	"github.com/stretchr/testify/require"

	"temper/internal/analysis"
	"temper/internal/testkit"
	"temper/internal/testkit/stack"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const root = "../../.."

const (
	checkoutButton = `{"key": "checkout-button", "metric": "purchase", "arms": [{"key": "control"}, {"key": "green", "value": {"colour": "green"}}]}`
	headline       = `{"key": "headline", "metric": "purchase", "arms": [{"key": "control"}, {"key": "bold"}]}`
)

// revenue defines an experiment that sums the values of an event.
func revenue(key, metric string) string {
	return fmt.Sprintf(`{"key": %q, "type": "value", "metric": %q, "cap": 1000, "arms": [{"key": "control"}, {"key": "green"}]}`, key, metric)
}

// total sums the primary metric's outcomes over all arms.
func total(report analysis.Report) (sum float64) {
	for _, arm := range report.Arms {
		if arm.Conversions != nil {
			sum += float64(*arm.Conversions)
		} else if arm.ObservedMean != nil {
			sum += *arm.ObservedMean * float64(arm.Units)
		}
	}
	return sum
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	require.Eventually(t, holds, time.Minute, 25*time.Millisecond, what)
}

// example gives the fenced block under a heading of a page in docs/, pointed at a test's server.
func example(t *testing.T, page, heading, temper, clientKey string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(root, "docs", page))
	require.NoError(t, err)
	found := regexp.MustCompile("(?s)# " + regexp.QuoteMeta(heading) + "\n.*?```\\w+\n(.*?)```").FindSubmatch(text)
	require.NotNil(t, found, "%s has no example under %q", page, heading)
	const address = "127.0.0.1:8080"
	require.Contains(t, string(found[1]), address)
	return strings.NewReplacer(address, strings.TrimPrefix(temper, "http://"), "CLIENT_KEY", clientKey).Replace(string(found[1]))
}

// run runs a program in the project's root, with further variables, and gives its output.
func run(t *testing.T, variables []string, program string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	var complaints strings.Builder
	command.Dir, command.Env, command.Stderr = root, append(os.Environ(), variables...), &complaints
	output, err := command.Output()
	require.NoError(t, err, complaints.String())
	return string(output)
}

// bundle packs a module with the npm packages that it imports, as if it stood beside saved copies of Temper's modules.
func bundle(t *testing.T, source string) string {
	t.Helper()
	folder, err := filepath.Abs("../webclient")
	require.NoError(t, err)
	result := esbuild.Build(esbuild.BuildOptions{
		Stdin: &esbuild.StdinOptions{Contents: source, ResolveDir: folder}, Bundle: true, Format: esbuild.FormatESModule,
	})
	require.Empty(t, result.Errors, "`make test` installs the npm packages")
	return string(result.OutputFiles[0].Contents)
}

// proxy stands between a client and Temper, notes what passes, and can interfere.
type proxy struct {
	*httptest.Server
	temper http.Handler

	mu        sync.Mutex
	seen      []string
	uncached  bool
	interfere func(w http.ResponseWriter, r *http.Request) (handled bool)
}

// newProxy serves Temper under a prefix, and the pages beside it.
func newProxy(t *testing.T, s *stack.Stack, prefix string, pages http.Handler) *proxy {
	t.Helper()
	target, err := url.Parse(s.URL)
	require.NoError(t, err)
	p := new(proxy)
	p.temper = &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) },
		ModifyResponse: func(r *http.Response) error {
			p.mu.Lock()
			defer p.mu.Unlock()
			if p.uncached {
				r.Header.Set("Cache-Control", "no-store")
			}
			p.seen = append(p.seen, fmt.Sprint(r.Request.Method, " ", r.Request.URL.Path, " ", r.StatusCode))
			return nil
		},
	}
	mux := http.NewServeMux()
	mux.Handle(prefix+"/", http.StripPrefix(prefix, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		interfere := p.interfere
		p.mu.Unlock()
		if interfere == nil || !interfere(w, r) {
			p.temper.ServeHTTP(w, r)
		}
	})))
	if pages != nil {
		mux.Handle("/", pages)
	}
	p.Server = httptest.NewServer(mux)
	t.Cleanup(p.Close)
	return p
}

// intercept replaces Temper for POSTs to a path, or for everything, until it is called with nil.
func (p *proxy) intercept(path string, serve http.HandlerFunc) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.interfere = func(w http.ResponseWriter, r *http.Request) bool {
		if serve == nil || path != everything && (r.Method != http.MethodPost || r.URL.Path != path) {
			return false
		}
		serve(w, r)
		return true
	}
}

// loseNextAnswer lets Temper store the next POST to a path, and tells its sender that it failed.
func (p *proxy) loseNextAnswer(path string) {
	p.intercept(path, func(w http.ResponseWriter, r *http.Request) {
		p.intercept(path, nil)
		p.temper.ServeHTTP(httptest.NewRecorder(), r)
		unavailable(w, r)
	})
}

const everything = "*"

func cut(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// hang holds requests until they are released, and then cuts them.
func hang(t *testing.T) (serve http.HandlerFunc, release func()) {
	held, release := context.WithCancel(t.Context())
	return func(w http.ResponseWriter, r *http.Request) {
		<-held.Done()
		cut(w, r)
	}, release
}

func unavailable(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Access-Control-Allow-Origin", "*")
	w.WriteHeader(http.StatusServiceUnavailable)
}

// count says how often Temper gave an answer such as "POST /v1/events 200".
func (p *proxy) count(exchange string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(p.seen), func(seen string) bool { return seen != exchange }))
}

// site serves each text at its path and an empty page at any other. Its pages can reach only itself and temper.
func site(temper string, texts map[string]string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self' 'unsafe-inline' "+temper)
		w.Header().Set("Content-Type", "text/html")
		if strings.HasSuffix(r.URL.Path, ".js") {
			w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
		}
		_, _ = io.WriteString(w, texts[r.URL.Path]+"\n")
	})
}

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// tab is one of a browser's tabs.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// newTab opens a page. An earlier test's site may have had the same port, so it clears the storage.
func newTab(t *testing.T, browser context.Context, url string) tab {
	ctx, cancel := chromedp.NewContext(browser)
	t.Cleanup(cancel)
	page := tab{t, ctx}
	page.open(url)
	page.do(`localStorage.clear()`)
	return page
}

func (p tab) open(url string) {
	p.t.Helper()
	require.NoError(p.t, chromedp.Do(p.ctx, chromedp.Navigate(url)))
}

// do runs the body of an async function.
func (p tab) do(script string) {
	p.t.Helper()
	evaluate[chromedp.Void](p, "{"+script+"}")
}

// evaluate gives the awaited value of an expression.
func evaluate[T any](p tab, expression string) T {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T]("(async () => "+expression+")()", chromedp.EvalAwaitPromise))
	require.NoError(p.t, err, expression)
	return value
}
