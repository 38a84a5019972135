package counting

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"
)

func TestSumsAgreeWithAPlainListAndSurviveStorage(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var sums Sums
	var plain [12]int64
	for range 3000 {
		// Small amounts of both signs often bring a term back to zero.
		at, amount, times := random.IntN(len(plain)), random.Int64N(3)*500, random.Int64N(5)-2
		sums.addTerm(at, decimal.NewFromInt(amount), times)
		plain[at] += amount * times
		var want []string
		for _, sum := range plain {
			want = append(want, strconv.FormatInt(sum, 10))
		}
		require.Equal(t, strings.Join(want[:len(sums.terms)], ","), sums.Text())
		stored, err := ParseSums(0, strings.Join(append(want, "0.00"), ","))
		require.NoError(t, err)
		stored.Add(&sums, -1)
		require.True(t, stored.IsZero())
	}
}
