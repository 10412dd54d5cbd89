package attempt_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
)

func TestLookupsSlowToAnHourAndNeverFailIt(t *testing.T) {
	r := newRig(t)
	r.world.Jitter = 0.99
	r.doubt()
	for range 40 {
		r.call(attempt.Lookup, answer(found(attempt.FoundNothing)))
	}
	require.Equal(t, time.Hour, r.StepAt.Sub(r.world.Now))
	r.expect("unknown/no_answer", attempt.CaseUnknown)
	r.call(attempt.Lookup, answer(found(attempt.FoundProcessing)))
	r.expect("pending/processing")
}

func TestADebitIsPendingForSixDaysAndGetsACaseOnlyAtTheLimit(t *testing.T) {
	r := newRig(t)
	r.call(attempt.Send, answer(found(attempt.FoundProcessing)))
	for r.world.Now.Before(start.AddDate(0, 0, 6)) {
		r.call(attempt.Lookup, answer(found(attempt.FoundProcessing)))
		r.expect("pending/processing")
	}
	r.pass(8 * 24 * time.Hour)
	r.expect("pending/processing", attempt.CaseProcessing)
	require.Equal(t, attempt.CodeActionNotAllowed, codeOf(t, r.try(r.verdict(attempt.MarkFailed))))
	r.webhook(found(attempt.FoundSucceeded))
	r.expect("succeeded/confirmed")
}

func TestAnotherSumOrASecondChargeOpensOneCase(t *testing.T) {
	dollars, twin := found(attempt.FoundSucceeded), found(attempt.FoundSucceeded)
	dollars.Amount.Currency, twin.ProviderRef = "USD", "ch_2"
	r := newRig(t)
	r.webhook(dollars)
	r.expect("unknown/conflicting_evidence", attempt.CaseConflict)

	r = newRig(t)
	for _, e := range []attempt.Evidence{found(attempt.FoundSucceeded), dollars, twin, dollars, twin} {
		r.webhook(e)
	}
	r.expect("succeeded/confirmed", attempt.CaseConflict, attempt.CaseDuplicateCharge)
	require.Equal(t, "ch_1", r.ProviderRef)
}

func TestARepeatedReportRowLeavesNoTrace(t *testing.T) {
	r := newRig(t)
	row := attempt.Observe{Source: attempt.FromReport, Evidence: found(attempt.FoundSucceeded, attempt.Reversal{ID: "re_1", Minor: 1})}
	r.apply(row)
	once := r.Attempt
	r.apply(row)
	require.Equal(t, once, r.Attempt)
}

func TestAClaimOfSuccessHoldsTheReplacementUntilALookupDecides(t *testing.T) {
	for finding, replaced := range map[attempt.Finding]bool{attempt.FoundSucceeded: false, attempt.FoundDeclined: true} {
		r := newRig(t)
		r.call(attempt.Send, answer(found(attempt.FoundDeclined)))
		replacement := admit(t, request("again"), r.beside())
		r.webhook(found(attempt.FoundSucceeded))
		require.Equal(t, attempt.CodeReferenceInUse, r.guard())
		replacement.apply(attempt.Claim{Sending: true, Account: "main"})
		require.Zero(t, replacement.out.Call)

		r.call(attempt.Lookup, answer(found(finding)))
		if replaced {
			r.expect("failed/declined", attempt.CaseConflict)
			replacement.claim(attempt.Send)
		} else {
			r.expect("succeeded/corrected", attempt.CaseCorrection)
			replacement.pass(time.Second)
			replacement.expect("failed/cancelled")
		}
	}
}

func TestALookupThatEvidenceOvertookDecidesNoCorrection(t *testing.T) {
	r := newRig(t)
	r.doubt()
	stale := r.claim(attempt.Lookup)
	r.webhook(found(attempt.FoundBounced))
	r.apply(attempt.Return{Call: stale, Result: answer(found(attempt.FoundSucceeded))})
	r.call(attempt.Lookup, answer(found(attempt.FoundBounced)))
	r.expect("failed/declined")

	r.apply(attempt.Recheck{})
	stale = r.claim(attempt.Lookup)
	r.webhook(found(attempt.FoundSucceeded))
	r.apply(attempt.Return{Call: stale, Result: answer(found(attempt.FoundDeclined))})
	require.Equal(t, attempt.CodeReferenceInUse, r.guard())
}

