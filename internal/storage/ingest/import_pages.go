package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5"

	"temper/internal/storage"
	"temper/internal/storage/queries"
)

// pageRows bounds how much of a file is in memory at once.
const pageRows = 5000

// copyPages streams all that next gives into a temporary table. prepare sees each page first.
func copyPages[Row any](ctx context.Context, tx storage.Tx, table string, columns []string,
	next func() (Row, error), prepare func([]Row) error, appendCells func(*Row, []any) []any,
) error {
	if _, err := tx.Conn.Exec(ctx, queries.CreateStaged); err != nil {
		return err
	}
	var page []Row
	var cells []any
	var sent int
	// Postgres reports a failed COPY in its own words, so the cause is kept here.
	var readErr error
	failed := func() bool { return readErr != nil && !errors.Is(readErr, io.EOF) }
	_, err := tx.Conn.CopyFrom(ctx, pgx.Identifier{table}, columns, pgx.CopyFromFunc(func() ([]any, error) {
		if sent == len(page) && readErr == nil {
			for page, sent = page[:0], 0; len(page) < pageRows && readErr == nil; {
				var row Row
				if row, readErr = next(); readErr == nil {
					page = append(page, row)
				}
			}
			if !failed() {
				readErr = cmp.Or(prepare(page), readErr)
			}
		}
		if failed() {
			return nil, readErr
		} else if sent == len(page) {
			return nil, nil
		}
		cells, sent = appendCells(&page[sent], cells[:0]), sent+1
		return cells, nil
	}))
	if failed() {
		return readErr
	}
	return cmp.Or(err, tx.AllowLargeSorts(ctx))
}

// eachPage visits a query's rows a page at a time. Unlike a plain query, it leaves the transaction free for visit to use.
func eachPage[Row any](ctx context.Context, tx storage.Tx, cursor, query string, args []any, scan pgx.RowToFunc[Row], visit func([]Row) error) error {
	if _, err := tx.Conn.Exec(ctx, "DECLARE "+cursor+" NO SCROLL CURSOR FOR "+query, args...); err != nil {
		return err
	}
	for page := make([]Row, 0, pageRows); ; {
		rows, err := tx.Conn.Query(ctx, fmt.Sprintf("FETCH %d FROM %s", pageRows, cursor))
		if err != nil {
			return err
		}
		if page, err = pgx.AppendRows(page[:0], rows, scan); err != nil {
			return err
		} else if len(page) == 0 {
			_, err := tx.Conn.Exec(ctx, "CLOSE "+cursor)
			return err
		}
		if err := visit(page); err != nil {
			return err
		}
	}
}
