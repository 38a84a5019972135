package access

import (
	"context"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"temper/internal/storage"
	"temper/internal/storage/queries"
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
	// Deleted says that the subject is an experiment that is gone. Only RecentAudit sets it.
	Deleted bool `json:"-"`
}

func entryOf(row queries.Audit) AuditEntry {
	return AuditEntry{ID: row.ID, At: row.At.UTC(), Actor: row.Actor, Action: row.Action, Subject: row.Subject, Detail: row.Detail}
}

// Audit lists, oldest first, up to limit entries after the given id. An empty subject means all.
func (s Store) Audit(ctx context.Context, subject string, after int64, limit int) ([]AuditEntry, error) {
	rows, err := s.DB.AuditAfter(ctx, after, subject, int64(limit))
	return storage.Each(rows, err, entryOf)
}

// RecentAudit lists the newest first.
func (s Store) RecentAudit(ctx context.Context, subject string, skip, limit int) ([]AuditEntry, error) {
	rows, err := s.DB.RecentAudit(ctx, subject, int64(skip), int64(limit))
	return storage.Each(rows, err, func(row queries.RecentAuditRow) AuditEntry {
		entry := entryOf(row.Audit)
		entry.Deleted = row.Deleted
		return entry
	})
}
