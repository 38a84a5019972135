package main

import (
	"context"
	"fmt"

	"temper/internal/daemon"
)

type migrateCmd struct{ daemon.Databases }

// Run has only to connect, since every connection migrates.
func (c *migrateCmd) Run(ctx context.Context) error {
	return c.With(ctx, func(backend *daemon.Backend) error {
		version, err := backend.Store.SchemaVersion(ctx)
		if err == nil {
			fmt.Printf("The schema is up to date, at version %d.\n", version)
		}
		return err
	})
}
