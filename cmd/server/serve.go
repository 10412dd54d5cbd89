package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"go.opentelemetry.io/otel"

	"payonce/internal/app"
	"payonce/internal/config"
	"payonce/internal/telemetry"
)

// flushTimeout is how long a stop waits for the trace collector.
const flushTimeout = 5 * time.Second

type serveCmd struct {
	storeFlags
	Listen         string   `default:"127.0.0.1:8080" placeholder:"ADDR" help:"Where the API, the console and the health checks listen (${default})."`
	Roles          []string `default:"api,worker" enum:"api,worker" help:"What this instance does: api, worker or both."`
	TLSCert        string   `and:"tls" placeholder:"FILE" help:"Serve HTTPS with this PEM certificate chain."`
	TLSKey         string   `and:"tls" placeholder:"FILE" help:"The certificate's PEM key."`
	MaxConnections uint16   `placeholder:"N" help:"Open client connections, beyond which callers queue (16384)."`
	MetricsListen  string   `placeholder:"ADDR" help:"Serve Prometheus metrics here, with no token. Off by default."`
	Pprof          bool     `help:"Serve Go profiles at /debug/pprof/ on the metrics listener."`
}

func (c *serveCmd) Run(ctx context.Context) error {
	opts, err := c.options(ctx)
	if err != nil {
		return err
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { slog.Warn("tracing failed", "error", err) }))
	tracing, err := telemetry.Exporting(ctx, version)
	if err != nil {
		return err
	}
	if tracing != nil {
		opts.Tracing = tracing
		defer func() {
			flush, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
			defer cancel()
			if err := tracing.Shutdown(flush); err != nil {
				otel.Handle(err)
			}
		}()
	}
	instance, err := app.Open(ctx, opts)
	if err != nil {
		return err
	}
	slog.InfoContext(ctx, "serving", "address", opts.Listener.Addr().String(), "roles", c.Roles, "version", version,
		"pooler", instance.Store.Pooled, "tls", opts.TLS != nil, "metrics", c.MetricsListen, "tracing", tracing != nil)
	return instance.Run(ctx)
}

func (c *serveCmd) options(ctx context.Context) (opts app.Options, err error) {
	opts = app.Options{
		DatabaseURL: c.DatabaseURL, Log: slog.Default(), MaxConnections: int(c.MaxConnections), Pprof: c.Pprof,
		API: slices.Contains(c.Roles, "api"), Worker: slices.Contains(c.Roles, "worker"),
	}
	if c.Pprof && c.MetricsListen == "" {
		return opts, errors.New("--pprof needs --metrics-listen")
	}
	if opts.Config, err = config.Load(c.Config); err != nil {
		return opts, err
	}
	if c.TLSCert != "" || c.TLSKey != "" {
		pair, err := tls.LoadX509KeyPair(c.TLSCert, c.TLSKey)
		if err != nil {
			return opts, fmt.Errorf("load --tls-cert and --tls-key: %w", err)
		}
		opts.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	}
	if c.MetricsListen != "" {
		if opts.MetricsListener, err = listen(ctx, c.MetricsListen); err != nil {
			return opts, err
		}
	}
	opts.Listener, err = listen(ctx, c.Listen)
	return opts, err
}
