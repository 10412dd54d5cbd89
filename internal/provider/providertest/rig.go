package providertest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/money"
	"payonce/internal/provider"
)

// rig is an adapter, its fake, and the network between them.
type rig struct {
	*testing.T
	fake     Fake
	adapter  provider.Adapter
	traits   provider.Traits
	server   *httptest.Server
	requests atomic.Int64
	fault    atomic.Pointer[http.HandlerFunc]
	orders   int
}

func newRig(t *testing.T, fake Fake) *rig {
	r := &rig{T: t, fake: fake}
	r.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r.requests.Add(1)
		if fault := r.fault.Swap(nil); fault != nil {
			(*fault)(w, req)
			return
		}
		fake.ServeHTTP(w, req)
	}))
	t.Cleanup(r.server.Close)
	var err error
	r.adapter, err = fake.Adapter(r.server.URL)
	require.NoError(t, err)
	r.traits = r.adapter.Traits()
	return r
}

// next has the next request met by fault in place of the fake.
func (r *rig) next(fault http.HandlerFunc) { r.fault.Store(&fault) }

func loseRequest(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func (r *rig) loseResponse(_ http.ResponseWriter, req *http.Request) {
	r.fake.ServeHTTP(httptest.NewRecorder(), req)
	panic(http.ErrAbortHandler)
}

// errorBody reads as an error in every provider's format.
const errorBody = `{"error":{"type":"api_error","message":"no"},"errorCode":"000","errorType":"security","message":"no"}`

func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Retry-After", "7")
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body) // the adapter may rightly hang up first
	}
}

// payment encodes an order and takes it as far as its first send.
func (r *rig) payment(b Behaviour) provider.Operation {
	order := provider.Order{Kind: attempt.Payment, Amount: money.Money{Minor: 1042, Currency: "EUR"}}
	order.PaymentMethod, order.Customer = r.fake.Method(b)
	return r.operation(order, r.traits.Payment)
}

// refund makes a payment succeed, and readies a refund of part of it.
func (r *rig) refund() provider.Operation {
	paid := r.expect(attempt.Send, r.payment(Succeeds), attempt.FoundSucceeded)
	amount := money.Money{Minor: 500, Currency: "EUR"}
	return r.operation(provider.Order{Kind: attempt.Refund, Amount: amount, PaymentRef: paid.ProviderRef}, r.traits.Refund)
}

func (r *rig) operation(order provider.Order, can attempt.Abilities) provider.Operation {
	r.orders++
	order.ID = attempt.NewID([]byte{byte(r.orders)}, r.Name())
	body, err := r.adapter.Encode(order)
	require.NoError(r, err)
	op := provider.Operation{ID: order.ID, Kind: order.Kind, Amount: order.Amount, Body: body}
	if can.Prepare {
		op.ProviderRef = r.expect(attempt.Prepare, op, attempt.FoundNothing).ProviderRef
		require.NotEmpty(r, op.ProviderRef)
		r.charged(op, 0)
	}
	return op
}

func (r *rig) call(step attempt.Step, op provider.Operation) attempt.Result {
	return r.adapter.Call(r.Context(), step, op)
}

// expect makes a call that must be answered with one of the findings.
func (r *rig) expect(step attempt.Step, op provider.Operation, findings ...attempt.Finding) attempt.Evidence {
	r.Helper()
	result := r.call(step, op)
	require.Equal(r, attempt.Answered, result.Class, "%s: %+v", step, result)
	require.Contains(r, findings, result.Evidence.Finding, step)
	if result.Evidence.Finding == attempt.FoundSucceeded {
		require.NotEmpty(r, result.Evidence.ProviderRef)
		require.Equal(r, op.Amount, result.Evidence.Amount)
	}
	return result.Evidence
}

// ambiguous sends under a fault, which must take exactly one request and prove nothing.
func (r *rig) ambiguous(op provider.Operation, fault http.HandlerFunc) {
	r.Helper()
	before := r.requests.Load()
	r.next(fault)
	result := r.call(attempt.Send, op)
	require.Equal(r, attempt.Ambiguous, result.Class, "%+v", result)
	require.NotEmpty(r, result.Detail)
	require.NotContains(r, result.Detail, r.server.URL)
	require.Equal(r, before+1, r.requests.Load(), "requests made by one send")
}

func (r *rig) charged(op provider.Operation, times int) {
	r.Helper()
	require.Equal(r, times, r.fake.Charges(op.ID), "times that money moved")
}

func (r *rig) read(hooks ...Webhook) []provider.Notice {
	r.Helper()
	var all []provider.Notice
	for _, hook := range hooks {
		notices, err := r.adapter.ReadWebhook(hook.Header, hook.Body)
		require.NoError(r, err)
		all = append(all, notices...)
	}
	return all
}

// succeededByWebhook requires a success that is matched by our id alone, as one that outruns the response must be.
func (r *rig) succeededByWebhook(op provider.Operation) {
	r.Helper()
	notices := r.read(r.fake.Webhooks(op.ID)...)
	for _, n := range notices {
		if n.AttemptID == op.ID && n.Evidence.Finding == attempt.FoundSucceeded {
			require.Equal(r, op.Amount, n.Evidence.Amount)
			return
		}
	}
	r.Fatalf("no webhook tells of the success of %s: %+v", op.ID, notices)
}

func (r *rig) needs(ability bool, name string) {
	if !ability {
		r.Skipf("the adapter declares no %s", name)
	}
}
