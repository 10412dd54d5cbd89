package main

import (
	"context"
	"log/slog"
	"slices"

	"payonce/internal/app"
	"payonce/internal/config"
)

type serveCmd struct {
	storeFlags
	Listen string   `default:"127.0.0.1:8080" placeholder:"ADDR" help:"Where the API, the console and the health checks listen (${default})."`
	Roles  []string `default:"api,worker" enum:"api,worker" help:"What this instance does: api, worker or both."`
}

func (c *serveCmd) Run(ctx context.Context) error {
	cfg, err := config.Load(c.Config)
	if err != nil {
		return err
	}
	listener, err := listen(ctx, c.Listen)
	if err != nil {
		return err
	}
	instance, err := app.Open(ctx, app.Options{
		Config: cfg, DatabaseURL: c.DatabaseURL, Log: slog.Default(), Listener: listener,
		API: slices.Contains(c.Roles, "api"), Worker: slices.Contains(c.Roles, "worker"),
	})
	if err != nil {
		return err
	}
	slog.InfoContext(ctx, "serving", "address", listener.Addr().String(), "roles", c.Roles, "version", version, "pooler", instance.Store.Pooled)
	return instance.Run(ctx)
}
