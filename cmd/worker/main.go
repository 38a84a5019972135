// Command worker tallies new data, and publishes policies and reports.
package main

import "temper/internal/daemon"

func main() {
	var cli struct {
		daemon.Work
		daemon.Logging
	}
	daemon.Main("worker", "Tallies new data, and publishes Temper's policies and reports.", &cli, &cli.Logging)
}
