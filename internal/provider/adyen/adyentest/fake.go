// Package adyentest is a stateful stand-in for Adyen Checkout, for tests only. It
// keeps idempotency keys as Adyen documents, records the money it moves, and signs
// webhooks. It shares no code with the adapter, so that it can judge it.
package adyentest

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync"

	"payonce/internal/attempt"
	"payonce/internal/config"
)

// The fake's one account and its credentials.
const (
	Account = "AcmeECOM"
	APIKey  = "adyentest-api-key"
	HMACKey = "00112233445566778899AABBCCDDEEFF00112233445566778899AABBCCDDEEFF"
)

// Tokens that decide a payment's fate. Any other is authorised.
const (
	TokenAuthorised     = "authorised"
	TokenRefused        = "refused"
	TokenReceived       = "received"         // undecided until Settle or Refuse
	TokenChallenge      = "challenge"        // needs the shopper
	TokenChargesThen500 = "charges-then-500" // the error is stored under the key
)

// Customer is a valid shopperReference.
const Customer = "shopper-1"

// Fault is what goes wrong with one request.
type Fault int

// The faults. Only LoseResponse lets the request execute.
const (
	NoFault      Fault = iota
	LoseRequest        // the connection is dropped
	LoseResponse       // the connection is dropped after execution
	KeyStoreDown       // 503, error 703, with transient-error
	Throttled          // 429
	Unauthorized       // 401
)

// Options are optional. Their functions are called concurrently, with no lock held.
type Options struct {
	// Fault is asked once for each request.
	Fault func(id attempt.ID) Fault
	// OnWebhook gets each signed JSON body as it arises, so before the response to its request.
	OnWebhook func(id attempt.ID, body []byte)
	// SettleRefunds decides each refund at once, not at Settle or Refuse.
	SettleRefunds bool
}

// Fake is one merchant account. It is an http.Handler, safe for concurrent use.
type Fake struct {
	options Options
	mux     *http.ServeMux

	mu       sync.Mutex
	serial   int
	keys     map[string]*response // nil while the key is in use
	holds    map[attempt.ID]hold
	byID     map[attempt.ID][]*operation
	byPSP    map[string]*operation
	webhooks map[attempt.ID][][]byte
	outbox   []webhook // raised under mu, and handed to OnWebhook after it
}

type hold struct {
	entered  chan struct{}
	released chan struct{}
}

// New returns an empty account.
func New(options Options) *Fake {
	f := &Fake{
		options:  options,
		mux:      http.NewServeMux(),
		keys:     map[string]*response{},
		holds:    map[attempt.ID]hold{},
		byID:     map[attempt.ID][]*operation{},
		byPSP:    map[string]*operation{},
		webhooks: map[attempt.ID][][]byte{},
	}
	f.mux.Handle("POST /v72/payments", f.endpoint(f.pay))
	f.mux.Handle("POST /v72/payments/{psp}/refunds", f.endpoint(f.refund))
	return f
}

// Config holds the settings that connect an adapter to a fake served at url.
func Config(url string) config.Provider {
	return config.Provider{
		Type: config.Adyen, URL: url, Account: Account, Token: APIKey, WebhookSecrets: []config.Secret{HMACKey},
	}
}

// Hold makes the next request for id stop, with its key in use, until release.
func (f *Fake) Hold(id attempt.ID) (entered <-chan struct{}, release func()) {
	h := hold{entered: make(chan struct{}), released: make(chan struct{})}
	f.locked(func() { f.holds[id] = h })
	return h.entered, sync.OnceFunc(func() { close(h.released) })
}

// ExpireKeys forgets every finished idempotency key, so that a repeat runs as new.
func (f *Fake) ExpireKeys() {
	f.locked(func() {
		maps.DeleteFunc(f.keys, func(_ string, r *response) bool { return r != nil })
	})
}

// locked runs fn under the lock, and then hands over the webhooks that it raised.
func (f *Fake) locked(fn func()) {
	f.mu.Lock()
	fn()
	raised := f.outbox
	f.outbox = nil
	f.mu.Unlock()
	if f.options.OnWebhook != nil {
		for _, w := range raised {
			f.options.OnWebhook(w.id, w.body)
		}
	}
}

func (f *Fake) newPSPReference() string {
	f.serial++
	return fmt.Sprintf("PSP%013d", f.serial)
}

// idOf gives the ledger's name for a merchant reference.
func idOf(reference string) attempt.ID { return attempt.ID(strings.ToLower(reference)) }
