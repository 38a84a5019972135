package experiment

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"
)

// Stored assignments hold an index into Points, so nothing in this file may
// ever change the list that a model gives.
const (
	MaxPoints = 1024
	// fullCornerFactors is the most factors for which a sample holds every corner.
	fullCornerFactors = 9
	// stepDigits is how many digits of the step between levels a level keeps.
	stepDigits = 6
)

// gridPoint holds the index of each factor's level.
type gridPoint [MaxFactors]uint8

// Points lists the arms of a normalized curve, in the user's units and in
// rising order. They are the full grid of levels or, where that has more than
// 1,024 points, a balanced set of corners and an even sample of the rest.
func (m Model) Points() [][]float64 {
	levels := make([][]float64, len(m.Factors))
	for i, factor := range m.Factors {
		levels[i] = factor.LevelValues()
	}
	chosen := m.gridPoints()
	points := make([][]float64, len(chosen))
	for j, indexes := range chosen {
		points[j] = make([]float64, len(levels))
		for i := range levels {
			points[j][i] = levels[i][indexes[i]]
		}
	}
	return points
}

// PointArm gives the arm that serves a point: a key such as price=5,size=10,
// and the factors as a JSON object.
func (m Model) PointArm(point []float64) Arm {
	pairs, members := make([]string, len(point)), make([]string, len(point))
	for i, x := range point {
		if x == 0 {
			x = 0 // not -0
		}
		name, number := m.Factors[i].Name, strconv.FormatFloat(x, 'f', -1, 64)
		pairs[i] = name + "=" + number
		members[i] = `"` + name + `":` + number // factorName admits nothing that JSON escapes
	}
	return Arm{Key: strings.Join(pairs, ","), Value: jsontext.Value("{" + strings.Join(members, ",") + "}")}
}

// LevelValues lists a normalized factor's levels. It works in decimals, which are tidy and the same on every platform.
func (f Factor) LevelValues() []float64 {
	if len(f.Values) > 0 {
		return f.Values
	}
	low, high := decimal.NewFromFloat(f.Min), decimal.NewFromFloat(f.Max)
	width, steps := high.Sub(low), decimal.NewFromInt(int64(f.Levels-1))
	const allPlaces = 40
	stepSize := len(width.DivRound(steps, allPlaces).Shift(allPlaces).BigInt().String()) - allPlaces
	places := int32(max(0, stepDigits-stepSize))

	values := make([]float64, f.Levels)
	for i := range values {
		values[i] = low.Add(width.Mul(decimal.NewFromInt(int64(i))).DivRound(steps, places)).InexactFloat64()
	}
	values[f.Levels-1] = f.Max
	return values
}

func (m Model) gridPoints() []gridPoint {
	size := 1
	for _, factor := range m.Factors {
		size *= factor.Levels
		if size > MaxPoints {
			return m.sampleGrid()
		}
	}
	points := make([]gridPoint, size)
	for j := range points {
		rest := j
		for i, factor := range slices.Backward(m.Factors) {
			points[j][i], rest = uint8(rest%factor.Levels), rest/factor.Levels
		}
	}
	return points
}

// sampleGrid adds Latin hypercube draws to the corners: each factor deals all
// its levels, in a shuffled order, before it repeats one.
func (m Model) sampleGrid() []gridPoint {
	points := m.balancedCorners()
	taken := make(map[gridPoint]bool, MaxPoints)
	for _, corner := range points {
		taken[corner] = true
	}
	// PCG's raw output is fixed by its algorithm, which rand.Shuffle's use of it is not.
	source := rand.NewPCG(1, 2)
	decks := make([][]uint8, len(m.Factors))
	for len(points) < MaxPoints {
		var point gridPoint
		for i, factor := range m.Factors {
			if len(decks[i]) == 0 {
				for level := range factor.Levels {
					decks[i] = append(decks[i], uint8(level))
				}
			}
			card := int(source.Uint64() % uint64(len(decks[i])))
			point[i] = decks[i][card]
			decks[i] = slices.Delete(decks[i], card, card+1)
		}
		if !taken[point] {
			taken[point] = true
			points = append(points, point)
		}
	}
	slices.SortFunc(points, func(a, b gridPoint) int { return slices.Compare(a[:], b[:]) })
	return points
}

// balancedCorners gives every corner or, for ten factors, the half with an even
// number of high factors, in which all terms are still orthogonal.
func (m Model) balancedCorners() []gridPoint {
	var corners []gridPoint
	for high := range uint(1) << len(m.Factors) {
		if len(m.Factors) > fullCornerFactors && bits.OnesCount(high)%2 == 1 {
			continue
		}
		var corner gridPoint
		for i, factor := range m.Factors {
			corner[i] = uint8(int(high>>i&1) * (factor.Levels - 1))
		}
		corners = append(corners, corner)
	}
	return corners
}
