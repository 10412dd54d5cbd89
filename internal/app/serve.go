package app

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/net/netutil"
)

const (
	// DefaultMaxConnections bounds memory, since each open connection holds buffers and a goroutine.
	// It exceeds the requests and long polls that one tenant may have open.
	DefaultMaxConnections = 16384
	// drainTimeout is how long a stop waits for requests in progress.
	drainTimeout = 15 * time.Second
)

// Serve answers HTTP until ctx ends and its requests have finished.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler, log *slog.Logger) error {
	return endpoint{listener: listener, maxConnections: DefaultMaxConnections}.serve(ctx, handler, log)
}

type endpoint struct {
	listener       net.Listener
	tls            *tls.Config
	maxConnections int
}

func (e endpoint) serve(ctx context.Context, handler http.Handler, log *slog.Logger) error {
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 32 << 10,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	server.ConnState = shedIdle(server, e.maxConnections)
	listener := netutil.LimitListener(e.listener, e.maxConnections)
	if e.tls != nil {
		// HTTP/1.1 only, so that the bound on connections is also one on requests.
		listener = tls.NewListener(listener, e.tls)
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

// shedIdle turns keep-alive off while the listener is full, so that idle connections cannot shut out new callers.
func shedIdle(server *http.Server, limit int) func(net.Conn, http.ConnState) {
	var mu sync.Mutex
	open, full := 0, false
	return func(_ net.Conn, state http.ConnState) {
		if state == http.StateActive || state == http.StateIdle {
			return
		}
		mu.Lock()
		defer mu.Unlock()
		if state == http.StateNew {
			open++
		} else {
			open--
		}
		if !full && open >= limit || full && open < limit-limit/8 {
			full = !full
			server.SetKeepAlivesEnabled(!full)
		}
	}
}
