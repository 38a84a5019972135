package csvimport

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

var conversions = Options{Columns: Columns{Unit: "user", Arm: "arm", Outcome: "bought"}}

func readAll(source io.Reader, opts Options) ([]Row, error) {
	reader, err := NewReader(source, opts)
	if err != nil {
		return nil, err
	}
	var rows []Row
	for {
		row, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
}

func read(file string, opts Options) ([]Row, error) { return readAll(strings.NewReader(file), opts) }

func requireFault(t *testing.T, err error, want string) {
	t.Helper()
	var fault *Error
	require.ErrorAs(t, err, &fault)
	require.ErrorContains(t, err, want)
}

func TestSavedFormsGiveTheCleanResult(t *testing.T) {
	const clean = "user,note,arm,bought\n7,x,red,1\nü 8,,blue,0\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	require.NoError(t, err)
	for name, form := range map[string]struct {
		file          string
		first, second int
	}{
		"clean":                  {clean, 2, 3},
		"byte-order mark":        {"\ufeff" + clean, 2, 3},
		"UTF-16":                 {utf16, 2, 3},
		"CRLF":                   {strings.ReplaceAll(clean, "\n", "\r\n"), 2, 3},
		"CR":                     {strings.ReplaceAll(clean, "\n", "\r"), 2, 3},
		"no last line end":       {strings.TrimSpace(clean), 2, 3},
		"semicolons":             {"sep=;\n" + strings.ReplaceAll(clean, ",", ";"), 3, 4},
		"title":                  {"\"Spring\" test, by user\n\"unclosed\n\n" + clean, 5, 6},
		"empty rows":             {"user,note,arm,bought\n\n7,x,red,1\n , ,,\n  \nü 8,,blue,0\n,,,\n\n", 3, 6},
		"padding and case":       {" USER , note,Arm\u00a0,\"Bought \"\n 7 , \"x, y\" , \"red\",YES\nü 8,,blue , False\n", 2, 3},
		"line breaks in cells":   {"user,\"long\nnote\",arm,bought\n7,\"a\r\n\"\"b\"\"\",red,true\nü 8,,blue,no\n", 3, 5},
		"other columns' text":    {"user,note,arm,bought\n7,5\" screen,red,t\nü 8,caf\xe9\x00,blue,f\n", 2, 3},
		"separators at the ends": {"user,note,arm,bought\n7,x,red,1,\nü 8,,blue,0,\n", 2, 3},
		"data frame":             {",user,arm,bought\n0,7.0,red,1.0\n1,ü 8,blue,0.000e+00\n", 2, 3},
	} {
		t.Run(name, func(t *testing.T) {
			rows, err := readAll(iotest.OneByteReader(strings.NewReader(form.file)), conversions)
			require.NoError(t, err)
			require.Equal(t, []Row{
				{Line: form.first, Unit: "7", Arm: "red", Outcome: 1},
				{Line: form.second, Unit: "ü 8", Arm: "blue"},
			}, rows)
		})
	}
}

func TestFaultsNameTheirPlaceAndCause(t *testing.T) {
	const header = "user,arm,bought,note\n1,red,1,\n"
	for file, want := range map[string]string{
		"":                                     "the file is empty",
		"title\nuser,arm,buyer\n":              `line 2, column "bought": none of the first 100 lines has all the named columns; this one comes closest, lacks "bought" and has "user", "arm", "buyer"`,
		"user|arm|bought\n":                    "comma, semicolon or tab",
		"PK\x03\x04\x00\x00\xff":               "save the file as CSV UTF-8",
		"user,arm,bought,Bought\n":             `line 1, column "bought": the header has two columns of this name`,
		strings.Repeat("x\n", 100) + header:    "none of the first 100 lines",
		header + "2,red,maybe,\n":              `line 3, column "bought": "maybe" is not an outcome`,
		header + "2,red,2.5,\n":                `"2.5" is not an outcome`,
		header + "2,red,\"0,00 \x80\",\n":      "save the file as CSV UTF-8",
		header + "Total,,1,\n":                 `line 3: "Total" starts the last row`,
		header + "Total,red,1,\n\n":            `line 3: "Total" starts the last row, which looks like totals`,
		header + "2,red,1.000,\n":              `"1.000" is not an outcome`,
		header + "caf\xe9,red,1,\n":            `column "user": "caf\xe9" is not UTF-8`,
		header + "a\x00,red,1,\n":              "control character",
		header + "1.23457E+15,red,1,\n":        "export the column as text",
		header + "\"1,234\",red,1,\n":          "export the column as text",
		header + "1.234,red,1,\n":              "export the column as text",
		header + "2,red\n":                     "line 3: the row that starts \"2\" has 2 of the header's 4 cells",
		header + "2,red,1,a,b\n":               "has 5 cells and the header names 4",
		header + "2,red,0,5,\n":                "has 5 cells and the header names 4",
		header + "2,red,1,\"open\n3,red,1,\n":  "line 3: a quote opens in this row and never closes",
		header + "2,red,1,\"a\n3,red,1,\"b\n4": "line 3: text follows a closing quote",
	} {
		_, err := read(file, conversions)
		requireFault(t, err, want)
	}
}

func TestTotalCanNameAUnitOrAnArm(t *testing.T) {
	for _, file := range []string{"user,arm,bought\ntotal,red,1\n2,red,0\n", "arm,user,bought\nred,1,1\ntotal,2,0\n"} {
		rows, err := read(file, conversions)
		require.NoError(t, err)
		require.Len(t, rows, 2)
	}
}

func TestBadOptions(t *testing.T) {
	outcome := Columns{Outcome: "y"}
	for want, opts := range map[string]Options{
		"set date_order (--date-order) to dmy or mdy": {Columns: outcome, DateOrder: "ymd"},
		"set decimal (--decimal) to point or comma":   {Columns: outcome, Decimal: ","},
		`"Y" is named for two purposes`:               {Columns: Columns{Outcome: "y", Factors: []string{"Y"}}},
	} {
		_, err := read("y\n1\n", opts)
		requireFault(t, err, want)
	}
}

func TestLinearRows(t *testing.T) {
	opts := Options{Columns: Columns{Outcome: "revenue", Time: "day", Factors: []string{"price", "size"}}, Numeric: true}
	rows, err := read("size;day;price;revenue\n1.500;01.02.2024;5;\n2;13.02.2024;7,5;1.234,5\n", opts)
	require.NoError(t, err)
	require.Equal(t, []Row{
		{Line: 2, Missing: true, Time: time.Date(2024, 2, 1, 0, 0, 0, 0, time.UTC), Point: []float64{5, 1500}},
		{Line: 3, Outcome: 1234.5, Time: time.Date(2024, 2, 13, 0, 0, 0, 0, time.UTC), Point: []float64{7.5, 2}},
	}, rows)

	rows, err = read("size,day,price,revenue\n,2024-02-01,5,1\n", opts)
	require.NoError(t, err)
	require.Equal(t, []Row{{Line: 2, NoArm: true}}, rows)
}

func TestFurtherColumnsFollowTheFilesDecimalMark(t *testing.T) {
	opts := Options{Converted: "click", Columns: Columns{
		Outcome: "action", Count: "n", Metrics: []Metric{{"spent", true}, {"back", false}}, Attributes: []Attribute{{"before", true}, {"version", false}},
	}}
	rows, err := read("action;n;spent;back;before;version\nClick;1.200;1.500;yes;2.000;1.200\nview;7;0,5;3;01234;1,5\n;1;1;0;new;\n", opts)
	require.NoError(t, err)
	require.Equal(t, []Row{
		{Line: 2, Outcome: 1, Count: 1200, Metrics: []float64{1500, 1}, Attributes: []string{"2000", "1.200"}},
		{Line: 3, Count: 7, Metrics: []float64{0.5, 3}, Attributes: []string{"01234", "1,5"}},
		{Line: 4, Count: 1, Metrics: []float64{1, 0}, Attributes: []string{"new", ""}},
	}, rows)
}

func TestRowsAcrossBlocks(t *testing.T) {
	const row = "7,\"a\"\"\r\nb\"\u00a0,red,1\r\n"
	// Each byte of a row in turn comes last in the first block.
	for shift := range len(row) {
		title := strings.Repeat("x", blockBytes-50-shift) + "\r\n"
		rows, err := read(title+"user,note,arm,bought\r\n"+strings.Repeat(row, 3), conversions)
		require.NoError(t, err)
		require.Len(t, rows, 3)
		require.Equal(t, Row{Line: 7, Unit: "7", Arm: "red", Outcome: 1}, rows[2])
	}
}

func TestSourceErrorsAreNeverTheEndOfTheFile(t *testing.T) {
	broken := errors.New("connection reset")
	for _, rows := range []int{0, 100_000} {
		for failure, want := range map[error]error{
			broken:                         broken,
			io.ErrUnexpectedEOF:            io.ErrUnexpectedEOF,
			fmt.Errorf("read: %w", io.EOF): io.ErrUnexpectedEOF,
		} {
			file := strings.NewReader("user,arm,bought\n" + strings.Repeat("1,red,1\n", rows))
			_, err := readAll(io.MultiReader(file, iotest.ErrReader(failure)), conversions)
			require.ErrorIs(t, err, want)
		}
	}
}

// endless repeats its text for ever.
type endless struct {
	text string
	read int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.read%len(e.text):])
	e.read += n
	return n, nil
}

