// Package providertest is the conformance suite that every adapter passes against
// a stateful fake of its provider. The suite stands between the two and makes the
// network's faults itself, so a fake supplies only the provider's own behaviour.
package providertest

import (
	"net/http"

	"payonce/internal/attempt"
	"payonce/internal/provider"
)

// Behaviour is what the provider does with a payment.
type Behaviour int

// The behaviours.
const (
	Succeeds       Behaviour = iota
	Declines                 // moves no money
	Processes                // stays undecided until Settle
	ChargesThen500           // moves the money and answers 500, stored under the key if the provider stores errors
)

// Webhook is one signed delivery.
type Webhook struct {
	Header http.Header
	Body   []byte
}

// Fake is a provider with a ledger. It sends no webhooks by itself.
type Fake interface {
	http.Handler
	// Adapter returns the adapter under test, calling url, with credentials and
	// webhook secrets that the fake accepts.
	Adapter(url string) (provider.Adapter, error)
	// Method gives the tokens of a payment method that behaves so.
	Method(b Behaviour) (paymentMethod, customer string)
	// Charges counts the times that money moved for this payment or refund.
	Charges(id attempt.ID) int
	// Hold makes the next send of id stop, with its key in use, until release. It then executes.
	Hold(id attempt.ID) (entered <-chan struct{}, release func())
	// Settle makes a processing payment or refund succeed.
	Settle(id attempt.ID) error
	// Reverse takes back the whole of a succeeded payment, or bounces a succeeded refund.
	Reverse(id attempt.ID) error
	// ExpireKeys forgets every idempotency key, as the provider does after its key window.
	ExpireKeys()
	// Webhooks gives every webhook about id so far, oldest first.
	Webhooks(id attempt.ID) []Webhook
}
