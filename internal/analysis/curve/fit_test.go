package curve_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/allocation"
	"temper/internal/analysis"
	. "temper/internal/analysis/analysistest"
	"temper/internal/analysis/model"
	"temper/internal/counting"
	"temper/internal/experiment"
)

var priceModel = experiment.Model{Terms: experiment.QuadraticTerms, Factors: []experiment.Factor{{Name: "price", Min: 5, Max: 15, Levels: 5}}}

// priceCurve peaks at 10.4.
func priceCurve(rng *rand.Rand, point []float64) float64 {
	return 20 - (point[0]-10.4)*(point[0]-10.4)/5 + rng.NormFloat64()
}

func TestLinearReportFindsTheCurveAndItsPeak(t *testing.T) {
	s := LinearInput(t, priceModel)
	AddUnits(&s, rand.New(rand.NewPCG(1, 1)), 400, priceCurve)
	report := LinearReportOf(t, s)
	for i, want := range []float64{20 - 10.4*10.4/5, 2 * 10.4 / 5, -0.2} {
		c := report.Coefficients[i]
		assert.True(t, c.Interval[0] < want && want < c.Interval[1], c.Term)
		assert.LessOrEqual(t, c.Interval[0], c.NominalInterval[0])
	}
	assert.InDelta(t, 10.4, report.BestPoint.Factors[0].Value, 0.05)
	assert.Equal(t, analysis.Winner, report.Verdict.State)
	assert.Contains(t, report.Verdict.Summary, "Ship price=10: it beats every other point on revenue.")
	assert.True(t, *report.LackOfFit.OK)
	assert.Equal(t, model.Information{}, report.Information)
	assert.InDelta(t, 3*(1-report.Alpha)*(1-report.Alpha)/(2*report.Alpha), *report.Rho, 1e-12)

	middle, fitted := report.Curve[0].Levels[2], report.Curve[0].Fitted[len(report.Curve[0].Fitted)/2]
	assert.InDeltaSlice(t, []float64{10, 10, 400}, []float64{middle.X, fitted.X, float64(middle.Units)}, 1e-12)
	assert.InDelta(t, *report.Arms[2].ObservedMean, *middle.AdjustedMean, 1e-12)
	assert.InDelta(t, report.Arms[2].Posterior.Mean, fitted.Mean, 1e-12)

	s.Experiment.Direction = experiment.Lower
	lowest := LinearReportOf(t, s).BestPoint
	assert.Equal(t, "price=5", lowest.Arm)
	assert.JSONEq(t, `{"price": 5}`, string(lowest.Value))
	assert.True(t, lowest.Factors[0].AtEdge)
}

func TestAdjustedMeansMoveTheOtherFactorsToTheirBest(t *testing.T) {
	s := LinearInput(t, BoxModel(experiment.LinearTerms, 2, 2))
	for _, point := range [][]float64{{-1, -1}, {-1, -1}, {-1, -1}, {-1, 1}, {1, -1}, {1, 1}, {1, 1}, {1, 1}} {
		AddRow(&s, 4, point, point[0]+10*point[1])
	}
	high := LinearReportOf(t, s).Curve[0].Levels[1]
	assert.InDeltaSlice(t, []float64{6, 11}, []float64{*high.ObservedMean, *high.AdjustedMean}, 1e-9)
}

func TestLinearSplitFollowsTheSettings(t *testing.T) {
	splitWith := func(change func(*experiment.Definition)) []float64 {
		// So many units on a line leave no doubt of the shape.
		s := exactCurve(t, BoxModel(experiment.LinearTerms, 7), 1e7, 1, func(x float64) float64 { return 10 + x })
		change(&s.Experiment.Definition)
		decision, err := analysis.Decide(s)
		require.NoError(t, err)
		assert.InDelta(t, decision.Split[0], decision.Report.Curve[0].Levels[0].Share, 1e-12)
		return decision.Split
	}
	assert.InDelta(t, 0.32616404, splitWith(func(*experiment.Definition) {})[0], 1e-5)
	assert.InDelta(t, 0.38686582, splitWith(func(d *experiment.Definition) { d.Horizon = new(int64(1e12)) })[0], 1e-4)
	assert.InDelta(t, 0.5, splitWith(func(d *experiment.Definition) { d.Lambda = new(1e3) })[0], 1e-5)
	assert.InDelta(t, 0.1, splitWith(func(d *experiment.Definition) { d.Lambda, d.MinShare = new(1e3), new(0.1) })[3], 1e-5)
	assert.Equal(t, model.EvenParts(1, 7), splitWith(func(d *experiment.Definition) { d.Goal = experiment.Fixed }))
}

