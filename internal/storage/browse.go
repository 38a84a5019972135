package storage

import (
	"context"
	"time"
)

// The lists in this file are for people, so they put the newest first.

// FindExperiments lists the keys that contain text in any letter case, stopped experiments last.
func (s *Store) FindExperiments(ctx context.Context, text string, skip, limit int) ([]string, error) {
	return column[string](ctx, s.pool, `
		SELECT key FROM experiments WHERE strpos(lower(key), lower($1)) > 0
		ORDER BY stopped_at IS NOT NULL, id DESC OFFSET $2 LIMIT $3`, text, skip, limit)
}

// Move is one version of an experiment's split, and the reason for it.
type Move struct {
	Version int32
	At      time.Time
	Reason  string
}

// RecentMoves lists the versions of an experiment's split.
func (s *Store) RecentMoves(ctx context.Context, experiment int32, skip, limit int) ([]Move, error) {
	return collect[Move](ctx, s.pool, `
		SELECT version, created_at, reason FROM policies WHERE experiment_id = $1 ORDER BY version DESC OFFSET $2 LIMIT $3`, experiment, skip, limit)
}

// RecentAudit lists the audit log. An empty subject means all.
func (s *Store) RecentAudit(ctx context.Context, subject string, skip, limit int) ([]AuditEntry, error) {
	sql, args := `SELECT id, at, actor, action, subject, detail FROM audit`, []any{skip, limit}
	if subject != "" {
		sql, args = sql+` WHERE subject = $3`, append(args, subject)
	}
	return collect[AuditEntry](ctx, s.pool, sql+` ORDER BY id DESC OFFSET $1 LIMIT $2`, args...)
}