func TestEndlessInputIsRefusedEarly(t *testing.T) {
	opts := Options{Columns: Columns{Unit: "user", Outcome: "bought", Time: "day"}}
	const header = "user,bought,day\n"
	for _, c := range []struct{ start, repeated, want string }{
		{"", "x", "line 1: the row is longer than 1 MiB"},
		{"", "\n", "first 100 lines"},
		{header, ",", "line 2: the row has more than 16,384 cells"},
		{header + `"`, "1,1,2024-01-01\n", "line 2: the row is longer than 1 MiB"},
		{header, "1,1,01/02/2024\n", "line 2, column \"day\": \"01/02/2024\" is ambiguous"},
		{header, strings.Repeat("u", 10_000) + ",1,01/02/2024\n", "is ambiguous"},
	} {
		tail := &endless{text: strings.Repeat(c.repeated, 100)}
		_, err := readAll(io.MultiReader(strings.NewReader(c.start), tail), opts)
		requireFault(t, err, c.want)
		require.Less(t, tail.read, maxHeldBytes+maxRowBytes)
	}
}

func TestRowsDoNotKeepTheFileInMemory(t *testing.T) {
	wide := &endless{text: "1,red,1," + strings.Repeat("x", 100_000) + "\n"}
	reader, err := NewReader(io.MultiReader(strings.NewReader("user,arm,bought,note\n"), wide), conversions)
	require.NoError(t, err)
	rows := make([]Row, 500)
	for i := range rows {
		rows[i], err = reader.Next()
		require.NoError(t, err)
	}
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	require.Less(t, memory.HeapAlloc, uint64(wide.read/4))
	runtime.KeepAlive(rows)
}

func BenchmarkReader(b *testing.B) {
	for _, c := range []struct {
		name, header, row string
		opts              Options
	}{
		{"conversions", "user,arm,rounds,seen,bought", "9999861,gate_40,16,FALSE,TRUE", conversions},
		{"dated", "user,arm,day,bought", "0008ef63-77a7-448b-bd1e-075f42c55e39,exposed,2020-07-10T08:30:15.250+02:00,0",
			Options{Columns: Columns{Unit: "user", Arm: "arm", Time: "day", Outcome: "bought"}}},
		{"linear", "user;day;price;size;revenue", "9999861;31.01.2024 08:30;7,5;20;1.234,56",
			Options{Columns: Columns{Unit: "user", Time: "day", Outcome: "revenue", Factors: []string{"price", "size"}}, Numeric: true}},
	} {
		b.Run(c.name, func(b *testing.B) {
			reader, err := NewReader(io.MultiReader(strings.NewReader(c.header+"\n"), &endless{text: strings.Repeat(c.row+"\n", 1000)}), c.opts)
			require.NoError(b, err)
			for b.Loop() {
				if _, err := reader.Next(); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}
