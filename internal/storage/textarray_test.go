package storage

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/testkit"
)

func TestTextArraysReachPostgresWhole(t *testing.T) {
	store, err := Open(t.Context(), testkit.Database(t))
	require.NoError(t, err)
	defer store.Close()
	for _, texts := range [][]string{{}, {""}, {"NULL", `a,"b"\`, "{é}", ""}} {
		got, err := column[string](t.Context(), store.pool, `SELECT unnest($1::text[])`, texts)
		require.NoError(t, err)
		assert.Equal(t, texts, got)
	}
}
