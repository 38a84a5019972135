// Package counting turns a unit's rows into its outcome, and outcomes into tallies.
package counting
