package provider

import (
	"context"
	"crypto/tls"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"payonce/internal/attempt"
)

// WithTiming times the requests that a NewClient makes under the returned context.
// The function gives the times so far; Total counts from this call.
func WithTiming(ctx context.Context) (context.Context, func() attempt.Timing) {
	watch := &stopwatch{start: time.Now()}
	return context.WithValue(ctx, stopwatchKey{}, watch), watch.read
}

type stopwatchKey struct{}

type stopwatch struct {
	start             time.Time
	dns, connect, tls phase
}

// phase is atomic because dials run in goroutines of their own, which may outlive the call.
type phase struct{ began, took atomic.Int64 }

func (w *stopwatch) begin(p *phase) { p.began.Store(int64(time.Since(w.start))) }
func (w *stopwatch) end(p *phase)   { p.took.Store(int64(time.Since(w.start)) - p.began.Load()) }

func (w *stopwatch) attach(trace *httptrace.ClientTrace) {
	trace.DNSStart = func(httptrace.DNSStartInfo) { w.begin(&w.dns) }
	trace.DNSDone = func(httptrace.DNSDoneInfo) { w.end(&w.dns) }
	trace.ConnectStart = func(_, _ string) { w.begin(&w.connect) }
	trace.ConnectDone = func(_, _ string, _ error) { w.end(&w.connect) }
	trace.TLSHandshakeStart = func() { w.begin(&w.tls) }
	trace.TLSHandshakeDone = func(tls.ConnectionState, error) { w.end(&w.tls) }
}

func (w *stopwatch) read() attempt.Timing {
	return attempt.Timing{
		DNS:     time.Duration(w.dns.took.Load()),
		Connect: time.Duration(w.connect.took.Load()),
		TLS:     time.Duration(w.tls.took.Load()),
		Total:   time.Since(w.start),
	}
}
