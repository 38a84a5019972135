// Package httpapi serves the REST API that api/openapi.yaml describes.
package httpapi

import (
	"log/slog"
	"net"
	"net/http"

	"github.com/labstack/echo/v4"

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
	echo           *echo.Echo
	metrics        *metrics
	clients        *addressLimiter
	pacer          *pacer
	bodies         budgets
	reads, exports *places
	// Each of these holds one token for each request of its kind that is under way.
	writes, bulkJobs, imports, designs, unpacking gate
}

// New builds the handler.
func New(options Options) http.Handler {
	s := &server{
		Options: options, echo: echo.New(), clients: newAddressLimiter(options.ClientRate),
		bodies: budgets{keyless: newBudget(firstBuffer), clients: newBudget(maxSmallBody), others: newBudget(maxSmallBody)},
		writes: make(gate, maxWrites), designs: make(gate, maxDesigns), unpacking: make(gate, 1),
		bulkJobs: make(gate, maxBulkJobs), imports: make(gate, maxBulkJobs),
		reads: newPlaces(maxReads, briefTimeout, readSlack), exports: newPlaces(maxBulkJobs, exportPatience, exportSlack),
	}
	s.metrics, s.pacer = newMetrics(s), newPacer(options.Service.Experiments.Backlog)
	s.echo.IPExtractor = visitorAddress(options.TrustedProxies)
	s.echo.HTTPErrorHandler = s.writeProblem
	s.addRoutes()
	s.mountDashboard()
	return s.echo
}
