package main

import (
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"
)

// reads works on a small experiment twice: beside another, and when that other has grown tenfold.
func (s *site) reads() {
	const small, mostGrowth = 200, 1.5
	tasks := []struct {
		name string
		do   func(experiment string)
	}{
		{"Export", func(experiment string) { s.call(http.MethodGet, "/v1/experiments/"+experiment+"/export", "") }},
		{"Recount", func(experiment string) { s.command("recount", experiment) }},
		{"Deletion", func(experiment string) {
			s.call(http.MethodDelete, "/v1/experiments/"+experiment, "")
			s.await("the deletion's end", time.Minute, func() bool { return s.number(`SELECT count(*) FROM deleted_experiments`) == 0 })
		}},
	}
	s.serve()
	s.create(mainExperiment, 100)
	var before, after []readCounts
	others := s.scaled(20_000)
	for _, added := range []int{others, 9 * others} {
		experiment := fmt.Sprint("small-", added)
		s.create(experiment, 100)
		s.populateBuyers(experiment, small)
		s.populateBuyers(mainExperiment, added)
		before, after = after, nil
		for _, task := range tasks {
			if task.name == "Deletion" {
				s.call(http.MethodPatch, "/v1/experiments/"+experiment, `{"state": "stopped"}`)
			}
			s.catchUp()
			// After this, no autovacuum has a reason to add its reads.
			s.exec(`VACUUM ANALYZE`)
			start := s.readSoFar()
			task.do(experiment)
			s.catchUp()
			end := s.readSoFar()
			after = append(after, readCounts{end.rows - start.rows, end.pages - start.pages})
		}
	}
	for i, task := range tasks {
		growth := after[i].rows / before[i].rows
		s.add(result{
			task.name + ": rows read beside ten times the other data", fmt.Sprintf("%.2f times", growth), fmt.Sprintf("≤ %g", mostGrowth), growth <= mostGrowth,
			fmt.Sprintf("%.0f against %.0f rows; %.0f against %.0f pages", after[i].rows, before[i].rows, after[i].pages, before[i].pages),
		})
	}
}

// populateBuyers adds people who each send one event of the metric.
func (s *site) populateBuyers(experiment string, people int) {
	first := s.known
	s.populate(people, s.assignments(experiment))
	s.store(batches(s.fromServer, 100, 100, eachFrom(first)), people)
}

type readCounts struct{ rows, pages float64 }

