// Package console serves the operators' pages under /console. They are drawn on the
// server, need nothing from outside, and call the same operations as the API.
package console

import (
	"log/slog"
	"net/http"

	"github.com/labstack/echo/v4"

	"payonce/internal/reconcile"
	"payonce/internal/store"
)

const root = "/console"

// Console is an http.Handler for /console and all paths below it, prefix included.
type Console struct {
	http.Handler
	store   *store.Store
	reports *reconcile.Service
	log     *slog.Logger
}

// New makes the console. Its charts need Sweep to be called.
func New(s *store.Store, reports *reconcile.Service, log *slog.Logger) *Console {
	c := &Console{store: s, reports: reports, log: log}
	e := echo.New()
	e.HTTPErrorHandler = c.showError
	e.Use(guard)
	c.Handler = e

	e.GET(root+"/assets/:name", serveAsset)
	e.GET(root+"/sign-in", c.showSignIn)
	e.POST(root+"/sign-in", c.signIn, readForm)

	in := e.Group(root, c.requireSession)
	in.GET("", c.overview)
	in.GET("/", c.overview)
	in.GET("/cases", c.listCases)
	in.GET("/cases/:id", c.showCase)
	in.GET("/attempts", c.listAttempts)
	in.GET("/attempts/:id", c.showAttempt)
	in.GET("/export", c.export)
	in.GET("/runs", c.listRuns)
	in.GET("/runs/:id", c.showRun)
	in.GET("/reports", c.listReports)
	in.GET("/reports/:id", c.showReport)
	in.GET("/deliveries", c.listDeliveries)
	in.GET("/audit", c.listAudit)
	in.POST("/sign-out", c.signOut, readForm, requireCSRF)
	in.POST("/reports", c.uploadReport, requireOperator) // checks the CSRF token as it streams

	for path, act := range map[string]echo.HandlerFunc{
		"/cases/:id/proposal":  c.propose,
		"/cases/:id/approval":  c.approve,
		"/cases/:id/rejection": c.reject,
		"/cases/:id/notes":     c.addNote,
		"/cases/:id/recheck":   c.recheck,
		"/cases/proposals":     c.proposeAll,
		"/cases/approvals":     c.approveAll,
		"/cases/rechecks":      c.recheckAll,
		"/providers/pause":     c.setPaused(true, donePaused),
		"/providers/resume":    c.setPaused(false, doneResumed),
		"/deliveries/one":      c.redeliver,
		"/deliveries/since":    c.redeliverSince,
	} {
		in.POST(path, act, requireOperator, readForm, requireCSRF)
	}
	return c
}
