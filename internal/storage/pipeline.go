package storage

import (
	"context"
	"errors"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"
)

// PipelineDepth is how many commits of assignments may be under way on one connection.
const PipelineDepth = 2

// slowCommit is too long to wait behind. Such commits mostly wait for a disk or a replica, and do better side by side.
const slowCommit = 2 * time.Millisecond

// cancelGap lets a backend reach the next call that it has read, after one was cancelled.
const cancelGap = 100 * time.Millisecond

// pipeline runs statements that give a count, each call in its own transaction.
//
// It keeps one of a pool's connections, and sends a call while Postgres is still
// at the one before, so that Postgres never waits for this process. pgx's own
// pipelines cannot send while they wait for an answer. Whenever that
// connection is missing, full or slow, a call takes another from the pool.
type pipeline struct {
	pool *pgxpool.Pool
	sqls []string

	life   context.Context
	end    context.CancelFunc
	keeper sync.WaitGroup

	// sendMu keeps calls on the wire in the order of waiting. A send may block, so mu is not held for it.
	sendMu sync.Mutex
	mu     sync.Mutex
	kept   bool
	wire   *wire
	// waiting is oldest first. Postgres began on that one at busySince.
	waiting   []chan<- counted
	busySince time.Time
	lastTook  time.Duration
}

type wire struct {
	socket     net.Conn
	statements map[string]*pgconn.StatementDescription
	types      *pgtype.Map
	params     pgx.ExtendedQueryBuilder
	sender     *pgproto3.Frontend
}

type counted struct {
	count int
	err   error
}

func newPipeline(pool *pgxpool.Pool, sqls ...string) *pipeline {
	p := &pipeline{pool: pool, sqls: sqls}
	p.life, p.end = context.WithCancel(context.Background())
	return p
}

func (p *pipeline) close() {
	p.mu.Lock()
	p.end()
	p.mu.Unlock()
	p.keeper.Wait()
}

// count runs one of the statements, and returns once it has committed.
func (p *pipeline) count(ctx context.Context, sql string, args ...any) (int, error) {
	answer := make(chan counted, 1)
	if !p.sendMu.TryLock() {
		return countOn(p.pool, sql)(ctx, args...)
	}
	w := p.join(answer)
	if w == nil {
		p.sendMu.Unlock()
		return countOn(p.pool, sql)(ctx, args...)
	}
	// Closing the socket fails every call on it, and ends a send that blocks.
	defer context.AfterFunc(ctx, w.close)()
	sendErr := w.send(w.statements[sql], args)
	if sendErr != nil {
		w.close()
	}
	p.sendMu.Unlock()
	result := <-answer
	if result.err != nil {
		return 0, errors.Join(result.err, sendErr, ctx.Err())
	}
	return result.count, nil
}

// join queues a call on the wire, or else gives nil.
func (p *pipeline) join(answer chan<- counted) *wire {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.kept && p.life.Err() == nil {
		p.kept = true
		p.keeper.Go(p.keep)
	}
	now := time.Now()
	if len(p.waiting) == 0 {
		p.busySince = now
	} else if len(p.waiting) == PipelineDepth || max(p.lastTook, now.Sub(p.busySince)) >= slowCommit {
		return nil
	}
	if p.wire != nil {
		p.waiting = append(p.waiting, answer)
	}
	return p.wire
}

func (w *wire) close() { _ = w.socket.Close() }

func (w *wire) send(statement *pgconn.StatementDescription, args []any) error {
	if err := w.params.Build(w.types, statement, args); err != nil {
		return err
	}
	w.sender.SendBind(&pgproto3.Bind{PreparedStatement: statement.Name, ParameterFormatCodes: w.params.ParamFormats, Parameters: w.params.ParamValues})
	w.sender.SendExecute(&pgproto3.Execute{})
	w.sender.SendSync(&pgproto3.Sync{})
	return w.sender.Flush()
}

// keep holds a connection until it fails or is old. The next call then starts another keeper.
func (p *pipeline) keep() {
	// Calls meet the same error on the pool.
	_ = p.pool.AcquireFunc(p.life, p.serve)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.kept = false
}

func (p *pipeline) serve(conn *pgxpool.Conn) error {
	// pgx knows nothing of what passes here, so the pool must not use the connection again.
	defer conn.Conn().Close(p.life)
	ctx, cancel := context.WithTimeout(p.life, connectTimeout)
	defer cancel()
	pg := conn.Conn().PgConn()
	w := &wire{socket: pg.Conn(), statements: map[string]*pgconn.StatementDescription{}, types: conn.Conn().TypeMap(), sender: pgproto3.NewFrontend(nil, pg.Conn())}
	for i, sql := range p.sqls {
		statement, err := pg.Prepare(ctx, "pipelined"+strconv.Itoa(i), sql, nil)
		if err != nil {
			return err
		}
		w.statements[sql] = statement
	}
	if err := pg.SyncConn(ctx); err != nil {
		return err
	}
	defer context.AfterFunc(p.life, w.close)()
	p.mu.Lock()
	p.wire = w
	p.mu.Unlock()
	if lifetime := p.pool.Config().MaxConnLifetime; lifetime > 0 {
		defer time.AfterFunc(lifetime, func() { p.retire(w) }).Stop()
	}
	err := p.receive(pgproto3.NewFrontend(w.socket, nil))
	w.close()
	// A backend that waits for a replica would outlive its socket. A cancelled wait looks like a commit, so none is heard now.
	for range p.failAll(err) {
		ctx, cancel := context.WithTimeout(p.life, connectTimeout)
		_ = pg.CancelRequest(ctx)
		cancel()
		time.Sleep(cancelGap)
	}
	return err
}

// retire lets the calls under way finish.
func (p *pipeline) retire(w *wire) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.wire == w {
		if p.wire = nil; len(p.waiting) == 0 {
			w.close()
		}
	}
}

func (p *pipeline) failAll(err error) (failed int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, answer := range p.waiting {
		answer <- counted{err: err}
	}
	failed, p.wire, p.waiting = len(p.waiting), nil, nil
	return failed
}

// receive answers a call only at its end, since the commit comes after its rows and may yet fail.
func (p *pipeline) receive(receiver *pgproto3.Frontend) error {
	var result counted
	for {
		message, err := receiver.Receive()
		if err != nil {
			return err
		}
		switch message := message.(type) {
		case *pgproto3.DataRow:
			result.count, result.err = strconv.Atoi(string(message.Values[0]))
		case *pgproto3.ErrorResponse:
			result.err = pgconn.ErrorResponseToPgError(message)
			// Any other error may last as long as the connection, as on a server that has become a replica.
			if message.Code != lockNotAvailable {
				return result.err
			}
		case *pgproto3.ReadyForQuery:
			if last := p.answerOldest(result); last {
				return nil
			}
			result = counted{}
		}
	}
}

// answerOldest says whether that was the last call of a retired wire.
func (p *pipeline) answerOldest(result counted) (last bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	p.waiting[0] <- result
	p.waiting, p.lastTook, p.busySince = p.waiting[1:], now.Sub(p.busySince), now
	return p.wire == nil && len(p.waiting) == 0
}
