package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5/pgxpool"

	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/storage"
	"temper/internal/testkit/program"
)

const (
	mainExperiment = "checkout"
	metric         = "purchase"
)

var arms = []string{"control", "green", "blue"}

// site is one installation: a database and its allocator. A worker runs only
// during the product's rounds, so that it never slows a baseline.
type site struct {
	lab                 *lab
	databaseURL         string
	db                  *pgxpool.Pool
	allocator           *program.Process
	address             string
	adminKey, serverKey string
	metricType          experiment.Type
	// stored is how many units it was filled with.
	stored int
}

func (s *site) env() []string {
	return []string{
		"DATABASE_URL=" + s.databaseURL, "REDIS_URL=" + s.lab.servers.RedisURL, "TEMPER_ADMIN_KEY=" + s.adminKey,
		"TEMPER_LISTEN=" + anyLoopbackPort, "TEMPER_INTERVAL=" + s.lab.Interval.String(),
	}
}

func (s *site) serve() (err error) {
	if s.allocator, err = s.lab.start(s.lab.programs.Allocator, s.env(), "serve"); err != nil {
		return err
	}
	if s.address, err = s.allocator.Serving(); err != nil {
		return err
	}
	var created struct {
		Key string `json:"key"`
	}
	err = s.administer("/v1/keys", strings.NewReader(`{"role": "server"}`), &created)
	s.serverKey = created.Key
	return err
}

func (s *site) administer(path string, body io.Reader, into any) error {
	request, err := http.NewRequestWithContext(s.lab.ctx, http.MethodPost, "http://"+s.address+path, body)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+s.adminKey)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		problem, _ := io.ReadAll(response.Body)
		return fmt.Errorf("POST %s: %s", path, problem)
	}
	return json.UnmarshalRead(response.Body, into)
}

func (s *site) create(experiment string) error {
	definition := fmt.Sprintf(`{"key": %q, "type": %q, "metric": %q, "arms": [{"key": %q}, {"key": %q}, {"key": %q}]}`,
		experiment, s.metricType, metric, arms[0], arms[1], arms[2])
	return s.administer("/v1/experiments", strings.NewReader(definition), new(any))
}

func (s *site) anyStored() uint64 { return rand.Uint64N(uint64(s.stored)) }

// fill stores the units, of which one in twenty has converted. They go through
// the indexes in random order and then through the worker, as live units do.
func (s *site) fill() error {
	if s.stored == 0 {
		return nil
	}
	progress("  storing %d units", s.stored)
	const oneIn = 20
	ctx := s.lab.ctx
	store, err := storage.Open(ctx, s.databaseURL)
	if err != nil {
		return err
	}
	defer store.Close()
	experiment, err := store.Experiment(ctx, mainExperiment)
	if err != nil {
		return err
	}
	for first := 0; first < s.stored; first += batchEvents {
		var asks []*storage.Ask
		var events []counting.Event
		now := time.Now()
		for i := first; i < min(first+batchEvents, s.stored); i++ {
			unit := numberedID(uint64(i))
			asks = append(asks, &storage.Ask{Unit: unit, Experiment: experiment.ID, Arm: int32(i % len(arms)), Version: 1, Admit: true})
			if i%oneIn == 0 {
				events = append(events, counting.Event{Unit: unit, ID: numberedID(freshNumber()), Name: metric, Time: now})
			}
		}
		if err := store.Assign(ctx, asks, now); err != nil {
			return err
		}
		if _, err := store.AddEvents(ctx, events); err != nil {
			return err
		}
	}
	if _, err := s.catchUp(); err != nil {
		return err
	}
	if err := s.checkTallied(); err != nil {
		return err
	}
	if _, err := s.db.Exec(ctx, `VACUUM ANALYZE`); err != nil {
		return err
	}
	_, err = s.db.Exec(ctx, `CHECKPOINT`)
	return err
}

// checkTallied fails unless the reports count every stored unit.
func (s *site) checkTallied() error {
	var stored, reported int64
	err := s.db.QueryRow(s.lab.ctx, `SELECT (SELECT count(*) FROM assignments), sum((report->>'units')::bigint) FROM reports`).Scan(&stored, &reported)
	if err == nil && stored != reported {
		return fmt.Errorf("%d units are stored, and the reports count %d", stored, reported)
	}
	return err
}

// withWorker runs work beside a worker process, whose first pass begins with it.
func (s *site) withWorker(work func() error) error {
	worker, err := s.lab.start(s.lab.programs.Worker, s.env())
	if err != nil {
		return err
	}
	if err := worker.Working(); err != nil {
		return err
	}
	return errors.Join(work(), worker.Stop())
}

func (s *site) await(ctx context.Context, condition string, args ...any) error {
	for {
		var holds bool
		if err := s.db.QueryRow(ctx, "SELECT "+condition, args...).Scan(&holds); err != nil || holds {
			return err
		}
		if err := pause(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
}

// catchUp has a worker finish all that is waiting, and says how long that took.
func (s *site) catchUp() (took time.Duration, err error) {
	ctx, cancel := context.WithTimeout(s.lab.ctx, longestLoad)
	defer cancel()
	err = s.withWorker(func() error {
		started := time.Now()
		err := s.await(ctx, `(SELECT min(batch) FROM inbox) IS NULL AND NOT EXISTS (SELECT FROM progress WHERE decide_at <= now())`)
		took = time.Since(started)
		return err
	})
	return took, err
}

// runTallied charges a load with all of the worker's work on its rows. The load
// runs on to the end of a pass, and the time to tally what is then left is added.
func (s *site) runTallied(l load) (r round, err error) {
	if err := s.withWorker(func() (err error) {
		r, err = l.runDuring(s.lab.ctx, func(ctx context.Context) error {
			// The pass that is due at the round's end may begin a moment before it.
			if err := pause(ctx, s.lab.Duration*9/10); err != nil {
				return err
			}
			return s.await(ctx, `EXISTS (SELECT FROM heartbeat WHERE at > $1)`, time.Now())
		})
		return err
	}); err != nil {
		return r, err
	}
	r.catchUp, err = s.catchUp()
	r.took += r.catchUp
	return r, err
}
