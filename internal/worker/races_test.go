package worker_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"payonce/internal/api/wire"
	"payonce/internal/app/apptest"
	"payonce/internal/attempt"
	"payonce/internal/sandbox"
)

func TestConcurrentRequestsWithOneKeyMakeOneAttempt(t *testing.T) {
	r := newRig(t, "")
	clients, fresh := []*apptest.Client{r.Client, r.join()}, 0
	for _, res := range together(200, func(i int) apptest.Response {
		return clients[i%2].Do("POST /payment-attempts", apptest.Payment("key", "inv", "pm_ok", ""))
	}) {
		require.Equal(t, r.idOf("key"), apptest.Expect[wire.Attempt](res, http.StatusAccepted).ID)
		if res.Header.Get("Idempotent-Replayed") != "true" {
			fresh++
		}
	}
	require.Equal(t, 1, fresh)
	r.Await(r.idOf("key"), paid)
	require.Equal(t, sandbox.Totals{Sends: 1, Charges: 1}, r.bank.Totals())
	require.Equal(t, []string{"pending", "succeeded"}, r.events(r.idOf("key")))
}

// oneWinner requires one 202, and that every other reply is a 409 which names it.
func oneWinner(t *testing.T, replies []apptest.Response, codes ...attempt.Code) (winner string) {
	t.Helper()
	for _, res := range replies {
		if res.Status == http.StatusAccepted {
			require.Empty(t, winner, "a second request was accepted")
			winner = apptest.Expect[wire.Attempt](res, http.StatusAccepted).ID
		}
	}
	require.NotEmpty(t, winner)
	for _, res := range replies {
		if res.Status != http.StatusAccepted {
			problem := refusal(res)
			require.Contains(t, codes, attempt.Code(problem.Code))
			require.Equal(t, winner, problem.AttemptID)
		}
	}
	return winner
}

func TestOfManyKeysForOneReferenceOnTwoInstancesOneIsAccepted(t *testing.T) {
	r := newRig(t, "")
	clients := []*apptest.Client{r.Client, r.join()}
	winner := oneWinner(t, together(200, func(i int) apptest.Response {
		reference := []string{"INV-1", "inv-1", " Inv-1 "}[i%3]
		return clients[i%2].Do("POST /payment-attempts", apptest.Payment(fmt.Sprint("key-", i), reference, "pm_ok", ""))
	}), attempt.CodeReferenceInUse, attempt.CodeReferencePaid)
	r.Await(winner, paid)
	require.Equal(t, sandbox.Totals{Sends: 1, Charges: 1}, r.bank.Totals())
}

func TestOfRacingRefundsOneIsAcceptedEvenIfItGoesUnknown(t *testing.T) {
	r := newRig(t, "max_sends: 1")
	clients := []*apptest.Client{r.Client, r.join()}
	payment := r.Await(r.Pay("inv", "pm_refund_stuck", "").ID, paid).ID
	refund := func(i int) apptest.Response {
		return clients[i%2].Do("POST /payment-attempts/"+payment+"/refunds", fmt.Sprintf(`{"idempotency_key":"back-%d","amount":"7.00"}`, i))
	}
	winner := oneWinner(t, together(20, refund), attempt.CodeRefundInProgress)
	r.Await(winner, unknown)
	require.EqualValues(t, attempt.CodeRefundInProgress, refusal(refund(20)).Code)

	require.NoError(t, r.bank.Deliver(t.Context(), winner))
	require.EqualValues(t, 700, r.Get(payment).RefundedMinor)
	require.EqualValues(t, attempt.CodeRefundExceedsPayment, refusal(refund(21)).Code)
}

func TestACancelThatRacesTheSendHasOneWinner(t *testing.T) {
	r := newRig(t, "max_in_flight: 4")
	other := r.join(apiOnly)
	cancels := together(60, func(i int) apptest.Response {
		return other.Do("POST /payment-attempts/"+r.Pay(fmt.Sprint(i), "pm_ok", "").ID+"/cancel", "")
	})
	sent := 0
	for i, res := range cancels {
		if id := r.idOf(fmt.Sprint(i)); res.Status == http.StatusOK {
			require.Equal(t, "failed/cancelled", apptest.State(r.Get(id)))
		} else {
			require.EqualValues(t, attempt.CodeNotCancellable, refusal(res).Code)
			r.Await(id, paid)
			sent++
		}
	}
	t.Logf("the send won %d races of %d", sent, len(cancels))

	// Whatever the race gave, here the send has won.
	gate := r.hold(sandbox.BeforeCommit, r.idOf("last"))
	r.Pay("last", "pm_ok", "")
	require.EqualValues(t, attempt.CodeNotCancellable, refusal(other.Do("POST /payment-attempts/"+<-gate.Entered+"/cancel", "")).Code)
	gate.Release()
	r.Await(r.idOf("last"), paid)
	r.instance.Stop()
	require.Equal(t, sandbox.Totals{Sends: sent + 1, Charges: sent + 1}, r.bank.Totals())
}

func TestAFeedReaderSeesEachEventOnceAndInOrderFromTwoInstances(t *testing.T) {
	const writers, each = 10, 15
	r := newRig(t, "breaker_failures: 0")
	clients := []*apptest.Client{r.Client, r.join()}
	unrelated, err := r.instance.Store.Pool.Begin(t.Context())
	require.NoError(t, err)
	defer func() { require.NoError(t, unrelated.Rollback(t.Context())) }()
	_, err = unrelated.Exec(t.Context(), `CREATE TABLE unrelated AS SELECT 1`)
	require.NoError(t, err)

	written := make(chan struct{})
	go func() {
		defer close(written)
		together(writers, func(w int) (last wire.Attempt) {
			for i := range each {
				last = clients[w%2].Pay(fmt.Sprint(w, "-", i), []string{"pm_ok", "pm_decline", "pm_500_after"}[i%3], "")
			}
			return last
		})
	}()
	defer func() { <-written }()

	seen, latest, query := map[string]bool{}, map[string]wire.Attempt{}, ""
	for page := 0; len(seen) < 2*writers*each; page++ {
		list := apptest.Expect[wire.EventList](clients[page%2].Do("GET /events?limit=17"+query, "", "Prefer: wait=60"), http.StatusOK)
		require.NotEmpty(t, list.Data, "the feed stalled after %d events", len(seen))
		for _, event := range list.Data {
			before, known := latest[event.Data.ID]
			require.False(t, seen[event.ID], "repeated")
			require.Equal(t, known, event.Data.Status != "pending", "acceptance comes first, and once")
			require.Greater(t, event.Data.Version, before.Version)
			seen[event.ID], latest[event.Data.ID] = true, event.Data
		}
		query = "&cursor=" + list.NextCursor
	}
	require.Empty(t, apptest.Expect[wire.EventList](r.Do("GET /events?limit=1"+query, ""), http.StatusOK).Data)
	for id, a := range latest {
		require.Equal(t, r.Get(id), a)
	}
}
