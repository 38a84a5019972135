package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"strings"

	"github.com/golang-migrate/migrate/v4"
	"github.com/golang-migrate/migrate/v4/database"
	"github.com/golang-migrate/migrate/v4/source/iofs"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"temper/migrations"
)

// migrateUp brings the schema up to date in one transaction, so an interruption leaves nothing behind and
// a pooler cannot part the work from its lock. Several processes may run it at once. It writes only if there is work.
func migrateUp(ctx context.Context, conn *pgx.Conn, schema string) error {
	var encoding string
	if err := conn.QueryRow(ctx, `SHOW server_encoding`).Scan(&encoding); err != nil {
		return err
	}
	if encoding != "UTF8" && encoding != "SQL_ASCII" {
		return fmt.Errorf("the database's encoding is %s, which cannot hold every id; create it with ENCODING 'UTF8'", encoding)
	}
	return pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		// A timeout that suits the database's other users would end a long migration, or the wait for one.
		if _, err := tx.Exec(ctx, fmt.Sprintf(`SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = 0; SELECT pg_advisory_xact_lock(%d, 0)`, migrationLock)); err != nil {
			return err
		}
		return inOwnSchema(ctx, tx, schema, func() error { return runMigrations(ctx, tx) })
	})
}

func runMigrations(ctx context.Context, tx pgx.Tx) error {
	source, err := iofs.New(migrations.Files, ".")
	if err != nil {
		return err
	}
	migrator, err := migrate.NewWithInstance("iofs", source, "pgx5", txDriver{ctx, tx})
	if err != nil {
		return err
	}
	switch err = migrator.Up(); {
	case errors.Is(err, migrate.ErrNoChange):
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return errors.New("the database was migrated by a newer Temper; upgrade this program")
	}
	return err
}

func logMigrationStep(_ *pgconn.PgConn, notice *pgconn.Notice) {
	if notice.Code == "00000" && strings.HasPrefix(notice.Message, "step ") {
		slog.Info("migrating the database", "progress", notice.Message)
	}
}

const selectVersion = `SELECT version FROM temper_migrations`

// txDriver lets golang-migrate work inside a transaction that holds the lock already. Files must hold no COMMIT.
type txDriver struct {
	ctx context.Context
	tx  pgx.Tx
}

func (txDriver) Open(string) (database.Driver, error) { return nil, errors.ErrUnsupported }
func (txDriver) Drop() error                          { return errors.ErrUnsupported }
func (txDriver) Close() error                         { return nil }
func (txDriver) Lock() error                          { return nil }
func (txDriver) Unlock() error                        { return nil }

func (d txDriver) Run(migration io.Reader) error {
	sql, err := io.ReadAll(migration)
	if err != nil {
		return err
	}
	// Citus sends its nodes the whole text that an ALTER TABLE came in, so each statement goes alone.
	// One ends at a semicolon that ends a line, outside $$.
	var statement string
	for part := range strings.SplitAfterSeq(string(sql)+"\n", ";\n") {
		if statement += part; strings.Count(statement, "$$")%2 != 0 {
			continue
		}
		if _, err := d.tx.Exec(d.ctx, statement); err != nil {
			return err
		}
		statement = ""
	}
	// A file's own lock_timeout must not reach the next. An unclosed $$ fails here.
	_, err = d.tx.Exec(d.ctx, statement+"SET LOCAL lock_timeout = 0")
	return err
}

func (d txDriver) SetVersion(version int, _ bool) error {
	_, err := d.tx.Exec(d.ctx, `UPDATE temper_migrations SET version = $1`, version)
	return err
}

func (d txDriver) Version() (version int, dirty bool, err error) {
	err = d.tx.QueryRow(d.ctx, selectVersion).Scan(&version)
	return version, false, err
}

// SchemaVersion gives the number of the last migration.
func (db *DB) SchemaVersion(ctx context.Context) (version int64, err error) {
	err = db.Snapshot(ctx, func(tx Tx) error { return tx.Conn.QueryRow(ctx, selectVersion).Scan(&version) })
	return version, err
}
