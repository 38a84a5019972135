package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"temper/internal/experiment"
	"temper/internal/formats/csvimport"
	"temper/internal/importer"
)

// describeDraft reads the file once for its arms and its metrics' types, and leaves it at its start.
func (c *importCmd) describeDraft() error {
	o := &c.Options
	if err := c.spool(); err != nil {
		return err
	}
	progress := showProgress(c.Input, "examining")
	survey, err := csvimport.Examine(progress)
	if progress.end(); err != nil {
		return err
	}
	draft := new(importer.NewExperiment)
	if cmp.Or(c.Unit, c.Arm, c.Outcome, c.Time, c.Units, c.Attributes) == "" && len(c.Metrics) == 0 {
		guess := importer.Propose(survey)
		o.Unit, o.Arm, o.Outcome, o.Time, o.Units, o.Metrics, draft = guess.Unit, guess.Arm, guess.Outcome, guess.Time, guess.Units, guess.Metrics, guess.New
		fmt.Printf("Guessed the columns:%s\n", asFlags(*o, draft.Segments))
		draft.Covariates = c.Covariates
		if unused := importer.UnusedIn(survey, guess); len(unused) > 0 {
			fmt.Printf("Columns not used: %q. To use one, name the columns with flags.\n", unused)
		}
	}
	draft.Segments = append(draft.Segments, experiment.SplitNames(c.Attributes)...)
	draft.Arms, draft.Amounts, draft.Covariates, o.New = importer.ArmsIn(survey, cmp.Or(o.Arm, "arm"), c.Control), importer.AmountsIn(survey, *o), c.Covariates, draft
	switch {
	case len(draft.Arms) == 0:
		return fmt.Errorf("the file has no column %q with arms in it; name it with --arm", cmp.Or(o.Arm, "arm"))
	case c.Control != "" && !strings.EqualFold(draft.Arms[0], c.Control):
		return fmt.Errorf("--control: %q is not one of the file's arms %q", c.Control, draft.Arms)
	}
	_, err = c.Input.Seek(0, io.SeekStart)
	return err
}

// spool copies a pipe to a file that can be read twice.
func (c *importCmd) spool() error {
	if _, err := c.Input.Seek(0, io.SeekStart); err == nil {
		return nil
	}
	copied, err := os.CreateTemp("", "temper-import-")
	if err != nil {
		return err
	}
	_ = os.Remove(copied.Name()) // it lasts while it is open
	_, copyErr := io.Copy(copied, c.Input)
	_, err = copied.Seek(0, io.SeekStart)
	c.Input = copied
	return cmp.Or(copyErr, err)
}

func asFlags(o importer.Options, segments []string) (flags string) {
	add := func(flag, value string) {
		if value != "" {
			flags += fmt.Sprintf(" --%s %q", flag, value)
		}
	}
	add("unit", o.Unit)
	add("arm", o.Arm)
	add("time", o.Time)
	add("units", o.Units)
	add("outcome", o.Outcome)
	for _, name := range slices.Sorted(maps.Keys(o.Metrics)) {
		add("metric", name+"="+o.Metrics[name])
	}
	add("attributes", strings.Join(segments, ","))
	return flags
}
