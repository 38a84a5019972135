package system

import (
	"crypto/rand"
	"fmt"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/allocation"
	"temper/internal/analysis"
	"temper/internal/serving"
	"temper/internal/testkit"
	"temper/internal/testkit/program"
	"temper/internal/testkit/stack"
)

const twoArms = `{"key": "checkout", "metric": "purchase", "alpha": 0.5, "arms": [{"key": "control"}, {"key": "green"}]}`

// counted asks until the assignment is stored, since a busy machine may answer from the hash.
func counted(t *testing.T, caller stack.Caller, unit string) (answer serving.Answer) {
	t.Helper()
	await(t, "the assignment is counted", func() bool {
		answer = caller.Assign("checkout", unit)
		return answer.Counted
	})
	return answer
}

func TestTheSplitInRedisMovesAndOnlyNewUnitsFollow(t *testing.T) {
	inParallel(t)
	s := newSite(t, layout{allocators: 1, workers: 1})
	cache, caller := redisClient(t, s.redisURL), s.admin(0).WithKey(s.serverKey)
	s.admin(0).Create(`{"key": "checkout", "metric": "purchase", "arms": [
		{"key": "control", "prior": {"a": 30, "b": 270}}, {"key": "green", "prior": {"a": 1, "b": 1}}, {"key": "blue", "prior": {"a": 8, "b": 72}}]}`)
	await(t, "the first policy is in Redis", func() bool { return s.published(cache, "checkout").Version > 0 })
	first := s.published(cache, "checkout")
	assert.Greater(t, first.Arms[1].Share, first.Arms[0].Share, "the arm that is least known gets most")

	// With the worker stopped, each group of units meets one policy.
	const units = 500
	meet := func(group string, policy allocation.Publication) (answers []serving.Answer) {
		var counts [3]float64
		for i := range units {
			answer := counted(t, caller, fmt.Sprint(unitPrefix, group, i))
			require.Equal(t, policy.Version, answer.PolicyVersion)
			require.Equal(t, arms[policy.Pick(answer.Unit)], answer.Arm)
			counts[slices.Index(arms, answer.Arm)]++
			answers = append(answers, answer)
		}
		for i, arm := range policy.Arms {
			assert.InDelta(t, units*arm.Share, counts[i], 5.5*math.Sqrt(units*arm.Share*(1-arm.Share)), arm.Key)
		}
		return answers
	}
	s.stopWorkers()
	early := meet("early-", first)
	var purchases []stack.Event
	for i := 0; i < units; i += 10 {
		purchases = append(purchases, stack.Event{ID: "order", Unit: early[i].Unit, Name: "purchase"})
	}
	require.Equal(t, len(purchases), caller.Send(purchases...).Accepted)

	s.startWorkers()
	s.awaitReports()
	latest := query[int32](s, `SELECT max(version) FROM policies`)
	await(t, "Redis has the new policy", func() bool { return s.published(cache, "checkout").Version == latest })
	s.stopWorkers()
	await(t, "the allocator has it", func() bool { return caller.Assign("checkout", unitPrefix+rand.Text()).PolicyVersion == latest })
	moved := s.published(cache, "checkout")
	require.Less(t, moved.Arms[1].Share, first.Arms[1].Share-0.03, "the split has moved")
	meet("late-", moved)

	// A new process has no cache to remember them by.
	require.NoError(t, s.nodes[0].Stop())
	s.replace(s.nodes[0])
	wouldMove := 0
	for _, answer := range early {
		require.Equal(t, answer, counted(t, s.admin(0), answer.Unit))
		if arms[moved.Pick(answer.Unit)] != answer.Arm {
			wouldMove++
		}
	}
	assert.Positive(t, wouldMove)
}

var shownKey = regexp.MustCompile(`TEMPER_KEY=(\S+)`)

func servePrivately(t *testing.T, env []string) (*program.Process, stack.Caller) {
	t.Helper()
	process := start(t, programs(t).Allocator, append(env, "TEMPER_LISTEN=127.0.0.1:0", "TEMPER_INTERVAL=100ms", "TEMPER_LOG_LEVEL=debug"), "serve")
	t.Cleanup(func() { _ = process.Stop() })
	address, err := process.Serving()
	require.NoError(t, err)
	return process, stack.NewCaller(t, "http://"+address, "")
}

// pathWithoutRedis keeps a Postgres that can be found by PATH alone.
func pathWithoutRedis(t *testing.T) string {
	dir := t.TempDir()
	if postgres, err := exec.LookPath("postgres"); err == nil {
		require.NoError(t, os.Symlink(postgres, filepath.Join(dir, "postgres")))
	}
	return "PATH=" + dir
}

