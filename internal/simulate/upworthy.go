package simulate

import (
	"errors"
	"fmt"
	"io"
	"math"

	"temper/internal/formats/csvimport"
)

// ReadUpworthy reads headline tests from a CSV file with the columns test,
// impressions and clicks, one row an arm. Each test becomes a world with its own
// click rates and traffic, which lasts one day with 32 recomputes.
func ReadUpworthy(file io.Reader) ([]World, error) {
	rows, err := csvimport.NewReader(file, csvimport.Options{Columns: csvimport.Columns{Arm: "test", Count: "impressions", Outcome: "clicks"}, Numeric: true})
	if err != nil {
		return nil, err
	}
	var worlds []World
	index := map[string]int{}
	for {
		row, err := rows.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		impressions, clicks := row.Count, row.Outcome
		if row.NoArm {
			return nil, fmt.Errorf("line %d: the row names no test", row.Line)
		} else if row.Missing || !wholeWithin(impressions, 1, math.MaxUint32) || !wholeWithin(clicks, 0, impressions) {
			return nil, fmt.Errorf("line %d: impressions must be a whole number above 0, and clicks one from 0 to that", row.Line)
		}
		if _, seen := index[row.Arm]; !seen {
			index[row.Arm], worlds = len(worlds), append(worlds, World{Days: 1, Recomputes: 32})
		}
		w := &worlds[index[row.Arm]]
		w.Rates, w.Units = append(w.Rates, clicks/impressions), w.Units+int64(impressions)
	}
	if len(worlds) == 0 {
		return nil, errors.New("the file needs a row for each arm below its header")
	}
	for test, i := range index {
		if err := worlds[i].validate(); err != nil {
			return nil, fmt.Errorf("test %s: %w", test, err)
		}
	}
	return worlds, nil
}

func wholeWithin(x, least, most float64) bool { return x == math.Trunc(x) && least <= x && x <= most }
