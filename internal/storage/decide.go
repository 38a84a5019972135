package storage

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"temper/internal/allocation"
	"temper/internal/analysis"
	"temper/internal/experiment"
)

// historyEvery is how often the history gains an entry while the split stands still.
const historyEvery = time.Hour

// progress is what a decision reads of its row in that table.
type progress struct {
	epoch      int32
	recounting bool
}

const progressColumns = `epoch, recount_wanted > recount_done`

func (p *progress) targets() []any { return []any{&p.epoch, &p.recounting} }

// Ref names an experiment.
type Ref struct {
	ID  int32
	Key string
}

// DueDecisions lists the experiments whose tallies have changed, or whose report is due by the clock.
func (s *Store) DueDecisions(ctx context.Context, now time.Time) ([]Ref, error) {
	return collect[Ref](ctx, s.pool, `
		SELECT id, key FROM progress JOIN experiments ON id = experiment_id
		WHERE decide_at <= $1 AND recount_wanted = recount_done ORDER BY decide_at`, now)
}

// DecideIfDue recomputes an experiment's policy and report, unless another
// worker is at it or has done it. A failure is noted for the report's health.
func (s *Store) DecideIfDue(ctx context.Context, id int32, now time.Time) (decided bool, err error) {
	decided, err = s.decideLocked(ctx, id, now, `AND decide_at <= $2 AND recount_wanted = recount_done FOR UPDATE SKIP LOCKED`, now)
	if err != nil && !Unavailable(err) {
		_, noteErr := s.pool.Exec(ctx, `UPDATE progress SET failure = $2 WHERE experiment_id = $1`, id, err.Error())
		err = errors.Join(err, noteErr)
	}
	return decided, err
}

// Decide recomputes an experiment's policy and report, waiting for any worker that is at it.
func (s *Store) Decide(ctx context.Context, id int32, now time.Time) error {
	_, err := s.decideLocked(ctx, id, now, `FOR UPDATE`)
	return err
}

func (s *Store) decideLocked(ctx context.Context, id int32, now time.Time, locking string, args ...any) (decided bool, err error) {
	err = s.transact(ctx, func(tx pgx.Tx) error {
		var standing progress
		err := tx.QueryRow(ctx, `SELECT `+progressColumns+`, set_config('idle_in_transaction_session_timeout', '30s', true)
			FROM progress WHERE experiment_id = $1 `+locking, append([]any{id}, args...)...).Scan(append(standing.targets(), nil)...)
		if errors.Is(err, pgx.ErrNoRows) {
			return nil
		} else if err != nil {
			return err
		}
		r, err := recordByID(ctx, tx, id)
		if err != nil {
			return err
		}
		decided = true
		return decide(ctx, tx, r, standing, now, "")
	})
	return decided, err
}

// decide needs the lock on the experiment's progress. Whatever changes the
// tallies takes that lock too, so no change goes without a later decision.
func decide(ctx context.Context, tx pgx.Tx, r record, standing progress, now time.Time, change string) error {
	situation, err := loadSituation(ctx, tx, r.Experiment, now)
	if err != nil {
		return err
	}
	situation.Change = change
	decision, err := decideSafely(situation)
	if err != nil {
		return err
	}
	if decision.Publish {
		policy := allocation.Policy{Version: int32(len(situation.Policies)) + 1, Split: decision.Split}
		if _, err := tx.Exec(ctx, `INSERT INTO policies (experiment_id, version, split, reason, inputs, created_at) VALUES ($1, $2, $3, $4, $5, $6)`,
			r.ID, policy.Version, policy.Split, decision.Reason, asJSON(decision.Inputs), now); err != nil {
			return err
		}
		if err := publish(ctx, tx, allocation.Publish(r.Experiment, policy, uint64(r.salt), standing.epoch)); err != nil {
			return err
		}
	}
	entry := decision.Report.HistoryEntry()
	if decision.Publish {
		entry.Reason = decision.Reason
	}
	var reviewAt *time.Time
	if !decision.ReviewAt.IsZero() {
		reviewAt = &decision.ReviewAt
	}
	var writes pgx.Batch
	writes.Queue(`
		INSERT INTO history (experiment_id, as_of, entry) SELECT $1, $2, $3
		WHERE $4 OR coalesce((SELECT as_of <= $5 FROM history WHERE experiment_id = $1 ORDER BY id DESC LIMIT 1), true)`,
		r.ID, now, asJSON(entry), decision.Publish, now.Add(-historyEvery))
	// Until a recount ends the tallies may be incomplete, so the last whole report stays.
	if !standing.recounting {
		writes.Queue(`INSERT INTO reports VALUES ($1, $2) ON CONFLICT (experiment_id) DO UPDATE SET report = excluded.report`, r.ID, asJSON(decision.Report))
		writes.Queue(`UPDATE progress SET decide_at = $2, failure = '' WHERE experiment_id = $1`, r.ID, reviewAt)
	}
	return tx.SendBatch(ctx, &writes).Close()
}

// decideSafely keeps a panic in the numerical libraries from taking the other experiments with it.
func decideSafely(situation analysis.Input) (decision analysis.Decision, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the decision panicked: %v", cause)
		}
	}()
	return analysis.Decide(situation)
}

func loadSituation(ctx context.Context, tx pgx.Tx, e experiment.Experiment, now time.Time) (analysis.Input, error) {
	situation := analysis.Input{Experiment: e, Now: now.UTC()}
	ledger, err := loadLedger(ctx, tx, e.ID)
	if err != nil {
		return situation, err
	}
	situation.Tallies = ledger.Tallies(e.Definition)
	if e.Type == experiment.Linear {
		if situation.ImportedPoints, err = importedPoints(ctx, tx, e.ID); err != nil {
			return situation, err
		}
	}
	situation.Policies, err = collect[allocation.Policy](ctx, tx, `SELECT version, split FROM policies WHERE experiment_id = $1 ORDER BY version`, e.ID)
	return situation, err
}
