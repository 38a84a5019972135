package storage

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/time/rate"
)

const (
	diskFullCode, readOnlyCode = "53100", "25006"
	// fullFor is how long a refusal shows that the disk is full, before a trial write must.
	fullFor      = 3 * time.Second
	probeTimeout = time.Second
	logEvery     = 10 * time.Second
)

func codeOf(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

// RefusesWrites says whether a statement failed only because the database is read-only or its disk is full.
func RefusesWrites(err error) bool { return codeOf(err) == readOnlyCode || codeOf(err) == diskFullCode }

// Unavailable says whether an error means that Postgres is down, slow or busy, so that a retry may work.
func Unavailable(err error) bool {
	if code := codeOf(err); code != "" {
		switch code[:2] {
		// XX is for an error with no code of its own, as Citus gives when a node dies during a statement.
		case "08", "25", "40", "53", "55", "57", "58", "XX":
			return true
		}
	}
	if _, ourOwn := errors.AsType[*json.SemanticError](err); ourOwn {
		return false
	}
	_, network := errors.AsType[net.Error](err)
	_, connect := errors.AsType[*pgconn.ConnectError](err)
	return network || connect || pgconn.SafeToRetry(err) || errors.Is(err, context.Canceled) ||
		errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed)
}

// Cause says why Postgres is unavailable, in a sentence that anyone may read: it names no host, role or file.
func Cause(err error) string {
	switch codeOf(err) {
	case diskFullCode:
		return "The database's disk is full."
	case readOnlyCode:
		return "The database is read-only."
	case "53200":
		return "The database is out of memory."
	case "53300":
		return "The database has too many connections."
	case "58030":
		return "The database cannot read or write its disk."
	case "57P01", "57P02", "57P03":
		return "The database is starting or shutting down."
	case "08006":
		return "A node of the database's cluster cannot be reached."
	case "28000", "28P01":
		return "The database refuses Temper's role or password."
	case "40001", "40P01", "55P03":
		return "Other work in the database was in the way."
	}
	_, connect := errors.AsType[*pgconn.ConnectError](err)
	switch {
	case errors.Is(err, errNoStandby):
		return "The database's synchronous standby did not confirm a commit in time."
	case connect:
		return "The database cannot be reached, or takes no writes."
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled), codeOf(err) == "57014":
		return "The database did not answer in time."
	}
	return "The connection to the database broke."
}

// LogOutage logs why Postgres is unavailable, without a line for each request.
func (db *DB) LogOutage(log *slog.Logger, err error) {
	if errors.Is(err, context.Canceled) {
		return // the caller has gone
	}
	cause := Cause(err)
	sometimes, _ := db.logged.LoadOrStore(cause, &rate.Sometimes{Interval: logEvery})
	sometimes.(*rate.Sometimes).Do(func() { log.Error("Postgres is failing requests", "cause", cause, "error", err) })
}

// noteRefusal sees every error that Postgres sends.
func (db *DB) noteRefusal(conn *pgconn.PgConn, refusal *pgconn.PgError) {
	switch refusal.Code {
	case readOnlyCode:
		markReadOnly(conn)
	case diskFullCode:
		db.diskFull.Store(&timedRefusal{refusal, time.Now()})
	}
}

type timedRefusal struct {
	err error
	at  time.Time
}

// Writable says within a second why Postgres would fail a write, or gives nil. Callers that overlap share one answer.
func (db *DB) Writable() error {
	_, err, _ := db.probes.Do("", func() (any, error) {
		ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
		defer cancel()
		if readOnly, err := db.ReadOnly(ctx); err != nil {
			return nil, err
		} else if readOnly {
			return nil, &pgconn.PgError{Severity: "ERROR", Code: readOnlyCode, Message: "the session is read-only"}
		}
		if err := cmp.Or(db.ReachEveryNode(ctx), db.checkDisk(ctx)); err != nil {
			return nil, err
		}
		return nil, db.AwaitStandby(ctx)
	})
	return err
}

// checkDisk holds a disk to be full from a refusal until it takes a new megabyte. Small writes prove nothing, as they fit in pages that exist.
func (db *DB) checkDisk(ctx context.Context) error {
	full := db.diskFull.Load()
	if full == nil {
		return nil
	} else if time.Since(full.at) < fullFor {
		return full.err
	}
	err := db.Transact(ctx, func(tx Tx) error {
		_, err := tx.Conn.Exec(ctx, `CREATE TEMPORARY TABLE room ON COMMIT DROP AS SELECT repeat('x', 1000) FROM generate_series(1, 1000)`)
		return err
	})
	if Unavailable(err) {
		return err
	}
	db.diskFull.CompareAndSwap(full, nil)
	return nil
}
