package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/require"

	"payonce/internal/app/apptest"
	"payonce/internal/postgres/pgtest"
)

// deployment gives the flags that name a fresh database and a config.
func deployment(t *testing.T) []string {
	file := filepath.Join(t.TempDir(), "payonce.yaml")
	require.NoError(t, os.WriteFile(file, []byte("tenants: {acme: {providers: {bank: "+apptest.NewSandbox(t).Provider("")+"}}}"), 0o600))
	return []string{"--config", file, "--database-url", pgtest.URL(t)}
}

func runCommand(ctx context.Context, flags []string, args ...string) error {
	command, err := kong.Must(&cli{}, kong.BindTo(ctx, (*context.Context)(nil))).Parse(append(args, flags...))
	if err != nil {
		return err
	}
	return command.Run()
}

func freeAddress(t *testing.T) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}

// pageAt is empty while nothing listens.
func pageAt(t *testing.T, url string) string {
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	require.NoError(t, err)
	req.Close = true
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return ""
	}
	body, err := io.ReadAll(res.Body)
	require.NoError(t, err)
	require.NoError(t, res.Body.Close())
	return string(body)
}

func TestServeExportsMetricsAndTracesAndSeesRecover(t *testing.T) {
	exported := make(chan string, 16)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short body fails the test below
		exported <- r.URL.Path + string(body)
	}))
	defer collector.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)
	flags, api, metrics := deployment(t), freeAddress(t), freeAddress(t)
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() { done <- runCommand(ctx, flags, "serve", "--listen", api, "--metrics-listen", metrics) }()
	apptest.Until(t, func() (bool, string) { return pageAt(t, "http://"+api+"/events") != "", "it does not listen" })

	require.Contains(t, pageAt(t, "http://"+metrics+"/metrics"), `payonce_open_cases{kind="recovery",tenant="acme"} 0`)
	require.NoError(t, runCommand(t.Context(), flags, "recover"))
	require.Contains(t, pageAt(t, "http://"+metrics+"/metrics"), `payonce_open_cases{kind="recovery",tenant="acme"} 1`)
	require.Contains(t, pageAt(t, "http://"+metrics+"/debug/pprof/"), "404")
	require.NotContains(t, pageAt(t, "http://"+api+"/metrics"), "payonce_")

	stop()
	require.NoError(t, <-done)
	require.NotEmpty(t, exported)
	require.Regexp(t, `(?s)^/v1/traces.*payonce.*GET /events`, <-exported)
}

func TestServeNamesAFlagThatCannotWork(t *testing.T) {
	flags, missing := deployment(t), filepath.Join(t.TempDir(), "missing.pem")
	require.ErrorContains(t, runCommand(t.Context(), flags, "serve", "--pprof"), "needs --metrics-listen")
	require.ErrorContains(t, runCommand(t.Context(), flags, "serve", "--tls-cert", missing), "--tls-key")
	require.ErrorContains(t, runCommand(t.Context(), flags, "serve", "--tls-cert", missing, "--tls-key", missing), "missing.pem")
}
