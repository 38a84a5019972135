package storage

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"temper/internal/experiment"
)

// Role says what a key may do.
type Role string

// The roles.
const (
	Admin   Role = "admin"
	Analyst Role = "analyst"
	Server  Role = "server"
	Client  Role = "client"
)

// SecretHash is all that is stored of a secret.
type SecretHash = [sha256.Size]byte

// HashSecret hashes a key or a session's token. They are random, so a fast hash is enough.
func HashSecret(secret string) SecretHash { return sha256.Sum256([]byte(secret)) }

// Key is an API key, without its secret.
type Key struct {
	ID   int32  `json:"id"`
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Origins lists the pages that may use a client key. Empty means any.
	Origins   []string   `json:"origins"`
	CreatedAt time.Time  `json:"created_at"`
	RevokedAt *time.Time `json:"revoked_at"`
	Hash      []byte     `json:"-"`
}

const keyColumns = `id, name, role, origins, created_at, revoked_at, hash`

// Actor names the key in the audit log.
func (k Key) Actor() string { return fmt.Sprintf("%s (key %d)", k.Name, k.ID) }

func oneKey(ctx context.Context, db querier, sql string, args ...any) (Key, error) {
	keys, err := collect[Key](ctx, db, sql, args...)
	if err != nil {
		return Key{}, err
	}
	if len(keys) == 0 {
		return Key{}, missing(pgx.ErrNoRows, "the key")
	}
	return keys[0], nil
}

// Keys lists all keys, revoked ones too.
func (s *Store) Keys(ctx context.Context) ([]Key, error) {
	return collect[Key](ctx, s.pool, `SELECT `+keyColumns+` FROM api_keys ORDER BY id`)
}

// ActiveKey finds the key with this secret, unless it is revoked.
func (s *Store) ActiveKey(ctx context.Context, secret string) (Key, error) {
	hash := HashSecret(secret)
	return oneKey(ctx, s.pool, `SELECT `+keyColumns+` FROM api_keys WHERE hash = $1 AND revoked_at IS NULL`, hash[:])
}

// changeKeys runs one change to the keys at a time, and tells the allocators.
func (s *Store) changeKeys(ctx context.Context, act Act, action string, change func(pgx.Tx) (Key, error)) (key Key, err error) {
	err = s.transact(ctx, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `UPDATE catalog SET keys_revision = keys_revision + 1`); err != nil {
			return err
		}
		if key, err = change(tx); err != nil {
			return err
		}
		return audit(ctx, tx, act, action, fmt.Sprintf("key:%d", key.ID), key)
	})
	return key, err
}

const insertKey = `INSERT INTO api_keys (name, role, origins, hash, created_at, configured) SELECT $1, $2, coalesce($3::text[], '{}'), $4, $5, $6 `

func keyArgs(act Act, key Key, secret string, configured bool) []any {
	hash := HashSecret(secret)
	return []any{key.Name, key.Role, key.Origins, hash[:], act.At, configured}
}

// CreateKey stores a key with the given name, role and origins.
func (s *Store) CreateKey(ctx context.Context, act Act, key Key, secret string) (Key, error) {
	return s.changeKeys(ctx, act, "key.create", func(tx pgx.Tx) (Key, error) {
		return oneKey(ctx, tx, insertKey+`RETURNING `+keyColumns, keyArgs(act, key, secret, false)...)
	})
}

// CreateFirstKey stores an admin key if no key was ever made, and says whether it did.
func (s *Store) CreateFirstKey(ctx context.Context, act Act, name, secret string) (bool, error) {
	_, err := s.changeKeys(ctx, act, "key.create", func(tx pgx.Tx) (Key, error) {
		return oneKey(ctx, tx, insertKey+`WHERE NOT EXISTS (SELECT FROM api_keys WHERE role = 'admin') RETURNING `+keyColumns,
			keyArgs(act, Key{Name: name, Role: Admin}, secret, false)...)
	})
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// ConfigureAdminKey makes the secret an admin key, in place of the one configured before.
// A secret that is already stored stays as it is, so a revoked one stays revoked.
func (s *Store) ConfigureAdminKey(ctx context.Context, act Act, name, secret string) error {
	_, err := s.changeKeys(ctx, act, "key.create", func(tx pgx.Tx) (Key, error) {
		key, err := oneKey(ctx, tx, insertKey+`ON CONFLICT (hash) DO NOTHING RETURNING `+keyColumns, keyArgs(act, Key{Name: name, Role: Admin}, secret, true)...)
		if err == nil {
			_, err = tx.Exec(ctx, `DELETE FROM api_keys WHERE configured AND id <> $1 AND revoked_at IS NULL`, key.ID)
		}
		return key, err
	})
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// RevokeKey ends a key and its sessions. It refuses the last admin key.
func (s *Store) RevokeKey(ctx context.Context, act Act, id int32) (Key, error) {
	return s.changeKeys(ctx, act, "key.revoke", func(tx pgx.Tx) (Key, error) {
		key, err := oneKey(ctx, tx, `UPDATE api_keys SET revoked_at = coalesce(revoked_at, $2) WHERE id = $1 RETURNING `+keyColumns, id, act.At)
		if err != nil || key.Role != Admin {
			return key, err
		}
		_, err = oneKey(ctx, tx, `SELECT `+keyColumns+` FROM api_keys WHERE role = 'admin' AND revoked_at IS NULL LIMIT 1`)
		if errors.Is(err, ErrNotFound) {
			err = experiment.Conflict("id", "is the last admin key; create another before revoking it")
		}
		return key, err
	})
}

// SetKeyOrigins changes the pages that may use a client key.
func (s *Store) SetKeyOrigins(ctx context.Context, act Act, id int32, origins []string) (Key, error) {
	return s.changeKeys(ctx, act, "key.change", func(tx pgx.Tx) (Key, error) {
		key, err := oneKey(ctx, tx, `UPDATE api_keys SET origins = coalesce($2::text[], '{}') WHERE id = $1 RETURNING `+keyColumns, id, origins)
		if err == nil && key.Role != Client {
			err = experiment.Invalid("origins", "only a client key has origins")
		}
		return key, err
	})
}

// OpenSession lets a token stand for a key until it expires, and clears out expired sessions.
func (s *Store) OpenSession(ctx context.Context, keyID int32, token string, now, expires time.Time) error {
	hash := HashSecret(token)
	_, err := s.pool.Exec(ctx, `
		WITH expired AS (DELETE FROM sessions WHERE expires_at <= $3)
		INSERT INTO sessions (hash, key_id, expires_at) VALUES ($1, $2, $4)`, hash[:], keyID, now, expires)
	return err
}

// SessionKey finds the key that a token stands for, unless the session has expired or the key is revoked.
func (s *Store) SessionKey(ctx context.Context, token string, now time.Time) (Key, error) {
	hash := HashSecret(token)
	return oneKey(ctx, s.pool, `SELECT `+keyColumns+` FROM api_keys
		WHERE id = (SELECT key_id FROM sessions WHERE hash = $1 AND expires_at > $2) AND revoked_at IS NULL`, hash[:], now)
}

// CloseSession ends a session.
func (s *Store) CloseSession(ctx context.Context, token string) error {
	hash := HashSecret(token)
	_, err := s.pool.Exec(ctx, `DELETE FROM sessions WHERE hash = $1`, hash[:])
	return err
}
