package analysis

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"temper/internal/allocation"
	"temper/internal/counting"
	"temper/internal/experiment"
)

// cleanAlpha is about the α that traffic earns when its days differ only by chance.
const cleanAlpha = 0.9

// Guess is what a person expects of an experiment.
type Guess struct {
	// Baseline is today's rate or mean, and SD the spread of a value metric between units.
	Baseline, SD float64
	// Lift is the fraction by which one arm is better than all the others, or the best point than the worst.
	Lift float64
	// DailyUnits is the traffic before the experiment's traffic_percent.
	DailyUnits float64
}

// Forecast is roughly what a verdict will take.
type Forecast struct {
	Units int64
	// Days allows for the window and min_duration.
	Days int64
}

// ForecastOf gives the verdict's own code data that come out just as guessed,
// under a split that is even or follows the weights, and finds when it would
// say winner or safe_to_ship. About half of real runs get there sooner.
// The definition must be normalized.
func ForecastOf(d experiment.Definition, guess Guess) (Forecast, error) {
	gain := guess.Lift * math.Abs(guess.Baseline)
	if d.Direction == experiment.Lower {
		gain = -gain
	}
	if err := guess.check(d.Type, guess.Baseline+gain); err != nil {
		return Forecast{}, err
	}
	admitted := settingOr(d.TrafficPercent, 100) / 100
	if admitted == 0 {
		return Forecast{}, experiment.Invalid("traffic_percent", "admits no units, so no verdict will come")
	}
	forecastUnits := forecastArms
	if d.Type == experiment.Linear {
		forecastUnits = forecastPoints
	}
	units, err := forecastUnits(d, guess, gain)
	if err != nil {
		return Forecast{}, err
	}
	days := units/(guess.DailyUnits*admitted) + float64(d.Window)/float64(experiment.OneDay)
	days = max(days, float64(settingOr(d.MinDuration, defaultMinDuration))/float64(experiment.OneDay))
	return Forecast{Units: roundedUp(units), Days: roundedUp(min(days, 1e15))}, nil
}

func forecastArms(d experiment.Definition, guess Guess, gain float64) (units float64, err error) {
	split := evenParts(1, len(d.Arms))
	if d.Arms[0].Weight != nil {
		for k, arm := range d.Arms {
			split[k] = *arm.Weight
		}
		floats.Scale(1/floats.Sum(split), split)
	}
	// The lift is put where it takes longest to find.
	means := slices.Repeat([]float64{guess.Baseline}, len(split))
	means[1+floats.MinIdx(split[1:])] += gain
	d.Secondary = nil

	const most = 1e13
	low, high := 1.0, most
	for high > 1.01*low {
		middle := math.Sqrt(low * high)
		a, err := analyseArms(guess.situation(d, middle, split, means))
		if err != nil {
			return 0, err
		}
		if a.alphaFromData() {
			a.primary.alpha, a.primary.beliefs = cleanAlpha, a.primary.beliefsAt(cleanAlpha)
		}
		if state := a.judge().state; state == Winner || state == SafeToShip {
			high = middle
		} else {
			low = middle
		}
	}
	if high == most {
		return 0, experiment.Invalid("lift", "no number of units finds this lift with these arms; raise it, and give every arm traffic")
	}
	return high, nil
}

// forecastPoints takes the outcome to climb along each factor, or with quadratic
// terms to peak in the middle, and asks a pilot's report how many more units it needs.
func forecastPoints(d experiment.Definition, guess Guess, gain float64) (units float64, err error) {
	points := d.Points()
	means := slices.Repeat([]float64{guess.Baseline}, len(points))
	for j, point := range points {
		for i, f := range d.Factors {
			height := (point[i] - f.Min) / (f.Max - f.Min)
			if d.Terms == experiment.QuadraticTerms {
				height = 4 * height * (1 - height)
			}
			means[j] += gain * height / float64(len(point))
		}
	}
	d.Goal = experiment.Fixed
	if d.Alpha == nil && d.Rho == nil {
		d.Alpha = new(cleanAlpha)
	}
	pilot := float64(max(leastHorizon, leastUnitsATerm*len(points)))
	decision, err := decideLinear(guess.situation(d, pilot, evenParts(1, len(points)), means))
	if err != nil {
		return 0, err
	}
	switch verdict := decision.Report.Verdict; {
	case verdict.State == Winner || verdict.State == SafeToShip:
		return pilot, nil
	case verdict.UnitsNeeded != nil:
		return pilot + float64(*verdict.UnitsNeeded), nil
	}
	return 0, experiment.Invalid("lift", "no number of units tells these points apart; raise it, or min_effect")
}

func (g Guess) check(model experiment.Type, bestMean float64) error {
	switch {
	case model == experiment.Conversion && !(g.Baseline > 0 && g.Baseline < 1):
		return experiment.Invalid("rate", "must be above 0%% and below 100%%")
	case !(math.Abs(g.Baseline) >= experiment.SmallestSetting && math.Abs(g.Baseline) <= experiment.MaxValue):
		return experiment.Invalid("mean", "must be a number within ±%g, and not 0", experiment.MaxValue)
	case model != experiment.Conversion && !(g.SD >= experiment.SmallestSetting && g.SD <= experiment.MaxValue):
		return experiment.Invalid("sd", "must be above 0 and at most %g", experiment.MaxValue)
	case !(g.Lift > 0 && g.Lift <= 100):
		return experiment.Invalid("lift", "must be above 0%% and at most 10,000%%")
	case model == experiment.Conversion && !(bestMean >= 0 && bestMean <= 1):
		return experiment.Invalid("lift", "would take the rate to %.4g%%; lower it", 100*bestMean)
	case !(g.DailyUnits >= 1):
		return experiment.Invalid("daily_units", "must be at least 1")
	}
	return nil
}

// situation holds the expected outcomes of some units, as a file without times, for which no min_duration applies.
func (g Guess) situation(d experiment.Definition, units float64, split, means []float64) Situation {
	s := Situation{Experiment: experiment.Experiment{Definition: d}, Policies: []allocation.Policy{{Version: 1, Split: split}}}
	for k, mean := range means {
		n, variance := math.Round(units*split[k]), g.SD*g.SD
		if d.Type == experiment.Conversion {
			variance = mean * (1 - mean)
		}
		s.Tallies = append(s.Tallies, counting.Tally{
			Cell: counting.Cell{Period: counting.DatedImport - 1, Arm: int32(k)}, Entered: int64(n),
			Metrics: []counting.Moments{{Units: int64(n), Sum: n * mean, Spread: n * variance}},
		})
	}
	return s
}
