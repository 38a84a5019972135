// Package vectors gives tests their reference values.
package vectors

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
)

// Read reads expected values that were worked out by brute force and 40-digit arithmetic.
func Read[Case any](t *testing.T, name string) []Case {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name+".json"))
	require.NoError(t, err)
	var cases []Case
	require.NoError(t, json.Unmarshal(text, &cases, json.MatchCaseInsensitiveNames(true)))
	require.NotEmpty(t, cases)
	return cases
}
