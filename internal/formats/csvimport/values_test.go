package csvimport

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// readColumn reads a file whose column x has the cells.
func readColumn(separator string, opts Options, cells ...string) ([]Row, error) {
	lineEnd := `"` + separator + "1\n"
	return read("x"+separator+"y\n\""+strings.Join(cells, lineEnd+`"`)+lineEnd, opts)
}

func readNumbers(separator, decimal string, cells ...string) (numbers []float64, err error) {
	rows, err := readColumn(separator, Options{Columns: Columns{Outcome: "x"}, Numeric: true, Decimal: decimal}, cells...)
	for _, row := range rows {
		numbers = append(numbers, row.Outcome)
	}
	return numbers, err
}

func readTimes(order string, cells ...string) (times []string, err error) {
	rows, err := readColumn(",", Options{Columns: Columns{Outcome: "y", Time: "x"}, DateOrder: order}, cells...)
	for _, row := range rows {
		times = append(times, row.Time.Format(time.RFC3339Nano))
	}
	return times, err
}

func TestNumberSpellings(t *testing.T) {
	for cell, want := range map[string]float64{
		"12": 12, "+12.": 12, ".11019": 0.11019, "-0,5": -0.5, "−3": -3, "0.125": 0.125, "0,125": 0.125, "1234,567": 1234.567,
		"1.5E+03": 1500, "1,234e-2": 0.01234, "1e15": 1e15, "1,234.5": 1234.5, "1.234,5": 1234.5, "1,234,567": 1234567,
		"1.234.567": 1234567, "1 234,5": 1234.5, "1\u202f234": 1234, "1'234.5": 1234.5, "12,34,567": 1234567,
		"$12.50": 12.5, "-$3": -3, "$-3": -3, "12,50 €": 12.5, "(12.50)": -12.5, "($1,200.00)": -1200,
	} {
		got, err := readNumbers(";", "", cell)
		require.NoError(t, err, cell)
		require.Equal(t, []float64{want}, got, cell)
	}
	for want, cells := range map[string][]string{
		"is not a number": {"NaN", "Inf", "-infinity", "0x10", "1_000", "1e", "e5", "1e+-5", ".", ",", "-", "--1", "(-1)", "1,23,4", "1.2.3", "12 34", "1,234 567", "5 kg", "#DIV/0!"},
		"beyond ±1e15":    {"1.1e15", "-2000000000000000", "1e999"},
		"is a percentage": {"5%"},
	} {
		for _, cell := range cells {
			_, err := readNumbers(";", "", cell)
			requireFault(t, err, want)
		}
	}
}

func TestMissingOutcomes(t *testing.T) {
	rows, err := readColumn(",", Options{Columns: Columns{Outcome: "x"}, Numeric: true}, "", "NA", "null", "0")
	require.NoError(t, err)
	require.Equal(t, []Row{{Line: 2, Missing: true}, {Line: 3, Missing: true}, {Line: 4, Missing: true}, {Line: 5}}, rows)
}

func TestTheFileSettlesItsDecimalMark(t *testing.T) {
	for _, c := range []struct {
		separator, decimal, cells string
		want                      []float64
		fault                     string
	}{
		{";", "", "1,234 2 0,5", []float64{1.234, 2, 0.5}, ""},
		{";", "", "1,234 2 0.5", []float64{1234, 2, 0.5}, ""},
		{";", "comma", "1.234", []float64{1234}, ""},
		{";", "point", "1.234 1,234", []float64{1.234, 1234}, ""},
		{",", "", "1.234 2", []float64{1.234, 2}, ""},
		{",", "", "1.234 0,5", []float64{1234, 0.5}, ""},
		{",", "", "1.234 " + strings.Repeat("2 ", maxHeldRows) + "1,234 0.5", slices.Concat([]float64{1.234}, slices.Repeat([]float64{2}, maxHeldRows), []float64{1234, 0.5}), ""},
		{";", "", "1.234 2", nil, `line 2, column "x": "1.234" is ambiguous`},
		{",", "", "2 1,234", nil, `line 3, column "x": "1,234" is ambiguous: it could have a decimal point or a decimal comma, and no value near enough settles which; set decimal (--decimal) to point or comma`},
		{",", "", "1.234 1,234", nil, `line 3, column "x": "1,234" is ambiguous`},
		{";", "", "0.5 0,5", nil, `line 3, column "x": "0,5" has a decimal comma, but "0.5" on line 2 was read with a decimal point`},
		{";", "point", "0,5", nil, "but decimal says a decimal point"},
		{",", "", strings.Repeat("1.234 ", maxHeldRows+1) + "0,5", nil, `but "1.234" on line 2 was read with a decimal point`},
		{";", "", "$5 €5", nil, "another currency"},
	} {
		got, err := readNumbers(c.separator, c.decimal, strings.Fields(c.cells)...)
		if c.fault != "" {
			requireFault(t, err, c.fault)
			continue
		}
		require.NoError(t, err, c.cells)
		require.Equal(t, c.want, got, c.cells)
	}
}

func TestOneColumnKeepsItsDecimalComma(t *testing.T) {
	rows, err := read("y\n1,5\n", Options{Columns: Columns{Outcome: "y"}, Numeric: true})
	require.NoError(t, err)
	require.Equal(t, []Row{{Line: 2, Outcome: 1.5}}, rows)
}

