package main

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"payonce/internal/app"
	"payonce/internal/config"
	"payonce/internal/demo"
	"payonce/internal/postgres"
	"payonce/internal/sandbox"
	"payonce/internal/store"
)

type devCmd struct {
	Listen string `default:"127.0.0.1:8080" placeholder:"ADDR" help:"Where the API and the console listen (${default})."`
	Data   string `default:".payonce" placeholder:"DIR" help:"Keeps the database, the sandbox's ledger and the tokens (${default})."`
	Demo   bool   `help:"Fill it with sandbox traffic, open cases included."`
}

// devConfig has short times, so that each behaviour shows within seconds. Its breaker
// is off because here failures are asked for, and say nothing of the next payment.
const devConfig = `
tenants:
  dev:
    providers:
      sandbox:
        type: http
        url: %q
        account: sandbox
        token: %q
        webhook_secrets: [%q]
        key_window: 24h
        fence: true
        call_timeout: 3s
        min_budget: 1s
        max_sends: 3
        case_after: 10s
        breaker_failures: 0
`

func (c *devCmd) Run(ctx context.Context) (err error) {
	listener, err := listen(ctx, c.Listen)
	if err != nil {
		return err
	}
	database, err := postgres.Start(ctx, postgres.Options{Dir: filepath.Join(c.Data, "postgres")})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, database.Stop()) }()

	base := localURL(listener)
	token, secret := rand.Text(), "whsec_"+base64.StdEncoding.EncodeToString([]byte(rand.Text()))
	box, err := sandbox.New(sandbox.Options{
		Token: token, WebhookSecret: secret, WebhookURL: base + "/provider-webhooks/dev/sandbox",
		Journal: filepath.Join(c.Data, "sandbox.jsonl"),
	})
	if err != nil {
		return err
	}
	// The sandbox has its own listener too, which outlasts the calls that a stop lets finish.
	boxListener, err := listen(ctx, "127.0.0.1:0")
	if err != nil {
		return err
	}
	boxCtx, stopBox := context.WithCancel(context.WithoutCancel(ctx))
	var background errgroup.Group
	background.Go(func() error { return app.Serve(boxCtx, boxListener, box, slog.Default()) })
	defer func() {
		box.Close()
		stopBox()
		err = errors.Join(err, background.Wait())
	}()

	cfg, err := config.Parse(fmt.Appendf(nil, devConfig, localURL(boxListener), token, secret))
	if err != nil {
		return err
	}
	instance, err := app.Open(ctx, app.Options{
		Config: cfg, DatabaseURL: database.URL(), Log: slog.Default(), Listener: listener,
		API: true, Worker: true, Mounts: map[string]http.Handler{"/sandbox": box},
	})
	if err != nil {
		return err
	}
	tokens, err := c.tokens(ctx, instance.Store)
	if err != nil {
		instance.Store.Close()
		return err
	}
	fmt.Printf(devWelcome, base, tokens[0], tokens[1], tokens[2], c.Data)
	if c.Demo {
		go fillDemo(ctx, base, tokens[0], tokens[1])
	}
	return instance.Run(ctx)
}

const devWelcome = `
payonce is running at %[1]s, with its data in %[5]s. Stop it with Ctrl-C.

  client token (erp)           %[2]s
  operator token (operator-1)  %[3]s
  operator token (operator-2)  %[4]s

  console         %[1]s/console
  API reference   %[1]s/docs
  sandbox ledger  %[1]s/sandbox/ledger

Take a payment:

curl %[1]s/payment-attempts -H 'Authorization: Bearer %[2]s' -H 'Idempotency-Key: first' -H 'Prefer: wait=10' -H 'Content-Type: application/json' -d '{"reference":"INV-1","amount":"10.42","currency":"EUR","payment_method":"pm_123"}'

`

// tokens keeps the secrets in files, since the database has only their hashes.
func (c *devCmd) tokens(ctx context.Context, s *store.Store) (secrets [3]string, err error) {
	for i, holder := range [...]struct {
		name string
		role store.Role
	}{{"erp", store.RoleClient}, {"operator-1", store.RoleOperator}, {"operator-2", store.RoleOperator}} {
		path := filepath.Join(c.Data, holder.name+".token")
		if kept, err := os.ReadFile(path); err == nil {
			secrets[i] = strings.TrimSpace(string(kept))
			if _, err := s.Authenticate(ctx, secrets[i]); err == nil {
				continue
			}
		}
		if _, secrets[i], err = s.CreateToken(ctx, s.Tenants()[0], holder.name, holder.role); err != nil {
			return secrets, err
		}
		if err := os.WriteFile(path, []byte(secrets[i]+"\n"), 0o600); err != nil {
			return secrets, err
		}
	}
	return secrets, nil
}

func fillDemo(ctx context.Context, base, client, operator string) {
	err := demo.Fill(ctx, base, client, operator)
	if err == nil {
		err = demo.Flow(ctx, base, client)
	}
	if err != nil && ctx.Err() == nil {
		slog.WarnContext(ctx, "the demo traffic stopped", "error", err)
	}
}

func localURL(listener net.Listener) string {
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + address.String()
}
