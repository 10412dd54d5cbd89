package notify

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/money"
	"payonce/internal/postgres/pgtest"
	"payonce/internal/store"
	"payonce/internal/store/storetest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const (
	newSecret = "whsec_bmV3bmV3bmV3bmV3bmV3bmV3bmV3bmV3bmV3bmV3bmV3"
	oldSecret = "whsec_b2xkb2xkb2xkb2xkb2xkb2xkb2xkb2xkb2xkb2xkb2xk"
)

// receiver is an endpoint that keeps what it gets. It answers 200 until told otherwise.
type receiver struct {
	*httptest.Server
	mu      sync.Mutex
	calls   []call
	handler http.HandlerFunc
}

type call struct {
	header http.Header
	body   []byte
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{handler: status(http.StatusOK)}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, err := io.ReadAll(req.Body)
		if err != nil {
			return
		}
		r.mu.Lock()
		r.calls = append(r.calls, call{req.Header, body})
		handler := r.handler
		r.mu.Unlock()
		handler(w, req)
	}))
	t.Cleanup(r.Close)
	return r
}

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

func (r *receiver) answer(handler http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.handler = handler
}

func (r *receiver) got() []call {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.calls)
}

// rig has an endpoint "erp" for every event, and "books" for successes.
type rig struct {
	*testing.T
	store      *store.Store
	tenant     *store.Tenant
	sender     *Sender
	erp, books *receiver
	paid       int
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{T: t, erp: newReceiver(t), books: newReceiver(t)}
	r.store = storetest.Open(t, fmt.Sprintf(`
tenants:
  acme:
    providers:
      bank: {type: http, url: "https://bank.example", account: main, key_window: 24h}
    notify:
      - {name: erp, url: %q, secrets: [%s, %s]}
      - {name: books, url: %q, secrets: [%[2]s], events: [payment_attempt.succeeded]}
`, r.erp.URL, newSecret, oldSecret, r.books.URL))
	r.tenant, _ = r.store.Tenant("acme")
	r.sender = r.instance()
	return r
}

func (r *rig) instance() *Sender {
	s, err := New(r.store, slog.New(slog.DiscardHandler))
	require.NoError(r, err)
	return s
}

// run starts a sender, and returns a function that stops it and waits.
func (r *rig) run(s *Sender) func() {
	ctx, cancel := context.WithCancel(r.Context())
	var running sync.WaitGroup
	running.Go(func() { s.Run(ctx) })
	stop := func() { cancel(); running.Wait() }
	r.Cleanup(stop)
	return stop
}

// drain sends what is due for "erp".
func (r *rig) drain() {
	r.Helper()
	require.NoError(r, r.sender.drain(r.Context(), r.sender.endpoints[0]))
}

// pay makes n attempts, each with one event, and returns the last.
func (r *rig) pay(n int) attempt.ID {
	r.Helper()
	requests := make([]attempt.Request, n)
	for i := range requests {
		r.paid++
		key := strconv.Itoa(r.paid)
		requests[i] = attempt.Request{Timeout: time.Hour, Terms: attempt.Terms{
			ID: attempt.NewID(r.tenant.Salt, key), Kind: attempt.Payment, Key: key, Reference: key, Fingerprint: []byte{},
			Amount: money.Money{Minor: 1042, Currency: "EUR"}, Provider: "bank", Account: "main",
		}}
	}
	require.NoError(r, r.store.Transact(r.Context(), r.tenant, func(tx *store.Tx) error {
		_, err := tx.Accept(r.Context(), requests)
		return err
	}))
	return requests[n-1].ID
}

func (r *rig) succeed(id attempt.ID) {
	r.Helper()
	_, err := r.store.Apply(r.Context(), r.tenant, id, attempt.Observe{
		Source: attempt.FromWebhook, Evidence: attempt.Evidence{Finding: attempt.FoundSucceeded, ProviderRef: "ch_" + string(id)},
	})
	require.NoError(r, err)
}

// pass moves every stored time back, as if that much had gone by.
func (r *rig) pass(d time.Duration) {
	r.Helper()
	_, err := r.store.Pool.Exec(r.Context(), `WITH states AS (UPDATE endpoint_states SET retry_at = retry_at - $1::interval)
		UPDATE deliveries SET queued_at = queued_at - $1::interval, next_try_at = next_try_at - $1::interval`, d)
	require.NoError(r, err)
}

func (r *rig) deliveries(status store.DeliveryStatus) []store.Delivery {
	r.Helper()
	page, err := r.store.ListDeliveries(r.Context(), r.tenant, store.DeliveryFilter{Status: status}, store.Paging{Limit: store.MaxPageSize})
	require.NoError(r, err)
	return page.Items
}

func (r *rig) await(condition func() bool) {
	r.Helper()
	require.Eventually(r, condition, time.Minute, 10*time.Millisecond)
}

func (r *rig) operator() store.Principal {
	return store.Principal{Tenant: r.tenant, Name: "operator", Role: store.RoleOperator}
}
