package csvexport_test

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/allocation"
	"temper/internal/analysis"
	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/storage/access"
	"temper/internal/testkit"
	"temper/internal/testkit/stack"
)

func TestMain(m *testing.M) { testkit.Main(m) }

type record map[string]string

func (r record) number(t *testing.T, column string) float64 {
	t.Helper()
	x, err := strconv.ParseFloat(r[column], 64)
	require.NoError(t, err, column)
	return x
}

func download(t *testing.T, c stack.Caller, path string) (records []record) {
	t.Helper()
	response := c.Do(http.MethodGet, "/v1/experiments/"+path, nil).Want(http.StatusOK)
	require.Equal(t, "text/csv; charset=utf-8", response.Header.Get("Content-Type"))
	table, err := csv.NewReader(bytes.NewReader(response.Body)).ReadAll()
	require.NoError(t, err)
	for _, cells := range table[1:] {
		r := record{}
		for i, column := range table[0] {
			r[column] = cells[i]
		}
		require.Len(t, r, len(cells), "the columns' names are distinct")
		records = append(records, r)
	}
	return records
}

// runPeriods admits units on three days under three policies, and sends the events that behave gives for each.
func runPeriods(s *stack.Stack, key string, behave func(period int, arm string) []stack.Event) {
	for period, floor := range []float64{0.1, 0.12, 0.14} {
		s.Patch(key, map[string]float64{"min_share": floor})
		var events []stack.Event
		for i := range 150 {
			unit := fmt.Sprint("u", period, "-", i)
			for _, event := range behave(period, s.Assign(key, unit).Arm) {
				event.ID, event.Unit = event.Name, unit
				events = append(events, event)
			}
		}
		s.Send(events...)
		s.Work()
		s.Advance(24 * time.Hour)
	}
}

// recompute makes a report from the file and the definition, with no stored tally.
func recompute(t *testing.T, e experiment.Experiment, units []record, stored analysis.Report) analysis.Report {
	var arms []string
	for _, arm := range e.ServedArms() {
		arms = append(arms, arm.Key)
	}
	input := analysis.Input{Experiment: e, Now: stored.AsOf}
	for version := range stored.PolicyVersion {
		input.Policies = append(input.Policies, allocation.Policy{Version: version + 1, Split: make([]float64, len(arms))})
	}
	// The policy in force may have no unit yet.
	for k, arm := range stored.Arms {
		input.Policies[stored.PolicyVersion-1].Split[k] = arm.Share
	}
	tallies := map[counting.Cell]*counting.Tally{}
	for _, unit := range units {
		if unit["status"] != "counted" {
			continue
		}
		cell := counting.Cell{Period: int32(unit.number(t, "period")), Arm: int32(slices.Index(arms, unit["arm"]))}
		if day, err := time.Parse(time.DateOnly, unit["day"]); err == nil {
			cell.Day = counting.DayOf(day)
		}
		input.Policies[cell.Period-1].Split[cell.Arm] = unit.number(t, "probability")
		if tallies[cell] == nil {
			tallies[cell] = &counting.Tally{Cell: cell, Metrics: make([]counting.Moments, len(e.Metrics()))}
		}
		tallies[cell].Entered++
		for i, metric := range e.Metrics() {
			if unit[metric.Event] != "" {
				m, y := &tallies[cell].Metrics[i], unit.number(t, metric.Event)
				if n := float64(m.Units); n > 0 {
					m.Spread += (y - m.Sum/n) * (y - m.Sum/n) * n / (n + 1)
				}
				m.Units, m.Sum = m.Units+1, m.Sum+y
			}
		}
	}
	for _, cell := range slices.SortedFunc(maps.Keys(tallies), func(a, b counting.Cell) int {
		return cmp.Or(cmp.Compare(a.Period, b.Period), cmp.Compare(a.Day, b.Day), cmp.Compare(a.Arm, b.Arm))
	}) {
		input.Tallies = append(input.Tallies, *tallies[cell])
	}
	require.GreaterOrEqual(t, input.Tallies[len(tallies)-1].Period-input.Tallies[0].Period, int32(2), "there are several periods")
	decision, err := analysis.Decide(input)
	require.NoError(t, err)
	return decision.Report
}

