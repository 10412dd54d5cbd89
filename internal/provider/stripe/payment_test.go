package stripe_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/provider/stripe/stripetest"
)

func TestRepeatedPreparationFindsTheSameIntent(t *testing.T) {
	r := newRig(t)
	op := r.payment(card, eur)
	r.fake.Inject(stripetest.Create, stripetest.LoseResponse)
	require.Equal(t, attempt.Ambiguous, r.call(attempt.Prepare, op).Class)
	first := r.fake.Ref(string(op.ID))
	require.Equal(t, first, r.expect(attempt.Prepare, op, attempt.FoundNothing).ProviderRef)
	require.Empty(t, r.fake.Ledger())

	// As after a restore that forgot both the intent's id and the send.
	sent := op
	sent.ProviderRef = first
	r.expect(attempt.Send, sent, attempt.FoundSucceeded)
	require.Equal(t, first, r.expect(attempt.Prepare, op, attempt.FoundNothing).ProviderRef)
	require.Len(t, r.fake.Ledger(), 1)
}

func TestStoredBytesAreSentUnderAKeyForEachCall(t *testing.T) {
	r := newRig(t)
	op := r.payment(card, eur)
	// What another release might have stored.
	op.Body = []byte(strings.ReplaceAll(string(op.Body), "\n", "&old=1\n") + "&old=2")
	op.ProviderRef = r.expect(attempt.Prepare, op, attempt.FoundNothing).ProviderRef
	r.expect(attempt.Send, op, attempt.FoundSucceeded)
	sent := r.fake.Requests()
	require.Len(t, sent, 2)
	require.Equal(t, string(op.Body), sent[0].Body+"\n"+sent[1].Body)
	require.Equal(t, string(op.ID)+"-create", sent[0].Key)
	require.Equal(t, string(op.ID)+"-confirm", sent[1].Key)
}

func TestKeyMismatchIsNotADecline(t *testing.T) {
	r := newRig(t)
	op := r.paid(eur)
	op.Body = append(op.Body, "&changed=1"...)
	result := r.call(attempt.Send, op)
	require.Equal(t, attempt.Ambiguous, result.Class)
	require.Equal(t, "idempotency_error", result.Code)
	require.True(t, result.NoRetry)
}

func TestUnknownMethodIsRejectedWithoutNamingIt(t *testing.T) {
	r := newRig(t)
	result := r.call(attempt.Prepare, r.payment(stripetest.Missing, eur))
	require.Equal(t, attempt.Refused, result.Class)
	require.Equal(t, "resource_missing", result.Code)
	require.NotContains(t, result.Detail, stripetest.Missing)
}

func TestNothingIsCalledWithoutAnIntent(t *testing.T) {
	r := newRig(t)
	for _, step := range []attempt.Step{attempt.Send, attempt.Lookup, attempt.Fence} {
		require.NotEqual(t, attempt.Answered, r.call(step, r.payment(card, eur)).Class)
	}
	require.Empty(t, r.fake.Requests())
}

func TestFailureReadsTheSameFromEverySource(t *testing.T) {
	for method, want := range map[string]attempt.Evidence{
		stripetest.Declined:  {Finding: attempt.FoundDeclined, Code: "insufficient_funds"},
		stripetest.NeedsAuth: {Finding: attempt.FoundActionRequired, Code: "authentication_required"},
	} {
		t.Run(method, func(t *testing.T) {
			r := newRig(t)
			op := r.prepared(method, eur)
			want.ProviderRef, want.Amount = op.ProviderRef, eur
			require.Equal(t, want, r.call(attempt.Send, op).Evidence)
			require.Equal(t, want, r.call(attempt.Lookup, op).Evidence)
			require.Equal(t, want, r.lastNotice().Evidence)
			r.fake.ExpireKeys()
			require.Equal(t, want, r.call(attempt.Send, op).Evidence)
			require.Empty(t, r.fake.Ledger())
		})
	}
}

