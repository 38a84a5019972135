package main

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"temper/internal/daemon/localdb"
	"temper/internal/experiment"
	"temper/internal/testkit/program"
)

const (
	anyLoopbackPort = "127.0.0.1:0"
	someUnits       = 500_000
	manyUnits       = 5_000_000
)

// lab is the servers and programs of one run.
type lab struct {
	settings
	ctx      context.Context
	programs program.Built
	servers  *localdb.Servers
	// baseline is the bare Echo server's address.
	baseline string
	// crowded is filled once, for all the rows that need it.
	crowded  *site
	cleanups []func()
}

func openLab(ctx context.Context, s settings) (_ *lab, err error) {
	dir, err := os.MkdirTemp("", "temper-bench-")
	if err != nil {
		return nil, err
	}
	l := &lab{settings: s, ctx: ctx, cleanups: []func(){func() { _ = os.RemoveAll(dir) }}}
	defer func() {
		if err != nil {
			l.close()
		}
	}()
	if l.programs, err = program.Build(ctx, dir); err != nil {
		return nil, err
	}
	if l.servers, err = localdb.Start(ctx, localdb.Options{Dir: filepath.Join(dir, "data"), Redis: true, Log: slog.New(slog.DiscardHandler)}); err != nil {
		return nil, err
	}
	l.cleanups = append(l.cleanups, func() { _ = l.servers.Stop() })
	if l.servers.RedisURL == "" {
		return nil, errors.New("install redis-server")
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	bare, err := l.start(self, nil, "--baseline")
	if err != nil {
		return nil, err
	}
	l.baseline, err = bare.Serving()
	return l, err
}

func (l *lab) close() {
	for _, cleanup := range slices.Backward(l.cleanups) {
		cleanup()
	}
}

func (l *lab) start(path string, env []string, args ...string) (*program.Process, error) {
	process, err := program.Start(path, env, args...)
	if err == nil {
		l.cleanups = append(l.cleanups, process.Kill)
	}
	return process, err
}

// newSite gives an allocator on a new database, with one experiment that holds so many units.
func (l *lab) newSite(stored int) (*site, error) { return l.newSiteOf(experiment.Conversion, stored) }

func (l *lab) newSiteOf(metricType experiment.Type, stored int) (*site, error) {
	name := "bench_" + numberedID(freshNumber())
	admin, err := pgx.Connect(l.ctx, l.servers.DatabaseURL)
	if err != nil {
		return nil, err
	}
	defer admin.Close(l.ctx)
	if _, err := admin.Exec(l.ctx, "CREATE DATABASE "+name); err != nil {
		return nil, err
	}
	address, err := url.Parse(l.servers.DatabaseURL)
	if err != nil {
		return nil, err
	}
	address.Path = "/" + name
	s := &site{lab: l, databaseURL: address.String(), adminKey: rand.Text(), metricType: metricType, stored: stored}
	if s.db, err = pgxpool.New(l.ctx, s.databaseURL); err != nil {
		return nil, err
	}
	l.cleanups = append(l.cleanups, s.db.Close)
	if err := s.serve(); err != nil {
		return nil, err
	}
	if err := s.create(mainExperiment); err != nil {
		return nil, err
	}
	return s, s.fill()
}

func (l *lab) crowdedSite() (_ *site, err error) {
	if l.crowded == nil {
		l.crowded, err = l.newSite(l.scaled(manyUnits))
	}
	return l.crowded, err
}
