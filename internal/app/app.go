// Package app wires one instance of payonce together.
package app

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/riverqueue/river"
	"golang.org/x/sync/errgroup"

	"payonce/internal/api"
	"payonce/internal/attempt"
	"payonce/internal/config"
	"payonce/internal/console"
	"payonce/internal/notify"
	"payonce/internal/reconcile"
	"payonce/internal/store"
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
}

// App is an instance that is ready to run.
type App struct {
	Options
	Store *store.Store
}

// Open connects to the database and migrates it.
func Open(ctx context.Context, opts Options) (*App, error) {
	built, err := tenants.Build(opts.Config)
	if err != nil {
		return nil, err
	}
	a := &App{Options: opts}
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
			Store: a.Store, Log: a.Log, Watch: unwatched{},
			Workers: workers, Queues: map[string]river.QueueConfig{reconcile.Queue: {MaxWorkers: 2}},
			Chores: []worker.Chore{
				{Name: "reports", Every: 3 * time.Second, Run: reports.Sweep},
				{Name: "overview", Every: 3 * time.Second, Run: pages.Sweep},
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
	routes := api.New(api.Deps{Store: a.Store, Log: a.Log, Stopping: ctx.Done()})
	group.Go(func() error { return Serve(ctx, a.Listener, a.route(routes, pages), a.Log) })
	return group.Wait()
}

func (a *App) route(routes, pages http.Handler) http.Handler {
	mux := http.NewServeMux()
	if a.API {
		mux.Handle("/", routes)
		mux.Handle("/console", pages)
		mux.Handle("/console/", pages)
	} else {
		mux.Handle("/healthz", routes)
		mux.Handle("/readyz", routes)
	}
	for prefix, handler := range a.Mounts {
		mux.Handle(prefix+"/", http.StripPrefix(prefix, handler))
	}
	return mux
}

// committed logs outcomes and cases. The steps between are in the history, and at debug level here.
func (a *App) committed(t *store.Tenant, out *attempt.Outcome) {
	for i := range out.History {
		e, level := &out.History[i], slog.LevelDebug
		switch {
		case e.Type == attempt.EntryCaseOpened || e.Event == attempt.Unknown.Event():
			level = slog.LevelWarn
		case e.Event != "" && e.Type != attempt.EntryAccepted:
			level = slog.LevelInfo
		}
		if ctx := context.Background(); a.Log.Enabled(ctx, level) {
			a.Log.LogAttrs(ctx, level, string(e.Type), slog.String("tenant", t.Name), slog.String("attempt_id", string(out.Attempt.ID)),
				slog.String("status", string(e.Status)), slog.String("reason", string(e.Reason)), slog.String("source", string(e.Source)))
		}
	}
}

// drainTimeout is how long a stop waits for requests in progress.
const drainTimeout = 15 * time.Second

// Serve answers HTTP until ctx ends and its requests have finished.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler, log *slog.Logger) error {
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 32 << 10,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if err := server.Shutdown(drain); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}

type unwatched struct{}

func (unwatched) Breaker(*store.Tenant, string, bool) {}

func (unwatched) Call(ctx context.Context, _ *store.Tenant, _ *attempt.Attempt, _ attempt.Step) (context.Context, func(attempt.Result, attempt.Timing)) {
	return ctx, func(attempt.Result, attempt.Timing) {}
}
