package stripe_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/config"
	"payonce/internal/money"
	"payonce/internal/provider"
	"payonce/internal/provider/stripe"
	"payonce/internal/provider/stripe/stripetest"
)

const card = "pm_card_visa"

var eur = money.Money{Minor: 1042, Currency: "EUR"}

func settings(url string) config.Provider {
	return config.Provider{
		Type: config.Stripe, URL: url, MaxInFlight: 4, Token: stripetest.Token,
		WebhookSecrets: []config.Secret{"whsec_retired", stripetest.WebhookSecret},
	}
}

// offline is an adapter for tests that make no call.
func offline(t testing.TB) *stripe.Adapter {
	adapter, err := stripe.New(settings("http://127.0.0.1:0"))
	require.NoError(t, err)
	return adapter
}

type rig struct {
	*testing.T
	*stripe.Adapter
	fake   *stripetest.Server
	orders int
}

func rigAt(t *testing.T, url string) *rig {
	adapter, err := stripe.New(settings(url))
	require.NoError(t, err)
	return &rig{T: t, Adapter: adapter}
}

func rigOn(t *testing.T, handler http.Handler) *rig {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return rigAt(t, server.URL)
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	fake := stripetest.New(stripetest.Options{})
	r := rigOn(t, fake)
	r.fake = fake
	return r
}

func canned(status int, shouldRetry, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Stripe-Should-Retry", shouldRetry)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func (r *rig) encode(order provider.Order) provider.Operation {
	r.Helper()
	r.orders++
	order.ID = attempt.NewID(nil, r.Name()+strconv.Itoa(r.orders))
	body, err := r.Encode(order)
	require.NoError(r, err)
	return provider.Operation{ID: order.ID, Kind: order.Kind, Amount: order.Amount, Body: body}
}

func (r *rig) payment(method string, amount money.Money) provider.Operation {
	r.Helper()
	return r.encode(provider.Order{Kind: attempt.Payment, Amount: amount, PaymentMethod: method, Customer: "cus_1"})
}

func (r *rig) prepared(method string, amount money.Money) provider.Operation {
	r.Helper()
	op := r.payment(method, amount)
	op.ProviderRef = r.expect(attempt.Prepare, op, attempt.FoundNothing).ProviderRef
	return op
}

func (r *rig) paid(amount money.Money) provider.Operation {
	r.Helper()
	op := r.prepared(card, amount)
	r.expect(attempt.Send, op, attempt.FoundSucceeded)
	return op
}

func (r *rig) refund(payment provider.Operation, minor int64) provider.Operation {
	r.Helper()
	amount := money.Money{Minor: minor, Currency: payment.Amount.Currency}
	return r.encode(provider.Order{Kind: attempt.Refund, Amount: amount, PaymentRef: payment.ProviderRef})
}

func (r *rig) call(step attempt.Step, op provider.Operation) attempt.Result {
	return r.Call(r.Context(), step, op)
}

func (r *rig) expect(step attempt.Step, op provider.Operation, want attempt.Finding) attempt.Evidence {
	r.Helper()
	result := r.call(step, op)
	require.Equal(r, attempt.Answered, result.Class, "%s: %+v", step, result)
	require.Equal(r, want, result.Evidence.Finding, step)
	return result.Evidence
}

// notices reads the webhooks that have arisen since the last time.
func (r *rig) notices() []provider.Notice {
	r.Helper()
	var all []provider.Notice
	for _, hook := range r.fake.Webhooks() {
		notices, err := r.ReadWebhook(hook.Header(), hook.Body)
		require.NoError(r, err)
		all = append(all, notices...)
	}
	return all
}

func (r *rig) lastNotice() provider.Notice {
	r.Helper()
	all := r.notices()
	require.NotEmpty(r, all)
	return all[len(all)-1]
}
