package main

import (
	"context"
	"fmt"
	"os"

	"temper/internal/daemon"
	"temper/internal/service"
)

type importEventsCmd struct {
	daemon.Databases
	File       *os.File  `arg:"" help:"The CSV file, or - for standard input."`
	Unit       string    `placeholder:"COLUMN" help:"Column of the units' ids; unit by default."`
	Time       string    `placeholder:"COLUMN" help:"Column of the times; time by default."`
	Name       string    `placeholder:"COLUMN" help:"Column of the events' names; name by default."`
	Event      string    `placeholder:"NAME" help:"The name of all events, where no column has it."`
	ID         string    `placeholder:"COLUMN" help:"Column of the events' ids, such as order numbers."`
	Value      string    `placeholder:"COLUMN" help:"Column of the values."`
	Currency   string    `placeholder:"COLUMN" help:"Column of the values' currencies."`
	Properties string    `placeholder:"COLUMN,…" help:"Columns to keep as properties."`
	Flags      fileFlags `embed:""`
}

func (c *importEventsCmd) Run(ctx context.Context) error {
	defer c.File.Close()
	return c.With(ctx, func(backend *daemon.Backend) error {
		options := service.EventImportOptions{
			FileOptions: c.Flags.options(c.File, c.Unit, c.Time), Name: c.Name, Event: c.Event, ID: c.ID, Value: c.Value, Currency: c.Currency, Properties: c.Properties,
		}
		progress := showProgress(c.File, "storing")
		options.Counted = progress.counted
		result, err := backend.ImportEvents(ctx, cliActor, progress, options)
		if progress.end(); err != nil {
			return err
		}
		fmt.Printf("Read %d events: %d new, %d duplicates.\n", result.Rows, result.Accepted, result.Duplicates)
		printReceipt(result.ID, result.Receipt)
		return nil
	})
}
