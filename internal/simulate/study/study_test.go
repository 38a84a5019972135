package study

import (
	"bytes"
	"context"
	"encoding/csv"
	"encoding/xml"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// runStudy also checks what every study owes: progress that rises to the end, and all three outputs.
func runStudy(t *testing.T, name string, scale float64) Result {
	t.Helper()
	var progress []float64
	result, err := Run(t.Context(), name, Options{Seed: 1, Scale: scale, Progress: func(done float64) { progress = append(progress, done) }})
	require.NoError(t, err)
	assert.True(t, slices.IsSorted(progress))
	assert.InDelta(t, 1, progress[max(len(progress)-2, 0)], 1e-9)

	var tables, data, plot bytes.Buffer
	require.NoError(t, result.WriteTables(&tables))
	require.NoError(t, result.WriteCSV(&data))
	require.NoError(t, result.WriteSVG(&plot))
	assert.Contains(t, tables.String(), result.Tables[0].Title)
	records, err := csv.NewReader(&data).ReadAll()
	require.NoError(t, err)
	assert.Equal(t, result.Panels[0].Series[0].Name, records[1][1])
	assert.NoError(t, xml.Unmarshal(plot.Bytes(), new(struct{})))
	assert.Contains(t, plot.String(), result.Panels[1].Title)
	return result
}

// number reads a column of the first row that starts with the given cells.
func number(t *testing.T, table Table, column string, start ...string) float64 {
	t.Helper()
	at := slices.IndexFunc(table.Rows, func(cells []string) bool { return slices.Equal(cells[:len(start)], start) })
	require.Positive(t, at, start)
	value, err := strconv.ParseFloat(table.Rows[at][slices.Index(table.Rows[0], column)], 64)
	require.NoError(t, err)
	return value
}

func TestAllocationStudy(t *testing.T) {
	table := runStudy(t, "allocation", 1).Tables[0]
	assert.InDelta(t, 20, number(t, table, "units on the first arm", "0.1"), 0)
	assert.InDelta(t, 0.218969, number(t, table, "information", "0.1"), 1e-5)
}

func TestCoverageStudy(t *testing.T) {
	tables := runStudy(t, "coverage", 0.4).Tables
	arms, line := tables[0], tables[1]
	assert.InDelta(t, 0.47, number(t, arms, "95% interval", "α = 1, best"), 0.02)
	assert.GreaterOrEqual(t, number(t, arms, "95% interval", "α = 0.05, best"), 0.98)
	assert.Greater(t, number(t, arms, "50% interval", "α = 0.05, best"), number(t, arms, "50% interval", "α = 0.05, random")+0.03)
	for _, noise := range []lineNoise{heavyNoise, unevenNoise} {
		assert.Less(t, number(t, line, "95% interval", noise.name, "α = 1"), 0.85)
		assert.Greater(t, number(t, line, "95% interval", noise.name, "α = 0.1"), 0.95)
	}
}

func TestRegretStudy(t *testing.T) {
	tables := runStudy(t, "regret", 0.04).Tables
	arms, box := tables[0], tables[1]
	assert.InDelta(t, 0.026, number(t, arms, "mean", "largest estimate", "101"), 0.008)
	assert.Less(t, number(t, arms, "mean", "policy search", "10100"), 0.006)
	assert.Less(t, number(t, box, "mean", "policy search"), number(t, box, "mean", "gradient ascent, fresh draws")/2)
}

func TestInformationStudy(t *testing.T) {
	table := runStudy(t, "information", 0.1).Tables[0]
	for model, alpha := range map[string]string{"Arms, overdispersed counts": "0.05", "Line, " + unevenNoise.name: "0.1"} {
		assert.Less(t, number(t, table, "realized", model, alpha), number(t, table, "realized", model, "1"))
		assert.Greater(t, number(t, table, "gain at the truth", model, alpha), number(t, table, "gain at the truth", model, "1"))
	}
}

func TestAStudyStopsWithItsContext(t *testing.T) {
	for _, name := range []string{"coverage", "regret", "information"} {
		ctx, cancel := context.WithCancel(t.Context())
		runs := 0
		_, err := Run(ctx, name, Options{Scale: 1, Progress: func(float64) { runs++; cancel() }})
		require.ErrorIs(t, err, context.Canceled)
		assert.Equal(t, 1, runs)
		cancel()
	}
}
