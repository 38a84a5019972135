package main

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// postmaster asks a server for the process that all its others descend from.
const postmaster = `SELECT split_part(pg_read_file('postmaster.pid'), chr(10), 1)`

// citus has two installations on a cluster's coordinator take turns: one with plain tables, and one that is distributed.
func (l *lab) citus() ([]result, error) {
	ctx, cancel := context.WithTimeout(l.ctx, longestRow)
	defer cancel()
	var sites [2]*site
	for i, schema := range []string{"bench_plain", "bench_spread"} {
		address, err := url.Parse(l.Citus)
		if err != nil {
			return nil, err
		}
		address.RawQuery = strings.TrimPrefix(address.RawQuery+"&search_path="+schema, "&")
		s := l.newSite(ctx, address)
		if sites[i] = s; s.err != nil {
			return nil, s.err
		}
		defer s.db.Close()
		defer s.stop(&s.worker, &s.allocator)
		if s.exec(`DROP SCHEMA IF EXISTS ` + schema + ` CASCADE`); i == 1 {
			s.command("distribute", fmt.Sprint("--shards=", l.Shards))
		}
		s.open(s.scaled(knownPeople))
	}
	plain, spread := sites[0], sites[1]
	for _, work := range []struct {
		name string
		load func(*site) load
	}{
		{"One known unit", func(s *site) load { return s.assignments(mainExperiment).by(s.anyKnown) }},
		{"One new unit", func(s *site) load { return s.assignments(mainExperiment).by(freshNumber) }},
		{"The same on 512 connections", func(s *site) load { return s.assignments(mainExperiment).by(freshNumber).on(512) }},
		{"One event a request", (*site).loneEvents},
		{"Batches of 1,000 events", (*site).fullBatches},
	} {
		spread.overPlain(plain, work.name, work.load)
	}
	spread.checkReport()
	spread.evenness()
	return spread.results, cmp.Or(plain.err, spread.err)
}

// overPlain also says where the processor time goes, since on one machine the servers compete for it.
func (s *site) overPlain(plain *site, work string, loadOf func(*site) load) {
	var ratios, rates, plainRates series
	var total round
	used := map[string]float64{}
	for range s.Rounds {
		base, _ := plain.sendAndCount(loadOf(plain))
		before := s.serverSeconds()
		r, _ := s.sendAndCount(loadOf(s))
		for server, seconds := range s.serverSeconds() {
			used[server] += seconds - before[server]
		}
		ratios, rates, plainRates = append(ratios, r.rate()/base.rate()), append(rates, r.rate()), append(plainRates, base.rate())
		total.rows, total.failed = total.rows+r.rows, total.failed+r.failed
	}
	s.add(result{
		work: work + ", over plain tables", measured: ratios.String(),
		detail: fmt.Sprintf("%.0f against %.0f a second; for each, %.0f µs of the coordinator and %.0f of the nodes; %d answers did not count",
			rates.median(), plainRates.median(), 1e6*used["coordinator"]/float64(total.rows), 1e6*used["nodes"]/float64(total.rows), total.failed),
	})
}

// serverSeconds gives the processor time that the coordinator, and all nodes together, have used.
func (s *site) serverSeconds() map[string]float64 {
	servers := map[string]string{}
	for name, query := range map[string]string{"coordinator": postmaster, "nodes": `SELECT result FROM run_command_on_workers($$` + postmaster + `$$)`} {
		for _, pid := range column[string](s, query) {
			servers[pid] = name
		}
	}
	const parent = 3
	seconds := map[string]float64{}
	files, err := filepath.Glob("/proc/[0-9]*/stat")
	s.ok(err)
	for _, file := range files {
		// The time of a process that has just ended passes to its parent.
		stat, _ := os.ReadFile(file)
		if fields := strings.Fields(string(stat)); len(fields) > parent {
			if server := cmp.Or(servers[fields[0]], servers[fields[parent]]); server != "" {
				seconds[server] += s.secondsIn(fields)
			}
		}
	}
	return seconds
}

// evenness gives each node's share of the large tables' rows, and of the searches in their indexes.
func (s *site) evenness() {
	for _, of := range []struct{ name, query string }{
		{"rows", `SELECT count(*) FROM %s`},
		{"index searches", `SELECT sum(pg_stat_get_numscans(indexrelid)) FROM pg_index WHERE indrelid = '%s'::regclass`},
	} {
		shares := column[float64](s, `
			SELECT (sum(result::bigint) / sum(sum(result::bigint)) OVER ())::float8
			FROM unnest('{assignments,events,links,outcomes}'::regclass[]) spread, run_command_on_placements(spread, $1) GROUP BY nodename, nodeport`, of.query)
		if s.err != nil {
			return
		}
		const tolerance = 1.1
		s.add(result{
			"The busiest node's " + of.name + ", over the idlest's", strconv.FormatFloat(slices.Max(shares)/slices.Min(shares), 'f', 3, 64),
			fmt.Sprint("≤ ", tolerance), slices.Max(shares) <= tolerance*slices.Min(shares), fmt.Sprintf("shares of %.3f", shares),
		})
	}
}
