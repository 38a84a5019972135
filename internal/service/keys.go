package service

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"temper/internal/experiment"
	"temper/internal/storage"
	"temper/internal/storage/access"
)

const maxOrigins = 100

// KeyRequest describes a key to make.
type KeyRequest struct {
	Name    string      `json:"name"`
	Role    access.Role `json:"role"`
	Origins []string    `json:"origins"`
	// Once, if it is given, is a secret that makes a repeat of this request give the same key.
	Once string `json:"-"`
}

// NewKey is a key with its secret, which is shown only this once.
type NewKey struct {
	access.Key
	Secret string `json:"key"`
}

func newSecret(role access.Role) string {
	return fmt.Sprintf("temper_%s_%s", role, strings.ToLower(rand.Text()))
}

// CreateKey makes a key. One with no name is named after its role.
func (s *Service) CreateKey(ctx context.Context, actor string, request KeyRequest) (NewKey, error) {
	if roles := []access.Role{access.Admin, access.Analyst, access.Server, access.Client}; !slices.Contains(roles, request.Role) {
		return NewKey{}, experiment.Invalid("role", "%.40q is not one of %q", request.Role, roles)
	}
	if request.Name == "" {
		request.Name = string(request.Role)
	}
	if err := experiment.CheckName("name", request.Name); err != nil {
		return NewKey{}, err
	}
	origins, err := normalizeOrigins(request.Origins)
	if len(origins) > 0 {
		err = request.Role.CheckOrigins()
	}
	if err != nil {
		return NewKey{}, err
	}
	secret := newSecret(request.Role)
	if request.Once != "" {
		hash := access.HashSecret(fmt.Sprintf("%q", request))
		secret = fmt.Sprintf("temper_%s_%x", request.Role, hash[:16])
	}
	key, err := s.Access.CreateKey(ctx, s.act(actor), access.Key{Name: request.Name, Role: request.Role, Origins: origins}, secret)
	if request.Once != "" && errors.Is(err, storage.ErrNotFound) {
		key, err = s.Access.ActiveKey(ctx, secret)
	}
	s.propagate(ctx, err)
	return NewKey{key, secret}, err
}

// SetKeyOrigins changes the pages that may use a client key.
func (s *Service) SetKeyOrigins(ctx context.Context, actor string, id int32, origins []string) (access.Key, error) {
	origins, err := normalizeOrigins(origins)
	if err != nil {
		return access.Key{}, err
	}
	key, err := s.Access.SetKeyOrigins(ctx, s.act(actor), id, origins)
	s.propagate(ctx, err)
	return key, err
}

// RevokeKey ends a key and its dashboard sessions.
func (s *Service) RevokeKey(ctx context.Context, actor string, id int32) (access.Key, error) {
	key, err := s.Access.RevokeKey(ctx, s.act(actor), id)
	s.propagate(ctx, err)
	return key, err
}

// EnsureAdminKey stores the configured admin key. With none configured it
// makes one at the first start, and returns its secret.
func (s *Service) EnsureAdminKey(ctx context.Context, configured string) (generated string, err error) {
	act := s.act("start-up")
	if configured != "" {
		return "", s.Access.ConfigureAdminKey(ctx, act, "TEMPER_ADMIN_KEY", configured)
	}
	secret := newSecret(access.Admin)
	if created, err := s.Access.CreateFirstKey(ctx, act, "first admin", secret); !created {
		return "", err
	}
	return secret, nil
}

// normalizeOrigins spells each origin as a browser's Origin header does.
func normalizeOrigins(origins []string) ([]string, error) {
	if len(origins) > maxOrigins {
		return nil, experiment.Invalid("origins", "give at most %d", maxOrigins)
	}
	normalized := make([]string, len(origins))
	for i, origin := range origins {
		u, err := url.Parse(strings.TrimSuffix(strings.ToLower(strings.TrimSpace(origin)), "/"))
		if err != nil || u.Scheme == "" || u.Host == "" || u.String() != u.Scheme+"://"+u.Host || strings.ContainsAny(u.Host, "*,;") {
			return nil, experiment.Invalid(fmt.Sprintf("origins[%d]", i), "%.100q is not an origin; write it like https://shop.example.com", origin)
		}
		defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
		normalized[i] = strings.TrimSuffix(u.String(), defaultPort)
	}
	return normalized, nil
}
