package api_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/labstack/echo/v4"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/trace"

	"payonce/internal/api"
	"payonce/internal/api/wire"
	"payonce/internal/attempt"
	"payonce/internal/postgres/pgtest"
	"payonce/internal/reconcile"
	"payonce/internal/store"
	"payonce/internal/store/storetest"
)

// providers is a config for tests with no workers, in which no provider is ever called.
func providers(names ...string) string {
	var list []string
	for _, name := range names {
		list = append(list, name+`: {type: http, url: "https://provider.invalid", key_window: 24h}`)
	}
	return fmt.Sprintf("tenants: {acme: {providers: {%[1]s}}, globex: {providers: {%[1]s}}}", strings.Join(list, ", "))
}

// serve runs the API alone.
func serve(t *testing.T, deps api.Deps) *rig {
	if deps.Log == nil {
		deps.Log = slog.New(slog.NewTextHandler(t.Output(), nil))
	}
	deps.Reports = reconcile.New(deps.Store)
	server := httptest.NewServer(api.New(deps))
	t.Cleanup(server.Close)
	return newRig(t, server.URL, deps.Store)
}

func TestAReplayIsAnsweredAfterItsProviderHasLeftTheConfig(t *testing.T) {
	database := pgtest.URL(t)
	before := serve(t, api.Deps{Store: storetest.OpenAt(t, database, providers("old"))})
	after := serve(t, api.Deps{Store: storetest.OpenAt(t, database, providers("one", "two"))})
	request := item("k", "INV-1", "pm_1")
	first := expect[wire.Attempt](before.client.do("POST /payment-attempts", request), 202)

	res := after.client.do("POST /payment-attempts", request)
	require.Equal(t, first, expect[wire.Attempt](res, 202))
	require.Equal(t, "true", res.header.Get("Idempotent-Replayed"))
	after.client.do("POST /payment-attempts", item("k", "INV-1", "pm_2")).problem(422, "idempotency_key_reused")
	p := after.client.do("POST /payment-attempts", item("new", "INV-2", "pm_1")).problem(422, "invalid_request")
	require.Equal(t, "provider must be one of one, two.", p.Detail)

	items := expect[wire.AcceptedRun](after.client.do("POST /payment-runs", run(request, item("new", "INV-2", "pm_1")), "Idempotency-Key: k"), 202).Items
	require.Equal(t, first.ID, items[0].AttemptID)
	require.Equal(t, "invalid_request", items[1].Problem.Code)
}

func TestAProviderThatCannotBeIdentifiedIsAnOutageAndUsesUpNoKey(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	stripe := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) > 2 {
			<-t.Context().Done()
		}
		w.WriteHeader(http.StatusBadGateway)
	}))
	t.Cleanup(stripe.Close)
	cards := `{providers: {cards: {type: stripe, token: sk_test_1, url: "` + stripe.URL + `"}}}`
	r := serve(t, api.Deps{Store: storetest.Open(t, "tenants: {acme: "+cards+", globex: "+cards+"}")})

	r.client.do("POST /payment-attempts", item("a", "INV-1", "pm_1")).problem(503, "unavailable")
	r.client.do("POST /payment-runs", run(item("a", "INV-1", "pm_1"), item("b", "INV-2", "pm_1")), "Idempotency-Key: k").problem(503, "unavailable")
	require.Empty(t, all[wire.Run](r.client, "/payment-runs?"))
	require.EqualValues(t, 2, calls.Load(), "a run asks once, not for each item")

	hung := r.client.do("POST /payment-attempts", item("a", "INV-1", "pm_1")).problem(503, "unavailable")
	require.Contains(t, hung.Detail, "Provider cards")
}

