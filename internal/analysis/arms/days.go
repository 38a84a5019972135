package arms

import (
	"math"
	"slices"

	"temper/internal/analysis/model"
	"temper/internal/experiment"
	"temper/internal/robustbed"
)

// calendar arranges a metric's outcomes by day.
type calendar struct {
	// cells has a row for each period and day, and place the index of its day in days, or len(days) if it is undated.
	cells []robustbed.Period
	place []int
	days  []int32
	// starts has the first place at which each arm has units.
	starts []int
	// seasons has each place's level over the metric's overall level.
	seasons []float64
	// wander is the evidence of wandering among all arms. It is nil with under three.
	wander *robustbed.WanderEvidence
}

func (f *fit) newCalendar(cells []robustbed.Period) calendar {
	c := calendar{cells: cells, place: make([]int, len(cells)), days: make([]int32, 0, len(cells))}
	for _, cell := range cells {
		if cell.Day != noDay {
			c.days = append(c.days, cell.Day)
		}
	}
	slices.Sort(c.days)
	c.days = slices.Compact(c.days)
	c.starts = slices.Repeat([]int{len(c.days)}, len(f.totals))
	for i, cell := range cells {
		if c.place[i] = len(c.days); cell.Day != noDay {
			c.place[i], _ = slices.BinarySearch(c.days, cell.Day)
		}
		for arm, units := range cell.Units {
			if units > 0 {
				c.starts[arm] = min(c.starts[arm], c.place[i])
			}
		}
	}
	if c.seasons = f.dailySeasons(c); len(f.totals) > 2 {
		c.wander = f.wanderAmongArms(c)
	}
	return c
}

// dailySeasons lets a lift of 5% read as 5% on a day when every arm converts twice as well.
// A day with few units is drawn toward 1. All are 1 for a metric whose sign changes from day to day.
func (f *fit) dailySeasons(c calendar) []float64 {
	// seasonSD is about how far a day's level strays, as a share of the overall one.
	const seasonSD = 0.2
	means, variances := make([]float64, len(f.totals)), make([]float64, len(f.totals))
	for arm := range means {
		if f.comparable(arm) {
			means[arm] = f.adjustedMean(arm)
			variances[arm] = f.outcomeVariance(arm, 1)
		}
	}
	sums := make([]struct{ observed, expected, variance float64 }, len(c.days)+1)
	for i, cell := range c.cells {
		day := &sums[c.place[i]]
		for arm, units := range cell.Units {
			day.observed, day.expected, day.variance = day.observed+cell.Sums[arm], day.expected+units*means[arm], day.variance+units*variances[arm]
		}
	}
	seasons := make([]float64, len(sums))
	for i, day := range sums {
		seasons[i] = 1
		if day.variance > 0 {
			spread := seasonSD * seasonSD * day.expected
			seasons[i] += (day.observed - day.expected) * spread / (spread*day.expected + day.variance)
		}
	}
	if !(slices.Min(seasons) > 0) {
		return slices.Repeat([]float64{1}, len(seasons))
	}
	return seasons
}

// wanderAmongArms sets each arm against all those before it. Unlike pairs, these
// comparisons have independent sampling errors, so their evidence adds up.
func (f *fit) wanderAmongArms(c calendar) *robustbed.WanderEvidence {
	var evidence robustbed.WanderEvidence
	// Each cell sums the units of the arms so far, their residuals and the variance of those.
	before := make([]struct{ units, residual, variance float64 }, len(c.cells))
	sums := make([]struct{ weight, gap, variance float64 }, len(c.seasons))
	var arms, level float64
	var days []robustbed.Gap
	for arm := range f.totals {
		if !f.comparable(arm) {
			continue
		}
		clear(sums)
		mean := f.adjustedMean(arm)
		for i, cell := range c.cells {
			n, season, rest := cell.Units[arm], c.seasons[c.place[i]], &before[i]
			if n == 0 {
				continue
			}
			residual, variance, own := cell.Sums[arm]-n*season*mean, n*f.outcomeVariance(arm, season), n/(n+rest.units)
			day := &sums[c.place[i]]
			day.weight += own * rest.units * season
			day.gap += (1-own)*residual - own*rest.residual
			day.variance += (1-own)*(1-own)*variance + own*own*rest.variance
			rest.units, rest.residual, rest.variance = rest.units+n, rest.residual+residual, rest.variance+variance
		}
		arms++
		level += (f.pairLevel(arm, arm) - level) / arms
		days = days[:0]
		for i, day := range sums[:len(c.days)] {
			if day.weight > 0 {
				// The mean of several arms wanders less than one does, so the gap is scaled up to a pair's.
				scale := day.weight * level * math.Sqrt(arms/(arms-1)/2)
				days = append(days, robustbed.Gap{Day: c.days[i], Estimate: day.gap / scale, Precision: scale / day.variance * scale})
			}
		}
		evidence.Add(days, 1)
	}
	return &evidence
}

func (f *fit) comparable(arm int) bool {
	return f.totals[arm].Units > 0 && (f.metric.Type == experiment.Conversion || f.unitVariance != nil)
}

