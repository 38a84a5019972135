package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/labstack/echo/v4"
	"golang.org/x/sync/errgroup"
)

// serveBaseline takes and answers what an assignment does, with no key, no middleware and no storage.
func serveBaseline() error {
	type answer struct {
		Experiment    string `json:"experiment"`
		Unit          string `json:"unit"`
		Arm           string `json:"arm"`
		Value         any    `json:"value"`
		PolicyVersion int    `json:"policy_version"`
		Counted       bool   `json:"counted"`
		Reason        string `json:"reason"`
	}
	e := echo.New()
	e.POST("/v1/experiments/:key/assignments", func(c echo.Context) error {
		var request struct {
			Unit string `json:"unit"`
		}
		if err := c.Bind(&request); err != nil {
			return err
		}
		return c.JSON(http.StatusOK, answer{c.Param("key"), request.Unit, "control", nil, 1, true, "assigned"})
	})
	listener, err := net.Listen("tcp", anyLoopbackPort)
	if err != nil {
		return err
	}
	fmt.Printf("serving on http://%s\n", listener.Addr())
	return http.Serve(listener, e)
}

// insertBare stores batches of events with one plain statement each. They have
// the shape and spread of the product's, and units and a name that no experiment counts.
func (s *site) insertBare(ctx context.Context, duration time.Duration) (round, error) {
	var inserted atomic.Int64
	started := time.Now()
	group, ctx := errgroup.WithContext(ctx)
	for range eventConnections {
		group.Go(func() error {
			units, ids := make([]string, batchEvents), make([]string, batchEvents)
			for time.Since(started) < duration {
				for i := range units {
					units[i], ids[i] = numberedID(strangers+s.anyStored()), numberedID(freshNumber())
				}
				if _, err := s.db.Exec(ctx, `
					INSERT INTO events (unit, id, name, happened_at, from_client, batch)
					SELECT unnest($1::text[]), unnest($2::text[]), 'baseline', now(), false, 0`, units, ids); err != nil {
					return err
				}
				inserted.Add(batchEvents)
			}
			return nil
		})
	}
	err := group.Wait()
	return round{rows: inserted.Load(), took: time.Since(started)}, err
}
