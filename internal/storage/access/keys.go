// Package access stores API keys and the dashboard's sessions.
package access

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"temper/internal/experiment"
	"temper/internal/storage"
	"temper/internal/storage/queries"
)

// Store holds who may do what.
type Store struct{ DB *storage.DB }

// Role says what a key may do.
type Role string

// The roles.
const (
	Admin   Role = "admin"
	Analyst Role = "analyst"
	Server  Role = "server"
	Client  Role = "client"
)

// CheckOrigins refuses to limit a key to some sites, unless it is one for pages.
func (r Role) CheckOrigins() error {
	if r != Client {
		return experiment.Invalid("origins", "only a client key has origins")
	}
	return nil
}

// SecretHash is all that is stored of a secret.
type SecretHash = [sha256.Size]byte

// HashSecret hashes a key or a session's token. They are random, so a fast hash is enough.
func HashSecret(secret string) SecretHash { return sha256.Sum256([]byte(secret)) }

func hashOf(secret string) []byte {
	hash := HashSecret(secret)
	return hash[:]
}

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

// Actor names the key in the audit log.
func (k Key) Actor() string { return fmt.Sprintf("%s (key %d)", k.Name, k.ID) }

func keyOf(row queries.ApiKey) Key {
	return Key{ID: row.ID, Name: row.Name, Role: Role(row.Role), Origins: row.Origins, CreatedAt: row.CreatedAt, RevokedAt: row.RevokedAt, Hash: row.Hash}
}

// One gives the key that a query found, or storage.ErrNotFound.
func One(row queries.ApiKey, err error) (Key, error) {
	return keyOf(row), storage.Missing(err, "the key")
}

// Keys lists all keys, revoked ones too.
func (s Store) Keys(ctx context.Context) ([]Key, error) {
	rows, err := s.DB.Keys(ctx)
	return storage.Each(rows, err, keyOf)
}

// ActiveKey finds the key with this secret, unless it is revoked.
func (s Store) ActiveKey(ctx context.Context, secret string) (Key, error) {
	return One(s.DB.ActiveKey(ctx, hashOf(secret)))
}

// Insert stores a key, and gives storage.ErrNotFound if its secret is stored already.
func Insert(ctx context.Context, tx storage.Tx, key Key, secret string, configured bool) (Key, error) {
	return One(tx.InsertKey(ctx, queries.InsertKeyParams{
		Name: key.Name, Role: string(key.Role), Origins: key.Origins, Hash: hashOf(secret), CreatedAt: key.CreatedAt, Configured: configured,
	}))
}

// OpenSession lets a token stand for a key until it expires, and clears out expired sessions.
func (s Store) OpenSession(ctx context.Context, keyID int32, token string, now, expires time.Time) error {
	return s.DB.OpenSession(ctx, hashOf(token), keyID, expires, now)
}

// SessionKey finds the key that a token stands for, unless the session has expired or the key is revoked.
func (s Store) SessionKey(ctx context.Context, token string, now time.Time) (Key, error) {
	return One(s.DB.SessionKey(ctx, hashOf(token), now))
}

// CloseSession ends a session.
func (s Store) CloseSession(ctx context.Context, token string) error {
	return s.DB.CloseSession(ctx, hashOf(token))
}
