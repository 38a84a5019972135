package system

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"syscall"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/serving"
	"temper/internal/testkit/stack"
)

// awaitBlocked gives the Postgres process that waits for a lock on the table.
func (s *site) awaitBlocked(table string) (backend int) {
	s.t.Helper()
	await(s.t, "a write waits for "+table, func() bool {
		backend = query[int](s, `
			SELECT coalesce(min(pid), 0) FROM pg_locks JOIN pg_database ON oid = database
			WHERE datname = current_database() AND relation = $1::regclass AND mode = 'RowExclusiveLock' AND NOT granted`, table)
		return backend != 0
	})
	return backend
}

func TestFaultAllocatorKilled(t *testing.T) {
	inParallel(t)
	s := underLoad(t, layout{allocators: 2, workers: 1})
	for range repeats() {
		s.nodes[0].Kill()
		s.traffic.flow()
		s.replace(s.nodes[0])
		s.traffic.flow()

		// Here they die with statements sent, which Postgres may yet commit with nobody to tell.
		release := hold(t, s.db, `LOCK marks IN EXCLUSIVE MODE`)
		s.awaitBlocked("marks")
		for _, n := range s.nodes {
			n.Kill()
		}
		release()
		for _, n := range s.nodes {
			s.replace(n)
		}
		s.changePolicy()
		s.traffic.flow()
	}
	s.verify()
}

func TestFaultWorkerKilledInMidPass(t *testing.T) {
	inParallel(t)
	s := underLoad(t, layout{allocators: 1, workers: 1})
	for range repeats() {
		// A lock stops the worker between two writes of one transaction: first with
		// outcomes stored and not tallied, and then with a decision half stored.
		for _, point := range []struct{ written, next string }{{"outcomes", "tallies"}, {"history", "reports"}} {
			release := hold(t, s.db, "LOCK "+point.next+" IN EXCLUSIVE MODE")
			backend := s.awaitBlocked(point.next)
			require.True(t, query[bool](s, `
				SELECT EXISTS (
					SELECT FROM pg_locks
					WHERE pid = $1 AND relation = $2::regclass AND mode = 'RowExclusiveLock' AND granted)`,
				backend, point.written), "the worker is not in mid-pass")
			s.running[0].Kill()
			release()
			s.traffic.flow()
			s.startWorkers()
			s.traffic.flow()
		}
	}
	s.verify()
}

var countingPass = regexp.MustCompile(`"rows":[1-9]`)

func TestFaultEitherOfTwoWorkersKilledInABacklog(t *testing.T) {
	inParallel(t)
	s := underLoad(t, layout{allocators: 1, workers: 2})
	for victim := range s.workers {
		s.stopWorkers()
		s.traffic.flow()
		// The lock keeps each step from ending, so the shards that are held show how many run side by side.
		release := hold(t, s.db, `LOCK outcomes IN EXCLUSIVE MODE`)
		s.startWorkers()
		await(t, "more shards are held than the two that one worker takes", func() bool {
			return query[int](s, `SELECT count(*) FROM pg_locks JOIN pg_database ON oid = database
				WHERE datname = current_database() AND relation = 'outcomes'::regclass AND NOT granted`) > 2
		})
		s.running[victim].Kill()
		release()
		s.traffic.pause()
		s.awaitReports()
		require.Regexp(t, countingPass, s.running[1-victim].Output())
		s.running[victim] = s.launch(programs(t).Worker)
		require.NoError(t, s.running[victim].Working())
		s.traffic.resume()
	}
	s.verify()
}

// beginRequest returns once a handler waits for the body. finish sends it, and requires a 200.
func (s *site) beginRequest(n *node, path string, body any) (finish func(into any)) {
	t := s.t
	payload, err := json.Marshal(body)
	require.NoError(t, err)
	conn, err := net.Dial("tcp", *n.address.Load())
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	answers := bufio.NewReader(conn)
	exchange := func(sent []byte, status int) []byte {
		_, err := conn.Write(sent)
		require.NoError(t, err)
		response, err := http.ReadResponse(answers, nil)
		require.NoError(t, err)
		defer response.Body.Close()
		answer, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.Equal(t, status, response.StatusCode, "%s", answer)
		return answer
	}
	exchange(fmt.Appendf(nil, "POST %s HTTP/1.1\r\nHost: temper\r\nAuthorization: Bearer %s\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n",
		path, s.serverKey, len(payload)), http.StatusContinue)
	return func(into any) { require.NoError(t, json.Unmarshal(exchange(payload, http.StatusOK), into)) }
}

func TestFaultRollingRestart(t *testing.T) {
	inParallel(t)
	s := underLoad(t, layout{allocators: 2, workers: 2})
	tr, e := s.traffic, experiments[0]
	for range repeats() {
		for i, n := range s.nodes {
			buyer, _ := tr.assignNew(n, e.key)
			asked, batch := place{e.key, tr.newID(unitPrefix)}, []stack.Event{{ID: tr.newID("event-"), Unit: buyer.unit, Name: e.metric, Value: new(1.0)}}
			tr.record.asking(asked)
			finishAssignment := s.beginRequest(n, assignmentPath(e.key), map[string]string{"unit": asked.unit})
			finishEvents := s.beginRequest(n, "/v1/events", map[string]any{"events": batch})

			n.Signal(syscall.SIGTERM)
			_, err := n.Await(regexp.MustCompile("stopping once"))
			require.NoError(t, err)
			await(t, "new connections are refused", func() bool {
				conn, err := net.Dial("tcp", *n.address.Load())
				return err != nil || conn.Close() != nil
			})
			tr.flow()
			var answer serving.Answer
			finishAssignment(&answer)
			tr.record.answered(asked, answer)
			var receipt stack.Receipt
			finishEvents(&receipt)
			require.Equal(t, 1, receipt.Accepted)
			tr.record.stored(batch)
			require.NoError(t, n.Wait())
			s.replace(n)

			require.NoError(t, s.running[i].Stop())
			s.running[i] = s.launch(programs(t).Worker)
			require.NoError(t, s.running[i].Working())
			tr.flow()
		}
	}
	s.verify()
	t.Logf("%d requests were sent and got no answer", tr.cutOff.Load())
	if *long {
		assert.Zero(t, tr.cutOff.Load())
	}
}