func TestAPriorSteersTheFirstSplitAndGivesInformation(t *testing.T) {
	m := BoxModel(experiment.LinearTerms, 3)
	m.Prior, m.NoiseSD, m.Alpha = RoundPrior(m, 1), new(2.0), new(0.4)
	s := LinearInput(t, m)
	first, err := analysis.Decide(s)
	require.NoError(t, err)
	assert.Greater(t, first.Split[0], 0.4)
	assert.InDelta(t, math.Log((1+100)*(1+100*2*first.Split[0]))/2, *first.Report.Information.Expected, 1e-9)
	assert.InDelta(t, 0, *first.Report.Information.Realized, 1e-12)
	assert.Nil(t, first.Report.Verdict.Leader)

	s.Experiment.Alpha, s.Experiment.Rho = nil, first.Report.Rho
	AddUnits(&s, rand.New(rand.NewPCG(1, 1)), 10, priceCurve)
	later := LinearReportOf(t, s)
	assert.InDelta(t, 0.4, later.Alpha, 1e-6)
	assert.Positive(t, *later.Information.Realized)

	for _, spoil := range []func(){func() { s.Experiment.Rho = new(1e6) }, func() { s.Experiment.Rho, s.Experiment.NoiseSD = new(1.0), nil }} {
		spoil()
		_, err = analysis.Decide(s)
		var refusal *experiment.FieldError
		require.ErrorAs(t, err, &refusal)
		assert.Equal(t, "rho", refusal.Field)
	}
}

func TestAReportWithNoFitSaysWhy(t *testing.T) {
	for want, c := range map[string]struct {
		rows int
		row  func(i float64) (x0, x1, outcome float64)
	}{
		"no units have been counted":          {0, nil},
		"too little data to fit 3 terms":      {2, func(i float64) (x0, x1, outcome float64) { return i, -i, i }},
		"x1 never varied from 0.5":            {50, func(i float64) (x0, x1, outcome float64) { return i, 0.5, i }},
		"cannot tell x1 from the other terms": {50, func(i float64) (x0, x1, outcome float64) { return i, 2 * i, i }},
		"the same value of revenue":           {50, func(i float64) (x0, x1, outcome float64) { return i, i * i, 0.1 }},
	} {
		s := LinearInput(t, BoxModel(experiment.LinearTerms, 2, 2))
		for i := range c.rows {
			x0, x1, outcome := c.row(float64(i))
			AddRow(&s, 4, []float64{x0, x1}, outcome)
		}
		decision, err := analysis.Decide(s)
		require.NoError(t, err)
		report := decision.Report
		assert.Contains(t, report.Verdict.Summary, want)
		assert.Equal(t, model.EvenParts(1, 4), decision.Split)
		assert.Equal(t, model.Coefficient{Term: "x0"}, report.Coefficients[1])
		assert.Nil(t, report.BestPoint)
		assert.Nil(t, report.LackOfFit.OK)
	}
}

func TestLinearVerdictWaitsForTimeRangeAndEvidence(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	s := LinearInput(t, priceModel)
	s.Experiment.StartedAt = new(s.Now.Add(-6 * experiment.OneDay))
	for day := range int32(6) {
		one := LinearInput(t, priceModel)
		AddUnits(&one, rng, 100, priceCurve)
		for _, tally := range one.Tallies {
			tally.Source, tally.Period = allocation.Live, 1
			tally.Day = counting.DayOf(*s.Experiment.StartedAt) + day
			s.Tallies = append(s.Tallies, tally)
		}
	}
	decision, err := analysis.Decide(s)
	require.NoError(t, err)
	assert.Equal(t, analysis.TooEarly, decision.Report.Verdict.State)
	assert.Equal(t, s.Experiment.StartedAt.Add(7*experiment.OneDay), decision.ReviewAt)
	s.Now = decision.ReviewAt
	assert.Equal(t, analysis.Winner, LinearReportOf(t, s).Verdict.State)

	s = LinearInput(t, BoxModel(experiment.LinearTerms, 5))
	for range 200 {
		x := -rng.Float64()
		AddRow(&s, 5, []float64{x}, 5*x+rng.NormFloat64())
	}
	report := LinearReportOf(t, s)
	assert.Equal(t, analysis.TooEarly, report.Verdict.State)
	assert.Contains(t, report.Verdict.Summary, "the curve is a guess")
	assert.Len(t, report.Curve[0].Levels, 5+29)

	s = LinearInput(t, priceModel)
	flat := func(rng *rand.Rand, _ []float64) float64 { return 10 + 3*rng.NormFloat64() }
	AddUnits(&s, rng, 40, flat)
	verdict := LinearReportOf(t, s).Verdict
	assert.Equal(t, analysis.Continue, verdict.State)
	assert.Greater(t, *verdict.UnitsNeeded, int64(200))
	AddUnits(&s, rng, 10000, flat)
	assert.Equal(t, analysis.SafeToShip, LinearReportOf(t, s).Verdict.State)
}

