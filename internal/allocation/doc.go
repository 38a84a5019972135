// Package allocation is the authority on what an experiment means: which
// definitions are valid, which arm a unit gets, how raw rows count, and what
// policy and report follow from the tallies.
//
// It has no I/O, no clock and no global source of randomness.
package allocation
