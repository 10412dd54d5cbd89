package app_test

import (
	"io/fs"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"payonce/internal/app"
	"payonce/internal/app/apptest"
	"payonce/internal/config"
	"payonce/internal/postgres/pgtest"
	"payonce/internal/store"
	"payonce/migrations"
)

// openTogether opens and closes n instances at once.
func openTogether(t *testing.T, n int, databaseURL, configYAML string) error {
	t.Helper()
	cfg, err := config.Parse([]byte(configYAML))
	require.NoError(t, err)
	var group errgroup.Group
	for range n {
		group.Go(func() error {
			opened, err := app.Open(t.Context(), app.Options{Config: cfg, DatabaseURL: databaseURL, Log: slog.New(slog.DiscardHandler)})
			if err == nil {
				opened.Store.Close()
			}
			return err
		})
	}
	return group.Wait()
}

func requireMigratedOnce(t *testing.T, databaseURL string) {
	t.Helper()
	files, err := fs.Glob(migrations.Files, "*.sql")
	require.NoError(t, err)
	require.Equal(t, []int{len(files), 1, 1, 0}, queryValue[[]int](t, databaseURL, `SELECT ARRAY[
		(SELECT count(*) FROM schema_versions WHERE version_id > 0), (SELECT count(*) FROM tenants),
		(SELECT count(*) FROM epochs), (SELECT count(*) FROM cases)]`), "versions, tenants, epochs and cases")
}

func TestInstancesThatStartTogetherMigrateOnce(t *testing.T) {
	t.Parallel()
	database := pgtest.URL(t)
	require.NoError(t, openTogether(t, 4, database, bankConfig(apptest.NewSandbox(t), "")))
	requireMigratedOnce(t, database)
}

func TestANewerSchemaIsRefused(t *testing.T) {
	t.Parallel()
	database, cfg := pgtest.URL(t), bankConfig(apptest.NewSandbox(t), "")
	require.NoError(t, openTogether(t, 1, database, cfg))
	queryValue[int](t, database, `INSERT INTO schema_versions (version_id, is_applied) VALUES (9999, true) RETURNING 1`)

	require.ErrorIs(t, openTogether(t, 1, database, cfg), store.ErrNewerSchema)
	report := examine(t, database, cfg)
	require.Contains(t, report.String(), "FAIL  the schema is at version 9999")
	require.Positive(t, report.Failures)
}
