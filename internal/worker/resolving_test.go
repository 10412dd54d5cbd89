package worker_test

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/app/apptest"
	"payonce/internal/attempt"
	"payonce/internal/sandbox"
)

func TestRefusedLookupsLeaveItUnknownAndOpenACase(t *testing.T) {
	t.Parallel()
	var lookups atomic.Int32
	bank := front(t, apptest.NewSandbox(t), func(w http.ResponseWriter, req *http.Request) bool {
		if req.Method == http.MethodGet {
			w.WriteHeader([]int{404, 400, 403}[lookups.Add(1)%3])
		}
		return req.Method == http.MethodGet
	})
	r := rigFor(t, bank, acme(bank.Provider("call_timeout: 500ms, max_sends: 1, case_after: 1s")))
	id := r.Pay("inv", "pm_hang", "").ID
	require.Equal(t, id, r.awaitCase(attempt.CaseUnknown).AttemptID)
	r.until("each kind of refusal is recorded", func() bool { return r.count(id, attempt.EntryEvidence) >= 3 })
	require.Equal(t, []string{"pending", "unknown"}, r.events(id))
}

func TestAFenceTurnsAnEmptyLookupIntoAFailure(t *testing.T) {
	r := newRig(t, "fence: true, max_sends: 1")
	lost, executed := r.Pay("lost", "pm_500_before", "").ID, r.Pay("executed", "pm_500_after", "").ID
	require.EqualValues(t, attempt.FromFence, r.Await(lost, "failed/fenced").ResolvedBy)
	require.Equal(t, sandbox.Totals{Sends: 1, Lookups: 1, Fences: 1}, r.bank.Entry(lost).Totals)
	require.EqualValues(t, attempt.FromLookup, r.Await(executed, paid).ResolvedBy)
	require.Zero(t, r.bank.Entry(executed).Fences)
}

func TestAWebhookDuringTheCallOutlastsItsTimeoutAndAStaleDecline(t *testing.T) {
	r := newRig(t, "call_timeout: 2s")
	gate := r.hold(sandbox.AfterCommit, sandbox.AnyKey)
	id := r.Pay("inv", "pm_ok", "").ID
	require.NoError(t, r.bank.Deliver(t.Context(), <-gate.Entered))
	r.until("the call times out", func() bool { return r.count(id, attempt.EntrySendResult) > 0 })
	settled := r.Get(id)
	require.Equal(t, paid, apptest.State(settled))

	stale, evidence := r.bank.Entry(id).Record, r.count(id, attempt.EntryEvidence)
	stale.Status = sandbox.Declined
	r.tell(stale)
	require.Equal(t, settled, r.Get(id))
	require.Equal(t, evidence+1, r.count(id, attempt.EntryEvidence))
	require.Equal(t, []string{"pending", "succeeded"}, r.events(id))
	require.Equal(t, 1, r.bank.Charges(id))
}

func TestProcessingOutlastsTheDeadlineAndNeedsNoWebhook(t *testing.T) {
	r := newRig(t, "min_budget: 100ms, case_after: 0s")
	a := r.Await(r.Pay("inv", "pm_webhook_missing", `,"timeout_seconds":3`).ID, "pending/processing")
	r.until("the deadline passes", func() bool { return time.Now().After(a.Deadline) })
	require.Empty(t, r.openCases())
	require.NoError(t, r.bank.Settle(a.ID, sandbox.Succeeded))
	require.EqualValues(t, attempt.FromLookup, r.Await(a.ID, paid).ResolvedBy)
	require.Equal(t, []string{"pending", "succeeded"}, r.events(a.ID))
}

func TestAReportsDeclineGivesTheSameEventAsAnyOther(t *testing.T) {
	r := newRig(t, "max_sends: 1")
	id := r.Await(r.Pay("inv", "pm_stuck", "").ID, unknown).ID
	report := "key,id,status,amount,currency\n" + id + ",ch_1,declined,10.42,EUR\n"
	require.Equal(t, http.StatusAccepted, r.operator.Do("POST /reconciliations?provider=bank", report, "Content-Type: text/csv").Status)
	require.EqualValues(t, attempt.FromReport, r.Await(id, "failed/declined").ResolvedBy)
	require.Equal(t, []string{"pending", "unknown", "failed"}, r.events(id))
}

func TestSweepsAndRechecksSurviveDeploys(t *testing.T) {
	r := newRig(t, "max_sends: 1, case_after: 1s")
	id := r.Await(r.Pay("inv", "pm_stuck", "").ID, unknown).ID
	r.restart(r.instance.Config)
	recheck := "POST /cases/" + r.awaitCase(attempt.CaseUnknown).ID + "/recheck"
	for range 2 {
		r.restart(r.instance.Config, apiOnly)
		lookups := r.bank.Entry(id).Lookups
		require.Less(t, r.operator.Do(recheck, "").Status, 300)
		due, err := r.instance.Store.Get(t.Context(), r.tenant(), attempt.ID(id))
		require.NoError(t, err)
		require.False(t, due.StepAt.After(time.Now()), "the recheck does not wait for the backoff")
		r.restart(r.instance.Config)
		r.until("the recheck runs", func() bool { return r.bank.Entry(id).Lookups > lookups })
	}
}

func TestACorrectionStopsTheReplacement(t *testing.T) {
	r := newRig(t, "max_sends: 1, case_after: 0s")
	first := r.Await(r.Pay("inv", "pm_stuck", "").ID, unknown).ID
	wrong := r.bank.Entry(first).Record
	wrong.Status = sandbox.Declined
	r.tell(wrong)
	r.setPaused("pause")
	require.Equal(t, http.StatusAccepted, r.Do("POST /payment-attempts", apptest.Payment("again", "inv", "pm_ok", "")).Status)

	// Until a lookup confirms the claim, the first stays failed and the replacement waits.
	require.NoError(t, r.bank.Deliver(t.Context(), first))
	require.Equal(t, "failed/declined", apptest.State(r.Get(first)))
	r.setPaused("resume")
	r.Await(r.Pay("unrelated", "pm_ok", "").ID, paid)
	r.bank.Answer(first)

	r.Await(first, "succeeded/corrected")
	r.Await(r.idOf("again"), "failed/cancelled")
	require.Zero(t, r.bank.Entry(r.idOf("again")).Sends)
	require.Equal(t, first, r.awaitCase(attempt.CaseCorrection).AttemptID)
}

func TestAWebhookBeforeItsAttemptIsMatchedLater(t *testing.T) {
	r := newRig(t, "")
	id := r.idOf("inv")
	r.tell(record(id, sandbox.Succeeded))
	r.tell(record(id, sandbox.Succeeded))
	r.awaitCase(attempt.CaseUnmatchedCharge)

	r.Pay("inv", "pm_ok", "")
	require.Equal(t, "ch_told", r.Await(id, paid).ProviderReference)
	require.Empty(t, r.openCases())
	require.Zero(t, r.bank.Totals().Sends)
}

func TestAWebhookForAnotherSumResolvesNothing(t *testing.T) {
	r := newRig(t, "max_sends: 1")
	id := r.Await(r.Pay("inv", "pm_stuck", "").ID, unknown).ID
	other := r.bank.Entry(id).Record
	other.AmountMinor++
	r.tell(other)
	require.Equal(t, "unknown/conflicting_evidence", apptest.State(r.Get(id)))
	require.Equal(t, id, r.awaitCase(attempt.CaseConflict).AttemptID)
}