// begin sends a request's head, and returns once the server has begun to read the body.
func begin(t *testing.T, c caller, route string, length int) (net.Conn, *bufio.Reader) {
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(c.url, "http://"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	_, err = fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\nExpect: 100-continue\r\n\r\n", route, c.token, length)
	require.NoError(t, err)
	replies := bufio.NewReader(conn)
	require.Equal(t, http.StatusContinue, nextStatus(t, replies))
	return conn, replies
}

func nextStatus(t *testing.T, replies *bufio.Reader) int {
	res, err := http.ReadResponse(replies, nil)
	require.NoError(t, err)
	require.NoError(t, res.Body.Close())
	return res.StatusCode
}

func TestAFloodOfRunsShutsOutNeitherPaymentsNorAnotherTenant(t *testing.T) {
	r := serve(t, api.Deps{Store: storetest.Open(t, providers("bank"))})
	var stalled []net.Conn
	for range 3 {
		conn, _ := begin(t, r.client, "POST /payment-runs", 16<<20)
		stalled = append(stalled, conn)
	}
	small := func(c caller) response {
		return c.do("POST /payment-runs", run(item("a", "INV-1", "pm_1")), "Idempotency-Key: k")
	}
	res := small(r.client)
	require.Contains(t, res.problem(429, "overloaded").Detail, "same key is safe")
	require.NotEmpty(t, res.header.Get("Retry-After"))
	expect[wire.AcceptedRun](small(r.outsider), 202)
	expect[wire.Attempt](r.client.do("POST /payment-attempts", item("b", "INV-2", "pm_1")), 202)

	require.NoError(t, stalled[0].Close())
	r.until(func() bool { return small(r.client).status == 202 })
}

func TestABodyThatIsCutShortStoresNothing(t *testing.T) {
	r := serve(t, api.Deps{Store: storetest.Open(t, providers("bank"))})
	for route, c := range map[string]caller{"POST /payment-attempts": r.client, "POST /reconciliations?provider=bank": r.first} {
		conn, replies := begin(t, c, route, 1000)
		_, err := io.WriteString(conn, item("k", "INV-1", "pm_1"))
		require.NoError(t, err)
		require.NoError(t, conn.(*net.TCPConn).CloseWrite())
		require.Equal(t, http.StatusBadRequest, nextStatus(t, replies), route)
	}
	require.Empty(t, all[wire.Attempt](r.viewer, "/payment-attempts?"))
	require.Empty(t, all[wire.Reconciliation](r.viewer, "/reconciliations?"))
}

func TestAStopAnswersLongPollsAndFailsReadiness(t *testing.T) {
	stopping := make(chan struct{})
	r := serve(t, api.Deps{Store: storetest.Open(t, providers("bank")), Stopping: stopping})
	close(stopping)

	// With no workers, only the stop can end these waits before the client gives up.
	const wait = "Prefer: wait=60"
	require.Empty(t, expect[wire.EventList](r.client.do("GET /events", "", wait), 200).Data)
	a := expect[wire.Attempt](r.client.do("POST /payment-attempts", item("k", "INV-1", "pm_1"), wait), 202)
	require.Equal(t, a, expect[wire.Attempt](r.client.do("GET /payment-attempts/"+a.ID, "", wait), 200))
	r.nobody.do("GET /readyz", "").problem(503, "unavailable")
	expect[wire.Health](r.nobody.do("GET /healthz", ""), 200)
}

func TestWithoutADatabaseTheReplyIs503AndSaysToRepeat(t *testing.T) {
	s := storetest.Open(t, providers("bank"))
	r := serve(t, api.Deps{Store: s})
	s.Pool.Close()
	res := r.client.do("POST /payment-attempts", item("k", "INV-1", "pm_1"))
	require.Contains(t, res.problem(503, "unavailable").Detail, "same key is safe")
	require.NotEmpty(t, res.header.Get("Retry-After"))
	r.nobody.do("GET /readyz", "").problem(503, "unavailable")
}

func TestMiddlewareSeesTheStatusAndItsSpanReachesTheAttempt(t *testing.T) {
	s, seen := storetest.Open(t, providers("bank")), make(chan string, 1)
	span := trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID{15: 1}, SpanID: trace.SpanID{7: 2}, TraceFlags: trace.FlagsSampled})
	r := serve(t, api.Deps{Store: s, Middleware: []echo.MiddlewareFunc{func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			c.SetRequest(c.Request().WithContext(trace.ContextWithSpanContext(c.Request().Context(), span)))
			defer func() { seen <- fmt.Sprint(c.Path(), " ", c.Response().Status) }()
			return next(c)
		}
	}}})
	r.client.do("GET /payment-attempts/none", "").problem(404, "not_found")
	require.Equal(t, "/payment-attempts/:id 404", <-seen)

	a := expect[wire.Attempt](r.client.do("POST /payment-attempts", item("k", "INV-1", "pm_1")), 202)
	require.Equal(t, "00-00000000000000000000000000000001-0000000000000002-01", stored(t.Context(), t, s, a.ID).Trace)
}

func stored(ctx context.Context, t *testing.T, s *store.Store, id string) attempt.Attempt {
	acme, _ := s.Tenant("acme")
	a, err := s.Get(ctx, acme, attempt.ID(id))
	require.NoError(t, err)
	return a
}
