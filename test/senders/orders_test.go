package senders_test

import (
	"encoding/csv"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/testkit/stack"
)

var ordersFile = flag.String("orders", "", "a CSV file of invoice, customer, time, country and amount, in which a refund's invoice starts with C")

// invoices reads the file, or makes up rows like its own.
func invoices(t *testing.T) (rows [][]string) {
	if *ordersFile != "" {
		file, err := os.Open(*ordersFile)
		require.NoError(t, err)
		defer file.Close()
		rows, err = csv.NewReader(file).ReadAll()
		require.NoError(t, err)
		return rows[1:]
	}
	random := rand.New(rand.NewPCG(1, 2))
	for invoice := range 600 {
		customer, cents := fmt.Sprint(random.IntN(100)), int64(1e4*random.ExpFloat64()/random.Float64())
		rows = append(rows, []string{fmt.Sprint(invoice), customer, "2011-03-04 10:00:00", "", decimal.New(cents, -2).String()})
		if random.IntN(6) == 0 {
			rows = append(rows, []string{fmt.Sprint("C", invoice), customer, "2011-03-09 10:00:00", "", decimal.New(-cents, -2).String()})
		}
	}
	return rows
}

func TestOrdersAndRefundsSentTwiceAddUpToTheCent(t *testing.T) {
	s := stack.New(t)
	s.Advance(time.Until(time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)))
	s.Create(`{"key": "shop", "metric": "purchase", "type": "value", "arms": [{"key": "a"}, {"key": "b"}],
		"secondary_metrics": [{"metric": "refund", "type": "value"}]}`)
	var events []stack.Event
	want, assigned := map[string]decimal.Decimal{}, map[string]bool{}
	for _, row := range invoices(t) {
		id, isRefund := strings.CutPrefix(row[0], "C")
		name, amount := map[bool]string{false: "purchase", true: "refund"}[isRefund], decimal.RequireFromString(row[4])
		events, want[name] = append(events, stack.Event{ID: id, Unit: row[1], Name: name, Value: new(amount.InexactFloat64()), Time: row[2] + "Z"}), want[name].Add(amount)
		if !assigned[row[1]] {
			assigned[row[1]] = s.Assign("shop", row[1]).Counted
		}
	}
	s.Advance(-time.Until(s.Now()))
	for range 2 {
		for batch := range slices.Chunk(events, 5000) {
			require.Empty(t, s.Send(batch...).Rejected)
		}
		s.Work()
		slices.Reverse(events)
	}

	report := s.FreshReport("shop")
	var purchases, refunds float64
	for i, arm := range report.Arms {
		purchases, refunds = purchases+*arm.UncappedMean*float64(arm.Units), refunds+*report.Secondary[0].Arms[i].UncappedMean*float64(arm.Units)
	}
	t.Logf("%d events of %d customers: purchases of %.2f and refunds of %.2f", len(events), report.Units, purchases, refunds)
	assert.Equal(t, want["purchase"].StringFixed(2), fmt.Sprintf("%.2f", purchases))
	assert.Equal(t, want["refund"].StringFixed(2), fmt.Sprintf("%.2f", refunds))
}
