package main

import (
	"context"
	"errors"
	"net"
	"os"
	"os/signal"
	"syscall"

	"temper/internal/daemon"
	"temper/internal/demo"
)

type demoCmd struct {
	daemon.Front
}

func (c *demoCmd) Run(ctx context.Context) error {
	// Closing the terminal is a usual way to end a demo, and must remove its folder too.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP)
	defer stop()
	listener, err := c.Bind()
	if errors.Is(err, syscall.EADDRINUSE) {
		// The printed link carries the port, so any will do.
		host, _, _ := net.SplitHostPort(c.Listen) // Bind has parsed it
		c.Listen = net.JoinHostPort(host, "0")
		listener, err = c.Bind()
	}
	if err != nil {
		return err
	}
	defer listener.Close()
	return demo.Run(ctx, c.Front, listener, os.Stdout)
}
