package main

import (
	_ "embed"
	"fmt"
	"os"
	"time"
)

//go:embed upgrade.sql
var fillSchema4 string

// upgrade adds millions of units to the tests' dump of schema 4, and times the migration and the counting after it.
func (s *site) upgrade() {
	units := s.scaled(5_000_000)
	dump, err := os.ReadFile("internal/storage/testdata/schema4.sql")
	s.ok(err)
	s.exec(string(dump)+"RESET ALL;"+fmt.Sprintf(fillSchema4, units), `VACUUM ANALYZE`, `CHECKPOINT`)
	const size = `SELECT pg_database_size(current_database()) / 1e9`
	before, started := s.number(size), time.Now()
	s.command("migrate")
	migrating := time.Since(started)
	s.serve()
	s.await("every unit to be reported", longestRow, func() bool {
		reported, _ := s.totals("plain")
		return reported >= float64(units) && s.gauge("temper_worker_backlog_rows") == 0
	})
	counting := time.Since(started) - migrating
	s.add(result{
		work:     fmt.Sprintf("Migrating %d units from schema 4, and counting them again", units),
		measured: fmt.Sprintf("%.0f s, and %.0f s", migrating.Seconds(), counting.Seconds()),
		detail:   fmt.Sprintf("the database went from %.1f to %.1f GB", before, s.number(size)),
	})
}
