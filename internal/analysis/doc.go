// Package analysis turns tallies into a split, a verdict and a report.
package analysis