func TestTimeSpellings(t *testing.T) {
	for want, cells := range map[string][]string{
		"2024-01-31T00:00:00Z": {
			"2024-01-31", "2024/1/31", "2024.01.31", "20240131", "31/01/2024", "1/31/2024", "31.01.2024", "31-1-2024", "1/31/24",
			"31 Jan 2024", "31-JAN-24", "31JAN2024", "January 31st, 2024", "Wednesday, 31 January 2024", "2024-Jan-31", "1/31/2024 12:00 AM",
		},
		"2024-01-31T14:30:00Z": {
			"2024-01-31T14:30:00Z", "2024-01-31 14:30", "2024-01-31 14:30:00 UTC", "2024-01-31 15:30:00+01", "2024-01-31T20:00:00+05:30",
			"2024-01-31T09:30:00-0500", "2024-02-01 00:30 GMT+10", "2024-01-31 15:30:00 +0100 CET", "20240131T143000Z", "1/31/2024, 2:30:00\u202fPM",
			"Jan 31, 2024 at 2:30 p.m.", "Wed, 31 Jan 2024 14:30:00 GMT", "Wed Jan 31 14:30:00 UTC 2024", "Wed Jan 31 14:30:00 +0000 2024",
			"Wed Jan 31 2024 15:30:00 GMT+0100 (Central European Standard Time)", "1706711400", "1706711400000",
		},
		"2024-01-31T12:30:00.25Z": {"2024-01-31T12:30:00.250Z", "2024-01-31 12:30:00,25", "31 Jan 2024 12:30:00.25 pm", "1706704200.25", "1706704200250000"},
	} {
		for _, cell := range cells {
			got, err := readTimes("", cell)
			require.NoError(t, err, cell)
			require.Equal(t, []string{want}, got, cell)
		}
	}
	for want, cells := range map[string][]string{
		"is not a date": {
			"", "soon", "2024", "2024-01", "Jan 2024", "14:30", "2023-02-29", "31/02/24", "2024-13-01", "13/13/2024", "1970-01-01", "0001-01-01", "9999-12-31",
			"2024-01-31 24:00", "2024-01-31 14:60", "2024-01-31 14:30 pm", "2024-01-31 14.30", "2024-01-31 14:30+25:00", "2024-01-31 10:00 11:00",
			"2021-10-16T16:00:27.029:Z", "2024013110", "0", "Jan Feb 1 2024",
		},
		`ends in "CST"`:              {"2024-01-31 14:30 CST"},
		"a spreadsheet's day number": {"45322", "45322.6"},
	} {
		for _, cell := range cells {
			_, err := readTimes("", cell)
			requireFault(t, err, want)
		}
	}
}

func TestTheFileSettlesItsDateOrder(t *testing.T) {
	for _, c := range []struct{ order, cells, first, fault string }{
		{"", "01/02/2024 2024-03-04 13/02/2024", "2024-02-01", ""},
		{"", "01/02/2024 02/13/2024", "2024-01-02", ""},
		{"", "02/02/2024", "2024-02-02", ""},
		{"", "1/2/24 1/13/24", "2024-01-02", ""},
		{"dmy", "01/02/24", "2024-02-01", ""},
		{"mdy", "01.02.2024 2024-03-04", "2024-01-02", ""},
		{"", "02/02/2024 01/02/2024", "", `line 3, column "x": "01/02/2024" is ambiguous: it could have the day first or the month first, and no value near enough settles which; set date_order (--date-order) to dmy or mdy`},
		{"", "24/01/31", "", "the day first or the year first"},
		{"", "13/02/2024 02/13/2024", "", `line 3, column "x": "02/13/2024" has the month first, but "13/02/2024" on line 2 was read with the day first`},
		{"mdy", "13/02/2024", "", "but date_order says the month first"},
	} {
		got, err := readTimes(c.order, strings.Fields(c.cells)...)
		if c.fault != "" {
			requireFault(t, err, c.fault)
			continue
		}
		require.NoError(t, err, c.cells)
		require.Equal(t, c.first+"T00:00:00Z", got[0], c.cells)
	}
}

// Short columns are often ambiguous. They may be refused for that, and must never be misread.
func TestFormattedValuesAreReadRightOrCalledAmbiguous(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	layouts := []string{"02/01/2006 15:04", "1/2/2006 3:04 PM", "2.1.06 15:04", "01-02-06 15:04", "06/01/02 15:04", time.RFC1123Z, time.RFC3339, time.ANSIC}
	locales := []string{"en", "de", "fr", "de-CH", "en-IN", "sv"}
	const runs = 2000
	refused := 0
	check := func(want, got any, err error, cells []string) {
		if err != nil {
			requireFault(t, err, "is ambiguous")
			refused++
			return
		}
		require.Equal(t, want, got, "%q", cells)
	}
	for run := range runs {
		printer := message.NewPrinter(language.MustParse(locales[run%len(locales)]))
		var (
			timeCells, numberCells, times []string
			numbers                       []float64
		)
		for range 1 + random.IntN(3) {
			// Up to 2027: a leading short year that cannot be a day is refused as no date at all.
			instant := time.Unix(1e9+random.Int64N(8e8), 0).UTC().Truncate(time.Minute)
			timeCells, times = append(timeCells, instant.Format(layouts[run%len(layouts)])), append(times, instant.Format(time.RFC3339))
			decimals := random.IntN(4)
			number := float64(random.Int64N(2<<random.IntN(30))-500) / []float64{1, 10, 100, 1000}[decimals]
			numberCells, numbers = append(numberCells, printer.Sprintf("%.*f", decimals, number)), append(numbers, number)
		}
		gotTimes, err := readTimes("", timeCells...)
		check(times, gotTimes, err, timeCells)
		gotNumbers, err := readNumbers(";", "", numberCells...)
		check(numbers, gotNumbers, err, numberCells)
	}
	require.Less(t, refused, runs/2)
}