func TestOverlappingLookupsStillCorrectAFailure(t *testing.T) {
	success := found(attempt.FoundSucceeded)
	r := newRig(t)
	r.call(attempt.Send, refused)
	r.webhook(success)
	first := r.claim(attempt.Lookup)
	r.webhook(success)
	second := r.claim(attempt.Lookup)
	r.apply(attempt.Return{Call: first, Result: answer(success)})
	r.apply(attempt.Return{Call: second, Result: answer(success)})
	r.expect("succeeded/corrected", attempt.CaseCorrection)
}

func TestAReversalWithAnAbsurdDateIsDatedOnArrival(t *testing.T) {
	r := newRig(t)
	at := time.Date(9999, 12, 31, 23, 59, 59, 0, time.FixedZone("", -5*3600))
	r.webhook(found(attempt.FoundSucceeded, attempt.Reversal{ID: "re_1", Minor: 1, At: at}))
	require.Equal(t, start, r.Reversals[0].At)
}

func TestAWonDisputeMakesTheInvoicePaidAgainInEitherOrderAndOnce(t *testing.T) {
	chargeback := attempt.Reversal{ID: "dp_1", Minor: price.Minor, At: start.AddDate(0, 0, 7)}
	lost, won := found(attempt.FoundSucceeded, chargeback), found(attempt.FoundSucceeded)
	won.Undone = []attempt.Reversal{chargeback}

	r := newRig(t)
	r.webhook(lost)
	require.Empty(t, r.guard())
	replacement := admit(t, request("again"), r.beside())
	for _, r := range []*rig{r, newRig(t)} {
		r.webhook(won)
		require.Equal(t, attempt.EventReversed, r.events[len(r.events)-1])
		once := r.Visible
		r.webhook(lost)
		r.webhook(won)
		require.Equal(t, once, r.Visible)
		r.expect("succeeded/confirmed", attempt.CaseCorrection)
		require.Equal(t, []attempt.Reversal{{ID: "dp_1", Minor: price.Minor, At: chargeback.At, UndoneAt: start}}, r.Reversals)
		require.Equal(t, attempt.CodeReferencePaid, r.guard())
	}
	replacement.pass(0)
	replacement.expect("failed/cancelled")
}

func TestAResendIsOneSendAndVoidsOtherProposals(t *testing.T) {
	r := newRig(t)
	r.doubt()
	require.Equal(t, attempt.CodeActionNotAllowed, codeOf(t, r.try(r.verdict(attempt.Dismiss))))
	r.apply(r.verdict(attempt.Resend))
	earlier := r.verdict(attempt.MarkFailed)
	call := r.claim(attempt.Send)
	require.Equal(t, attempt.CodeActionNotAllowed, codeOf(t, r.try(r.verdict(attempt.MarkFailed))))
	r.apply(attempt.Return{Call: call, Result: undelivered})
	r.expect("unknown/no_answer", attempt.CaseUnknown)
	require.Equal(t, attempt.CodeEvidenceChanged, codeOf(t, r.try(earlier)))
}

func TestTheProviderOverrulesAnOperator(t *testing.T) {
	for _, c := range []struct {
		verdict attempt.Action
		finding attempt.Finding
		state   string
		cases   []attempt.CaseKind
		guard   attempt.Code
	}{
		{attempt.MarkFailed, attempt.FoundNothing, "failed/operator", nil, ""},
		{attempt.MarkFailed, attempt.FoundDeclined, "failed/declined", nil, ""},
		{attempt.MarkFailed, attempt.FoundProcessing, "failed/operator", []attempt.CaseKind{attempt.CaseConflict}, attempt.CodeReferenceInUse},
		{attempt.MarkFailed, attempt.FoundSucceeded, "succeeded/corrected", []attempt.CaseKind{attempt.CaseCorrection}, attempt.CodeReferencePaid},
		{attempt.MarkSucceeded, attempt.FoundSucceeded, "succeeded/confirmed", nil, attempt.CodeReferencePaid},
		{attempt.MarkSucceeded, attempt.FoundDeclined, "failed/declined", []attempt.CaseKind{attempt.CaseCorrection}, ""},
	} {
		t.Run(string(c.verdict)+" then "+string(c.finding), func(t *testing.T) {
			r := newRig(t)
			r.doubt()
			r.apply(r.verdict(c.verdict))
			r.call(attempt.Lookup, answer(found(c.finding)))
			r.expect(c.state, c.cases...)
			require.Equal(t, c.guard, r.guard())
			r.pass(r.world.Policy.ProcessingLimit)
			require.Equal(t, c.guard == attempt.CodeReferenceInUse, r.Step == attempt.Lookup, "lookups end at processing_limit")
		})
	}
}
