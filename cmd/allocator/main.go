// Command allocator is Temper's API server and its command line.
package main

import "temper/internal/daemon"

// cliActor stands in the audit log for whoever has the database itself.
const cliActor = "command line"

func main() {
	var cli struct {
		daemon.Logging
		Serve        daemon.Serve    `cmd:"" help:"Run the API and the dashboard."`
		Demo         demoCmd         `cmd:"" help:"Run a throwaway service with example experiments and simulated visitors."`
		Import       importCmd       `cmd:"" help:"Import an experiment's units from a CSV file."`
		ImportEvents importEventsCmd `cmd:"" help:"Import events from a CSV file."`
		Imports      importsCmd      `cmd:"" help:"List imports, or undo one."`
		Report       reportCmd       `cmd:"" help:"Print an experiment's report."`
		Keys         keysCmd         `cmd:"" help:"Create, list and revoke API keys."`
		Migrate      migrateCmd      `cmd:"" help:"Bring the database's schema up to date."`
		Distribute   distributeCmd   `cmd:"" help:"Spread the large tables over the nodes of a Citus cluster."`
		Recount      recountCmd      `cmd:"" help:"Rebuild the tallies from the raw rows, and list any difference."`
		Simulate     simulateCmd     `cmd:"" help:"Simulate a test on your own rates and traffic, to see how long it will take."`
		Study        studyCmd        `cmd:"" help:"Rerun one of the studies in the paper on the method."`
	}
	daemon.Main("allocator", "Temper: adaptive A/B tests that stay right on real traffic.", &cli, &cli.Logging)
}
