package httpapi_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/importer"
	"temper/internal/testkit"
	"temper/internal/testkit/stack"
)

func importsOf(s *stack.Stack, path string) []importer.Listed[importer.Imported] {
	return stack.Decode[map[string][]importer.Listed[importer.Imported]](s.Do(http.MethodGet, path+"/imports", nil).Want(http.StatusOK))["imports"]
}

func undo(s *stack.Stack, id int32) stack.Response {
	return s.Do(http.MethodDelete, fmt.Sprint(button, "/imports/", id), nil)
}

func TestTheSameDataNeverCountTwiceUnasked(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms(""))
	rng := rand.New(rand.NewPCG(7, 8))
	draw := func(firstID int) (rows []string) {
		for id := range 600 {
			rows = append(rows, fmt.Sprintf("%d,2025-01-%02d,%s,%t\n", firstID+id, 1+id%14, []string{"control", "green"}[rng.IntN(2)], rng.IntN(5) == 0))
		}
		return rows
	}
	file := func(rows []string) string { return "id,day,arm,bought\n" + strings.Join(rows, "") }
	rows := draw(0)
	imported(s.Import("button", "outcome=bought", file(rows)))
	reversed := slices.Clone(rows)
	slices.Reverse(reversed)
	for name, again := range map[string]struct{ query, file string }{
		"with its times":       {"&time=day", file(rows)},
		"with its ids":         {"&unit=id", file(rows)},
		"corrected":            {"", strings.Replace(file(rows), "false", "true", 1)},
		"in another order":     {"", file(reversed)},
		"with more rows":       {"", file(append(draw(1000), rows...))},
		"with other spellings": {"&time=day", strings.ReplaceAll(file(rows), "2025-01-", "2025/1/")},
	} {
		assert.Contains(t, s.Import("button", "outcome=bought"+again.query, again.file).Refused(http.StatusConflict).Detail, "import 1,", name)
	}
	assert.Zero(t, imported(s.Import("button", "outcome=bought", file(rows))).Added)
	assert.EqualValues(t, 600, imported(s.Import("button", "outcome=bought", file(draw(2000)))).Added)

	imported(s.Import("button", "outcome=bought&unit=id&repeat=replace", file(rows)))
	assert.EqualValues(t, 600, imported(s.Import("button", "outcome=bought&unit=id&time=day", file(rows))).Updated, "the times are taken")
	assert.Contains(t, string(s.Do(http.MethodGet, button+"/export", nil).Body), ",0,2025-01-14,")
	assert.EqualValues(t, 1200, s.FreshReport("button").Units)
	imported(s.Import("button", "outcome=bought&repeat=add", file(reversed)))
	assert.EqualValues(t, 1800, s.FreshReport("button").Units)
}

