// Package departure fits a curve that may have the wrong shape. On the scale of
// the outcome, or of its logit, the mean at a point is
//
//	the terms + size·(higher powers and products + a bump of the point's own)
//
// and the size is averaged over, from none to large. Where the terms fit, that keeps
// most of their precision. Where they do not, each point rests on its own units.
//
// Like package robustbed, it knows nothing of experiments, storage or time.
package departure

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"temper/internal/robustbed/linear"
)

// MostBumps bounds the work of a fit, which grows with the cube of its columns.
const MostBumps = 128

// Shape lists the columns of the model: the terms, then the bends, then the bumps.
type Shape struct {
	terms *linear.Fit
	// bends are the powers and products that the terms lack.
	bends []linear.Term
	// levels holds each factor's, in rising order. A bump is 1 at its point, and falls in a
	// straight line to 0 at the next levels. bumps holds the indexes of each one's levels.
	levels [][]float64
	bumps  [][]int
	// sds has the prior sd of each column after the terms, at size 1. That is 1 for a bump, and for all bends together.
	sds []float64
}

// NewShape adds departures to the terms of a fit. Each of the points, which lie on the levels, gets a bump.
func NewShape(terms *linear.Fit, levels, points [][]float64) *Shape {
	s := &Shape{terms: terms, levels: levels, bends: terms.Basis.Lacking(slices.Repeat([]int{math.MaxInt}, len(levels)))}
	for _, bend := range s.bends {
		// Smooth shapes are the usual ones, so each degree is half the size of the one before.
		s.sds = append(s.sds, math.Exp2(-float64(len(bend))))
	}
	floats.Scale(1/floats.Norm(s.sds, 2), s.sds)
	for _, point := range points {
		indexes := make([]int, len(point))
		for i, x := range point {
			indexes[i], _ = slices.BinarySearch(levels[i], x)
		}
		s.bumps, s.sds = append(s.bumps, indexes), append(s.sds, 1)
	}
	return s
}

func (s *Shape) termCount() int { return len(s.terms.Basis) }

func (s *Shape) columns() int { return s.termCount() + len(s.sds) }

// Row is the value of each column at one point.
type Row struct {
	values []float64
	// bare is how much of a bump the point lacks. That much of its departure stays unknown, whatever the data.
	bare float64
}

// Row takes a point in the user's units.
func (s *Shape) Row(point []float64) Row { return s.rowIn(make([]float64, s.columns()), point) }

// rowIn writes the row's values over those of a buffer.
func (s *Shape) rowIn(buffer, point []float64) Row {
	coded := s.terms.Code(point)
	row := Row{values: buffer[:0], bare: 1}
	for _, term := range s.terms.Basis {
		row.values = append(row.values, term.At(coded))
	}
	for i, x := range coded {
		// High powers explode beyond the data, so there they keep their last value.
		coded[i] = min(max(x, -1), 1)
	}
	for _, bend := range s.bends {
		row.values = append(row.values, bend.Chebyshev(coded))
	}
	places := coded
	for i := 0; len(s.bumps) > 0 && i < len(point); i++ {
		places[i] = place(s.levels[i], point[i])
	}
	for _, bump := range s.bumps {
		height := 1.0
		for i := 0; i < len(bump) && height > 0; i++ {
			height *= max(1-math.Abs(places[i]-float64(bump[i])), 0)
		}
		row.values, row.bare = append(row.values, height), row.bare-height
	}
	return row
}

// place gives x as an index into the levels, with a fraction where it lies between two.
func place(levels []float64, x float64) float64 {
	above, found := slices.BinarySearch(levels, x)
	if found || above == 0 || above == len(levels) {
		return float64(min(above, len(levels)-1))
	}
	return float64(above) - (levels[above]-x)/(levels[above]-levels[above-1])
}