func TestServeKeepsItsOwnServersAndItsData(t *testing.T) {
	inParallel(t)
	env := []string{"TEMPER_DATA_DIR=" + filepath.Join(t.TempDir(), "data")}
	assert.Contains(t, failedCommand(t, env, "report", "checkout"), "run `allocator serve` first")
	redisIs := func(caller stack.Caller, state string) {
		await(t, "/readyz says that Redis is "+state, func() bool {
			return stack.Decode[readiness](caller.Do(http.MethodGet, "/readyz", nil)) == readiness{true, "up", state}
		})
	}

	first, caller := servePrivately(t, env)
	shown := shownKey.FindStringSubmatch(first.Stdout.String())
	require.NotNil(t, shown, first.Output())
	key := shown[1]
	redisIs(caller, "up")
	caller = caller.WithKey(key)
	caller.Create(twoArms)
	answer := counted(t, caller, unitPrefix+"1")
	purchase := stack.Event{ID: "order", Unit: answer.Unit, Name: "purchase"}
	require.Equal(t, 1, caller.Send(purchase).Accepted)
	assert.Contains(t, command(t, env, "keys", "list"), "first admin", "a command shares the running servers")
	assert.Contains(t, failedCommand(t, append(env, "TEMPER_LISTEN=127.0.0.1:0"), "serve"), "is in use by process")
	first.Kill()

	second, caller := servePrivately(t, append(env, pathWithoutRedis(t)))
	assert.NotRegexp(t, shownKey, second.Output())
	assert.Contains(t, second.Stderr.String(), "running without Redis")
	redisIs(caller, "not_configured")
	caller = caller.WithKey(key)
	assert.Equal(t, answer, counted(t, caller, answer.Unit))
	assert.Equal(t, 1, caller.Send(purchase).Duplicates)
	counted(t, caller, unitPrefix+"2")
	await(t, "the worker inside has counted both units", func() bool { return caller.Report("checkout").Units == 2 })
	require.NoError(t, second.Stop())

	assert.Contains(t, command(t, env, "report", "checkout"), ": 2 units", "a command starts the database by itself")
	logs := first.Stderr.String() + second.Output()
	serverLog, err := os.ReadFile(filepath.Join(strings.TrimPrefix(env[0], "TEMPER_DATA_DIR="), "postgres.log"))
	require.NoError(t, err)
	for _, secret := range []string{key, unitPrefix} {
		assert.NotContains(t, logs+string(serverLog), secret)
	}
}

func TestMigrateAndKeys(t *testing.T) {
	inParallel(t)
	databaseURL := testkit.Database(t)
	env := []string{"DATABASE_URL=" + databaseURL}
	migrated := command(t, env, "migrate")
	assert.Contains(t, migrated, "up to date")
	assert.Equal(t, migrated, command(t, env, "migrate"))
	assert.Contains(t, failedCommand(t, env, "keys", "create", "--role", "owner"), "--role")
	key := strings.TrimSpace(command(t, env, "keys", "create", "--role", "analyst", "--name", "weekly review"))

	s := newSite(t, layout{databaseURL: databaseURL, allocators: 1})
	analyst := s.admin(0).WithKey(key)
	analyst.Do(http.MethodGet, "/v1/experiments", nil).Want(http.StatusOK)
	analyst.Do(http.MethodPost, "/v1/experiments", twoArms).Want(http.StatusForbidden)
	list := command(t, env, "keys", "list")
	assert.Regexp(t, `(?m)^1 +analyst +weekly review `, list)
	assert.NotContains(t, list, key)
	assert.Contains(t, command(t, env, "keys", "revoke", "1"), "is revoked")
	await(t, "the running allocator refuses the key", func() bool {
		return analyst.Do(http.MethodGet, "/v1/experiments", nil).Status == http.StatusUnauthorized
	})
	assert.NotContains(t, s.nodes[0].Output(), key)

	s.exec(`UPDATE temper_migrations SET version = version + 1`)
	assert.Contains(t, failedCommand(t, env, "migrate"), "migrated by a newer Temper")
}

func TestImportReportAndRecount(t *testing.T) {
	inParallel(t)
	s := newSite(t, layout{allocators: 1})
	s.admin(0).Create(twoArms)
	// Each arm has 100 units, of which 10 and 20 convert.
	rows := "id;variant;bought\n"
	for i := range 200 {
		rows += fmt.Sprintf("%s%d;%s;%t\n", unitPrefix, i, arms[i%2], i/2 < 10*(1+i%2))
	}
	importing := func(content string) []string {
		file := filepath.Join(t.TempDir(), "units.csv")
		require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
		return []string{"import", "checkout", file, "--unit", "id", "--arm", "variant", "--outcome", "bought"}
	}
	posteriors := func() (shapes [][2]float64) {
		var report analysis.Report
		require.NoError(t, json.Unmarshal([]byte(command(t, s.env(), "report", "checkout", "--json")), &report))
		for _, arm := range report.Arms {
			shapes = append(shapes, [2]float64{*arm.Posterior.A, *arm.Posterior.B})
		}
		return shapes
	}
	// The prior follows the pooled 30 of 200, and α halves the counts.
	priorMisses := 171.0 / 31
	tempered := [][2]float64{{1 + 5, priorMisses + 45}, {1 + 10, priorMisses + 40}}

	assert.Regexp(t, `line 202.*bought`, failedCommand(t, s.env(), importing(rows+unitPrefix+"x;green;perhaps\n")...))
	assert.Contains(t, command(t, s.env(), importing(rows)...), "200 added, 0 updated, 0 unchanged")
	assert.Contains(t, command(t, s.env(), importing(rows)...), "0 added, 0 updated, 200 unchanged")
	assert.Equal(t, tempered, posteriors())
	assert.Regexp(t, `(?m)^green .* 100 +20`, command(t, s.env(), "report", "checkout"))
	assert.Contains(t, failedCommand(t, s.env(), "report", "chekout"), `"chekout": not found`)

	assert.Equal(t, "checkout: no difference\n", command(t, s.env(), "recount", "--check"))
	s.exec(`UPDATE tallies SET terms[1] = terms[1] + 7 WHERE cardinality(terms) > 0 AND arm = 1`)
	const difference = "stored count 100 and sums [27,20], recounted 100 and [20,20]"
	assert.Contains(t, failedCommand(t, s.env(), "recount", "--check"), difference)
	assert.Contains(t, command(t, s.env(), "recount", "checkout"), difference)
	assert.Equal(t, "checkout: no difference\n", command(t, s.env(), "recount", "--check"))
	assert.Equal(t, tempered, posteriors())

	s.admin(0).Patch("checkout", `{"state": "stopped", "shipped_arm": "green", "rollout_percent": 50}`)
	assert.Equal(t, "checkout: no difference\ncheckout/rollout-1: no difference\n", command(t, s.env(), "recount", "checkout"))
}
