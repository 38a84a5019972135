package httpapi

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPageOfLargeItemsIsWholeAndReadInSmallParts(t *testing.T) {
	type item struct {
		ID   int64
		Text string
	}
	const stored, itemBytes = 60, 100_000
	for query, want := range map[string]struct {
		first, items int
		next         any
	}{"limit=1000": {1, 60, nil}, "limit=60": {1, 60, nil}, "limit=59": {1, 59, "59"}, "limit=4&after=7": {8, 4, "11"}, "after=60": {}} {
		response := httptest.NewRecorder()
		c := echo.New().NewContext(httptest.NewRequest(http.MethodGet, "/?"+query, nil), response)
		read := 0
		require.NoError(t, writeNumberedPage(c, "Items", func(i item) int64 { return i.ID }, func(after int64, limit int) (items []item, _ error) {
			assert.Less(t, (read+limit)*itemBytes-response.Body.Len(), 3*partBytes, "what is held in memory")
			for id := after + 1; id <= stored && len(items) < limit; id++ {
				items = append(items, item{id, strings.Repeat("x", itemBytes)})
			}
			read += limit - 1
			return items, nil
		}))
		var page struct {
			Items []item
			Next  any `json:"next"`
		}
		require.NoError(t, json.Unmarshal(response.Body.Bytes(), &page))
		require.Len(t, page.Items, want.items, query)
		assert.Equal(t, want.next, page.Next, query)
		for i, got := range page.Items {
			assert.EqualValues(t, want.first+i, got.ID)
		}
	}
}
