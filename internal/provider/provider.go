// Package provider is the port to payment providers. Adapters only encode and
// classify; what a result means for an attempt is decided in package attempt.
package provider

import (
	"context"
	"errors"
	"net/http"
	"time"

	"payonce/internal/attempt"
	"payonce/internal/config"
	"payonce/internal/money"
)

// Adapter speaks to one provider account. It is safe for concurrent use.
type Adapter interface {
	Traits() Traits
	// Identify names the account. It makes a call only if the config does not say.
	Identify(ctx context.Context) (string, error)
	// Encode gives the bytes that are stored with the attempt, or an *OrderError.
	Encode(order Order) ([]byte, error)
	// Call performs one step, never retries, and ends with ctx. Only a lookup
	// may make more than one request; it calls Pace before each further one.
	Call(ctx context.Context, step attempt.Step, op Operation) attempt.Result
	// ReadWebhook authenticates a delivery and returns what it says about
	// payments, which may be nothing. A forgery gets ErrBadSignature.
	ReadWebhook(header http.Header, body []byte) ([]Notice, error)
}

// Traits are an adapter's facts, after the config's overrides.
type Traits struct {
	Payment, Refund attempt.Abilities
	KeyWindow       time.Duration
	RateLimit       float64 // calls a second; zero for none
	WebhookReply    string  // the body of our 200, where the provider expects one
}

// With applies the config's overrides to an adapter's own traits.
func (t Traits) With(cfg config.Provider) Traits {
	if cfg.KeyWindow != nil {
		t.KeyWindow = *cfg.KeyWindow
	}
	if cfg.RateLimit != nil {
		t.RateLimit = *cfg.RateLimit
	}
	return t
}

// Order is a payment or refund to encode.
type Order struct {
	ID            attempt.ID
	Kind          attempt.Kind
	Amount        money.Money
	PaymentMethod string
	Customer      string
	Description   string
	PaymentRef    string // for a refund, the provider's id of the payment
}

// OrderError is an order that the provider cannot take.
type OrderError struct {
	Field  string // of the API request
	Detail string
}

func (e *OrderError) Error() string { return e.Field + ": " + e.Detail }

// Operation is a stored attempt, as a call needs it.
type Operation struct {
	ID          attempt.ID
	Kind        attempt.Kind
	Amount      money.Money
	Body        []byte // from Encode
	ProviderRef string // once known
	// Pace waits for the account's rate limit. It is nil where there is none.
	Pace func(ctx context.Context) error
}

// Notice is evidence from a webhook or report, and how to find its attempt: by
// AttemptID where the provider echoes it, else by Evidence.ProviderRef.
type Notice struct {
	AttemptID attempt.ID
	Evidence  attempt.Evidence
}

// ErrBadSignature marks a webhook that the provider did not sign for this account.
var ErrBadSignature = errors.New("the webhook's signature does not verify")
