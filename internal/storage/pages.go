package storage

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// EachPage visits a query's rows so many at a time, as structs with its columns in order.
// Unlike a plain query, it leaves the transaction free for visit to use.
func EachPage[Row any](ctx context.Context, tx Tx, size int, visit func([]Row) error, query string, args ...any) error {
	if _, err := tx.Conn.Exec(ctx, "DECLARE pages NO SCROLL CURSOR FOR "+query, args...); err != nil {
		return err
	}
	for {
		// Each cursor has other columns, so the statement's description must not be kept. CollectRows returns the error.
		rows, _ := tx.Conn.Query(ctx, fmt.Sprintf("FETCH %d FROM pages", size), pgx.QueryExecModeDescribeExec)
		page, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Row])
		if err != nil {
			return err
		}
		if len(page) == 0 {
			_, err := tx.Conn.Exec(ctx, "CLOSE pages")
			return err
		}
		if err := visit(page); err != nil {
			return err
		}
	}
}

// EachRow streams a query's rows, as structs with its columns in order. visit must not use the transaction.
func EachRow[Row any](ctx context.Context, tx Tx, visit func(*Row) error, query string, args ...any) error {
	rows, err := tx.Conn.Query(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		row, err := pgx.RowToAddrOfStructByPos[Row](rows)
		if err != nil {
			return err
		}
		if err := visit(row); err != nil {
			return err
		}
	}
	return rows.Err()
}
