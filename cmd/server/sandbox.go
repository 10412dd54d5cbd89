package main

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"payonce/internal/app"
	"payonce/internal/sandbox"
)

// Its variables have their own prefix, so that it can share an environment with serve.
type sandboxCmd struct {
	Listen        string        `default:"127.0.0.1:8090" env:"PAYONCE_SANDBOX_LISTEN" placeholder:"ADDR" help:"Where it listens (${default})."`
	Token         string        `env:"PAYONCE_SANDBOX_TOKEN" placeholder:"TOKEN" help:"The bearer token to require. Without it, any is taken."`
	WebhookURL    string        `env:"PAYONCE_SANDBOX_WEBHOOK_URL" placeholder:"URL" help:"Where webhooks go: payonce's /provider-webhooks/TENANT/PROVIDER."`
	WebhookSecret string        `env:"PAYONCE_SANDBOX_WEBHOOK_SECRET" placeholder:"SECRET" help:"Signs the webhooks: whsec_ and then base64."`
	Delay         time.Duration `default:"5s" env:"PAYONCE_SANDBOX_DELAY" help:"How long slow payments, late webhooks and returns take."`
	Journal       string        `env:"PAYONCE_SANDBOX_JOURNAL" placeholder:"FILE" help:"Keeps the ledger over restarts."`
	ForgetKeys    bool          `env:"PAYONCE_SANDBOX_FORGET_KEYS" help:"Execute every send, as a provider with no deduplication does."`
}

func (*sandboxCmd) Help() string {
	return `A payment's payment_method picks what goes wrong: pm_decline, pm_slow, pm_lose_response, pm_hang,
pm_429, pm_unknown, pm_returned and more (docs/sandbox.md). Any other token succeeds. GET /ledger shows what was charged.`
}

func (c *sandboxCmd) Run(ctx context.Context) error {
	if c.Delay <= 0 {
		return errors.New("--delay must be positive")
	}
	box, err := sandbox.New(sandbox.Options{
		Token: c.Token, WebhookURL: c.WebhookURL, WebhookSecret: c.WebhookSecret,
		Delay: c.Delay, Journal: c.Journal, ForgetKeys: c.ForgetKeys,
	})
	if err != nil {
		return err
	}
	defer box.Close()
	listener, err := listen(ctx, c.Listen)
	if err != nil {
		return err
	}
	slog.InfoContext(ctx, "the sandbox is serving", "address", listener.Addr().String())
	// The server stops only after Close, which ends the calls that hang.
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer context.AfterFunc(ctx, func() {
		box.Close()
		stop()
	})()
	return app.Serve(serving, listener, box, slog.Default())
}
