// Package api serves the HTTP contract of api/openapi.yaml. It authenticates, bounds
// and decodes requests, and leaves every rule about money to the store.
package api

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"

	contract "payonce/api"
	"payonce/internal/api/wire"
	"payonce/internal/reconcile"
	"payonce/internal/store"
)

// Deps is what the API needs from the process.
type Deps struct {
	Store   *store.Store
	Reports *reconcile.Service
	Log     *slog.Logger
	// Stopping, once closed, ends long polls and fails /readyz.
	Stopping <-chan struct{}
	// Middleware wraps every request. When its next handler returns, the reply has been written.
	Middleware []echo.MiddlewareFunc
}

// statusClientGone is never sent. It keeps a caller's hang-up from counting as our failure in logs and metrics.
const statusClientGone = 499

type server struct {
	Deps
	recovering echo.MiddlewareFunc
	lanes      map[int32]lanes // by tenant; never changed after New
}

// spec is part of the binary and checked by tests, so failing to load it is a bug.
var spec = sync.OnceValue(func() *openapi3.T { return must(loadSpec()) })

func loadSpec() (*openapi3.T, error) { return openapi3.NewLoader().LoadFromData(contract.Spec) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// New returns the handler of every route in the spec.
func New(deps Deps) http.Handler {
	deps.Log = cmp.Or(deps.Log, slog.Default())
	s := &server{Deps: deps, lanes: map[int32]lanes{}}
	for _, t := range deps.Store.Tenants() {
		s.lanes[t.ID] = newLanes()
	}

	s.recovering = middleware.RecoverWithConfig(middleware.RecoverConfig{
		DisableStackAll:     true,
		DisableErrorHandler: true,
		LogErrorFunc: func(c echo.Context, err error, stack []byte) error {
			s.Log.Error("handler panicked", "route", c.Path(), "error", err, "stack", string(stack))
			return refuse(codeInternal, "payonce has a fault. "+repeatIsSafe)
		},
	})

	e := echo.New()
	e.HTTPErrorHandler = s.fail
	e.Use(deps.Middleware...)
	e.Use(s.answer, s.recovering)

	gates := map[string][]echo.MiddlewareFunc{}
	for _, path := range spec().Paths.Map() {
		for method, op := range path.Operations() {
			gates[op.OperationID] = []echo.MiddlewareFunc{newGate(s, method, op).wrap}
		}
	}
	wire.RegisterHandlersWithOptions(e, s, wire.RegisterHandlersOptions{OperationMiddlewares: gates})
	return e
}

// answer turns an error into its reply inside Deps.Middleware, which so sees the true status.
func (s *server) answer(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if c.Request().ContentLength != 0 {
			// Also bounds net/http's draining of a body that we refuse to read.
			allowRead(c, readTimeout)
		}
		if err := next(c); err != nil {
			s.fail(err, c)
		}
		if ctx := c.Request().Context(); s.Log.Enabled(ctx, slog.LevelDebug) {
			s.Log.DebugContext(ctx, "request", "method", c.Request().Method, "route", c.Path(), "status", c.Response().Status)
		}
		return nil
	}
}

func (s *server) fail(err error, c echo.Context) {
	p := problemOf(err)
	if p == nil {
		if !errors.Is(err, context.Canceled) {
			s.Log.Warn("request failed", "method", c.Request().Method, "route", c.Path(), "error", err)
		}
		p = refuse(codeUnavailable, "payonce could not finish the request, most likely for want of its database. "+repeatIsSafe)
	}
	if c.Response().Committed {
		return
	}
	switch p.Status {
	case http.StatusUnauthorized:
		c.Response().Header().Set("WWW-Authenticate", `Bearer realm="payonce"`)
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		c.Response().Header().Set("Retry-After", "1")
	}
	body, err := wire.Marshal(&p.Problem)
	if err == nil {
		err = send(c, p.Status, "application/problem+json", body)
	}
	if err != nil {
		s.Log.Error("encode a problem", "code", p.Code, "error", err)
	}
	if p.Status == http.StatusServiceUnavailable && c.Request().Context().Err() != nil {
		c.Response().Status = statusClientGone
	}
}
