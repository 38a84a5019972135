// Command history measures what capping and adjusting by history gain, and whether
// the intervals still cover. It counts and decides with the production code.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"text/tabwriter"
	"time"
)

func main() {
	path := flag.String("orders", "", "a CSV file of a shop's orders; without one, only the simulated logins run")
	unit := flag.String("unit", "customer", "the file's column of customers")
	at := flag.String("time", "time", "its column of times")
	value := flag.String("value", "amount", "its column of amounts")
	runs := flag.Int("runs", 1000, "random splits for each row")
	ratios := flag.Bool("ratios", false, "measure order value, and the share of the file's rows that are refunds")
	flag.Parse()
	if err := cmp.Or(define(*ratios), run(*path, *unit, *at, *value, *runs)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(path, unit, at, value string, runs int) error {
	if runs < 1 {
		return fmt.Errorf("--runs must be at least 1, not %d", runs)
	}
	rng, w := rand.New(rand.NewPCG(1, 1)), tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "world\tunits\tmetric\tleft by the cap\tby history\tby both\tcoverage")
	write := func(world string, result result) {
		for _, m := range result.metrics {
			fmt.Fprintf(w, "%s\t%d\t%s\t%.3f\t%.3f\t%.3f\t%.3f\n", world, result.units, m.kind, m.leftByCap, m.leftByHistory, m.leftByCap*m.leftByHistory, m.coverage)
		}
	}
	if path == "" {
		result, err := measure(runs, func() population { return withLogins(rng) })
		if err != nil {
			return err
		}
		write("one arm makes more people log in", result)
		return w.Flush()
	}
	shop, err := readOrders(path, unit, at, value)
	if err != nil {
		return err
	}
	for _, start := range shop.starts() {
		customers := shop.knownAt(start)
		result, err := measure(runs, func() population { return customers.split(rng) })
		if err != nil {
			return err
		}
		write("from "+start.Format(time.DateOnly), result)
	}
	return w.Flush()
}
