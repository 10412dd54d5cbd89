package telemetry

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"payonce/internal/attempt"
	"payonce/internal/store"
)

// Exporting sends spans by OTLP over HTTP, as the standard OTEL_* variables say. It is nil if they name no endpoint.
func Exporting(ctx context.Context, version string) (*sdktrace.TracerProvider, error) {
	if os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT")+os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") == "" ||
		strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") || os.Getenv("OTEL_TRACES_EXPORTER") == "none" {
		return nil, nil
	}
	service, err := resource.New(ctx, resource.WithAttributes(
		attribute.String("service.name", "payonce"), attribute.String("service.version", version)), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("read OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		return nil, fmt.Errorf("start the trace exporter: %w", err)
	}
	return sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service)), nil
}

// Traces follows a request through its jobs to each provider call. It is a worker.Watcher.
type Traces struct{ tracer trace.Tracer }

// NewTraces records spans with the provider.
func NewTraces(provider trace.TracerProvider) *Traces { return &Traces{provider.Tracer("payonce")} }

// Middleware gives each API request a span, under the caller's traceparent if it sent one.
func (t *Traces) Middleware(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if c.Path() == "/healthz" || c.Path() == "/readyz" {
			return next(c)
		}
		r := c.Request()
		ctx, span := t.tracer.Start(under(r.Context(), r.Header.Get("Traceparent")), routeOf(c), trace.WithSpanKind(trace.SpanKindServer))
		defer span.End()
		c.SetRequest(r.WithContext(ctx))
		err := next(c)
		status := c.Response().Status
		span.SetAttributes(attribute.String("http.route", c.Path()), attribute.Int("http.response.status_code", status))
		if status >= http.StatusInternalServerError {
			span.SetStatus(codes.Error, http.StatusText(status))
		}
		return err
	}
}

func under(ctx context.Context, traceparent string) context.Context {
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": traceparent})
}

// Call implements worker.Watcher. The first job's span starts when it was due, so the gap before its call is queueing.
func (t *Traces) Call(ctx context.Context, tenant *store.Tenant, a *attempt.Attempt, step attempt.Step) (context.Context, func(attempt.Result, attempt.Timing)) {
	if a.Trace == "" {
		return ctx, func(attempt.Result, attempt.Timing) {}
	}
	due := time.Now()
	first := step == attempt.Prepare && a.Tries == 0 || step == attempt.Send && a.Sends == 1 && a.ProviderRef == ""
	if first && startOf(a).Before(due) {
		due = startOf(a)
	}
	about := trace.WithAttributes(attribute.String("payonce.tenant", tenant.Name), attribute.String("payonce.provider", a.Provider),
		attribute.String("payonce.attempt_id", string(a.ID)), attribute.Int("payonce.sends", a.Sends))
	ctx, job := t.tracer.Start(under(ctx, a.Trace), "job "+string(step), about, trace.WithSpanKind(trace.SpanKindConsumer), trace.WithTimestamp(due))
	ctx, call := t.tracer.Start(ctx, "provider "+string(step), about, trace.WithSpanKind(trace.SpanKindClient))
	return ctx, func(result attempt.Result, took attempt.Timing) {
		call.SetAttributes(
			attribute.String("payonce.result", string(result.Class)), attribute.String("payonce.finding", string(result.Evidence.Finding)),
			attribute.Int64("payonce.dns_us", took.DNS.Microseconds()), attribute.Int64("payonce.connect_us", took.Connect.Microseconds()),
			attribute.Int64("payonce.tls_us", took.TLS.Microseconds()))
		if result.Class != attempt.Answered {
			call.SetStatus(codes.Error, string(result.Class))
		}
		call.End()
		job.End()
	}
}

// Breaker implements worker.Watcher. A breaker belongs to no trace.
func (*Traces) Breaker(*store.Tenant, string, bool) {}