func TestUndoingAnyImportLeavesWhatTheOthersGive(t *testing.T) {
	s := stack.New(t)
	definition := `{"key": "button", "metric": "purchase", "goal": "fixed", "segments": ["plan"], ` + refundsAndSpend + `, ` + weights(0, 1) + `}`
	files := []struct{ query, text string }{
		{"&outcome=bought&metric.spend=eur", "id,arm,bought,eur\nlive,green,1,5\na,control,1,7\nb,green,0,0\nc,green,1,2\n"},
		{"&outcome=bought&time=day&attributes=plan", "id,arm,bought,day,plan\nlive,green,0,2025-01-02,pro\na,control,0,2025-01-02,pro\nc,green,1,2025-01-03,free\nd,green,1,2025-01-03,\n"},
		{"&time=day", "id,arm,day\na,control,2025-01-01\ne,green,2025-01-04\nf,green,2025-01-04\n"},
	}
	state := func(key string) (units []string) {
		s.FreshReport(key)
		for line := range strings.Lines(string(s.Do(http.MethodGet, "/v1/experiments/"+key+"/export", nil).Body)) {
			cells := strings.Split(line, ",")
			units = append(units, strings.Join(slices.Concat(cells[:2], cells[9:]), ",")+fmt.Sprint(cells[2] == "0" && cells[3] != "", cells[5]))
			if cells[2] == "0" {
				units = append(units, cells[3])
			}
		}
		return units
	}
	load := func(key string, except int) {
		s.Create(strings.Replace(definition, "button", key, 1))
		s.Assign(key, "live")
		for i, file := range files {
			if i != except {
				imported(s.Import(key, "unit=id"+file.query, file.text))
			}
		}
	}
	for undone := range files {
		with, without := fmt.Sprint("with-", undone), fmt.Sprint("without-", undone)
		load(with, -1)
		load(without, undone)
		require.NotEqual(t, state(without), state(with))
		id := importsOf(s, "/v1/experiments/"+with)[len(files)-1-undone].Summary.ID
		s.Do(http.MethodDelete, fmt.Sprintf("/v1/experiments/%s/imports/%d", without, id), nil).Refused(http.StatusNotFound)
		s.Do(http.MethodDelete, fmt.Sprintf("/v1/experiments/%s/imports/%d", with, id), nil).Want(http.StatusNoContent)
		assert.Equal(t, state(without), state(with), "without file %d", undone)
	}
}

// The import sees neither unit, and waits for neither.
func TestUnitsThatAreAssignedDuringAnImportKeepTheirArms(t *testing.T) {
	s := stack.New(t)
	s.Create(fixedSplit(0, 1))
	var assigning []pgx.Tx
	for _, unit := range []string{"ann", "bob"} {
		tx, err := testkit.Connect(t, s.Options.DatabaseURL).Begin(t.Context())
		require.NoError(t, err)
		_, err = tx.Exec(t.Context(), `INSERT INTO assignments (unit, experiment_id, arm, period, assigned_at, batch) VALUES ($1, 1, 1, 1, now(), 0)`, unit)
		require.NoError(t, err)
		assigning = append(assigning, tx)
	}
	imported(s.Import("button", byUnit, "id,variant,bought\nabe,control,0\nann,green,1\nbob,control,1\n"))
	for _, tx := range assigning {
		_, err := tx.Exec(t.Context(), `INSERT INTO marks (shard, size, units) VALUES (-1, 2, '{ann, bob}')`)
		require.NoError(t, errors.Join(err, tx.Commit(t.Context())))
	}
	assert.Equal(t, "green", s.Assign("button", "bob").Arm)
	green := s.FreshReport("button").Arms[1]
	assert.Equal(t, []int64{2, 2}, []int64{green.Units, *green.Conversions})
	undo(s, importsOf(s, button)[0].Summary.ID).Want(http.StatusNoContent)
	report := s.FreshReport("button")
	assert.Equal(t, []int64{2, 0}, []int64{report.Units, conversions(report)})
}

func TestAnUndoneUnitLosesItsArm(t *testing.T) {
	s := stack.New(t)
	s.Create(fixedSplit(0, 1))
	imported(s.Import("button", byUnit, "id,variant,bought\nann,control,1\n"))
	assert.Equal(t, "control", s.Assign("button", "ann").Arm)
	listed := importsOf(s, button)
	require.Len(t, listed, 1)
	assert.Equal(t, map[string]string{"unit": "id", "arm": "variant", "outcome": "bought"}, listed[0].Summary.Columns)
	undo(s, listed[0].Summary.ID).Want(http.StatusNoContent)
	assert.Zero(t, s.Report("button").Units)
	assert.Equal(t, "green", s.Assign("button", "ann").Arm)
	undo(s, listed[0].Summary.ID).Refused(http.StatusNotFound)

	imported(s.Import("button", byUnit, "id,variant,bought\nbob,control,1\n"))
	s.Patch("button", `{"state": "stopped"}`)
	undo(s, importsOf(s, button)[0].Summary.ID).Refused(http.StatusConflict)
}