// assertAlike compares two values as JSON, and allows numbers their rounding.
func assertAlike(t *testing.T, path string, want, got any) {
	t.Helper()
	switch want := want.(type) {
	case map[string]any:
		for name := range want {
			// The file has the capped sums alone.
			if !slices.Contains([]string{"cap", "capped_units", "uncapped_mean"}, name) {
				assertAlike(t, path+"."+name, want[name], got.(map[string]any)[name])
			}
		}
	case []any:
		require.Len(t, got, len(want), path)
		for i := range want {
			assertAlike(t, fmt.Sprint(path, ".", i), want[i], got.([]any)[i])
		}
	case float64:
		assert.InDelta(t, want, got, 1e-8*(1+max(want, -want)), path)
	default:
		assert.Equal(t, want, got, path)
	}
}

func assertRecomputes(t *testing.T, s *stack.Stack, key string) (units []record, stored analysis.Report) {
	stored = s.FreshReport(key)
	units = download(t, s.As(access.Analyst), key+"/export")
	e := stack.Decode[experiment.Experiment](s.Do(http.MethodGet, "/v1/experiments/"+key, nil))
	var trees [2]map[string]any
	for i, report := range []analysis.Report{stored, recompute(t, e, units, stored)} {
		// These speak of the policy to come or of the service, and not of the units.
		report.Health, report.LeftOut, report.Information.Expected, report.Verdict.UnitsNeeded = report.Health[:1], analysis.LeftOut{}, nil, nil
		encoded, err := json.Marshal(report)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(encoded, &trees[i]))
	}
	assertAlike(t, "report", trees[0], trees[1])
	return units, stored
}

func TestAConversionReportIsRecomputedFromItsUnits(t *testing.T) {
	s, random := stack.New(t), rand.New(rand.NewPCG(1, 2))
	s.Create(`{"key": "button", "metric": "purchase", "goal": "earn", "arms": [{"key": "control"}, {"key": "green"}], "secondary_metrics": [
		{"metric": "margin", "type": "value", "cap": 20, "missing": "exclude"}, {"metric": "complaint", "direction": "lower", "guardrail": true}]}`)
	s.Do(http.MethodPost, "/v1/assignments", `{"unit": "unseen", "experiments": ["button"]}`).Want(http.StatusOK)
	runPeriods(s, "button", func(period int, arm string) (events []stack.Event) {
		if random.Float64() < 0.5-0.15*float64(period)+map[string]float64{"green": 0.3}[arm] {
			events = append(events, stack.Event{Name: "purchase"}, stack.Event{Name: "margin", Value: new(15 * random.NormFloat64())})
		}
		if random.Float64() < 0.1 {
			events = append(events, stack.Event{Name: "complaint"})
		}
		return events
	})
	units, report := assertRecomputes(t, s, "button")
	require.Len(t, units, 451)
	assert.Equal(t, []string{"unseen", "not_exposed", "", ""}, []string{units[450]["unit"], units[450]["status"], units[450]["purchase"], units[450]["started_at"]})

	// The same lift by hand: least squares with an effect for each period.
	type sums struct{ units, green, bought, greenBought float64 }
	periods := map[string]sums{}
	for _, unit := range units[:450] {
		p, green, bought := periods[unit["period"]], map[string]float64{"green": 1}[unit["arm"]], unit.number(t, "purchase")
		periods[unit["period"]] = sums{p.units + 1, p.green + green, p.bought + bought, p.greenBought + green*bought}
	}
	var covariance, variance float64
	for _, p := range periods {
		covariance, variance = covariance+p.greenBought-p.green*p.bought/p.units, variance+p.green-p.green*p.green/p.units
	}
	assert.InDelta(t, covariance/variance, *report.Arms[1].AdjustedRate-*report.Arms[0].AdjustedRate, 1e-9)

	rows := download(t, s.Caller, "button/report.csv")
	assert.Equal(t, rows, download(t, s.Caller, "button/report?format=csv"))
	assert.Equal(t, rows, download(t, s.WithHeader("Accept", "text/csv"), "button/report"))
	require.Len(t, rows, 6)
	green, margin := report.Arms[1], report.Secondary[0].Arms[1]
	for column, want := range map[string]float64{
		"units": float64(green.Units), "conversions": float64(*green.Conversions), "share": green.Share, "observed": *green.ObservedRate,
		"adjusted": *green.AdjustedRate, "mean": green.Posterior.Mean, "low": green.Posterior.Interval[0], "nominal_high": green.Nominal.Interval[1],
		"lift": green.Lift.Estimate, "lasting_lift_low": green.LastingLift.Interval[0], "difference_low": green.Difference.Interval[0], "probability_best": *green.ProbabilityBest, "alpha": report.Alpha,
	} {
		assert.Equal(t, want, rows[1].number(t, column), column)
	}
	assert.Empty(t, rows[0]["lift"], "the control has none")
	assert.Equal(t, []string{"secondary", "margin", "green", "guardrail"}, []string{rows[3]["kind"], rows[3]["metric"], rows[3]["arm"], rows[5]["kind"]})
	for column, want := range map[string]float64{
		"observed": *margin.ObservedMean, "uncapped": *margin.UncappedMean, "capped_units": float64(*margin.CappedUnits), "cap": 20, "variance_left": 1,
	} {
		assert.Equal(t, want, rows[3].number(t, column), column)
	}
}

