package main

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/labstack/echo/v4"
	"golang.org/x/sync/errgroup"
)

// bareRequest has the fields of every request that is measured.
type bareRequest struct {
	Key                                   string
	Unit                                  string
	Experiments                           []string
	Context                               struct{ TargetingKey string }
	Events                                []struct{ ID, Unit, Name string }
	MessageID, AnonymousID, UserID, Event string
}

type bareAnswer struct {
	Experiment    string `json:"experiment"`
	Unit          string `json:"unit"`
	Arm           string `json:"arm"`
	Value         any    `json:"value"`
	PolicyVersion int    `json:"policy_version"`
	Counted       bool   `json:"counted"`
	Reason        string `json:"reason"`
}

type bareFlag struct {
	Key      string `json:"key"`
	Value    any    `json:"value"`
	Variant  string `json:"variant"`
	Reason   string `json:"reason"`
	Metadata struct {
		Unit    string `json:"unit"`
		Counted bool   `json:"counted"`
		Reason  string `json:"reason"`
	} `json:"metadata"`
}

// serveBaseline takes and answers what Temper does, with no key, no middleware and no storage.
func serveBaseline() error {
	e := echo.New()
	route := func(path string, answer func(*bareRequest) any) {
		e.POST(path, func(c echo.Context) error {
			request := bareRequest{Key: c.Param("key")}
			if err := new(echo.DefaultBinder).BindBody(c, &request); err != nil {
				return err
			}
			return c.JSON(http.StatusOK, answer(&request))
		})
	}
	route("/v1/experiments/:key/assignments", func(r *bareRequest) any { return bareAnswer{r.Key, r.Unit, "control", nil, 1, true, "assigned"} })
	route("/v1/assignments", func(r *bareRequest) any {
		answers := make([]bareAnswer, len(r.Experiments))
		for i, key := range r.Experiments {
			answers[i] = bareAnswer{key, r.Unit, "control", nil, 1, true, "assigned"}
		}
		return echo.Map{"assignments": answers, "unknown": []string{}}
	})
	route("/ofrep/v1/evaluate/flags", func(r *bareRequest) any {
		flag := bareFlag{Key: "experiment-1", Value: "control", Variant: "control", Reason: "SPLIT"}
		flag.Metadata.Unit, flag.Metadata.Counted, flag.Metadata.Reason = r.Context.TargetingKey, true, "assigned"
		return echo.Map{"flags": slices.Repeat([]bareFlag{flag}, pageExperiments)}
	})
	route("/v1/events", func(r *bareRequest) any {
		return struct {
			Accepted   int      `json:"accepted"`
			Duplicates int      `json:"duplicates"`
			Rejected   []string `json:"rejected"`
		}{len(r.Events), 0, []string{}}
	})
	route("/v1/track", func(*bareRequest) any {
		return struct {
			Success bool `json:"success"`
		}{true}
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
func (s *site) insertBare(connections int) round {
	var inserted atomic.Int64
	var group errgroup.Group
	started := time.Now()
	for range connections {
		group.Go(func() error {
			units, ids := make([]string, batchEvents), make([]string, batchEvents)
			for s.err == nil && time.Since(started) < s.Duration {
				for i := range units {
					units[i], ids[i] = numberedID(strangers+rand.Uint64N(s.known)), numberedID(freshNumber())
				}
				if _, err := s.db.Exec(s.ctx, `
					INSERT INTO events (unit, id, name, happened_at, from_client, batch)
					SELECT unnest($1::text[]), unnest($2::text[]), 'baseline', now(), false, 0`, units, ids); err != nil {
					return err
				}
				inserted.Add(batchEvents)
			}
			return nil
		})
	}
	s.ok(group.Wait())
	return round{rows: inserted.Load(), took: time.Since(started)}
}
