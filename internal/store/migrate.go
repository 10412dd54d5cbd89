package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"payonce/migrations"
)

// ErrNewerSchema is a database that a later release has migrated.
var ErrNewerSchema = errors.New("the database's schema is newer than this binary")

// Migrate brings River's schema and ours up to date. Instances that start together take turns.
func Migrate(ctx context.Context, pool *pgxpool.Pool) error {
	// A transaction's lock, because a session's does not survive a pooler.
	return pgx.BeginFunc(ctx, pool, func(lock pgx.Tx) error {
		if _, err := lock.Exec(ctx, `SET LOCAL idle_in_transaction_session_timeout = 0;
			SELECT pg_advisory_xact_lock(hashtext('payonce migrations'))`); err != nil {
			return fmt.Errorf("wait for other migrations: %w", err)
		}
		db := stdlib.OpenDBFromPool(pool)
		ours, err := goose.NewProvider(goose.DialectPostgres, db, migrations.Files, goose.WithTableName("schema_versions"))
		if err != nil {
			return errors.Join(err, db.Close())
		}
		return errors.Join(migrate(ctx, pool, ours), ours.Close())
	})
}

func migrate(ctx context.Context, pool *pgxpool.Pool, ours *goose.Provider) error {
	current, known, err := ours.GetVersions(ctx)
	if err != nil {
		return fmt.Errorf("read the schema version: %w", err)
	}
	if current > known {
		return fmt.Errorf("%w: it is at version %d and this binary knows %d; run a later payonce", ErrNewerSchema, current, known)
	}
	rivers, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	if _, err := rivers.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return fmt.Errorf("migrate River's schema: %w", err)
	}
	if _, err := ours.Up(ctx); err != nil {
		return fmt.Errorf("migrate the schema: %w", err)
	}
	return nil
}
