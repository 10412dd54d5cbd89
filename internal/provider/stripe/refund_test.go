package stripe_test

import (
	"context"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/provider"
	"payonce/internal/provider/stripe/stripetest"
)

func TestLostRefundIsFoundOnALaterPage(t *testing.T) {
	r := newRig(t)
	payment := r.paid(eur)
	lost := r.refund(payment, 7)
	r.expect(attempt.Lookup, lost, attempt.FoundNothing)
	r.fake.Inject(stripetest.CreateRefund, stripetest.CrashAfter)
	require.Equal(t, attempt.Ambiguous, r.call(attempt.Send, lost).Class)
	for range 205 {
		r.expect(attempt.Send, r.refund(payment, 1), attempt.FoundSucceeded)
	}

	paced := 0
	lost.Pace = func(context.Context) error { paced++; return nil }
	found := r.expect(attempt.Lookup, lost, attempt.FoundSucceeded)
	require.Equal(t, lost.Amount, found.Amount)
	require.Equal(t, 2, paced)

	lost.ProviderRef = found.ProviderRef
	require.Equal(t, found, r.expect(attempt.Lookup, lost, attempt.FoundSucceeded))
	require.Equal(t, 2, paced, "a known refund is read by id")

	r.fake.Inject(stripetest.ListRefunds, stripetest.NoFault, stripetest.Crash)
	require.Equal(t, attempt.Ambiguous, r.call(attempt.Lookup, r.refund(payment, 9)).Class, "half a list proves nothing")
}

func TestEndlessListIsGivenUp(t *testing.T) {
	var requests atomic.Int64
	r := rigOn(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		requests.Add(1)
		canned(200, "", `{"object":"list","has_more":true,"data":[{"id":"re_1","object":"refund"}]}`)(w, req)
	}))
	result := r.call(attempt.Lookup, r.refund(provider.Operation{ProviderRef: "pi_1", Amount: eur}, 1))
	require.Equal(t, attempt.Ambiguous, result.Class)
	require.EqualValues(t, 20, requests.Load())
}

func TestRefundThatSucceedsThenBounces(t *testing.T) {
	r := newRig(t)
	payment := r.prepared(stripetest.Debit, eur)
	r.expect(attempt.Send, payment, attempt.FoundProcessing)
	require.NoError(t, r.fake.Settle(payment.ProviderRef, true))

	op := r.refund(payment, 1042)
	op.ProviderRef = r.expect(attempt.Send, op, attempt.FoundProcessing).ProviderRef
	require.NoError(t, r.fake.SettleRefund(op.ProviderRef, true))
	r.expect(attempt.Lookup, op, attempt.FoundSucceeded)
	require.Equal(t, attempt.Refused, r.call(attempt.Send, r.refund(payment, 1)).Class)

	require.NoError(t, r.fake.SettleRefund(op.ProviderRef, false))
	bounce := r.expect(attempt.Lookup, op, attempt.FoundBounced)
	require.Equal(t, "expired_or_canceled_card", bounce.Code)
	require.Equal(t, provider.Notice{AttemptID: op.ID, Evidence: bounce}, r.lastNotice())
	r.expect(attempt.Send, r.refund(payment, 1042), attempt.FoundProcessing)
}
