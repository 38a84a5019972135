package storage

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// replicationKnownFor is how long the server's kind of replication is taken as known. No commit is given up sooner.
const replicationKnownFor = 100 * time.Millisecond

var errNoStandby = errors.New("no synchronous standby confirmed the commit")

type replication struct {
	synchronous bool
	asked       time.Time
}

// AwaitStandby returns once all that has been read is as safe as a commit. It must come before an acknowledgement
// that rests on rows which others wrote: a commit whose wait for the standby was cut short is visible, and a failover
// loses it. A commit of one's own serves as well, since a standby confirms the log in order.
func (db *DB) AwaitStandby(ctx context.Context) error {
	known := db.replication.Load()
	if known == nil || time.Since(known.asked) > replicationKnownFor {
		known = &replication{asked: time.Now()}
		var err error
		known.synchronous, err = db.ReplicatesSynchronously(ctx)
		if err != nil {
			return err
		}
		db.replication.Store(known)
	}
	if !known.synchronous {
		return nil
	}
	err := db.CommitBarrier(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%w: %w", errNoStandby, err)
	}
	return err
}

// failUnconfirmedCommit breaks the connection when someone cancels a commit's wait for the standby.
// Postgres only warns of that, and goes on to report success.
func failUnconfirmedCommit(conn *pgconn.PgConn, notice *pgconn.Notice) {
	if notice.Routine != "SyncRepWaitForLSN" || notice.SeverityUnlocalized != "WARNING" {
		return
	}
	_ = conn.Conn().Close()
	// The success may have been received already.
	for err := error(nil); err == nil; {
		_, err = conn.Frontend().Receive()
	}
}