func TestALinearReportIsRecomputedFromItsUnits(t *testing.T) {
	s, random := stack.New(t), rand.New(rand.NewPCG(3, 4))
	s.Create(`{"key": "price", "type": "linear", "metric": "profit", "terms": "quadratic", "factors": [{"name": "change", "min": -2, "max": 2, "levels": 5}]}`)
	runPeriods(s, "price", func(period int, arm string) []stack.Event {
		var x float64
		_, err := fmt.Sscanf(arm, "change=%g", &x)
		require.NoError(t, err)
		return []stack.Event{{Name: "profit", Value: new(float64(period) + x - x*x + random.NormFloat64())}}
	})
	units, report := assertRecomputes(t, s, "price")
	for _, unit := range units {
		require.Equal(t, unit["arm"], "change="+unit["change"])
		require.NotEmpty(t, unit["day"])
	}
	rows := download(t, s.Caller, "price/report.csv")
	require.Len(t, rows, 5+3+1)
	assert.Equal(t, "change^2", rows[7]["term"])
	assert.Equal(t, *report.Coefficients[2].Mean, rows[7].number(t, "mean"))
	assert.Equal(t, report.BestPoint.Factors[0].Value, rows[8].number(t, "mean"))
}

func TestImportedPointsAndTakenNames(t *testing.T) {
	s := stack.New(t)
	s.Create(`{"key": "timing", "type": "linear", "metric": "status", "factors": [{"name": "day", "min": 1, "max": 7}]}`)
	s.Import("timing", "unit=id&outcome=y", "id,day,y\na,2.5,-4\n").Want(http.StatusOK)
	s.Work()
	units := download(t, s.Caller, "timing/export")
	require.Len(t, units, 1)
	assert.Subset(t, units[0], record{"arm": "day=2.5", "day": "", "day_2": "2.5", "status": "counted", "status_2": "-4", "probability": ""})
}

func TestTextStaysTextAndNumbersStayNumbers(t *testing.T) {
	s := stack.New(t)
	s.Create(`{"key": "odd", "type": "value", "metric": "=profit", "arms": [{"key": "-10%"}, {"key": "+10%"}]}`)
	const unit = "=1+1,\"é\"\n"
	arm := s.Assign("odd", unit).Arm
	s.Send(stack.Event{ID: "1", Unit: unit, Name: "=profit", Value: new(-12.5)})
	s.Work()
	assert.Subset(t, download(t, s.Caller, "odd/export")[0], record{"unit": "'" + unit, "arm": "'" + arm, "'=profit": "-12.5"})
	rows := download(t, s.Caller, "odd/report.csv")
	assert.Equal(t, []string{"'-10%", "'+10%", "-12.5"}, []string{rows[0]["arm"], rows[1]["arm"], rows[0]["observed"] + rows[1]["observed"]})
}

func TestAnAbsentExperimentIsAProblemAndNoFile(t *testing.T) {
	s := stack.New(t)
	for _, file := range []string{"export", "report.csv"} {
		response := s.Do(http.MethodGet, "/v1/experiments/absent/"+file, nil).Want(http.StatusNotFound)
		assert.Empty(t, response.Header.Get("Content-Disposition"))
	}
}
