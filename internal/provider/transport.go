package provider

import (
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"
)

// MaxResponseBytes bounds a response body. Reading past it fails, which is ambiguous.
const MaxResponseBytes = 1 << 20

const (
	maxHeaderBytes = 64 << 10
	// A dial outlives the call that began it, so it needs a limit of its own.
	dialTimeout = 30 * time.Second
	// Under the common 60 s of load balancers: a send on a connection that the
	// other side is just closing would be ambiguous.
	idleTimeout = 45 * time.Second
)

var errEmptyPost = errors.New("a POST needs a body, or net/http may replay it")

// NewClient returns the client that every adapter uses. One Do puts a POST on the
// wire at most once, follows no redirect, and ends with the request's context.
func NewClient(maxInFlight int) *http.Client {
	return &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: onceTransport{&http.Transport{
			Proxy:                  http.ProxyFromEnvironment,
			DialContext:            (&net.Dialer{Timeout: dialTimeout}).DialContext,
			TLSClientConfig:        &tls.Config{ClientSessionCache: tls.NewLRUClientSessionCache(0)},
			TLSHandshakeTimeout:    dialTimeout,
			ForceAttemptHTTP2:      true,
			DisableCompression:     true,
			MaxIdleConnsPerHost:    2 * maxInFlight, // sends, and as many lookups
			IdleConnTimeout:        idleTimeout,
			MaxResponseHeaderBytes: maxHeaderBytes,
			HTTP2:                  &http.HTTP2Config{SendPingTimeout: 15 * time.Second},
		}},
	}
}

type onceTransport struct{ *http.Transport }

func (t onceTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method == http.MethodPost && (req.Body == nil || req.Body == http.NoBody) {
		return nil, &unsentError{errEmptyPost}
	}
	// net/http reports a connection before it writes to it, so no report means no byte.
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	if watch, ok := req.Context().Value(stopwatchKey{}).(*stopwatch); ok {
		watch.attach(trace)
	}
	req = req.WithContext(httptrace.WithClientTrace(req.Context(), trace))
	// With GetBody, net/http resends a POST that has an Idempotency-Key when a reused connection dies.
	req.GetBody = nil

	resp, err := t.Transport.RoundTrip(req)
	if err != nil {
		if !connected.Load() {
			err = &unsentError{err}
		}
		return nil, err
	}
	resp.Body = http.MaxBytesReader(nil, resp.Body, MaxResponseBytes)
	return resp, nil
}
