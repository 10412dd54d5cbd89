// Package httpapi is the adapter for payonce's own provider protocol, which bank
// gateways, in-house providers and the sandbox speak. See docs/provider-protocol.md.
package httpapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"payonce/internal/attempt"
	"payonce/internal/config"
	"payonce/internal/money"
	"payonce/internal/provider"
)

// Adapter speaks to one gateway.
type Adapter struct {
	client        *http.Client
	payments      string // URL
	refunds       string // URL
	account       string
	authorization string
	verifiers     []*standardwebhooks.Webhook
	traits        provider.Traits
}

// New checks what is particular to this protocol in cfg. It makes no call.
func New(cfg config.Provider) (*Adapter, error) {
	base, err := url.Parse(cfg.URL)
	if err != nil || base.Host == "" || base.User != nil || base.RawQuery != "" || base.ForceQuery || base.Fragment != "" {
		return nil, errors.New("url: give the gateway's base address, with no credentials, query or fragment")
	}
	if cfg.KeyWindow == nil {
		return nil, errors.New("key_window: say how long the gateway remembers a key, or 0s if it does not")
	}
	abilities := attempt.Abilities{Lookup: true, Fence: cfg.Fence}
	root := strings.TrimRight(cfg.URL, "/")
	a := &Adapter{
		client:        provider.NewClient(cfg.MaxInFlight),
		payments:      root + "/payments",
		refunds:       root + "/refunds",
		account:       cfg.Account,
		authorization: "Bearer " + string(cfg.Token),
		traits:        provider.Traits{Payment: abilities, Refund: abilities}.With(cfg),
	}
	if a.account == "" {
		a.account = cfg.URL
	}
	for i, secret := range cfg.WebhookSecrets {
		verifier, err := standardwebhooks.NewWebhook(string(secret))
		if err != nil {
			return nil, fmt.Errorf(`webhook_secrets[%d]: want "whsec_" and then base64, `+
				`as from: echo "whsec_$(openssl rand -base64 32)"`, i)
		}
		a.verifiers = append(a.verifiers, verifier)
	}
	return a, nil
}

// Traits implements provider.Adapter.
func (a *Adapter) Traits() provider.Traits { return a.traits }

// Identify implements provider.Adapter.
func (a *Adapter) Identify(context.Context) (string, error) { return a.account, nil }

type sendBody struct {
	Key           attempt.ID     `json:"key"`
	AmountMinor   int64          `json:"amount_minor"`
	Currency      money.Currency `json:"currency"`
	PaymentMethod string         `json:"payment_method,omitzero"`
	Customer      string         `json:"customer,omitzero"`
	Payment       string         `json:"payment,omitzero"`
}

// Encode implements provider.Adapter.
func (a *Adapter) Encode(order provider.Order) ([]byte, error) {
	body := sendBody{Key: order.ID, AmountMinor: order.Amount.Minor, Currency: order.Amount.Currency}
	switch {
	case order.Kind == attempt.Refund && order.PaymentRef == "":
		return nil, &provider.OrderError{Field: "payment_id", Detail: "the provider's id of this payment is not known"}
	case order.Kind == attempt.Refund:
		body.Payment = order.PaymentRef
	case order.PaymentMethod == "":
		return nil, &provider.OrderError{Field: "payment_method", Detail: "this provider needs a payment method token"}
	default:
		body.PaymentMethod, body.Customer = order.PaymentMethod, order.Customer
	}
	return json.Marshal(&body)
}

// ReadWebhook implements provider.Adapter. Any configured secret may have signed, which allows rotation.
func (a *Adapter) ReadWebhook(header http.Header, body []byte) ([]provider.Notice, error) {
	for _, verifier := range a.verifiers {
		if verifier.Verify(body, header) != nil {
			continue
		}
		key, evidence, err := parseRecord(body)
		if err != nil {
			return nil, fmt.Errorf("the webhook is not a valid record: %w", err)
		}
		// A key of another form belongs to other software on the same account.
		id, _ := attempt.ParseID(key)
		return []provider.Notice{{AttemptID: id, Evidence: evidence}}, nil
	}
	return nil, provider.ErrBadSignature
}
