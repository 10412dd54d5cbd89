package worker_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"payonce/internal/api/wire"
	"payonce/internal/app/apptest"
	"payonce/internal/attempt"
	"payonce/internal/postgres/pgtest"
	"payonce/internal/sandbox"
	"payonce/internal/store"
)

func TestAHangingProviderGetsMaxInFlightAndDelaysNoOther(t *testing.T) {
	t.Parallel()
	const limit, backlog = 3, 100
	dead, alive := apptest.NewSandbox(t), apptest.NewSandbox(t)
	settings := fmt.Sprint("call_timeout: 5m, max_in_flight: ", limit)
	r := rigFor(t, dead, fmt.Sprintf("tenants: {acme: {default_provider: bank, providers: {bank: %s, second: %s}}, other: {providers: {bank: %[2]s}}}",
		dead.Provider(settings), alive.Provider(settings)))
	gate := r.hold(sandbox.BeforeCommit, sandbox.AnyKey)
	together(backlog, func(i int) wire.Attempt { return r.Pay(fmt.Sprint(i), "pm_ok", "") })
	for range limit {
		<-gate.Entered
	}

	r.Await(r.Pay("elsewhere", "pm_ok", `,"provider":"second"`).ID, paid)
	other := r.instance.Client("other", store.RoleClient, "erp")
	other.Await(other.Pay("inv", "pm_ok", "").ID, paid)
	require.Equal(t, limit, dead.Totals().Sends)

	gate.Release()
	for i := range backlog {
		require.Equal(t, 1, r.Await(r.idOf(fmt.Sprint(i)), paid).Sends, "waiting for a slot is not a send")
	}
}

func TestARunLeavesRoomForASinglePayment(t *testing.T) {
	r := newRig(t, "call_timeout: 5m, max_in_flight: 32")
	gate := r.hold(sandbox.AfterCommit, sandbox.AnyKey)
	r.startRun(200)
	for range 31 {
		<-gate.Entered
	}
	id := r.Pay("single", "pm_ok", "").ID
	r.until("the single payment is sent", func() bool { return r.bank.Charges(id) == 1 })
}

func TestAnOutageMakesFewOfARunAmbiguousAndTheRestComplete(t *testing.T) {
	const size, inFlight, trip = store.MaxRunItems, 64, 5
	r := newRig(t, fmt.Sprintf("max_in_flight: %d, breaker_failures: %d, max_sends: 1", inFlight, trip))
	gate := r.hold(sandbox.AfterCommit, sandbox.AnyKey)
	run := r.startRun(size)
	<-gate.Entered
	began := time.Now()
	r.bank.SetOutage(sandbox.Drop)
	gate.Release()
	r.until("the breaker trips", func() bool { return r.counts(run).Unknown >= trip })
	r.bank.SetOutage(sandbox.NoOutage)
	probes := int(time.Since(began) / (2 * time.Second)) // the breaker rests at least that long

	r.until("the run completes", func() bool { return r.counts(run).Pending == 0 })
	counts := r.counts(run)
	require.LessOrEqual(t, counts.Unknown, inFlight+trip+probes)
	require.Equal(t, size-counts.Unknown, counts.Succeeded)
	require.Equal(t, counts.Succeeded, r.bank.Totals().Charges)
}

func TestA429HoldsTheWholeAccountOnEveryInstance(t *testing.T) {
	t.Parallel()
	var once sync.Once
	throttling := front(t, apptest.NewSandbox(t), func(w http.ResponseWriter, _ *http.Request) (first bool) {
		once.Do(func() {
			w.Header().Set("Retry-After", "200")
			w.WriteHeader(http.StatusTooManyRequests)
			first = true
		})
		return first
	})
	r := rigFor(t, throttling, acme(throttling.Provider("min_budget: 100ms")))
	r.Await(r.Pay("first", "pm_ok", "").ID, "pending/retrying")
	require.Zero(t, r.Await(r.Pay("here", "pm_ok", `,"timeout_seconds":1`).ID, "failed/not_executed").Sends)
	r.restart(r.instance.Config)
	require.Zero(t, r.Await(r.Pay("there", "pm_ok", `,"timeout_seconds":1`).ID, "failed/not_executed").Sends)
	require.Zero(t, r.bank.Totals().Sends)
}

func TestAPauseStopsSendsOnEveryInstanceButNotLookups(t *testing.T) {
	r := newRig(t, "max_sends: 1")
	other := r.join()
	doubted := r.Await(r.Pay("doubted", "pm_stuck", "").ID, unknown).ID
	r.setPaused("pause")
	waiting := other.Pay("waiting", "pm_ok", "").ID
	r.bank.Answer(doubted)
	r.Await(doubted, paid)
	require.Equal(t, "pending/queued", apptest.State(r.Get(waiting)))
	require.Equal(t, 1, r.bank.Totals().Sends)

	r.setPaused("resume")
	require.Equal(t, 1, r.Await(waiting, paid).Sends)
}

// This one is not parallel, so that every new goroutine is its own.
func TestAStopRecordsTheCallsInFlightAndLeavesNoGoroutine(t *testing.T) {
	pgtest.URL(t) // starts the shared server
	before := goleak.IgnoreCurrent()
	t.Cleanup(func() { goleak.VerifyNone(t, before) })
	bank := apptest.NewSandbox(t)
	r := rigFor(t, bank, acme(bank.Provider("max_in_flight: 2, rate_limit: 1000")))
	gate := r.hold(sandbox.AfterCommit, sandbox.AnyKey)
	ids := together(5, func(i int) string { return r.Pay(fmt.Sprint(i), "pm_ok", "").ID })
	inFlight := []string{<-gate.Entered, <-gate.Entered}

	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		r.instance.Stop()
	}()
	r.until("it stops listening", func() bool {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, r.URL+"/healthz", nil)
		require.NoError(t, err)
		req.Close = true
		res, err := http.DefaultClient.Do(req)
		return err != nil || res.Body.Close() != nil
	})
	gate.Release()
	<-stopped

	r.restart(r.instance.Config, apiOnly)
	for _, id := range inFlight {
		require.EqualValues(t, attempt.FromResponse, r.Get(id).ResolvedBy)
	}
	r.join()
	for _, id := range ids {
		require.Equal(t, 1, r.Await(id, paid).Sends)
	}
}
