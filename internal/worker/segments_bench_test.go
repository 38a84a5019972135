package worker_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"temper/internal/allocation"
	"temper/internal/counting"
	"temper/internal/decide"
	"temper/internal/experiment"
	"temper/internal/expression"
	"temper/internal/storage/ingest"
	"temper/internal/testkit"
	"temper/internal/testkit/stack"
)

// BenchmarkDecideBySegment times a whole decision, from reading the tallies to storing the report, after a month of
// 112,000 units on 4 arms with 5 attributes of 20 values. Those have 3.2 million combinations.
func BenchmarkDecideBySegment(b *testing.B) {
	for _, kind := range [][2]string{{"conversion", `"type": "conversion"`}, {"value", `"type": "value"`}, {"personalized", `"personalize": true`}} {
		b.Run(kind[0], func(b *testing.B) {
			s := stack.New(b)
			s.Create(`{"key": "many", "metric": "purchase", "goal": "earn", "segments": ["a", "b", "c", "d", "e"], ` + kind[1] +
				`, "arms": [{"key": "0"}, {"key": "1"}, {"key": "2"}, {"key": "3"}]}`)
			rng := rand.New(rand.NewPCG(1, 1))
			var id int32
			for range 56 {
				id = visitBySegment(b, s, rng, 2000)
				s.Advance(experiment.OneDay / 2)
				s.Work()
			}
			for b.Loop() {
				require.NoError(b, decide.Anew(b.Context(), s.Service.Experiments, id, s.Now()))
			}
			var tallies float64
			require.NoError(b, testkit.Connect(b, s.Options.DatabaseURL).QueryRow(b.Context(), `SELECT count(*) FROM tallies`).Scan(&tallies))
			b.ReportMetric(tallies, "tallies")
			b.ReportMetric(float64(s.Report("many").PolicyVersion), "periods")
		})
	}
}

// visitBySegment sends units for whom the best arm goes by the attribute a, and the base rate by b.
func visitBySegment(b *testing.B, s *stack.Stack, rng *rand.Rand, units int) (id int32) {
	policy, err := s.Service.Experiments.Publication(b.Context(), "many")
	require.NoError(b, err)
	var requests []*ingest.AssignmentRequest
	for range units {
		attributes := expression.Fields{}
		for _, name := range policy.Attributes {
			attributes[name] = float64(rng.IntN(20))
		}
		requests = append(requests, &ingest.AssignmentRequest{
			Request: allocation.Request{Unit: fmt.Sprint(rng.Uint64()), Attributes: attributes}, Policies: []*allocation.Publication{policy},
		})
	}
	require.NoError(b, s.Service.Ingest.Assign(b.Context(), requests, func(int32) allocation.Membership { return allocation.Membership{} }, s.Now()))
	var batch ingest.EventBatch
	for _, r := range requests {
		rate := 0.05 + 0.005*r.Attributes["b"].(float64)
		if int32(r.Attributes["a"].(float64))%4 == r.Placements[0].Arm {
			rate *= 1.5
		}
		if rng.Float64() < rate {
			value := math.Round(4000*math.Exp(rng.NormFloat64())) / 100
			batch.Events = append(batch.Events, counting.Event{Unit: r.Unit, ID: "1", Name: "purchase", Value: &value, Time: s.Now()})
		}
	}
	require.NoError(b, s.Service.Ingest.AddEvents(b.Context(), []*ingest.EventBatch{&batch}, s.Now()))
	return policy.ID
}
