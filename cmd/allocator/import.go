package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"temper/internal/daemon"
	"temper/internal/formats/textreport"
	"temper/internal/service"
	"temper/internal/storage/ingest"
)

// fileFlags holds what both kinds of import take.
type fileFlags struct {
	DateOrder string        `placeholder:"dmy|mdy" help:"How to read a date such as 01/02/2026."`
	Decimal   string        `placeholder:"point|comma" help:"The decimal mark, for a number such as 1,234."`
	Repeat    ingest.Repeat `placeholder:"replace|add" help:"What to do if the file seems to hold an earlier import's data, in place of refusing it."`
	DryRun    bool          `help:"Say what the import would do, and store nothing."`
}

func (f fileFlags) options(file *os.File, unit, time string) service.FileOptions {
	o := service.FileOptions{Unit: unit, Time: time, DateOrder: f.DateOrder, Decimal: f.Decimal, Repeat: f.Repeat, DryRun: f.DryRun}
	if info, err := file.Stat(); err == nil && file != os.Stdin {
		o.File = info.Name()
	}
	return o
}

type importCmd struct {
	daemon.Databases
	Key        string            `arg:"" help:"The experiment."`
	File       *os.File          `arg:"" help:"The CSV file, or - for standard input."`
	Unit       string            `placeholder:"COLUMN" help:"Column of the units' ids. Without it each row is a unit."`
	Arm        string            `placeholder:"COLUMN" help:"Column of the arms' keys; arm by default. Factors' columns bear their names."`
	Outcome    string            `placeholder:"COLUMN" help:"Column of the primary metric. Without it, the outcomes come from the units' events."`
	Time       string            `placeholder:"COLUMN" help:"Column of the dates or times of assignment."`
	Units      string            `placeholder:"COLUMN" help:"Column of how many units a row stands for. Outcomes are then the conversions among them."`
	Metric     map[string]string `placeholder:"NAME=COLUMN" mapsep:"none" help:"Column of a secondary metric. May be repeated."`
	Attributes string            `placeholder:"COLUMN,…" help:"Columns of attributes that the definition names. With --create they are its segments."`
	Converted  string            `placeholder:"WORD" help:"The outcome that means yes, where all others mean no."`
	Conflicts  string            `placeholder:"drop" help:"Leave out units in two arms, and rows with no arm or outcome, in place of refusing the file."`
	Flags      fileFlags         `embed:""`
	Create     bool              `help:"Create the experiment as a draft, with the file's arms, and print its report. With no columns named, guess them."`
	Control    string            `placeholder:"ARM" help:"With --create, the control."`
	Covariates []string          `placeholder:"COLUMN" help:"With --create, columns that predict the outcome."`
}

func (c *importCmd) Run(ctx context.Context) error {
	defer c.File.Close()
	options := service.ImportOptions{
		FileOptions: c.Flags.options(c.File, c.Unit, c.Time),
		Arm:         c.Arm, Outcome: c.Outcome, Units: c.Units, Metrics: c.Metric, Attributes: c.Attributes, Converted: c.Converted, Conflicts: c.Conflicts,
	}
	if c.Create {
		if err := c.describeDraft(&options); err != nil {
			return err
		}
		defer c.File.Close()
	} else if c.Control != "" || len(c.Covariates) > 0 {
		return errors.New("--control and --covariates go with --create; an existing experiment has them in its definition")
	}
	return c.With(ctx, func(backend *daemon.Backend) error {
		progress := showProgress(c.File, "storing")
		options.Counted = progress.counted
		result, err := backend.Import(ctx, cliActor, c.Key, progress, options)
		if progress.end(); err != nil {
			return err
		}
		fmt.Printf("Read %d rows of %d units: %d added, %d updated, %d unchanged.\n", result.Rows, result.Units, result.Added, result.Updated, result.Unchanged)
		if leftOut := service.DescribeLeftOut(result.LeftOut); leftOut != "" {
			fmt.Printf("Left out %s.\n", leftOut)
		}
		if printReceipt(result.ID, result.Receipt); !c.Create || result.DryRun || result.Counting {
			return nil
		}
		e, report, err := backend.Report(ctx, c.Key)
		if err == nil {
			fmt.Print("\n", textreport.Render(e, report))
		}
		return err
	})
}

func printReceipt(id int32, r ingest.Receipt) {
	for _, earlier := range r.Replaced {
		fmt.Printf("It replaces import %d.\n", earlier)
	}
	switch {
	case r.DryRun:
		fmt.Println("This was a dry run, and nothing was stored.")
	case r.Counting:
		fmt.Printf("Stored as import %d. The workers are counting it, and reports give no verdict until they are done.\n", id)
	case id != 0:
		fmt.Printf("Stored as import %d.\n", id)
	}
}
