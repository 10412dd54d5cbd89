package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"

	"payonce/internal/config"
	"payonce/internal/store"
	"payonce/internal/tenants"
)

type databaseFlag struct {
	DatabaseURL string `required:"" env:"DATABASE_URL,PAYONCE_DATABASE_URL" placeholder:"URL" help:"PostgreSQL connection string. Prefer the variable: flags are visible to other users."`
}

type configFlag struct {
	Config string `required:"" placeholder:"FILE" help:"The config file."`
}

func (f configFlag) tenants() ([]*store.Tenant, error) {
	cfg, err := config.Load(f.Config)
	if err != nil {
		return nil, err
	}
	return tenants.Build(cfg)
}

// storeFlags are for commands that work on the database directly.
type storeFlags struct {
	configFlag
	databaseFlag
}

func (f storeFlags) open(ctx context.Context) (*store.Store, error) {
	built, err := f.tenants()
	if err != nil {
		return nil, err
	}
	return store.Open(ctx, store.Options{URL: f.DatabaseURL, Tenants: built, Log: slog.Default()})
}

func listen(ctx context.Context, address string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("listen on %s: %w", address, err)
	}
	return listener, nil
}
