package storage

import (
	"context"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"
)

// AuditEntry says who changed what.
type AuditEntry struct {
	ID     int64     `json:"id"`
	At     time.Time `json:"at"`
	Actor  string    `json:"actor"`
	Action string    `json:"action"`
	// Subject is an experiment's key, "key:" and a key's id, or empty.
	Subject string         `json:"subject"`
	Detail  jsontext.Value `json:"detail"`
}

// audit shares the change's transaction, so neither exists without the other.
func audit(ctx context.Context, tx pgx.Tx, act Act, action, subject string, detail any) error {
	_, err := tx.Exec(ctx, `INSERT INTO audit (at, actor, action, subject, detail) VALUES ($1, $2, $3, $4, $5)`,
		act.At, act.Actor, action, subject, asJSON(detail))
	return err
}

// Audit lists, oldest first, up to limit entries after the given id. An empty subject means all.
func (s *Store) Audit(ctx context.Context, subject string, after int64, limit int) ([]AuditEntry, error) {
	sql, args := `SELECT id, at, actor, action, subject, detail FROM audit WHERE id > $1`, []any{after, limit}
	if subject != "" {
		sql, args = sql+` AND subject = $3`, append(args, subject)
	}
	entries, err := collect[AuditEntry](ctx, s.pool, sql+` ORDER BY id LIMIT $2`, args...)
	for i := range entries {
		entries[i].At = entries[i].At.UTC()
	}
	return entries, err
}
