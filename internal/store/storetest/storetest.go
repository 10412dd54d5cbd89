// Package storetest opens a store on a fresh database, with no workers.
package storetest

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"

	"payonce/internal/config"
	"payonce/internal/postgres/pgtest"
	"payonce/internal/store"
	"payonce/internal/tenants"
)

// Open migrates a fresh database and opens it with the given config file.
func Open(t testing.TB, configYAML string) *store.Store {
	return OpenAt(t, pgtest.URL(t), configYAML)
}

// OpenAt opens a further instance on a database.
func OpenAt(t testing.TB, url, configYAML string) *store.Store {
	t.Helper()
	cfg, err := config.Parse([]byte(configYAML))
	require.NoError(t, err)
	built, err := tenants.Build(cfg)
	require.NoError(t, err)
	s, err := store.Open(t.Context(), store.Options{URL: url, Tenants: built, Log: slog.New(slog.NewTextHandler(t.Output(), nil))})
	require.NoError(t, err)
	t.Cleanup(s.Close)
	return s
}