func TestLackOfFitNamesTheMissingTerm(t *testing.T) {
	for want, c := range map[string]struct {
		terms experiment.Terms
		shape func(x0, x1 float64) float64
	}{
		"x1^2":    {experiment.LinearTerms, func(_, x1 float64) float64 { return x1 * x1 }},
		"x0*x1":   {experiment.LinearTerms, func(x0, x1 float64) float64 { return x0 * x1 }},
		"x0^3":    {experiment.QuadraticTerms, func(x0, _ float64) float64 { return 2 * x0 * x0 * x0 }},
		"x0^2*x1": {experiment.QuadraticTerms, func(x0, x1 float64) float64 { return 2 * x0 * x0 * x1 }},
	} {
		rng := rand.New(rand.NewPCG(3, 3))
		outcome := func(rng *rand.Rand, p []float64) float64 { return c.shape(p[0], p[1]) + rng.NormFloat64()/2 }
		replicated := LinearInput(t, BoxModel(c.terms, 5, 5))
		scattered := replicated
		AddUnits(&replicated, rng, 16, outcome)
		for range 400 {
			point := []float64{2*rng.Float64() - 1, 2*rng.Float64() - 1}
			AddRow(&scattered, 25, point, outcome(rng, point))
		}
		for _, s := range []analysis.Input{replicated, scattered} {
			report := LinearReportOf(t, s)
			require.NotNil(t, report.LackOfFit.MissingTerm, want)
			assert.Equal(t, want, *report.LackOfFit.MissingTerm)
			assert.Equal(t, []analysis.Check{{Check: "lack_of_fit", Detail: report.LackOfFit.Detail}}, report.Health)
		}
	}
}

func TestFilesAtOnePointEachArePooledWithAWarning(t *testing.T) {
	s := LinearInput(t, priceModel)
	AddUnits(&s, rand.New(rand.NewPCG(1, 1)), 50, priceCurve)
	together := LinearReportOf(t, s)
	for j := range s.Tallies {
		s.Tallies[j].Source = allocation.UndatedFile(int32(4 - j))
	}
	apart := LinearReportOf(t, s)
	assert.Equal(t, together.Coefficients, apart.Coefficients)
	assert.Equal(t, "periods", apart.Health[1].Check)
}

func TestAnyLinearInputGivesAFiniteReport(t *testing.T) {
	for seed := range uint64(300) {
		finiteReport(t, HostileInput(t, rand.New(rand.NewPCG(seed, 0))), seed)
	}
}

func BenchmarkLinearRecompute(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 1))
	outcome := func(rng *rand.Rand, p []float64) float64 { return p[0] - p[1]*p[1] + p[2]*p[3] + rng.NormFloat64() }
	s := LinearInput(b, BoxModel(experiment.QuadraticTerms, slices.Repeat([]int{5}, 10)...))
	for day := range int32(28) {
		one := s
		one.Tallies = nil
		AddUnits(&one, rng, 10, outcome)
		for _, tally := range one.Tallies {
			tally.Source, tally.Period = allocation.Live, 1+day/10
			tally.Day = counting.DayOf(s.Now) - 28 + day
			s.Tallies = append(s.Tallies, tally)
		}
	}
	dated := s
	dated.Tallies = slices.Clone(s.Tallies)
	for i := range dated.Tallies {
		dated.Tallies[i].Source, dated.Tallies[i].Period = allocation.DatedFiles, 0
	}
	imported := LinearInput(b, s.Experiment.Model)
	for range 100_000 {
		point := make([]float64, 10)
		for i := range point {
			point[i] = 2*rng.Float64() - 1
		}
		AddRow(&imported, experiment.MaxPoints, point, outcome(rng, point))
	}
	for name, s := range map[string]analysis.Input{"live": s, "dated": dated, "imported": imported} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				LinearReportOf(b, s)
			}
		})
	}
}