// readSoFar restarts the programs, since a connection may keep its counts to itself until it ends.
func (s *site) readSoFar() readCounts {
	s.stop(&s.worker, &s.allocator)
	s.db.Reset()
	s.await("connections to end", time.Minute, func() bool {
		return s.number(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()`) == 0
	})
	defer s.serve()
	return readCounts{
		s.number(`SELECT (SELECT sum(seq_tup_read) FROM pg_stat_user_tables) + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes)`),
		s.number(`SELECT sum(heap_blks_hit + heap_blks_read + coalesce(idx_blks_hit + idx_blks_read, 0)) FROM pg_statio_user_tables`),
	}
}

// robot has a client key flood one unit that is in 30 experiments, and then link it.
func (s *site) robot() {
	s.serve()
	robot, user, events := freshNumber(), freshNumber(), s.scaled(1_500_000)
	theRobot := func() uint64 { return robot }
	s.store(s.pages(s.createMany(30, 0)).by(theRobot), 1)
	s.populate(10, s.assignments(mainExperiment))
	s.store(batches(s.fromPage, batchEvents, batchEvents, theRobot), events)
	s.store(s.fromPage("/v1/links", `{"anonymous_id":"`+blank+`","user":"`+blank+`"}`).by(theRobot, func() uint64 { return user }), 1)
	delay := s.timeConversion(idOf(0))
	s.catchUp()
	started := time.Now()
	s.call(http.MethodPost, "/v1/erasures", `{"unit": %q}`, numberedID(user))
	s.catchUp()
	s.add(result{
		work: fmt.Sprintf("Another unit's event to its report, after %d of one unit", events), measured: fmt.Sprintf("%.2f s", delay.Seconds()),
		detail: fmt.Sprintf("erasing the unit took %.1f s", time.Since(started).Seconds()),
	})
	s.checkReport()
}

// regulars are units with a long past, which an edit, one more event each and an export may read again.
func (s *site) regulars() {
	const eventsEach = 400
	people := s.scaled(2500)
	s.open(people)
	next := countFrom(0)
	inTurn := func() uint64 { return idOf(next() % s.known) }
	s.store(batches(s.fromServer, batchEvents, batchEvents, inTurn), people*eventsEach)
	s.catchUp()
	s.call(http.MethodPatch, "/v1/experiments/"+mainExperiment, `{"description": "edited"}`)
	started := time.Now()
	s.store(batches(s.fromServer, 10, 10, inTurn), people)
	s.catchUp()
	took := time.Since(started)
	s.call(http.MethodGet, "/v1/experiments/"+mainExperiment+"/export", "")
	s.add(result{
		work: fmt.Sprintf("Counting one more event each, for %d units with %d", people, eventsEach), measured: fmt.Sprintf("%.2f s", took.Seconds()),
		detail: fmt.Sprintf("their export took %.2f s", (time.Since(started) - took).Seconds()),
	})
	s.checkReport()
}

// idle counts the programs and their connections to Postgres, with ten experiments running.
func (s *site) idle() {
	s.serve()
	s.populate(s.scaled(1000), s.pages(s.createMany(pageExperiments, 3)))
	s.checkReport()
	s.pause(s.Duration)
	before, started := s.processorSeconds(), time.Now()
	s.pause(10 * s.Duration)
	after, seconds := s.processorSeconds(), time.Since(started).Seconds()
	percent, total := map[string]float64{}, 0.0
	for p, used := range after {
		share := 100 * (used - before[p]) / seconds
		percent[p.name] += share
		total += share
	}
	s.add(result{
		"Idle use of one core", fmt.Sprintf("%.2f%%", total), "< 1%", total < 1,
		fmt.Sprintf("allocator %.2f%%, worker %.2f%% and Postgres %.2f%% over %.0f s", percent["allocator"], percent["worker"], percent["postgres"], seconds),
	})
}

type process struct {
	name string
	pid  int
}

func (s *site) processorSeconds() map[process]float64 {
	pids := column[int](s, `
		SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()`)
	if s.err != nil {
		return nil
	}
	seconds := map[process]float64{{"allocator", s.allocator.PID()}: 0, {"worker", s.worker.PID()}: 0}
	for _, pid := range pids {
		seconds[process{"postgres", pid}] = 0
	}
	for p := range seconds {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.pid))
		if err != nil && p.name == "postgres" {
			delete(seconds, p) // its connection has ended since it was listed
		} else if s.ok(err) {
			seconds[p] = s.secondsIn(strings.Fields(string(stat)))
		}
	}
	return seconds
}

// disk gives the figures for sizing a database.
func (s *site) disk() {
	const logged = `SELECT pg_current_wal_insert_lsn() - '0/0'`
	people := s.scaled(knownPeople)
	s.serve()
	s.create(mainExperiment, 100)
	start := s.number(logged)
	s.populateBuyers(mainExperiment, people)
	s.catchUp()
	s.add(result{
		work: "Write-ahead log for a unit with one event", measured: fmt.Sprintf("%.0f bytes", (s.number(logged)-start)/float64(people)),
		detail: "with its share of links, and the page images after one checkpoint",
	})
	for _, table := range []string{"assignments", "links", "events", "outcomes"} {
		rows := s.number(`SELECT count(*) FROM ` + table)
		heap, index := s.number(`SELECT pg_table_size($1::regclass)`, table)/rows, s.number(`SELECT pg_indexes_size($1::regclass)`, table)/rows
		s.add(result{
			work: "Disk for a row of " + table, measured: fmt.Sprintf("%.0f bytes", heap+index),
			detail: fmt.Sprintf("%.0f in the table and %.0f in its indexes; %.1f rows a unit", heap, index, rows/float64(people)),
		})
	}
}

// secondsIn reads from the fields of a process's stat file its processor time, with that of its children that have ended.
func (s *site) secondsIn(stat []string) (seconds float64) {
	const ticksASecond, firstTime, lastTime = 100, 13, 16
	for i := firstTime; i <= lastTime && s.err == nil; i++ {
		ticks, err := strconv.ParseFloat(stat[i], 64)
		s.ok(err)
		seconds += ticks / ticksASecond
	}
	return seconds
}
