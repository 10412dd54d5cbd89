package providertest

import (
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/provider"
)

func successIsReplayed(r *rig) {
	op := r.payment(Succeeds)
	first := r.expect(attempt.Send, op, attempt.FoundSucceeded)
	require.Equal(r, first, r.expect(attempt.Send, op, attempt.FoundSucceeded))
	r.charged(op, 1)
}

func declineMovesNoMoney(r *rig) {
	op := r.payment(Declines)
	require.NotEmpty(r, r.expect(attempt.Send, op, attempt.FoundDeclined).Code)
	r.charged(op, 0)
}

func processingEnds(r *rig) {
	op := r.payment(Processes)
	r.expect(attempt.Send, op, attempt.FoundProcessing)
	if r.traits.Payment.Lookup {
		r.expect(attempt.Lookup, op, attempt.FoundProcessing)
	}
	r.charged(op, 0)
	require.NoError(r, r.fake.Settle(op.ID))
	r.successIsFound(op)
}

// successIsFound requires one charge, which every source of evidence reports.
func (r *rig) successIsFound(op provider.Operation) {
	r.Helper()
	can := r.traits.Payment
	if op.Kind == attempt.Refund {
		can = r.traits.Refund
	}
	if can.Lookup {
		r.expect(attempt.Lookup, op, attempt.FoundSucceeded)
	}
	r.succeededByWebhook(op)
	r.charged(op, 1)
}

func lostResponse(r *rig) {
	// Only on a reused connection would net/http replay the request.
	r.expect(attempt.Send, r.payment(Succeeds), attempt.FoundSucceeded)
	op := r.payment(Succeeds)
	r.ambiguous(op, r.loseResponse)
	r.successIsFound(op)
	r.expect(attempt.Send, op, attempt.FoundSucceeded)
	r.charged(op, 1)
}

func lostRequest(r *rig) {
	op := r.payment(Succeeds)
	r.ambiguous(op, loseRequest)
	if r.traits.Payment.Lookup {
		r.expect(attempt.Lookup, op, attempt.FoundNothing)
	}
	r.charged(op, 0)
	r.expect(attempt.Send, op, attempt.FoundSucceeded)
	r.charged(op, 1)
}

func stored500(r *rig) {
	op := r.payment(ChargesThen500)
	r.ambiguous(op, r.fake.ServeHTTP)
	if again := r.call(attempt.Send, op); again.Class != attempt.Ambiguous {
		require.Equal(r, attempt.FoundSucceeded, again.Evidence.Finding, "%+v", again)
	}
	r.successIsFound(op)
}

func keyInUse(r *rig) {
	op := r.payment(Succeeds)
	entered, release := r.fake.Hold(op.ID)
	first := make(chan attempt.Result, 1)
	go func() { first <- r.call(attempt.Send, op) }()
	<-entered
	second := r.call(attempt.Send, op)
	release()
	require.Equal(r, attempt.Ambiguous, second.Class, "%+v", second)
	require.Equal(r, attempt.FoundSucceeded, (<-first).Evidence.Finding)
	r.expect(attempt.Send, op, attempt.FoundSucceeded)
	r.charged(op, 1)
}

// The core never resends past the key window. Should a provider forget a key early,
// the result must not hide the first charge, nor pass off a second as the first.
func expiredKey(r *rig) {
	require.Positive(r, r.traits.KeyWindow)
	op := r.payment(Succeeds)
	first := r.expect(attempt.Send, op, attempt.FoundSucceeded)
	r.fake.ExpireKeys()
	r.successIsFound(op)
	again := r.call(attempt.Send, op)
	if again.Class == attempt.Answered {
		require.Equal(r, attempt.FoundSucceeded, again.Evidence.Finding)
		require.Equal(r, r.fake.Charges(op.ID) == 1, again.Evidence.ProviderRef == first.ProviderRef)
	} else {
		r.charged(op, 1)
	}
}

func refusalsAfterAmbiguity(r *rig) {
	op := r.payment(Succeeds)
	r.ambiguous(op, r.loseResponse)

	r.next(reply(http.StatusUnauthorized, errorBody))
	result := r.call(attempt.Send, op)
	require.Equal(r, attempt.Refused, result.Class, "%+v", result)
	require.True(r, result.Unauthorized)
	require.Zero(r, result.Evidence)

	r.next(reply(http.StatusTooManyRequests, errorBody))
	result = r.call(attempt.Send, op)
	require.Equal(r, attempt.Undelivered, result.Class, "%+v", result)
	require.True(r, result.Throttled)
	require.Equal(r, 7*time.Second, result.RetryAfter)
	require.Zero(r, result.Evidence)

	r.expect(attempt.Send, op, attempt.FoundSucceeded)
	r.charged(op, 1)
}

func unusableReplies(r *rig) {
	op := r.payment(Succeeds)
	for _, fault := range []http.HandlerFunc{
		reply(http.StatusOK, ""),
		reply(http.StatusOK, "{}"),
		reply(http.StatusOK, "null"),
		reply(http.StatusOK, "<html>Maintenance</html>"),
		reply(http.StatusOK, strings.Repeat(" ", provider.MaxResponseBytes+1)),
		reply(http.StatusFound, ""),
		reply(http.StatusTemporaryRedirect, ""),
		reply(http.StatusConflict, errorBody),
		reply(http.StatusInternalServerError, errorBody),
		reply(http.StatusBadGateway, "<html>Bad gateway</html>"),
		reply(http.StatusGatewayTimeout, ""),
	} {
		r.ambiguous(op, fault)
	}
}

func callEndsWithContext(r *rig) {
	op := r.payment(Succeeds)
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	r.next(func(_ http.ResponseWriter, req *http.Request) {
		// The server notices a hang-up only once the body is read.
		_, _ = io.Copy(io.Discard, req.Body)
		cancel()
		<-req.Context().Done()
	})
	require.Equal(r, attempt.Ambiguous, r.adapter.Call(ctx, attempt.Send, op).Class)
}

func refusedConnection(r *rig) {
	op := r.payment(Succeeds)
	// A new adapter, which has no connection left to reuse.
	adapter, err := r.fake.Adapter(r.server.URL)
	require.NoError(r, err)
	r.server.Close()
	result := adapter.Call(r.Context(), attempt.Send, op)
	require.Equal(r, attempt.Undelivered, result.Class, "%+v", result)
}

func refundIsMadeOnce(r *rig) {
	op := r.refund()
	r.ambiguous(op, r.loseResponse)
	r.settleRefund(op)
	r.successIsFound(op)
}

// settleRefund sends a refund, and settles it where the provider decides later.
func (r *rig) settleRefund(op provider.Operation) {
	r.Helper()
	r.expect(attempt.Send, op, attempt.FoundSucceeded, attempt.FoundProcessing)
	if r.fake.Charges(op.ID) == 0 {
		require.NoError(r, r.fake.Settle(op.ID))
	}
}
