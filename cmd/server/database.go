package main

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"

	"payonce/internal/store"
)

// schemaFlags take --config too, so that a script can give every command the same flags.
type schemaFlags struct {
	databaseFlag
	Config string `hidden:""`
}

func (f schemaFlags) migrated(ctx context.Context) (*pgxpool.Pool, error) {
	pool, _, err := store.Connect(ctx, f.DatabaseURL)
	if err != nil {
		return nil, err
	}
	if err := store.Migrate(ctx, pool); err != nil {
		pool.Close()
		return nil, err
	}
	return pool, nil
}

type migrateCmd struct{ schemaFlags }

func (c *migrateCmd) Run(ctx context.Context) error {
	pool, err := c.migrated(ctx)
	if err != nil {
		return err
	}
	defer pool.Close()
	_, err = fmt.Println("The schema is up to date.")
	return err
}

type recoverCmd struct{ schemaFlags }

func (c *recoverCmd) Run(ctx context.Context) error {
	pool, err := c.migrated(ctx)
	if err != nil {
		return err
	}
	defer pool.Close()
	if err := store.Recover(ctx, pool); err != nil {
		return err
	}
	_, err = fmt.Println("Open attempts now count as sent, and each tenant has a recovery case.\n" +
		"Have clients repeat their recent requests under the same keys, then dismiss the case.")
	return err
}
