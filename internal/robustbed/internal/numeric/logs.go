// Package numeric holds the arithmetic that the packages of robustbed share.
package numeric

import "math"

// LogSum adds up numbers that are given by their logs. Its zero value is the empty sum.
type LogSum struct{ largest, scaled float64 }

// Add adds weight·exp(logTerm).
func (s *LogSum) Add(logTerm, weight float64) {
	if s.scaled == 0 {
		s.largest, s.scaled = logTerm, weight
		return
	}
	if logTerm > s.largest {
		s.largest, s.scaled = logTerm, s.scaled*math.Exp(s.largest-logTerm)+weight
		return
	}
	s.scaled += weight * math.Exp(logTerm-s.largest)
}

// Largest is the largest logTerm so far.
func (s *LogSum) Largest() float64 { return s.largest }

// Log is the log of the sum.
func (s *LogSum) Log() float64 { return s.largest + math.Log(s.scaled) }

// ExpOrZero flushes to zero early, so that no product of two results is a slow subnormal.
func ExpOrZero(x float64) float64 {
	if x < -345 {
		return 0
	}
	return math.Exp(x)
}
