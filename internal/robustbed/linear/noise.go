package linear

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"temper/internal/robustbed"
)

// Noise says how far the effect of one or more columns moves from day to day.
type Noise struct {
	// observed sums the squared daily scores, and expected is what the noise of single units explains of that.
	observed, expected float64
	// Freedom is the degrees of freedom behind them, and 0 while nothing is known.
	Freedom float64
}

// Dispersion is the variance from day to day over what chance alone explains, so 1 on clean traffic.
func (n Noise) Dispersion() float64 { return n.observed / n.expected }

func (n Noise) plus(other Noise) Noise {
	return Noise{n.observed + other.observed, n.expected + other.expected, n.Freedom + other.Freedom}
}

// Discount is the factor by which this noise lowers a fit's α. It starts sceptical, as if two degrees of freedom
// had shown twice the variance. It is 1 while nothing is known, since many data sets have no days at all.
func (n Noise) Discount() float64 {
	if n.Freedom == 0 {
		return 1
	}
	const priorFreedom, priorDispersion = 2, 2
	freedom := priorFreedom + n.Freedom
	dispersion := (priorFreedom*priorDispersion + n.Freedom*n.Dispersion()) / freedom
	return max(1/(1+max(dispersion-1, 0)*robustbed.StudentWidening(freedom)), robustbed.MinAlpha)
}

// DayTally is the part of a PointTally that falls on one day.
type DayTally struct {
	Day                 int32
	Units, Mean, Spread float64
}

// dayCell holds one DayTally's residuals, taken from the mean of its stratum: its period and day.
// Days and strata are numbered from 0.
type dayCell struct {
	tally, day, stratum int
	units, sum, squares float64
}

// dailyResiduals is what a fit leaves unexplained, day by day.
type dailyResiduals struct {
	cells []dayCell
	// strata counts the units of each.
	strata []float64
	days   int
}

func (f *Fit) residualsByDay() dailyResiduals {
	count := 0
	for _, t := range f.Tallies {
		count += len(t.Days)
	}
	r := dailyResiduals{cells: make([]dayCell, 0, count)}
	days, strata := map[int32]int{}, map[[2]int]int{}
	var sums []float64
	for i, t := range f.Tallies {
		for _, part := range t.Days {
			key := [2]int{t.Period, int(part.Day)}
			if f.Pooled {
				// The fit compares points across days, so each day's own level is noise in it.
				key = [2]int{}
			}
			s := numberOf(strata, key)
			if s == len(sums) {
				r.strata, sums = append(r.strata, 0), append(sums, 0)
			}
			sum := part.Units * (part.Mean - t.Mean + f.residuals[i])
			r.cells = append(r.cells, dayCell{tally: i, day: numberOf(days, part.Day), stratum: s, units: part.Units, sum: sum, squares: part.Spread})
			r.strata[s] += part.Units
			sums[s] += sum
		}
	}
	r.days = len(days)
	for i := range r.cells {
		c := &r.cells[i]
		units := r.strata[c.stratum]
		c.sum -= c.units * sums[c.stratum] / units
		// The stratum's mean has used up one of its units.
		c.squares = max((c.squares+c.sum*c.sum/c.units)*units/max(units-1, 1), c.units*f.rounding*f.rounding)
	}
	return r
}

// Days counts those on which there were units, once no term is aliased.
func (f *Fit) Days() int { return f.daily.days }

// numberOf numbers keys from 0 in the order in which they come.
func numberOf[K comparable](numbers map[K]int, key K) int {
	number, seen := numbers[key]
	if !seen {
		number = len(numbers)
		numbers[key] = number
	}
	return number
}

// dayScore sums one column's products with one day's residuals.
type dayScore struct{ score, variance, weight float64 }

// noisesOf gives the noise of each column that has any. A column's lasting effect is taken out
// first, so a term that the model lacks does not pass for noise in its own test.
func (r dailyResiduals) noisesOf(row rows) (noises []Noise) {
	if r.days < 2 {
		return nil
	}
	width := len(row(0))
	means, sizes := mat.NewDense(len(r.strata), width, nil), make([]float64, width)
	r.eachCell(row, func(c dayCell, xs []float64) {
		floats.AddScaled(means.RawRowView(c.stratum), c.units/r.strata[c.stratum], xs)
		for j, x := range xs {
			sizes[j] += c.units * x * x
		}
	})
	scores := make([]dayScore, width*r.days)
	r.eachCell(row, func(c dayCell, xs []float64) {
		for j, mean := range means.RawRowView(c.stratum) {
			x, d := xs[j]-mean, &scores[j*r.days+c.day]
			d.score, d.variance, d.weight = d.score+x*c.sum, d.variance+x*x*c.squares, d.weight+x*x*c.units
		}
	})
	for j, size := range sizes {
		days := slices.DeleteFunc(scores[j*r.days:(j+1)*r.days], func(d dayScore) bool { return d.weight <= 1e-12*size })
		if noise := noiseOf(days); noise.Freedom > 0 {
			noises = append(noises, noise)
		}
	}
	return noises
}

func (r dailyResiduals) eachCell(row rows, visit func(dayCell, []float64)) {
	var xs []float64
	for i, c := range r.cells {
		if i == 0 || c.tally != r.cells[i-1].tally {
			xs = row(c.tally)
		}
		visit(c, xs)
	}
}

func noiseOf(days []dayScore) Noise {
	var all dayScore
	for _, d := range days {
		all = dayScore{all.score + d.score, all.variance + d.variance, all.weight + d.weight}
	}
	var s Noise
	var concentration float64
	for _, d := range days {
		share := d.weight / all.weight
		score := d.score - share*all.score
		s.observed += score * score
		s.expected += (1-share)*(1-share)*d.variance + share*share*(all.variance-d.variance)
		concentration += share * share
	}
	if len(days) < 2 || !(s.expected > 0) {
		return Noise{}
	}
	s.Freedom = min(float64(len(days)-1), 1/concentration)
	return s
}

// measureNoise averages the noise of the terms other than the intercept. An
// average would dilute noise that only tilts one slope, so the term that swings
// most stands alone once it exceeds the others by more than chance.
func (f *Fit) measureNoise(whitened rows) Noise {
	noises := f.daily.noisesOf(whitened)
	if len(noises) == 0 {
		return Noise{}
	}
	slices.SortFunc(noises, func(a, b Noise) int { return cmp.Compare(b.Dispersion(), a.Dispersion()) })
	worst, rest := noises[0], Noise{}
	for _, noise := range noises[1:] {
		rest = rest.plus(noise)
	}
	const chance = 0.05
	bar := distuv.ChiSquared{K: worst.Freedom}.Quantile(1-chance/float64(len(noises))) / worst.Freedom
	if len(noises) > 1 && worst.Dispersion() > bar*max(rest.Dispersion(), 1) {
		return worst
	}
	return worst.plus(rest)
}