func (f *fit) adjustedMean(arm int) float64 { return f.adjusted.Sums[arm] / f.adjusted.Units[arm] }

// outcomeVariance is that of one unit of an arm, on a day of some season.
func (f *fit) outcomeVariance(arm int, season float64) float64 {
	if f.metric.Type != experiment.Conversion {
		return season * f.unitVariance[arm]
	}
	return rateVariance(season*f.adjusted.Sums[arm], f.adjusted.Units[arm])
}

// rateVariance keeps the rate off 0 and 1, where it would claim no variance.
func rateVariance(conversions, units float64) float64 {
	rate := (min(conversions, units) + 1) / (units + 2)
	return rate * (1 - rate)
}

// lasting fits the daily gaps of two arms. It is nil when they cannot be compared.
func (f *fit) lasting(arm, rival int) *model.Lasting {
	if found, ok := f.pairs[[2]int{arm, rival}]; ok {
		return found
	}
	var lasting *model.Lasting
	switch {
	case !f.comparable(arm) || !f.comparable(rival) || !f.adjusted.Connected(arm, rival):
	case arm < rival:
		// One fit serves both orders, so that no figure depends on which was asked for first.
		lasting = f.lasting(rival, arm).Mirror()
	default:
		lasting = model.FitLasting(&f.Experiment.Definition, f.pair(arm, rival), f.alpha)
	}
	f.pairs[[2]int{arm, rival}] = lasting
	return lasting
}

// pair measures each day's gap between two arms, comparing them only within a period.
func (f *fit) pair(arm, rival int) model.Pair {
	c, arms := f.calendar, [...]int{arm, rival}
	// The weights are 1/(1/n + 1/m). Each arm's share of them is the part of the gap's variance that it causes.
	sums := make([]struct {
		weight, gap float64
		shares      [2]float64
	}, len(c.seasons))
	for i, cell := range c.cells {
		if n, m := cell.Units[arm], cell.Units[rival]; n > 0 && m > 0 {
			day, own := &sums[c.place[i]], n/(n+m)
			day.weight += own * m
			day.gap += (1-own)*cell.Sums[arm] - own*cell.Sums[rival]
			day.shares[0], day.shares[1] = day.shares[0]+own*m*(1-own), day.shares[1]+own*m*own
		}
	}

	pair := model.Pair{Level: f.pairLevel(arm, rival), HasControl: min(arm, rival) == 0}
	pair.Staggered = max(c.starts[arm], c.starts[rival])-min(c.starts[arm], c.starts[rival]) > 1
	for j, k := range arms {
		pair.Shares[j] = float64(f.totals[k].Units) / float64(f.all.Units)
	}
	variance := func(k int, season float64) float64 {
		if f.metric.Type != experiment.Conversion {
			return f.outcomeVariance(k, season)
		}
		// An arm that has been unlucky would otherwise look both worse and surer than it is.
		pooled := rateVariance(season*(f.adjusted.Sums[arm]+f.adjusted.Sums[rival]), f.adjusted.Units[arm]+f.adjusted.Units[rival])
		return max(f.outcomeVariance(k, season), pooled)
	}
	sign := f.metric.Direction.Sign()
	pair.Gaps.Days = make([]robustbed.Gap, 0, len(c.days))
	for i, day := range sums {
		if day.weight == 0 {
			continue
		}
		var spread float64
		for j, k := range arms {
			spread += day.shares[j] * variance(k, c.seasons[i])
		}
		scale := day.weight * c.seasons[i] * pair.Level
		gap := robustbed.Gap{Estimate: sign * day.gap / scale, Precision: scale / spread * scale}
		if i == len(c.days) {
			pair.Gaps.Undated = gap
		} else {
			gap.Day = c.days[i]
			pair.Gaps.Days = append(pair.Gaps.Days, gap)
		}
	}
	if c.wander != nil {
		pair.Elsewhere = *c.wander
		pair.Elsewhere.Add(pair.Gaps.Days, -1)
	}
	if pair.Gaps.Average().Precision == 0 {
		// The two never ran side by side, and are compared by way of other arms.
		spread := f.adjusted.PairFactor(arm, rival) * (variance(arm, 1)/f.adjusted.Units[arm] + variance(rival, 1)/f.adjusted.Units[rival])
		pair.Gaps.Undated = robustbed.Gap{Estimate: sign * (f.adjustedMean(arm) - f.adjustedMean(rival)) / pair.Level, Precision: pair.Level / spread * pair.Level}
	}
	return pair
}

// pairLevel is the size of two arms' outcomes. It is never near zero, and their gap is never over twice it.
func (f *fit) pairLevel(arm, rival int) float64 {
	level := (math.Abs(f.adjustedMean(arm)) + math.Abs(f.adjustedMean(rival))) / 2
	if f.metric.Type == experiment.Conversion {
		return max(level, 1/(f.adjusted.Units[arm]+f.adjusted.Units[rival]))
	}
	return max(level, math.Sqrt((f.unitVariance[arm]+f.unitVariance[rival])/2)/10)
}
