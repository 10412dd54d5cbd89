// Package app wires one instance of payonce together.
package app

import (
	"cmp"
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/riverqueue/river"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/errgroup"

	"payonce/internal/api"
	"payonce/internal/config"
	"payonce/internal/console"
	"payonce/internal/notify"
	"payonce/internal/reconcile"
	"payonce/internal/store"
	"payonce/internal/telemetry"
	"payonce/internal/tenants"
	"payonce/internal/worker"
)

// Options describe an instance.
type Options struct {
	Config      *config.Config
	DatabaseURL string
	Log         *slog.Logger
	Listener    net.Listener
	// Without API, the listener answers only health checks.
	API, Worker bool
	// Mounts are further handlers, by path prefix.
	Mounts map[string]http.Handler
	// TLS, if set, secures Listener.
	TLS *tls.Config
	// MaxConnections bounds Listener. Zero means DefaultMaxConnections.
	MaxConnections int
	// MetricsListener, if set, serves /metrics, and with Pprof also /debug/pprof/.
	MetricsListener net.Listener
	Pprof           bool
	// Tracing, if set, gets the spans.
	Tracing trace.TracerProvider
}

// App is an instance that is ready to run.
type App struct {
	Options
	Store *store.Store

	metrics   *telemetry.Metrics // nil when off
	observers observers
}

// Open connects to the database and migrates it.
func Open(ctx context.Context, opts Options) (*App, error) {
	built, err := tenants.Build(opts.Config)
	if err != nil {
		return nil, err
	}
	a := &App{Options: opts}
	if opts.MetricsListener != nil {
		a.metrics = telemetry.NewMetrics(built)
		a.observers = append(a.observers, a.metrics)
	}
	if opts.Tracing != nil {
		a.observers = append(a.observers, telemetry.NewTraces(opts.Tracing))
	}
	a.Store, err = store.Open(ctx, store.Options{URL: opts.DatabaseURL, Tenants: built, Log: opts.Log, Committed: a.committed})
	return a, err
}

// Run serves until ctx ends, lets requests and provider calls finish, and closes the store.
func (a *App) Run(ctx context.Context) error {
	defer a.Store.Close()
	group, ctx := errgroup.WithContext(ctx)
	reports := reconcile.New(a.Store)
	pages := console.New(a.Store, reports, a.Log)
	if a.Worker {
		workers := river.NewWorkers()
		reports.Register(workers)
		pool, err := worker.New(worker.Options{
			Store: a.Store, Log: a.Log, Watch: a.observers,
			Workers: workers, Queues: map[string]river.QueueConfig{reconcile.Queue: {MaxWorkers: 2}},
			Chores: []worker.Chore{
				{Name: "reports", Every: 3 * time.Second, Run: reports.Sweep},
				{Name: "overview", Every: 3 * time.Second, Run: pages.Sweep},
				{Name: "retention", Every: 2 * time.Second, Run: a.Store.EraseExpired},
			},
		})
		if err != nil {
			return err
		}
		sender, err := notify.New(a.Store, a.Log)
		if err != nil {
			return err
		}
		group.Go(func() error { return pool.Run(ctx) })
		group.Go(func() error { sender.Run(ctx); return nil })
	}
	routes := api.New(api.Deps{Store: a.Store, Reports: reports, Log: a.Log, Stopping: ctx.Done(), Middleware: a.observers.middleware()})
	front := endpoint{listener: a.Listener, tls: a.TLS, maxConnections: cmp.Or(a.MaxConnections, DefaultMaxConnections)}
	group.Go(func() error { return front.serve(ctx, a.route(routes, pages), a.Log) })
	if a.metrics != nil {
		group.Go(func() error { return Serve(ctx, a.MetricsListener, a.routeMetrics(), a.Log) })
	}
	return group.Wait()
}
