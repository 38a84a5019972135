package csvimport

import (
	"encoding/csv"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func FuzzReader(f *testing.F) {
	f.Add("u,t,x,y\n1,2024-01-31T14:30:00.5+01:00,-1.5e3,\n")
	f.Add("title\r\nU;T;X;Y\r\n\"a\"\"\";1/2/24 2:30 pm;(1.234 €);1\r\n2;Jan 13, 2024;1 234,5;NA")
	f.Add("u\tt\tx\ty\r1\t1706711400\t1,234\t0.5\r2\t20240131T143000Z\t1\t1")
	f.Fuzz(func(t *testing.T, file string) {
		rows, err := read(file, Options{Columns: Columns{Unit: "u", Time: "t", Outcome: "y", Factors: []string{"x"}}, Numeric: true})
		if err != nil {
			requireFault(t, err, ": ")
			require.True(t, utf8.ValidString(err.Error()))
		}
		line := 1
		for _, row := range rows {
			require.Greater(t, row.Line, line)
			line = row.Line
			if row.NoArm {
				continue
			}
			require.True(t, row.Unit != "" && utf8.ValidString(row.Unit))
			require.True(t, math.Abs(row.Outcome) <= maxMagnitude && math.Abs(row.Point[0]) <= maxMagnitude)
			require.InDelta(t, (firstYear+lastYear)/2, row.Time.Year(), (lastYear-firstYear)/2+1)
		}
	})
}

// Whatever the standard library and this package both read, they read alike.
func FuzzAgainstTheStandardLibrary(f *testing.F) {
	f.Add("a,\"b\"\"\n\",c\n1, 2,\n")
	f.Add("-1234.5e-3")
	f.Add("2024-01-31T14:30:00.25-05:30")
	f.Fuzz(func(t *testing.T, text string) {
		if got, _, err := readNumber(source{text: text}); err == nil {
			if want, err := strconv.ParseFloat(text, 64); err == nil {
				require.True(t, got.valid.has(decimalPoint) && got.values[decimalPoint] == want)
			}
		}
		if got, err := readTime(source{text: text}); err == nil {
			if want, err := time.Parse(time.RFC3339, text); err == nil {
				require.Equal(t, want.UTC(), got.values[dayFirst])
			}
		}
		table, err := csv.NewReader(strings.NewReader(text)).ReadAll()
		if err != nil || strings.Contains(text, "\r") {
			return
		}
		records := &recordReader{text: text, complete: true, separator: ','}
		for _, want := range table {
			for i := range want {
				want[i] = trim(want[i])
			}
			if width(want) > 0 {
				got, _, err := records.next()
				require.NoError(t, err)
				require.Equal(t, want, got)
			}
		}
	})
}
