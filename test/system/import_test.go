package system

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheCommandLineCreatesListsAndUndoes(t *testing.T) {
	inParallel(t)
	s := newSite(t, layout{allocators: 1})
	file := filepath.Join(t.TempDir(), "daily.csv")
	require.NoError(t, os.WriteFile(file, []byte("segment,visitors,conversions\nnew,90000,5400\noriginal,90000,4500\n"), 0o600))
	created := command(t, s.env(), "import", "spring", file, "--create")
	assert.Contains(t, created, `--arm "segment" --units "visitors" --outcome "conversions"`)
	assert.Regexp(t, `(?s)conversion, draft.*Ship new`, created)
	assert.Regexp(t, `(?m)^1 .* counts +2 +180000 .* daily.csv$`, command(t, s.env(), "imports", "spring"))

	refusal := failedCommand(t, s.env(), "import", "spring", file, "--arm", "segment", "--outcome", "visitors")
	assert.Contains(t, refusal, "never 0")
	assert.NotContains(t, refusal, "\r", "a pipe gets no progress bar")
	assert.Equal(t, 1, strings.Count(command(t, s.env(), "imports", "spring", "--undo", "1"), "\n"))
}
