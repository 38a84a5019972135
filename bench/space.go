package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
)

const memoryLimitMB = 200

// peakMemory reads the allocator's largest resident size since its start.
func (s *site) peakMemory(work, detail string) ([]result, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.allocator.PID()))
	if err != nil {
		return nil, fmt.Errorf("measuring memory needs Linux: %w", err)
	}
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	if _, err := fmt.Sscan(peak, &kibibytes); err != nil {
		return nil, fmt.Errorf("read VmHWM: %w", err)
	}
	megabytes := kibibytes * 1024 / 1e6
	return []result{{work, fmt.Sprintf("%.0f MB", megabytes), fmt.Sprintf("< %d MB", memoryLimitMB), megabytes < memoryLimitMB, detail}}, nil
}

// servingMemory asks for every stored unit, so that a cache without a bound would show.
func (l *lab) servingMemory() ([]result, error) {
	s, err := l.crowdedSite()
	if err != nil {
		return nil, err
	}
	started := time.Now()
	if err := s.withWorker(func() error { return s.assignments(mainExperiment, counted(0)).store(l.ctx, s.stored) }); err != nil {
		return nil, err
	}
	return s.peakMemory(fmt.Sprintf("Allocator's peak memory, %d units", s.stored),
		fmt.Sprintf("each was asked for once, at %.0f a second", float64(s.stored)/time.Since(started).Seconds()))
}

func (l *lab) importMemory() ([]result, error) {
	s, err := l.newSite(0)
	if err != nil {
		return nil, err
	}
	rows := l.scaled(manyUnits)
	file, sink := io.Pipe()
	defer file.Close()
	go func() {
		lines := bufio.NewWriterSize(sink, 64<<10)
		fmt.Fprintln(lines, "unit,arm,bought")
		for i := range rows {
			fmt.Fprintf(lines, "%s,%s,%t\n", numberedID(uint64(i)), arms[i%len(arms)], i%20 == 0)
		}
		sink.CloseWithError(lines.Flush())
	}()
	var imported struct {
		Added int `json:"added"`
	}
	started := time.Now()
	if err := s.administer("/v1/experiments/"+mainExperiment+"/import?unit=unit&outcome=bought", file, &imported); err != nil {
		return nil, err
	}
	took := time.Since(started)
	if imported.Added != rows {
		return nil, fmt.Errorf("the import added %d of %d units", imported.Added, rows)
	}
	if err := s.checkTallied(); err != nil {
		return nil, err
	}
	return s.peakMemory(fmt.Sprintf("Allocator's peak memory, importing %d rows", rows), fmt.Sprintf("stored and reported in %.0f s", took.Seconds()))
}

// diskPerRow gives the figures for sizing a database.
func (l *lab) diskPerRow() (results []result, err error) {
	s, err := l.newSite(0)
	if err != nil {
		return nil, err
	}
	count := l.scaled(200) * batchEvents
	for _, kind := range []struct {
		tables   []string
		requests load
	}{
		{[]string{"assignments"}, s.assignments(mainExperiment, counted(0))},
		// Each event is its unit's first, so it makes a digest too.
		{[]string{"events", "digests"}, s.events(batchEvents, counted(0))},
	} {
		var logStart string
		if err := s.db.QueryRow(l.ctx, `SELECT pg_current_wal_insert_lsn()::text`).Scan(&logStart); err != nil {
			return nil, err
		}
		if err := kind.requests.store(l.ctx, count); err != nil {
			return nil, err
		}
		if _, err := s.catchUp(); err != nil {
			return nil, err
		}
		for _, table := range kind.tables {
			var heap, index, log int
			if err := s.db.QueryRow(l.ctx, `
				SELECT pg_table_size($1::regclass), pg_indexes_size($1::regclass), (pg_current_wal_insert_lsn() - $2::text::pg_lsn)::bigint`,
				table, logStart).Scan(&heap, &index, &log); err != nil {
				return nil, err
			}
			results = append(results, result{
				work: "Disk for a row of " + table, measured: fmt.Sprintf("%d bytes", (heap+index)/count),
				detail: fmt.Sprintf("%d in the table and %d in its index, with ids of %d characters; %d of write-ahead log for %s",
					heap/count, index/count, idLength, log/count, strings.Join(kind.tables, " and ")),
			})
		}
	}
	return results, nil
}
