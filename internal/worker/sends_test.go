package worker_test

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"payonce/internal/app/apptest"
	"payonce/internal/attempt"
	"payonce/internal/jobs"
	"payonce/internal/sandbox"
	"payonce/internal/store"
)

func TestEachMishapEndsInTheTrueState(t *testing.T) {
	r := newRig(t, "")
	mishaps := map[string]struct {
		state          string
		sends, charges int
	}{
		"pm_ok": {paid, 1, 1}, "pm_decline": {"failed/declined", 1, 0}, "pm_reject": {"failed/rejected", 1, 0},
		"pm_lose_response": {paid, 2, 1}, "pm_500_before": {paid, 2, 1}, "pm_500_after": {paid, 2, 1},
		"pm_429": {paid, 2, 1}, "pm_webhook_early": {paid, 1, 1},
	}
	for method := range mishaps {
		r.Pay(method, method, "")
	}
	for method, want := range mishaps {
		a := r.Await(r.idOf(method), want.state)
		ledger := r.bank.Entry(a.ID)
		require.Equal(t, [3]int{want.sends, want.sends, want.charges}, [3]int{a.Sends, ledger.Sends, ledger.Charges}, method)
		require.Equal(t, []string{"pending", string(a.Status)}, r.events(a.ID), method)
	}
	require.Empty(t, r.openCases())
}

func TestKeyInUseAfterATimeoutIsNoFailure(t *testing.T) {
	r := newRig(t, "call_timeout: 1s, fence: true")
	gate := r.hold(sandbox.BeforeCommit, sandbox.AnyKey)
	id := r.Pay("inv", "pm_ok", "").ID
	r.until("a resend meets the first send", func() bool { return r.bank.Entry(id).Sends >= 2 })
	require.NotEqualValues(t, attempt.Failed, r.Get(id).Status)
	gate.Release()
	r.Await(id, paid)
	require.Equal(t, 1, r.bank.Charges(id))
}

func TestAResendHasTheStoredBytesAndAKeyMismatchIsNoDecline(t *testing.T) {
	t.Parallel()
	bodies := make(chan []byte, 8)
	var restarted atomic.Bool
	bank := front(t, apptest.NewSandbox(t), func(w http.ResponseWriter, req *http.Request) bool {
		if req.Method == http.MethodGet {
			return false
		}
		body, _ := io.ReadAll(req.Body)
		bodies <- append([]byte(req.Header.Get("Idempotency-Key")), body...)
		if restarted.Load() {
			http.Error(w, `{"code":"key_mismatch"}`, http.StatusUnprocessableEntity)
		} else {
			http.Error(w, "", http.StatusBadGateway)
		}
		return true
	})
	r := rigFor(t, bank, acme(bank.Provider("")))
	id := r.Pay("inv", "pm_ok", `,"customer":"cus_1"`).ID
	first := <-bodies
	r.instance.Stop()
	restarted.Store(true)
	r.restart(acme(bank.Provider("call_timeout: 20s, max_sends: 8")))

	r.Await(id, unknown)
	require.True(t, bytes.HasPrefix(first, []byte(id+"{")))
	require.NotEmpty(t, bodies)
	for len(bodies) > 0 {
		require.Equal(t, first, <-bodies)
	}
}

func TestPastTheKeyWindowItIsLookedUpAndNobodyResends(t *testing.T) {
	t.Parallel()
	bank := apptest.NewSandbox(t)
	// No call of 30 s fits inside this window, so it is over as soon as the first send has left.
	r := rigFor(t, bank, acme(strings.Replace(bank.Provider("case_after: 0s"), "24h", "10s", 1)))
	id := r.Pay("inv", "pm_stuck", "").ID
	r.Await(id, unknown)
	proposal := r.operator.Do("POST /cases/"+r.awaitCase(attempt.CaseUnknown).ID+"/proposal", `{"action":"resend","reason":"try again"}`)
	require.EqualValues(t, attempt.CodeActionNotAllowed, refusal(proposal).Code)

	bank.Answer(id)
	require.EqualValues(t, attempt.FromLookup, r.Await(id, paid).ResolvedBy)
	require.Equal(t, 1, bank.Entry(id).Sends)
	require.Empty(t, r.openCases())
}

func TestASendJobRunAgainAfterTheSuccessDoesNothing(t *testing.T) {
	r := newRig(t, "")
	before := r.Await(r.Pay("inv", "pm_ok", "").ID, paid)
	s := r.instance.Store
	require.NoError(t, s.Transact(t.Context(), r.tenant(), func(tx *store.Tx) error {
		for _, lane := range jobs.Lanes {
			tx.Enqueue(jobs.Step{Attempt: attempt.ID(before.ID)}, jobs.Queue(r.tenant().ID, "bank", lane))
		}
		return nil
	}))
	r.until("the jobs have run", func() (done bool) {
		require.NoError(t, s.Pool.QueryRow(t.Context(), `SELECT NOT EXISTS (SELECT FROM river_job WHERE finalized_at IS NULL)`).Scan(&done))
		return done
	})
	require.Equal(t, sandbox.Totals{Sends: 1, Charges: 1}, r.bank.Totals())
	require.Equal(t, before, r.Get(before.ID))
	require.Equal(t, []string{"pending", "succeeded"}, r.events(before.ID))
}

func TestAnAttemptWhoseJobIsLostIsStillSent(t *testing.T) {
	r := newRig(t, "", apiOnly)
	id := r.Pay("inv", "pm_ok", "").ID
	deleted, err := r.instance.Store.Pool.Exec(t.Context(), `DELETE FROM river_job`)
	require.NoError(t, err)
	require.EqualValues(t, 1, deleted.RowsAffected(), "a 202 has its job")
	r.join()
	require.Equal(t, 1, r.Await(id, paid).Sends)
}

func TestAnAttemptThatMissesItsDeadlineIsNeverSent(t *testing.T) {
	r := newRig(t, "min_budget: 500ms")
	r.setPaused("pause")
	a := r.Await(r.Pay("inv", "pm_ok", `,"timeout_seconds":1`).ID, "failed/not_executed")
	require.EqualValues(t, attempt.FromDeadline, a.ResolvedBy)
	r.setPaused("resume")
	r.Await(r.Pay("next", "pm_ok", "").ID, paid)
	require.Zero(t, r.bank.Entry(a.ID).Sends)
}

func TestAMissingProviderOpensACaseAndNothingIsCalled(t *testing.T) {
	for name, change := range map[string]*strings.Replacer{
		"removed":         strings.NewReplacer("bank:", "other:"),
		"another account": strings.NewReplacer("account: old", "account: new"),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "account: old", apiOnly)
			id, config := r.Pay("inv", "pm_ok", "").ID, r.instance.Config
			r.restart(change.Replace(config))
			missing := r.awaitCase(attempt.CaseProviderMissing)
			require.Equal(t, id, missing.AttemptID)
			require.Zero(t, r.bank.Totals())

			r.restart(config, apiOnly)
			require.Less(t, r.operator.Do("POST /cases/"+missing.ID+"/recheck", "").Status, 300)
			r.join()
			r.Await(id, paid)
			require.Empty(t, r.openCases())
		})
	}
}
