// Package telemetry reports what an instance does, as Prometheus metrics and OpenTelemetry
// traces. Labels and attributes hold only names from the config, ids and words of ours.
package telemetry

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"payonce/internal/attempt"
	"payonce/internal/store"
)

// maxScrapes bounds the scrapes at once, since each queries the database.
const maxScrapes = 4

var latencyBuckets = []float64{.002, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60}

// Metrics counts the work of one instance. It is a worker.Watcher.
type Metrics struct {
	registry *prometheus.Registry

	requests, events, cases, calls, unauthorized, throttled *prometheus.CounterVec
	requestTime, callTime, resolveTime                      *prometheus.HistogramVec
	inFlight, breakers                                      *prometheus.GaugeVec
}

// NewMetrics starts at zero each series that an alert watches, since Prometheus misses a rise from nothing.
func NewMetrics(tenants []*store.Tenant) *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	auto := promauto.With(m.registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return auto.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	gauge := func(name, help string) *prometheus.GaugeVec {
		return auto.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{"tenant", "provider"})
	}
	histogram := func(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
		return auto.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
	}
	m.requests = counter("payonce_http_requests_total", "API requests answered.", "route", "code")
	m.requestTime = histogram("payonce_http_request_duration_seconds", "Time to answer a request that did not ask to wait.", latencyBuckets, "route")
	m.events = counter("payonce_events_total", "Acceptances, changes of status and reversals.", "tenant", "provider", "event")
	m.resolveTime = histogram("payonce_resolution_seconds", "Time from when an attempt could start to its final status.",
		[]float64{.01, .05, .25, 1, 5, 15, 60, 300, 900, 3600, 86400, 7 * 86400}, "tenant", "provider")
	m.cases = counter("payonce_cases_opened_total", "Cases opened on attempts.", "tenant", "kind")
	m.calls = counter("payonce_provider_calls_total", "Provider calls, by what they proved.", "tenant", "provider", "step", "result")
	m.callTime = histogram("payonce_provider_call_duration_seconds", "Time of a provider call.", latencyBuckets, "tenant", "provider", "step")
	m.unauthorized = counter("payonce_provider_unauthorized_total", "Calls whose credentials the provider refused.", "tenant", "provider")
	m.throttled = counter("payonce_provider_throttled_total", "Calls that the provider answered with 429.", "tenant", "provider")
	m.inFlight = gauge("payonce_provider_calls_in_flight", "Provider calls now open.")
	m.breakers = gauge("payonce_provider_breaker_open", "1 while sends wait for the provider to answer again.")

	for _, t := range tenants {
		for name := range t.Providers {
			for _, event := range eventLabels {
				m.events.WithLabelValues(t.Name, name, event)
			}
			m.calls.WithLabelValues(t.Name, name, string(attempt.Send), string(attempt.Answered))
			m.unauthorized.WithLabelValues(t.Name, name)
			m.throttled.WithLabelValues(t.Name, name)
			m.inFlight.WithLabelValues(t.Name, name)
			m.breakers.WithLabelValues(t.Name, name)
		}
	}
	return m
}

// Handler serves the counters, and the state of the database as of each scrape. Call it once.
func (m *Metrics) Handler(s *store.Store, onError func(error)) http.Handler {
	m.registry.MustRegister(&backlog{store: s, onError: onError})
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes})
}

// Middleware counts and times API requests.
func (m *Metrics) Middleware(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		start := time.Now()
		err := next(c)
		route := routeOf(c)
		m.requests.WithLabelValues(route, strconv.Itoa(c.Response().Status)).Inc()
		if _, waits := c.Request().Header["Prefer"]; !waits {
			m.requestTime.WithLabelValues(route).Observe(time.Since(start).Seconds())
		}
		return err
	}
}

// routeOf is the route's pattern, so that no caller can add a label or put its own text in one.
func routeOf(c echo.Context) string {
	if method := c.Request().Method; c.Path() != "" && (method == http.MethodGet || method == http.MethodPost) {
		return method + " " + c.Path()
	}
	return "other"
}

const accepted = "accepted"

var eventLabels = map[attempt.EventType]string{
	"":                        accepted,
	attempt.Pending.Event():   "pending",
	attempt.Succeeded.Event(): "succeeded",
	attempt.Failed.Event():    "failed",
	attempt.Unknown.Event():   "unknown",
	attempt.EventReversed:     "reversed",
}

// Committed counts one committed change.
func (m *Metrics) Committed(t *store.Tenant, out *attempt.Outcome) {
	a := &out.Attempt
	for i := range out.History {
		switch e := &out.History[i]; {
		case e.Type == attempt.EntryAccepted:
			m.events.WithLabelValues(t.Name, a.Provider, accepted).Inc()
		case e.Event != "":
			m.events.WithLabelValues(t.Name, a.Provider, eventLabels[e.Event]).Inc()
			if e.Event != attempt.EventReversed && (e.Status == attempt.Succeeded || e.Status == attempt.Failed) {
				m.resolveTime.WithLabelValues(t.Name, a.Provider).Observe(max(0, e.At.Sub(startOf(a)).Seconds()))
			}
		}
	}
	for _, c := range out.Cases {
		if !c.Closed {
			m.cases.WithLabelValues(t.Name, string(c.Kind)).Inc()
		}
	}
}

func startOf(a *attempt.Attempt) time.Time {
	if a.NotBefore.After(a.CreatedAt) {
		return a.NotBefore
	}
	return a.CreatedAt
}

// Call implements worker.Watcher.
func (m *Metrics) Call(ctx context.Context, t *store.Tenant, a *attempt.Attempt, step attempt.Step) (context.Context, func(attempt.Result, attempt.Timing)) {
	provider := a.Provider
	open := m.inFlight.WithLabelValues(t.Name, provider)
	open.Inc()
	return ctx, func(result attempt.Result, took attempt.Timing) {
		open.Dec()
		m.calls.WithLabelValues(t.Name, provider, string(step), string(result.Class)).Inc()
		m.callTime.WithLabelValues(t.Name, provider, string(step)).Observe(took.Total.Seconds())
		if result.Unauthorized {
			m.unauthorized.WithLabelValues(t.Name, provider).Inc()
		}
		if result.Throttled {
			m.throttled.WithLabelValues(t.Name, provider).Inc()
		}
	}
}

// Breaker implements worker.Watcher.
func (m *Metrics) Breaker(t *store.Tenant, provider string, open bool) {
	var value float64
	if open {
		value = 1
	}
	m.breakers.WithLabelValues(t.Name, provider).Set(value)
}
