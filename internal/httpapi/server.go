// Package httpapi serves the REST API that api/openapi.yaml describes.
package httpapi

import (
	"log/slog"
	"net"
	"net/http"

	"github.com/labstack/echo/v4"
	"golang.org/x/sync/semaphore"

	"temper/internal/service"
	"temper/internal/serving"
)

// Options configures the API.
type Options struct {
	Service   *service.Service
	Allocator *serving.Allocator
	Log       *slog.Logger
	// TrustedProxies lists the networks whose X-Forwarded-For is believed.
	TrustedProxies []*net.IPNet
	// ClientRate is how many requests a second one address may make with client keys. 0 means no limit.
	ClientRate float64
}

type server struct {
	Options
	echo    *echo.Echo
	metrics *metrics
	clients *addressLimiter
	pacer   *pacer
	// Large bodies are budgeted by who sends them, so that visitors cannot crowd out servers.
	clientBodies, otherBodies *semaphore.Weighted
	// Each of these holds one token for each request of its kind that is under way.
	writes, bulkJobs, designs gate
}

// New builds the handler.
func New(options Options) http.Handler {
	s := &server{
		Options: options, echo: echo.New(), clients: newAddressLimiter(options.ClientRate),
		clientBodies: semaphore.NewWeighted(bodyBudget), otherBodies: semaphore.NewWeighted(bodyBudget),
		writes: make(gate, maxWrites), bulkJobs: make(gate, maxBulkJobs), designs: make(gate, maxDesigns),
	}
	s.metrics, s.pacer = newMetrics(s), newPacer(options.Service.Experiments.Backlog)
	trust := []echo.TrustOption{echo.TrustLoopback(false), echo.TrustLinkLocal(false), echo.TrustPrivateNet(false)}
	for _, network := range options.TrustedProxies {
		trust = append(trust, echo.TrustIPRange(network))
	}
	s.echo.IPExtractor = echo.ExtractIPFromXFFHeader(trust...)
	s.echo.HTTPErrorHandler = s.writeProblem
	s.addRoutes()
	s.mountDashboard()
	return s.echo
}
