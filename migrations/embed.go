// Package migrations holds the schema as SQL. A released file is never edited.
package migrations

import "embed"

// Files holds the migrations, named as golang-migrate expects.
//
//go:embed *.sql
var Files embed.FS
