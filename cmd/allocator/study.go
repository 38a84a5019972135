package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"temper/internal/simulate/study"
)

type studyCmd struct {
	Name  string  `arg:"" enum:"allocation,coverage,regret,information" help:"The study: ${enum}."`
	Out   string  `default:"out" type:"path" help:"Folder for the table, the CSV file and the SVG plot."`
	Scale float64 `default:"1" help:"Multiplies the number of runs, from 0.04 to 1000."`
	Seed  uint64  `default:"1" help:"Seed of the random draws."`
}

func (c studyCmd) Run(ctx context.Context) error {
	if !(c.Scale >= 0.04 && c.Scale <= 1000) {
		return errors.New("--scale must be from 0.04 to 1000")
	}
	if err := os.MkdirAll(c.Out, 0o755); err != nil {
		return err
	}
	const ticks = 1000
	bar := newBar(c.Name, ticks)
	result, err := study.Run(ctx, c.Name, study.Options{Seed: c.Seed, Scale: c.Scale, Progress: func(done float64) { _ = bar.Set(int(done * ticks)) }})
	if err != nil {
		return err
	}
	if err := result.WriteTables(os.Stdout); err != nil {
		return err
	}
	path := filepath.Join(c.Out, c.Name)
	for extension, write := range map[string]func(io.Writer) error{".txt": result.WriteTables, ".csv": result.WriteCSV, ".svg": result.WriteSVG} {
		var content bytes.Buffer
		if err := write(&content); err != nil {
			return err
		}
		if err := os.WriteFile(path+extension, content.Bytes(), 0o644); err != nil {
			return err
		}
	}
	fmt.Fprintf(os.Stderr, "Wrote %[1]s.txt, %[1]s.csv and %[1]s.svg\n", path)
	return nil
}
