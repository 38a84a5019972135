package main

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"temper/internal/storage"
	"temper/internal/worker"
)

const (
	passUnits  = 9000
	passEvents = 1000
	// passesARound steadies a figure that takes a tenth of a second to measure.
	passesARound = 3
)

// passTimer times passes of the worker's code inside this process, since a
// worker process would begin one whenever its interval ends.
type passTimer struct {
	site        *site
	worker      *worker.Worker
	experiments []string
	times       series
}

func (s *site) newPassTimer(experiments ...string) (*passTimer, error) {
	store, err := storage.Open(s.lab.ctx, s.databaseURL)
	if err != nil {
		return nil, err
	}
	s.lab.cleanups = append(s.lab.cleanups, store.Close)
	board, err := store.OpenBoard(s.lab.servers.RedisURL)
	if err != nil {
		return nil, err
	}
	s.lab.cleanups = append(s.lab.cleanups, func() { _ = board.Close() })
	t := &passTimer{site: s, experiments: experiments, worker: &worker.Worker{
		Store: store, Board: board, Clock: time.Now, Interval: s.lab.Interval, Log: slog.Default(),
	}}
	// The first pass also opens connections and reads every definition.
	_, err = t.pass()
	return t, err
}

// pass sends new units, and events from units old or new, and times the pass over them.
func (t *passTimer) pass() (time.Duration, error) {
	s, ctx := t.site, t.site.lab.ctx
	first := fresh + freshNumbers.Add(passUnits) - passUnits + 1
	units := counted(first)
	for _, experiment := range t.experiments {
		if err := s.assignments(experiment, units).store(ctx, passUnits/len(t.experiments)); err != nil {
			return 0, err
		}
	}
	buyer := s.anyStored
	if s.stored == 0 {
		buyer = func() uint64 { return first + rand.Uint64N(passUnits) }
	}
	if err := s.events(batchEvents, buyer).store(ctx, passEvents); err != nil {
		return 0, err
	}
	started := time.Now()
	err := t.worker.RunOnce(ctx)
	return time.Since(started), err
}

func (l *lab) comparePasses(base, other *passTimer, work string, target float64) ([]result, error) {
	for range l.Rounds * passesARound {
		for _, t := range []*passTimer{base, other} {
			took, err := t.pass()
			if err != nil {
				return nil, err
			}
			t.times = append(t.times, milliseconds(took))
		}
	}
	detail := fmt.Sprintf("%.0f against %.0f ms for %d new units and %d events", other.times.median(), base.times.median(), passUnits, passEvents)
	return []result{other.times.over(base.times).atMost(target, work, detail)}, other.site.checkTallied()
}

func (l *lab) passByStored() ([]result, error) {
	small, err := l.newSite(l.scaled(someUnits))
	if err != nil {
		return nil, err
	}
	large, err := l.crowdedSite()
	if err != nil {
		return nil, err
	}
	base, err := small.newPassTimer(mainExperiment)
	if err != nil {
		return nil, err
	}
	other, err := large.newPassTimer(mainExperiment)
	if err != nil {
		return nil, err
	}
	return l.comparePasses(base, other, fmt.Sprintf("Worker pass: %d stored over %d", large.stored, small.stored), 1.5)
}

// idleExperiments gives the idle ones the same metric, so every event concerns them all.
func (l *lab) idleExperiments() ([]result, error) {
	const busy = 10
	running := max(l.scaled(1000), busy)
	var timers []*passTimer
	for _, count := range []int{busy, running} {
		s, err := l.newSite(0)
		if err != nil {
			return nil, err
		}
		keys := []string{mainExperiment}
		for len(keys) < count {
			keys = append(keys, fmt.Sprintf("experiment-%d", len(keys)))
			if err := s.create(keys[len(keys)-1]); err != nil {
				return nil, err
			}
		}
		t, err := s.newPassTimer(keys[:busy]...)
		if err != nil {
			return nil, err
		}
		timers = append(timers, t)
	}
	return l.comparePasses(timers[0], timers[1], fmt.Sprintf("Worker pass: %d experiments, %d with traffic, over %[2]d", running, busy), 1.25)
}

func (l *lab) lagUnderUnits() ([]result, error) {
	return l.lag("new units", func(s *site) load { return s.assignments(mainExperiment, freshNumber) })
}

func (l *lab) lagUnderEvents() ([]result, error) {
	return l.lag("events of assigned units", func(s *site) load { return s.events(batchEvents, s.anyStored) })
}

// lag follows the age of the oldest untallied row. That is a sawtooth of about
// one interval while the worker keeps up, and never comes down once it does not.
// A third of the run must hold a whole tooth, which is longer when senders are paced.
func (l *lab) lag(what string, requests func(*site) load) ([]result, error) {
	s, err := l.crowdedSite()
	if err != nil {
		return nil, err
	}
	var lags [3]series
	var waiting int64
	sample := func(ctx context.Context) error {
		for third := range lags {
			for started := time.Now(); time.Since(started) < 4*max(l.Duration, l.Interval); {
				if err := pause(ctx, l.Interval/20); err != nil {
					return err
				}
				var lag time.Duration
				if err := s.db.QueryRow(ctx, `SELECT coalesce(now() - min(stored_at), '0'), coalesce(sum(size), 0) FROM inbox`).Scan(&lag, &waiting); err != nil {
					return err
				}
				lags[third] = append(lags[third], lag.Seconds())
			}
		}
		return nil
	}
	var r round
	if err := s.withWorker(func() (err error) {
		r, err = requests(s).runDuring(l.ctx, sample)
		return err
	}); err != nil {
		return nil, err
	}
	if _, err := s.catchUp(); err != nil {
		return nil, err
	}
	lowest, limit := slices.Min(lags[2]), l.Interval.Seconds()/2
	return []result{{
		"Worker lag under " + what, fmt.Sprintf("comes down to %.1f s", lowest), fmt.Sprintf("≤ %g s in the last third", limit), lowest <= limit,
		fmt.Sprintf("peaks of %.1f, %.1f and %.1f s by thirds of %.0f s at %.0f rows a second; %d rows waiting at the end; %d answers did not count",
			slices.Max(lags[0]), slices.Max(lags[1]), slices.Max(lags[2]), r.took.Seconds(), r.rate(), waiting, r.failed),
	}}, s.checkTallied()
}
