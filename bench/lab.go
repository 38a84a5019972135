package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"temper/internal/daemon/localdb"
	"temper/internal/testkit/program"
)

const (
	anyLoopbackPort = "127.0.0.1:0"
	// longestRow ends a row whose own end never comes.
	longestRow = 20 * time.Minute
)

// lab is the servers and programs of one run.
type lab struct {
	settings
	ctx      context.Context
	dir      string
	programs program.Built
	servers  *localdb.Servers
	// bare is the bare Echo server.
	bare        *program.Process
	bareAddress string
}

func (l *lab) open() (err error) {
	if l.dir, err = os.MkdirTemp("", "temper-bench-"); err != nil {
		return err
	}
	if l.Programs != "" {
		l.programs = program.Built{Allocator: filepath.Join(l.Programs, "allocator"), Worker: filepath.Join(l.Programs, "worker")}
	} else if l.programs, err = program.Build(l.ctx, l.dir); err != nil {
		return err
	}
	if l.servers, err = localdb.Start(l.ctx, localdb.Options{Dir: filepath.Join(l.dir, "data"), Redis: true, Log: slog.New(slog.DiscardHandler)}); err != nil {
		return err
	}
	if l.servers.RedisURL == "" {
		return errors.New("install redis-server")
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if l.bare, err = program.Start(self, nil, "--baseline"); err != nil {
		return err
	}
	l.bareAddress, err = l.bare.Serving()
	return err
}

func (l *lab) close() {
	if l.bare != nil {
		l.bare.Kill()
	}
	if l.servers != nil {
		_ = l.servers.Stop()
	}
	_ = os.RemoveAll(l.dir)
}
