// Package stripe is the adapter for Stripe's PaymentIntents. A payment takes two
// calls: the intent is created unconfirmed, which cannot move money, and confirmed
// once its id is stored. So a payment in doubt can always be read or cancelled by id.
package stripe

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	sdk "github.com/stripe/stripe-go/v85"

	"payonce/internal/attempt"
	"payonce/internal/config"
	"payonce/internal/provider"
)

// MetadataKey holds the attempt's id on every intent and refund that we make.
const MetadataKey = "payonce_attempt"

// rateLimit is under the 25 a second that Stripe allows a sandbox, and each endpoint of a live account.
const rateLimit = 20

// Adapter speaks to one Stripe account.
type Adapter struct {
	config  config.Provider
	traits  provider.Traits
	backend *sdk.BackendImplementation
	client  *http.Client
	live    bool
}

// New makes the adapter for one configured provider. It calls nothing.
func New(cfg config.Provider) (*Adapter, error) {
	traits := provider.Traits{
		Payment:   attempt.Abilities{Prepare: true, Lookup: true, Fence: true},
		Refund:    attempt.Abilities{Lookup: true},
		KeyWindow: config.Stripe.KeyWindow(),
		RateLimit: rateLimit,
	}.With(cfg)
	token := string(cfg.Token)
	switch {
	case token == "":
		return nil, errors.New("token: Stripe needs a secret or restricted API key")
	case strings.HasPrefix(token, "pk_"):
		return nil, errors.New("token: this is a publishable key; Stripe needs a secret or restricted one")
	case traits.KeyWindow > config.Stripe.KeyWindow():
		return nil, errors.New("key_window: Stripe keeps keys for 24h, so a later resend could refund twice")
	}
	return &Adapter{
		config: cfg,
		traits: traits,
		backend: &sdk.BackendImplementation{
			Type: sdk.APIBackend,
			// Stripe's libraries take the base with or without the version.
			URL:               strings.TrimSuffix(strings.TrimRight(cmp.Or(cfg.URL, sdk.APIURL), "/"), "/v1"),
			MaxNetworkRetries: 0,
		},
		client: provider.NewClient(cfg.MaxInFlight),
		live:   strings.HasPrefix(token, "sk_live_") || strings.HasPrefix(token, "rk_live_"),
	}, nil
}

// Traits implements provider.Adapter.
func (a *Adapter) Traits() provider.Traits { return a.traits }

// Identify gives the configured account, or asks Stripe whose key it is.
func (a *Adapter) Identify(ctx context.Context) (string, error) {
	if a.config.Account != "" {
		return a.config.Account, nil
	}
	account, failed := call[object](ctx, a, request{path: "/v1/account"})
	switch {
	case failed != nil:
		return "", errors.New("read the Stripe account (set `account` to skip this): " + failed.Detail)
	case !account.is("account"):
		return "", errors.New("read the Stripe account: the reply names none")
	}
	return account.ID, nil
}

// Call implements provider.Adapter.
func (a *Adapter) Call(ctx context.Context, step attempt.Step, op provider.Operation) attempt.Result {
	result := a.dispatch(ctx, step, op)
	if (step == attempt.Lookup || step == attempt.Fence) && result.Class != attempt.Answered {
		// That this request was turned away says nothing about the payment.
		result.Class, result.NoRetry = attempt.Ambiguous, false
	}
	return result
}

func (a *Adapter) dispatch(ctx context.Context, step attempt.Step, op provider.Operation) attempt.Result {
	switch refund := op.Kind == attempt.Refund; {
	case refund && step == attempt.Send:
		return a.createRefund(ctx, op)
	case refund && step == attempt.Lookup:
		return a.lookUpRefund(ctx, op)
	case refund:
	case step == attempt.Prepare:
		return a.createIntent(ctx, op)
	case op.ProviderRef == "":
		return attempt.Result{Class: attempt.Undelivered, Detail: "not sent: no PaymentIntent has been created"}
	case step == attempt.Send:
		return a.confirm(ctx, op)
	case step == attempt.Lookup:
		return a.lookUpIntent(ctx, op)
	case step == attempt.Fence:
		return a.cancel(ctx, op, fenceBody)
	}
	return attempt.Result{Class: attempt.Undelivered, Detail: "not sent: Stripe has no such step"}
}
