// Package queries holds every SQL statement. sqlc checks the .sql files against the schema, and writes the .gen.go files.
//
// assignments, events, links and outcomes are the large tables. So that they can be distributed by unit, a statement
// joins them only on unit, and neither locks their rows with FOR UPDATE nor reads them in a correlated subquery.
// Citus also needs a column in every SELECT of them. `make test-citus` tries the statements.
package queries

import _ "embed" // for CreateStaged

// CreateStaged makes the tables that the statements of imports.sql read.
//
//go:embed temporary/staged.sql
var CreateStaged string
