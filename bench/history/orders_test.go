package main

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnOrderWithNoCustomerIsLeftOut(t *testing.T) {
	path := filepath.Join(t.TempDir(), "orders.csv")
	require.NoError(t, os.WriteFile(path, []byte("customer,time,amount\nann,2024-01-01,5\n,2024-02-01,7\nann,2024-12-01,9\n"), 0o600))
	s, err := readOrders(path, "customer", "time", "amount")
	require.NoError(t, err)
	assert.Len(t, s.orders, 1)
	assert.Equal(t, "2024-01-01", s.first.Format(time.DateOnly))
}