func TestIntentWaitingForItsCustomerFailsOnlyOnceCancelled(t *testing.T) {
	r := newRig(t)
	op := r.prepared(stripetest.NeedsAction, eur)
	r.expect(attempt.Send, op, attempt.FoundProcessing)
	r.fake.Inject(stripetest.Cancel, stripetest.LoseRequest, stripetest.LoseResponse)
	require.Equal(t, attempt.Ambiguous, r.call(attempt.Lookup, op).Class)
	require.Equal(t, attempt.Ambiguous, r.call(attempt.Lookup, op).Class)
	r.expect(attempt.Lookup, op, attempt.FoundActionRequired)
	require.Equal(t, attempt.FoundActionRequired, r.lastNotice().Evidence.Finding)
	require.Error(t, r.fake.Settle(op.ProviderRef, true), "the customer can no longer pay")
}

func TestStored500OfAnUnexecutedConfirmEndsInAFence(t *testing.T) {
	r := newRig(t)
	op := r.prepared(card, eur)
	r.fake.Inject(stripetest.Confirm, stripetest.Crash)
	require.Equal(t, attempt.Ambiguous, r.call(attempt.Send, op).Class)
	replay := r.call(attempt.Send, op)
	require.Equal(t, attempt.Ambiguous, replay.Class)
	require.True(t, replay.NoRetry)
	r.expect(attempt.Lookup, op, attempt.FoundNothing)

	r.fake.Inject(stripetest.Cancel, stripetest.Crash)
	require.Equal(t, attempt.Ambiguous, r.call(attempt.Fence, op).Class)
	r.expect(attempt.Fence, op, attempt.FoundFenced)
	r.expect(attempt.Fence, op, attempt.FoundFenced)
	r.expect(attempt.Lookup, op, attempt.FoundFenced)
	require.Empty(t, r.fake.Ledger())
}

func TestDebitCostsOneReadALookupAndMayFailLate(t *testing.T) {
	r := newRig(t)
	op := r.prepared(stripetest.Debit, eur)
	r.expect(attempt.Send, op, attempt.FoundProcessing)
	r.expect(attempt.Fence, op, attempt.FoundProcessing)
	before := len(r.fake.Requests())
	r.expect(attempt.Lookup, op, attempt.FoundProcessing)
	require.NoError(t, r.fake.Settle(op.ProviderRef, false))
	r.expect(attempt.Lookup, op, attempt.FoundDeclined)
	require.Len(t, r.fake.Requests(), before+2)
}

func TestDisputeIsOneReversalByWebhookAndByLookup(t *testing.T) {
	r := newRig(t)
	op := r.paid(eur)
	r.notices()
	april := time.Date(2026, 4, 4, 9, 0, 0, 0, time.UTC)

	_, err := r.fake.Inquire(op.ProviderRef, 1042, april)
	require.NoError(t, err)
	require.Empty(t, r.notices(), "an inquiry withdraws nothing")
	require.Empty(t, r.expect(attempt.Lookup, op, attempt.FoundSucceeded).Reversals)

	id, err := r.fake.Dispute(op.ProviderRef, 400, april)
	require.NoError(t, err)
	want := []attempt.Reversal{{ID: id, Minor: 400, At: april}}
	require.Equal(t, attempt.Evidence{
		Finding: attempt.FoundSucceeded, ProviderRef: op.ProviderRef, Reversals: want, ReversalCurrency: "EUR",
	}, r.lastNotice().Evidence)

	paced := 0
	op.Pace = func(context.Context) error { paced++; return nil }
	require.Equal(t, want, r.expect(attempt.Lookup, op, attempt.FoundSucceeded).Reversals)
	require.Equal(t, 1, paced)

	want[0].UndoneAt = april.AddDate(0, 1, 0)
	require.NoError(t, r.fake.WinDisputes(op.ProviderRef, want[0].UndoneAt))
	require.Equal(t, want, r.lastNotice().Evidence.Undone)
	won := r.expect(attempt.Lookup, op, attempt.FoundSucceeded)
	require.Equal(t, want, won.Undone)
	require.Empty(t, won.Reversals)

	r.fake.Inject(stripetest.ListDisputes, stripetest.RateLimited)
	result := r.call(attempt.Lookup, op)
	require.Equal(t, attempt.Ambiguous, result.Class, "a success without its reversal would mislead")
	require.True(t, result.Throttled)

	op.Pace = func(context.Context) error { return errors.New("no time") }
	require.Equal(t, attempt.Ambiguous, r.call(attempt.Lookup, op).Class)
}
