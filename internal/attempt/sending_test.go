package attempt_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
)

func TestHowSendingEnds(t *testing.T) {
	type results = []attempt.Result
	unsettled := attempt.Result{Class: attempt.Answered, Evidence: found(attempt.FoundNothing), NoRetry: true}
	for name, c := range map[string]struct {
		results results
		state   string
	}{
		"a success":                       {results{answer(found(attempt.FoundSucceeded))}, "succeeded/confirmed"},
		"a decline after a lost reply":    {results{ambiguous, answer(found(attempt.FoundDeclined))}, "failed/declined"},
		"the customer must act":           {results{answer(found(attempt.FoundActionRequired))}, "failed/action_required"},
		"a rejection":                     {results{undelivered, refused}, "failed/rejected"},
		"no send got through":             {results{undelivered, undelivered, undelivered}, "failed/not_executed"},
		"a rejection after ambiguity":     {results{ambiguous, refused}, "unknown/no_answer"},
		"refused connections after it":    {results{ambiguous, undelivered, undelivered}, "unknown/no_answer"},
		"a Retry-After past the deadline": {results{{Class: attempt.Undelivered, RetryAfter: time.Hour}}, "failed/not_executed"},
		"a resend would change nothing":   {results{{Class: attempt.Ambiguous, NoRetry: true}}, "unknown/no_answer"},
		"an answer that settles nothing":  {results{unsettled}, "unknown/no_answer"},
		"a result that was not classed":   {results{{}, refused}, "unknown/no_answer"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			for _, result := range c.results {
				r.call(attempt.Send, result)
			}
			r.expect(c.state)
			require.Equal(t, []attempt.EventType{attempt.Pending.Event(), r.Status.Event()}, r.events)
			require.Equal(t, r.Open(), r.out.Due && r.Step == attempt.Lookup, "an unknown is looked up at once")
		})
	}
}

func TestBackoffDoublesAndHonoursRetryAfter(t *testing.T) {
	r := newRig(t)
	r.world.Policy.MaxSends = 6
	for _, c := range []struct{ retryAfter, wait time.Duration }{
		{0, 500 * time.Millisecond}, {0, time.Second}, {time.Minute, time.Minute}, {time.Second, 4 * time.Second},
	} {
		r.call(attempt.Send, attempt.Result{Class: attempt.Undelivered, RetryAfter: c.retryAfter})
		require.Equal(t, c.wait, r.out.Timer.Sub(r.world.Now))
		r.apply(attempt.Claim{Sending: true, Account: "main"})
		require.Zero(t, r.out.Call, "an early job gets no call")
	}
}

func TestACallGetsWhatIsLeftOfTheDeadlineAndNeverLessThanMinBudget(t *testing.T) {
	r := newRig(t)
	r.pass(15*time.Minute - 8*time.Second)
	call := r.claim(attempt.Send)
	require.Equal(t, [2]time.Duration{8 * time.Second, 3 * time.Second}, [2]time.Duration{call.Timeout, call.Slack})

	r = newRig(t)
	r.pass(15*time.Minute - 4*time.Second)
	r.expect("failed/not_executed")
	require.Equal(t, attempt.FromDeadline, r.ResolvedBy)
}

func TestASendWithNoResultIsAmbiguousAndItsLateAnswerIsEvidence(t *testing.T) {
	r := newRig(t)
	call := r.claim(attempt.Send)
	r.apply(attempt.Claim{Sending: true, Account: "main"})
	require.Zero(t, r.out.Call, "a second worker gets no call during the lease")
	r.pass(r.out.Timer.Sub(r.world.Now))
	r.apply(attempt.Return{Call: call, Result: refused})
	r.expect("pending/retrying")
	require.Equal(t, attempt.CodeNotCancellable, codeOf(t, r.try(attempt.Cancel{})))
	r.apply(attempt.Return{Call: call, Result: answer(found(attempt.FoundSucceeded))})
	r.expect("succeeded/confirmed")
}

func TestAfterThirtyHoursDownItIsLookedUpAndNobodyResends(t *testing.T) {
	req := request("key")
	req.Timeout = 72 * time.Hour
	r := admit(t, req, attempt.World{Now: start, Policy: usualPolicy()})
	r.claim(attempt.Send)
	r.pass(30 * time.Hour)
	r.call(attempt.Lookup, ambiguous)
	r.pass(15 * time.Minute)
	require.Equal(t, attempt.CodeActionNotAllowed, codeOf(t, r.try(r.verdict(attempt.Resend))))
	r.call(attempt.Lookup, answer(found(attempt.FoundSucceeded)))
	r.expect("succeeded/confirmed")
	require.Equal(t, 1, r.Sends)
}

func TestWithoutDeduplicationOnlyAnUndeliveredSendIsRepeated(t *testing.T) {
	r := newRig(t)
	r.world.Policy.KeyWindow = 0
	r.call(attempt.Send, undelivered)
	r.call(attempt.Send, ambiguous)
	r.expect("unknown/no_answer")
}

func TestPreparationIsNoSend(t *testing.T) {
	policy := usualPolicy()
	policy.Prepare = true
	r := admit(t, request("key"), attempt.World{Now: start, Policy: policy})
	r.call(attempt.Prepare, ambiguous)
	r.call(attempt.Prepare, answer(attempt.Evidence{Finding: attempt.FoundNothing, ProviderRef: "pi_1"}))
	require.Equal(t, "pi_1", r.ProviderRef)
	require.Equal(t, attempt.Send, r.Step)
	r.apply(attempt.Cancel{})
	r.expect("failed/cancelled")
}

func TestNothingIsCalledForAProviderThatHasGone(t *testing.T) {
	r := newRig(t)
	r.apply(attempt.Claim{Sending: true, Account: "another"})
	require.Zero(t, r.out.Call)
	r.expect("pending/queued", attempt.CaseProviderMissing)
	r.world.Policy = nil
	r.pass(16 * time.Minute)
	r.expect("failed/not_executed")
}

func TestARestoreAssumesASendOfWhatWasDueAndLooksFirst(t *testing.T) {
	later := request("later")
	later.NotBefore = start.Add(time.Hour)
	due, scheduled := newRig(t), admit(t, later, attempt.World{Now: start, Policy: usualPolicy()})
	restored := attempt.Life{Epoch: start.Add(time.Second).UnixMicro(), LostSince: start, Recovering: true}
	due.world.Life, scheduled.world.Life = restored, restored
	due.pass(time.Minute)
	require.Greater(t, due.Version, 100, "above any version that was forgotten")

	for _, r := range []*rig{due, admit(t, request("new"), due.world)} {
		r.call(attempt.Lookup, answer(found(attempt.FoundNothing)))
		r.call(attempt.Send, refused)
		r.expect("unknown/no_answer")
	}
	scheduled.pass(time.Minute)
	scheduled.call(attempt.Send, refused)
	scheduled.expect("failed/rejected")
}

func TestAPaymentScheduledDuringARecoveryIsSentOnItsDay(t *testing.T) {
	req := request("later")
	req.NotBefore = start.AddDate(0, 0, 3)
	life := attempt.Life{Epoch: start.UnixMicro(), LostSince: start.Add(-time.Minute), Recovering: true}
	r := admit(t, req, attempt.World{Now: start, Policy: usualPolicy(), Life: life})
	r.call(attempt.Lookup, answer(found(attempt.FoundNothing)))
	r.call(attempt.Send, answer(found(attempt.FoundSucceeded)))
	require.False(t, r.ResolvedAt.Before(req.NotBefore))
	r.expect("succeeded/confirmed")
}
