package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/expression"
	"temper/internal/formats/csvimport"
	"temper/internal/storage/ingest"
)

// maxEventNames is how many names one file may have. More mean that the wrong column was named.
const maxEventNames = 1000

// EventImportOptions names the columns of a file of events.
type EventImportOptions struct {
	FileOptions
	Name, ID, Value, Currency string
	// Event is the name of all events, in a file with no column for it.
	Event string
	// Properties lists columns, with commas between.
	Properties string
}

// ImportEvents stores all of a CSV file's events or none, and brings the reports that read them up to date.
func (s *Service) ImportEvents(ctx context.Context, actor string, file io.Reader, o EventImportOptions) (ingest.ImportedEvents, error) {
	rows, err := openEvents(file, &o, s.Clock())
	if err != nil {
		return ingest.ImportedEvents{}, err
	}
	receipt := o.receipt(map[string]string{"name": o.Name, "id": o.ID, "value": o.Value, "currency": o.Currency, "properties": o.Properties})
	result, readers, err := s.Ingest.ImportEvents(ctx, s.act(actor), rows, o.Repeat, receipt)
	if err == nil {
		result.Counting, err = s.countImport(ctx, result.Rows, o.Counted, readers...)
	}
	return result, err
}

// UndoEventImport deletes the events that a file added.
func (s *Service) UndoEventImport(ctx context.Context, actor string, id int32) error {
	readers, rows, err := s.Ingest.UndoEventImport(ctx, s.act(actor), id)
	if err == nil {
		_, err = s.countImport(ctx, rows, nil, readers...)
	}
	return err
}

// eventRows makes events of a file's rows.
type eventRows struct {
	reader     *csvimport.Reader
	options    *EventImportOptions
	properties []csvimport.Attribute
	now        time.Time
	rows       int64
	names      map[string]int64
	scratch    []byte
}

func openEvents(file io.Reader, o *EventImportOptions, now time.Time) (r *eventRows, err error) {
	if o.Unit, o.Time, o.Event = cmp.Or(o.Unit, "unit"), cmp.Or(o.Time, "time"), strings.TrimSpace(o.Event); o.Event == "" {
		o.Name = cmp.Or(o.Name, "name")
	} else if o.Name != "" {
		return nil, experiment.Invalid("event", "names all of the file's events, so it does not go with name")
	}
	r = &eventRows{options: o, now: now, names: map[string]int64{}}
	for _, column := range experiment.SplitNames(o.Properties) {
		r.properties = append(r.properties, csvimport.Attribute{Column: column, Numbers: true})
	}
	if len(r.properties) > expression.MaxFields {
		return nil, experiment.Invalid("properties", "give at most %d, not %d", expression.MaxFields, len(r.properties))
	} else if err := o.normalize(); err != nil {
		return nil, err
	}
	r.reader, err = csvimport.NewReader(file, csvimport.Options{Numeric: true, DateOrder: o.DateOrder, Decimal: o.Decimal, Columns: csvimport.Columns{
		Unit: o.Unit, Time: o.Time, Name: o.Name, ID: o.ID, Outcome: o.Value, Currency: o.Currency, Attributes: r.properties,
	}})
	if fault, ok := errors.AsType[*csvimport.Error](err); ok && o.Name != "" && fault.Column == strings.TrimSpace(o.Name) {
		fault.Detail += "; for a file of one kind of event, give its name as event (--event) in place of name"
	}
	return r, err
}

func (r *eventRows) Next() (row ingest.EventRow, err error) {
	read, err := r.reader.Next()
	if errors.Is(err, io.EOF) && r.rows == 0 {
		return row, errNoRows
	} else if err != nil {
		return row, err
	}
	row = ingest.EventRow{Line: read.Line, Event: counting.Event{Unit: read.Unit, Name: cmp.Or(r.options.Event, read.Name), ID: read.ID}}
	if !read.Missing && r.options.Value != "" {
		row.Value = new(read.Outcome)
	}
	if read.Currency != "" {
		row.Currency = counting.ParseCurrency(read.Currency)
	}
	if row.Properties, err = fieldsOf(&read, r.properties); err != nil {
		return row, err
	} else if len(row.Properties) > expression.MaxPropertyBytes {
		return row, &csvimport.Error{Line: read.Line, Detail: fmt.Sprintf("the properties are over the limit of %d bytes: name fewer columns", expression.MaxPropertyBytes)}
	}
	// The same row in another export gets the same id.
	if row.Numbered = row.ID == ""; row.Numbered {
		r.scratch = append(appendBits(r.scratch[:0], float64(read.Time.UnixMicro()), read.Outcome), row.Unit...)
		row.ID = "file-" + strconv.FormatUint(xxh3.Hash(r.scratch), 36) + "-"
	}
	// The time is left out here and checked below, since a file's may be older than a sender's is allowed to be.
	if _, err := (counting.Envelope{Received: r.now}).Admit(row.Event); err != nil {
		return row, r.fault(read.Line, err)
	}
	row.Time = read.Time
	r.rows++
	if r.names[row.Name]++; len(r.names) > maxEventNames {
		return row, &csvimport.Error{Line: read.Line, Column: r.options.Name, Detail: fmt.Sprintf("the file has more than %d names of events: name the column that says what happened", maxEventNames)}
	}
	return row, checkPast(&read, r.options.Time, r.now)
}

// fault says where in the file an event's refusal belongs.
func (r *eventRows) fault(line int, err error) error {
	refusal, ok := errors.AsType[*experiment.FieldError](err)
	if !ok {
		return err
	}
	column := map[string]string{"unit": r.options.Unit, "name": r.options.Name, "id": r.options.ID, "value": r.options.Value}[refusal.Field]
	return &csvimport.Error{Line: line, Column: column, Detail: refusal.Error()}
}

func (r *eventRows) Names() map[string]int64 { return r.names }
func (r *eventRows) HasIDs() bool            { return r.options.ID != "" }

func (r *eventRows) Fingerprint() ingest.Fingerprint {
	identity := identityOf(r.options.Unit, r.options.ID)
	if !r.HasIDs() {
		identity = identityOf(r.options.Unit, r.options.Time, r.options.Value)
	}
	return ingest.Fingerprint{Rows: r.rows, Identity: identity, Cells: *r.reader.Sketch()}
}
