package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const importRateTarget = 100_000

// imports loads a warehouse's two tables by the command line, while new units ask for their arms in another experiment.
func (s *site) imports() {
	const warehouse = "warehouse"
	rows := s.scaled(5_000_000)
	s.open(s.scaled(10_000))
	s.call(http.MethodPost, "/v1/experiments", `{"key": %q, "state": "draft", "metric": "order", "window": "7d", "arms": [{"key": "a"}, {"key": "b"}]}`, warehouse)
	start := time.Date(2025, 3, 1, 0, 0, 0, 0, time.UTC)
	// Ids are in no order, and a unit's time follows from its number.
	seenAt := func(person int) time.Time {
		return start.Add(14 * 24 * time.Hour / time.Duration(rows) * time.Duration(person))
	}
	idOfRow := func(person int) string { return numberedID(idOf(uint64(person) + 1<<32)) }

	s.timeImport("exposures", rows, "unit,arm,time", func(w io.Writer, person int) {
		fmt.Fprintf(w, "%s,%c,%s\n", idOfRow(person), 'a'+rand.N(2), seenAt(person).Format(time.RFC3339))
	}, "import", warehouse, "--unit", "unit", "--time", "time")
	buyers, ordered := 0, make([]bool, rows)
	s.timeImport("events", rows, "unit,time,name,id,value", func(w io.Writer, row int) {
		person, name := rand.N(rows), []string{"order", "view", "view", "view", "view"}[row%5]
		if name == "order" && !ordered[person] {
			buyers, ordered[person] = buyers+1, true
		}
		fmt.Fprintf(w, "%s,%s,%s,%d,%.2f\n", idOfRow(person), seenAt(person).Add(time.Hour).Format(time.RFC3339), name, row, 100*rand.Float64())
	}, "import-events", "--id", "id", "--value", "value")
	s.await("the report to hold both files", time.Minute, func() bool {
		units, conversions := s.totals(warehouse)
		return units == float64(rows) && conversions == float64(buyers)
	})
}

// timeImport writes a file, and runs a command on it.
func (s *site) timeImport(kind string, rows int, header string, writeRow func(io.Writer, int), args ...string) {
	path := filepath.Join(s.dir, kind+".csv")
	file, err := os.Create(path)
	if !s.ok(err) {
		return
	}
	defer os.Remove(path)
	w := bufio.NewWriter(file)
	fmt.Fprintln(w, header)
	for row := range rows {
		writeRow(w, row)
	}
	s.ok(w.Flush())
	s.ok(file.Close())

	started := time.Now()
	process := s.start(s.programs.Allocator, append(args, path)...)
	if s.err != nil {
		return
	}
	defer context.AfterFunc(s.ctx, process.Kill)()
	var waits series
	var peakMB float64
	for ; s.err == nil && process.Running(); s.pause(50 * time.Millisecond) {
		peakMB = max(peakMB, peakOfRunning(process.PID()))
		asked := time.Now()
		s.call(http.MethodPost, "/v1/experiments/"+mainExperiment+"/assignments", `{"unit": %q}`, numberedID(freshNumber()))
		waits = append(waits, milliseconds(time.Since(asked)))
	}
	s.ok(process.Wait())
	imported := time.Since(started)
	s.await("the file to be counted", longestRow, func() bool { return s.gauge("temper_worker_backlog_rows") == 0 })
	rate := float64(rows) / imported.Seconds()
	s.add(result{
		fmt.Sprintf("Importing %d %s", rows, kind), fmt.Sprintf("%.0f a second", rate), fmt.Sprintf("≥ %d", importRateTarget), rate >= importRateTarget,
		fmt.Sprintf("the command took %.1f s, which up to a million rows includes counting; all was counted after %.1f s", imported.Seconds(), time.Since(started).Seconds()),
	})
	if len(waits) > 0 {
		s.add(result{"The command's peak memory", fmt.Sprintf("%.0f MB", peakMB), fmt.Sprintf("< %d MB", memoryLimitMB), peakMB < memoryLimitMB, "sampled every 50 ms"})
		s.add(result{work: "An assignment meanwhile", measured: fmt.Sprintf("%.1f ms", waits.median()), detail: fmt.Sprintf("the slowest of %d took %.0f ms", len(waits), slices.Max(waits))})
	}
}

// peakOfRunning gives the most memory that a process has held, in MB, or 0 if it has just ended.
func peakOfRunning(pid int) float64 {
	var probe site
	return probe.figure(probe.proc(pid, "status"), "VmHWM:") * 1024 / 1e6
}
