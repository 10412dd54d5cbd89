package providertest

import (
	"bytes"
	"net/http"
	"slices"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/provider"
)

func failedLookups(r *rig) {
	r.needs(r.traits.Payment.Lookup, "lookup")
	op := r.payment(Succeeds)
	r.ambiguous(op, r.loseResponse)
	steps := []attempt.Step{attempt.Lookup}
	if r.traits.Payment.Fence {
		steps = append(steps, attempt.Fence)
	}
	for _, step := range steps {
		for _, status := range []int{
			http.StatusOK, http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden,
			http.StatusTooManyRequests, http.StatusInternalServerError,
		} {
			r.next(reply(status, errorBody))
			result := r.call(step, op)
			require.NotEqual(r, attempt.Answered, result.Class, "%s answered %d: %+v", step, status, result)
		}
	}
}

func fenceBarsLateSend(r *rig) {
	r.needs(r.traits.Payment.Fence, "fence")
	op := r.payment(Succeeds)
	r.ambiguous(op, loseRequest)
	r.expect(attempt.Fence, op, attempt.FoundFenced)
	require.NotEqual(r, attempt.FoundSucceeded, r.call(attempt.Send, op).Evidence.Finding)
	r.charged(op, 0)
	r.expect(attempt.Lookup, op, attempt.FoundFenced)
}

func fenceReturnsExecuted(r *rig) {
	r.needs(r.traits.Payment.Fence, "fence")
	op := r.payment(Succeeds)
	r.ambiguous(op, r.loseResponse)
	// A provider may refuse the fence without saying why; the next lookup then tells.
	if result := r.call(attempt.Fence, op); result.Class == attempt.Answered {
		require.Equal(r, attempt.FoundSucceeded, result.Evidence.Finding)
	}
	r.successIsFound(op)
}

func earlyWebhook(r *rig) {
	op := r.payment(Succeeds)
	r.ambiguous(op, r.loseResponse)
	r.succeededByWebhook(op)
}

func reorderedWebhooks(r *rig) {
	op := r.payment(Processes)
	paid := r.expect(attempt.Send, op, attempt.FoundProcessing)
	require.NoError(r, r.fake.Settle(op.ID))
	require.NoError(r, r.fake.Reverse(op.ID))
	hooks := slices.Clone(r.fake.Webhooks(op.ID))
	forward := r.read(hooks...)
	slices.Reverse(hooks)
	require.ElementsMatch(r, forward, r.read(hooks...))

	reversed := map[string]int64{}
	for _, n := range forward {
		require.True(r, n.AttemptID == op.ID || n.Evidence.ProviderRef == paid.ProviderRef, "unmatchable: %+v", n)
		for _, reversal := range n.Evidence.Reversals {
			require.Equal(r, attempt.FoundSucceeded, n.Evidence.Finding, "a reversal implies the success before it")
			require.NotEmpty(r, reversal.ID)
			reversed[reversal.ID] += reversal.Minor
		}
	}
	require.Len(r, reversed, 1, "one reversal has one id")
	for _, minor := range reversed {
		require.Zero(r, minor%op.Amount.Minor, "each notice gives the whole amount")
	}
}

func alteredWebhook(r *rig) {
	op := r.payment(Succeeds)
	r.expect(attempt.Send, op, attempt.FoundSucceeded)
	hooks := r.fake.Webhooks(op.ID)
	require.NotEmpty(r, hooks)
	hook := hooks[len(hooks)-1]
	altered := bytes.ReplaceAll(hook.Body, []byte(op.ID), []byte(attempt.NewID(nil, "another")))
	notices, err := r.adapter.ReadWebhook(hook.Header, altered)
	require.ErrorIs(r, err, provider.ErrBadSignature)
	require.Empty(r, notices)
}

func refundBounces(r *rig) {
	op := r.refund()
	r.settleRefund(op)
	require.NoError(r, r.fake.Reverse(op.ID))
	notices := r.read(r.fake.Webhooks(op.ID)...)
	require.True(r, slices.ContainsFunc(notices, func(n provider.Notice) bool {
		return n.AttemptID == op.ID && (n.Evidence.Finding == attempt.FoundBounced || len(n.Evidence.Reversals) > 0)
	}), "no webhook tells of the bounce: %+v", notices)
}
