// Package experiment says which definitions are valid, and how they may change.
package experiment
