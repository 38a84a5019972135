package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"

	"temper/internal/daemon"
	"temper/internal/service"
)

type importCmd struct {
	daemon.Databases
	Key        string   `arg:"" help:"The experiment."`
	File       *os.File `arg:"" help:"The CSV file, or - for standard input."`
	Unit       string   `placeholder:"COLUMN" help:"Column of the units' ids. Without it each row is a unit."`
	Arm        string   `placeholder:"COLUMN" help:"Column of the arms' keys; arm by default. Factors' columns bear their names."`
	Outcome    string   `required:"" placeholder:"COLUMN" help:"Column of the outcomes."`
	Time       string   `placeholder:"COLUMN" help:"Column of the dates or times of assignment."`
	Attributes string   `placeholder:"COLUMN,…" help:"Columns of attributes that the definition names."`
	DateOrder  string   `placeholder:"dmy|mdy" help:"How to read a date such as 01/02/2026."`
	Decimal    string   `placeholder:"point|comma" help:"The decimal mark, for a number such as 1,234."`
}

func (c *importCmd) Run(ctx context.Context) error {
	defer c.File.Close()
	return c.With(ctx, func(backend *daemon.Backend) error { return c.importFile(ctx, backend) })
}

func (c *importCmd) importFile(ctx context.Context, backend *daemon.Backend) error {
	size := int64(-1)
	if info, err := c.File.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		size = info.Size()
	}
	bar := progressbar.NewOptions64(size, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription("importing"),
		progressbar.OptionShowBytes(true), progressbar.OptionThrottle(100*time.Millisecond))
	result, err := backend.Import(ctx, cliActor, c.Key, io.TeeReader(c.File, bar), service.ImportOptions{
		Unit: c.Unit, Arm: c.Arm, Outcome: c.Outcome, Time: c.Time, Attributes: c.Attributes, DateOrder: c.DateOrder, Decimal: c.Decimal,
	})
	fmt.Fprintln(os.Stderr)
	if err != nil {
		return err
	}
	fmt.Printf("Read %d rows of %d units: %d added, %d updated, %d unchanged.\n", result.Rows, result.Units, result.Added, result.Updated, result.Unchanged)
	return nil
}
