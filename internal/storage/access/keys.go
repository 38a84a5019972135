// Package access stores API keys and the dashboard's sessions.
package access

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"temper/internal/experiment"
	"temper/internal/storage"
	"temper/internal/storage/audit"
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

func oneKey(row queries.ApiKey, err error) (Key, error) {
	return keyOf(row), storage.Missing(err, "the key")
}

// Keys lists all keys, revoked ones too.
func (s Store) Keys(ctx context.Context) ([]Key, error) {
	rows, err := s.DB.Keys(ctx)
	return storage.Each(rows, err, keyOf)
}

// ActiveKey finds the key with this secret, unless it is revoked.
func (s Store) ActiveKey(ctx context.Context, secret string) (Key, error) {
	return oneKey(s.DB.ActiveKey(ctx, hashOf(secret)))
}

// changeKeys runs one change to the keys at a time, and tells the allocators.
func (s Store) changeKeys(ctx context.Context, act storage.Act, action string, change func(storage.Tx) (Key, error)) (key Key, err error) {
	err = s.DB.Transact(ctx, func(tx storage.Tx) error {
		if err := tx.LockKeys(ctx); err != nil {
			return err
		}
		if key, err = change(tx); err != nil {
			return err
		}
		return audit.Note(ctx, tx, act, action, fmt.Sprintf("key:%d", key.ID), key)
	})
	return key, err
}

func insertKey(ctx context.Context, tx storage.Tx, act storage.Act, key Key, secret string, configured bool) (Key, error) {
	return oneKey(tx.InsertKey(ctx, queries.InsertKeyParams{
		Name: key.Name, Role: string(key.Role), Origins: key.Origins, Hash: hashOf(secret), CreatedAt: act.At, Configured: configured,
	}))
}

// CreateKey stores a key with the given name, role and origins.
func (s Store) CreateKey(ctx context.Context, act storage.Act, key Key, secret string) (Key, error) {
	return s.changeKeys(ctx, act, "key.create", func(tx storage.Tx) (Key, error) { return insertKey(ctx, tx, act, key, secret, false) })
}

// CreateFirstKey stores an admin key if none was ever made, and says whether it did.
func (s Store) CreateFirstKey(ctx context.Context, act storage.Act, name, secret string) (bool, error) {
	errNotFirst := errors.New("an admin key exists")
	_, err := s.changeKeys(ctx, act, "key.create", func(tx storage.Tx) (Key, error) {
		if admins, err := tx.CountAdminKeys(ctx); err != nil {
			return Key{}, err
		} else if admins.Ever > 0 {
			return Key{}, errNotFirst
		}
		return insertKey(ctx, tx, act, Key{Name: name, Role: Admin}, secret, false)
	})
	if errors.Is(err, errNotFirst) {
		return false, nil
	}
	return err == nil, err
}

// ConfigureAdminKey makes the secret an admin key, in place of the one configured before.
// A secret that is already stored stays as it is, so a revoked one stays revoked.
func (s Store) ConfigureAdminKey(ctx context.Context, act storage.Act, name, secret string) error {
	_, err := s.changeKeys(ctx, act, "key.create", func(tx storage.Tx) (Key, error) {
		key, err := insertKey(ctx, tx, act, Key{Name: name, Role: Admin}, secret, true)
		if err == nil {
			err = tx.DeleteOtherConfiguredKeys(ctx, key.ID)
		}
		return key, err
	})
	if errors.Is(err, storage.ErrNotFound) {
		return nil
	}
	return err
}

// RevokeKey ends a key and its sessions. It refuses the last admin key.
func (s Store) RevokeKey(ctx context.Context, act storage.Act, id int32) (Key, error) {
	return s.changeKeys(ctx, act, "key.revoke", func(tx storage.Tx) (Key, error) {
		key, err := oneKey(tx.RevokeKey(ctx, act.At, id))
		if err != nil || key.Role != Admin {
			return key, err
		}
		admins, err := tx.CountAdminKeys(ctx)
		if err == nil && admins.Active == 0 {
			err = experiment.Conflict("id", "is the last admin key; create another before revoking it")
		}
		return key, err
	})
}

// SetKeyOrigins changes the pages that may use a client key.
func (s Store) SetKeyOrigins(ctx context.Context, act storage.Act, id int32, origins []string) (Key, error) {
	return s.changeKeys(ctx, act, "key.change", func(tx storage.Tx) (Key, error) {
		key, err := oneKey(tx.SetKeyOrigins(ctx, origins, id))
		return key, cmp.Or(err, key.Role.CheckOrigins())
	})
}

// OpenSession lets a token stand for a key until it expires, and clears out expired sessions.
func (s Store) OpenSession(ctx context.Context, keyID int32, token string, now, expires time.Time) error {
	return s.DB.OpenSession(ctx, hashOf(token), keyID, expires, now)
}

// SessionKey finds the key that a token stands for, unless the session has expired or the key is revoked.
func (s Store) SessionKey(ctx context.Context, token string, now time.Time) (Key, error) {
	return oneKey(s.DB.SessionKey(ctx, hashOf(token), now))
}

// CloseSession ends a session.
func (s Store) CloseSession(ctx context.Context, token string) error {
	return s.DB.CloseSession(ctx, hashOf(token))
}
