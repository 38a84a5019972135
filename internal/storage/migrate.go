package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"strings"
	"time"

	"github.com/golang-migrate/migrate/v4"
	"github.com/golang-migrate/migrate/v4/database"
	migratepgx "github.com/golang-migrate/migrate/v4/database/pgx/v5"
	"github.com/golang-migrate/migrate/v4/source/iofs"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"temper/migrations"
)

// migrateUp is safe to run from several processes at once: golang-migrate holds a lock.
func migrateUp(ctx context.Context, config *pgx.ConnConfig) error {
	config = config.Copy()
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) {
		if notice.Code == "00000" && strings.HasPrefix(notice.Message, "step ") {
			slog.Info("migrating the database", "progress", notice.Message)
		}
	}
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
	migrator, err := migrate.NewWithInstance("iofs", source, "pgx5", resumable{driver})
	if err != nil {
		return err
	}
	migrator.LockTimeout = 10 * time.Minute
	switch err = migrator.Up(); {
	case err == nil || errors.Is(err, migrate.ErrNoChange):
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return errors.New("the database was migrated by a newer Temper; upgrade this program")
	}
	return fmt.Errorf("migrate: %w", err)
}

// resumable lets the next start finish a migration that was interrupted. A file
// runs as one transaction, which here also clears the version's dirty mark. So a
// mark that is still set means that none of the file was applied.
// Files must be numbered 1, 2, 3 and so on, and hold no COMMIT.
type resumable struct{ database.Driver }

func (r resumable) Run(migration io.Reader) error {
	return r.Driver.Run(io.MultiReader(migration, strings.NewReader("\n;UPDATE schema_migrations SET dirty = false")))
}

func (r resumable) Version() (version int, dirty bool, err error) {
	switch version, dirty, err = r.Driver.Version(); {
	case !dirty:
		return version, false, err
	case version == 1:
		return database.NilVersion, false, err
	}
	return version - 1, false, err
}

// SchemaVersion gives the number of the last migration.
func (db *DB) SchemaVersion(ctx context.Context) (version int64, err error) {
	err = db.pool.QueryRow(ctx, `SELECT version FROM schema_migrations`).Scan(&version)
	return version, err
}
