package app

import (
	"context"
	"log/slog"

	"github.com/labstack/echo/v4"

	"payonce/internal/attempt"
	"payonce/internal/store"
	"payonce/internal/worker"
)

type observer interface {
	worker.Watcher
	Middleware(next echo.HandlerFunc) echo.HandlerFunc
}

// observers are the metrics and the traces, where they are on. With none, nothing is allocated.
type observers []observer

func (o observers) middleware() (all []echo.MiddlewareFunc) {
	for _, each := range o {
		all = append(all, each.Middleware)
	}
	return all
}

func (o observers) Breaker(t *store.Tenant, provider string, open bool) {
	for _, each := range o {
		each.Breaker(t, provider, open)
	}
}

func (o observers) Call(ctx context.Context, t *store.Tenant, a *attempt.Attempt, step attempt.Step) (context.Context, func(attempt.Result, attempt.Timing)) {
	if len(o) == 0 {
		return ctx, func(attempt.Result, attempt.Timing) {}
	}
	ctx, first := o[0].Call(ctx, t, a, step)
	ctx, rest := o[1:].Call(ctx, t, a, step)
	return ctx, func(result attempt.Result, took attempt.Timing) {
		rest(result, took)
		first(result, took)
	}
}

// committed logs outcomes and cases. The steps between, and a success at the first send,
// are in the history, and at debug level here.
func (a *App) committed(t *store.Tenant, out *attempt.Outcome) {
	if a.metrics != nil {
		a.metrics.Committed(t, out)
	}
	for i := range out.History {
		e, level := &out.History[i], slog.LevelDebug
		switch {
		case e.Type == attempt.EntryCaseOpened || e.Event == attempt.Unknown.Event():
			level = slog.LevelWarn
		case e.Event == attempt.Succeeded.Event() && e.Source == attempt.FromResponse && out.Attempt.Sends == 1:
		case e.Event != "" && e.Type != attempt.EntryAccepted:
			level = slog.LevelInfo
		}
		if ctx := context.Background(); a.Log.Enabled(ctx, level) {
			a.Log.LogAttrs(ctx, level, string(e.Type), slog.String("tenant", t.Name), slog.String("attempt_id", string(out.Attempt.ID)),
				slog.String("status", string(e.Status)), slog.String("reason", string(e.Reason)), slog.String("source", string(e.Source)))
		}
	}
}
