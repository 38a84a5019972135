package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/golang-migrate/migrate/v4"
	migratepgx "github.com/golang-migrate/migrate/v4/database/pgx/v5"
	"github.com/golang-migrate/migrate/v4/source/iofs"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"temper/migrations"
)

// migrateUp is safe to run from several processes at once: golang-migrate holds a lock.
func migrateUp(ctx context.Context, config *pgx.ConnConfig) error {
	db := stdlib.OpenDB(*config)
	defer db.Close()
	var encoding string
	if err := db.QueryRowContext(ctx, `SHOW server_encoding`).Scan(&encoding); err != nil {
		return fmt.Errorf("connect to Postgres: %w", err)
	}
	if encoding != "UTF8" && encoding != "SQL_ASCII" {
		return fmt.Errorf("the database's encoding is %s, which cannot hold every id; create it with ENCODING 'UTF8'", encoding)
	}
	driver, err := migratepgx.WithInstance(db, &migratepgx.Config{})
	if err != nil {
		return fmt.Errorf("migrate: %w", err)
	}
	defer driver.Close()
	source, err := iofs.New(migrations.Files, ".")
	if err != nil {
		return err
	}
	migrator, err := migrate.NewWithInstance("iofs", source, "pgx5", driver)
	if err != nil {
		return err
	}
	migrator.LockTimeout = 10 * time.Minute
	err = migrator.Up()
	dirty, isDirty := errors.AsType[migrate.ErrDirty](err)
	switch {
	case err == nil || errors.Is(err, migrate.ErrNoChange):
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return errors.New("the database was migrated by a newer Temper; upgrade this program")
	case isDirty:
		return fmt.Errorf("migration %d was interrupted; docs/operations.md says how to finish it", dirty.Version)
	}
	return fmt.Errorf("migrate: %w", err)
}

// SchemaVersion gives the number of the last migration.
func (s *Store) SchemaVersion(ctx context.Context) (version int64, err error) {
	err = s.pool.QueryRow(ctx, `SELECT version FROM schema_migrations`).Scan(&version)
	return version, err
}
