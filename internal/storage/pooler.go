package storage

import (
	"cmp"
	"context"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// isPooler says whether something like PgBouncer stands before Postgres. It greets a client with a process id of its own making.
func isPooler(ctx context.Context, conn *pgx.Conn) (bool, error) {
	var pid uint32
	err := conn.QueryRow(ctx, `SELECT pg_backend_pid()`).Scan(&pid)
	return pid != conn.PgConn().PID(), err
}

// pooledStatements sends each statement together with its settings, as one transaction and one round trip, and leaves
// nothing in the session. A pgx.Batch cannot do that: it has the statement described before search_path is set.
type pooledStatements struct {
	pool pool
	// descriptions maps SQL to its *pgconn.StatementDescription.
	descriptions sync.Map
}

func (p *pooledStatements) describe(ctx context.Context, sql string) (description *pgconn.StatementDescription, err error) {
	if known, ok := p.descriptions.Load(sql); ok {
		return known.(*pgconn.StatementDescription), nil
	}
	err = p.pool.transact(ctx, "", func(tx pgx.Tx) error {
		description, err = tx.Prepare(ctx, "", sql)
		return err
	})
	if err == nil {
		p.descriptions.Store(sql, description)
	}
	return description, err
}

func (p *pooledStatements) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	description, err := p.describe(ctx, sql)
	if err != nil {
		return nil, err
	}
	conn, err := p.pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	var encoded pgx.ExtendedQueryBuilder
	if err := encoded.Build(conn.Conn().TypeMap(), description, args); err != nil {
		conn.Release()
		return nil, err
	}
	var batch pgconn.Batch
	batch.ExecParams(p.pool.afterBegin, nil, nil, nil, nil)
	batch.ExecParams(sql, encoded.ParamValues, description.ParamOIDs, encoded.ParamFormats, encoded.ResultFormats)
	results := conn.Conn().PgConn().ExecBatch(ctx, &batch)
	if results.NextResult() {
		if _, err := results.ResultReader().Close(); err == nil && results.NextResult() {
			return &pooledRows{Rows: pgx.RowsFromResultReader(conn.Conn().TypeMap(), results.ResultReader()), results: results, conn: conn}, nil
		}
	}
	defer conn.Release()
	return nil, cmp.Or(results.Close(), pgconn.ErrConnClosed)
}

func (p *pooledStatements) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	rows, err := p.Query(ctx, sql, args...)
	if err != nil {
		return pgconn.CommandTag{}, err
	}
	rows.Close()
	return rows.CommandTag(), rows.Err()
}

func (p *pooledStatements) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	rows, err := p.Query(ctx, sql, args...)
	return firstRow{rows, err}
}

func (p *pooledStatements) CopyFrom(ctx context.Context, table pgx.Identifier, columns []string, source pgx.CopyFromSource) (rows int64, err error) {
	err = p.pool.transact(ctx, "", func(tx pgx.Tx) error {
		rows, err = tx.CopyFrom(ctx, table, columns, source)
		return err
	})
	return rows, err
}

// pooledRows ends with the commit, whose failure is its own.
type pooledRows struct {
	pgx.Rows
	results   *pgconn.MultiResultReader
	conn      *pgxpool.Conn
	commitErr error
}

func (r *pooledRows) Next() bool {
	if r.Rows.Next() {
		return true
	}
	r.Close()
	return false
}

func (r *pooledRows) Close() {
	if r.conn != nil {
		r.Rows.Close()
		r.commitErr = r.results.Close()
		r.conn.Release()
		r.conn = nil
	}
}

func (r *pooledRows) Err() error { return cmp.Or(r.Rows.Err(), r.commitErr) }

type firstRow struct {
	rows pgx.Rows
	err  error
}

func (r firstRow) Scan(into ...any) error {
	if r.err != nil {
		return r.err
	}
	_, err := pgx.CollectOneRow(r.rows, func(row pgx.CollectableRow) (any, error) { return nil, row.Scan(into...) })
	return err
}
