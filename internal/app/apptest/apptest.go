// Package apptest runs whole instances in the test's process, on a real database and real sockets.
package apptest

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"payonce/internal/app"
	"payonce/internal/config"
	"payonce/internal/postgres/pgtest"
	"payonce/internal/sandbox"
	"payonce/internal/store"
)

// WebhookSecret signs the webhooks of every test sandbox.
const WebhookSecret = "whsec_dGVzdC1zZWNyZXQtb2YtdGhpcnR5LXR3by1ieXRlcyE="

// Instance is a running payonce.
type Instance struct {
	URL         string
	DatabaseURL string
	Config      string
	Store       *store.Store
	// Stop ends it gracefully and waits. The end of the test does so too.
	Stop func()

	t testing.TB
}

// Start runs an instance on a fresh database.
func Start(t testing.TB, configYAML string, adjust ...func(*app.Options)) *Instance {
	return StartAt(t, pgtest.URL(t), configYAML, adjust...)
}

// StartAt runs an instance on a given database.
func StartAt(t testing.TB, databaseURL, configYAML string, adjust ...func(*app.Options)) *Instance {
	t.Helper()
	cfg, err := config.Parse([]byte(configYAML))
	require.NoError(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	opts := app.Options{
		Config: cfg, DatabaseURL: databaseURL, Listener: listener, API: true, Worker: true,
		Log: slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})),
	}
	for _, change := range adjust {
		change(&opts)
	}
	running, err := app.Open(t.Context(), opts)
	require.NoError(t, err)

	ctx, cancel := context.WithCancel(context.WithoutCancel(t.Context()))
	done := make(chan error, 1)
	go func() { done <- running.Run(ctx) }()
	stop := sync.OnceFunc(func() {
		transport.CloseIdleConnections()
		cancel()
		require.NoError(t, <-done)
	})
	t.Cleanup(stop)
	return &Instance{URL: "http://" + listener.Addr().String(), DatabaseURL: databaseURL, Config: configYAML, Store: running.Store, Stop: stop, t: t}
}

// Token makes a token.
func (i *Instance) Token(tenant string, role store.Role, name string) string {
	i.t.Helper()
	t, ok := i.Store.Tenant(tenant)
	require.True(i.t, ok, "no tenant %s", tenant)
	_, secret, err := i.Store.CreateToken(i.t.Context(), t, name, role)
	require.NoError(i.t, err)
	return secret
}

// Client calls the instance with a new token.
func (i *Instance) Client(tenant string, role store.Role, name string) *Client {
	return &Client{T: i.t, URL: i.URL, Token: i.Token(tenant, role, name)}
}

// Sandbox is a served sandbox in which nothing happens by the clock.
type Sandbox struct {
	*sandbox.Sandbox
	URL string
}

// NewSandbox starts one. Start it before the instances that call it.
func NewSandbox(t testing.TB) *Sandbox {
	t.Helper()
	box, err := sandbox.New(sandbox.Options{WebhookSecret: WebhookSecret, Manual: true})
	require.NoError(t, err)
	server := httptest.NewServer(box)
	t.Cleanup(func() {
		box.Close()
		server.Close()
	})
	return &Sandbox{Sandbox: box, URL: server.URL}
}

// Provider is its entry in a config file. Settings are further "key: value" pairs, separated by commas.
func (s *Sandbox) Provider(settings string) string {
	return fmt.Sprintf(`{type: http, url: %q, token: test-token, webhook_secrets: [%q], key_window: 24h, %s}`, s.URL, WebhookSecret, settings)
}

// Rig is the usual test: one instance, whose tenant acme has a sandbox as its provider bank.
type Rig struct {
	*Instance
	Bank *Sandbox
	ERP  *Client
}

// NewRig takes the provider's settings, such as "fence: true, max_sends: 2".
func NewRig(t testing.TB, settings string, adjust ...func(*app.Options)) *Rig {
	t.Helper()
	bank := NewSandbox(t)
	instance := Start(t, "tenants: {acme: {providers: {bank: "+bank.Provider(settings)+"}}}", adjust...)
	bank.SetWebhookURL(instance.URL + "/provider-webhooks/acme/bank")
	return &Rig{Instance: instance, Bank: bank, ERP: instance.Client("acme", store.RoleClient, "erp")}
}
