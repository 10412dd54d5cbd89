// Package migrations holds the schema, as forward-only SQL files.
package migrations

import "embed"

// Files are the migrations, in goose's format.
//
//go:embed *.sql
var Files embed.FS
