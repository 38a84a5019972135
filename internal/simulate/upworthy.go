package simulate

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
)

// ReadUpworthy reads headline tests from a CSV file with the columns test,
// impressions and clicks, one row an arm. Each test becomes a world with its own
// click rates and traffic, which lasts one day with 32 recomputes.
func ReadUpworthy(file io.Reader) ([]World, error) {
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil {
		return nil, err
	}
	if len(rows) < 2 || !slices.Equal(rows[0], []string{"test", "impressions", "clicks"}) {
		return nil, errors.New("the file needs the header test,impressions,clicks and a row for each arm")
	}
	var worlds []World
	index := map[string]int{}
	for i, row := range rows[1:] {
		impressions, impressionsErr := strconv.ParseUint(row[1], 10, 32)
		clicks, clicksErr := strconv.ParseUint(row[2], 10, 32)
		if impressionsErr != nil || clicksErr != nil || impressions == 0 || clicks > impressions {
			return nil, fmt.Errorf("line %d: impressions must be a whole number above 0, and clicks one from 0 to that", i+2)
		}
		if _, seen := index[row[0]]; !seen {
			index[row[0]], worlds = len(worlds), append(worlds, World{Days: 1, Recomputes: 32})
		}
		w := &worlds[index[row[0]]]
		w.Rates, w.Units = append(w.Rates, float64(clicks)/float64(impressions)), w.Units+int64(impressions)
	}
	for test, i := range index {
		if err := worlds[i].validate(); err != nil {
			return nil, fmt.Errorf("test %s: %w", test, err)
		}
	}
	return worlds, nil
}
