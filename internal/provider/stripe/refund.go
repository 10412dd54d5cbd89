package stripe

import (
	"context"
	"net/url"

	"payonce/internal/attempt"
	"payonce/internal/provider"
)

func (a *Adapter) createRefund(ctx context.Context, op provider.Operation) attempt.Result {
	r, failed := call[refund](ctx, a, request{path: "/v1/refunds", key: string(op.ID) + "-refund", body: op.Body})
	switch {
	case failed != nil && failed.verdict != nil && failed.verdict.Type == "card_error":
		_, code := failed.verdict.decline()
		return answer(attempt.Evidence{Finding: attempt.FoundDeclined, Code: code}, nil)
	case failed != nil:
		return failed.Result
	case r.Metadata.contradicts(op.ID):
		return unusable("it is about another refund")
	}
	return answer(r.evidence())
}

func (a *Adapter) lookUpRefund(ctx context.Context, op provider.Operation) attempt.Result {
	if op.ProviderRef == "" {
		return a.findRefund(ctx, op)
	}
	r, failed := call[refund](ctx, a, request{path: "/v1/refunds/" + url.PathEscape(op.ProviderRef)})
	switch {
	case failed != nil:
		return failed.Result
	case r.ID != op.ProviderRef:
		return unusable("it is about another refund")
	}
	return answer(r.evidence())
}

// findRefund looks among the payment's refunds, since Stripe has no read by key.
func (a *Adapter) findRefund(ctx context.Context, op provider.Operation) attempt.Result {
	form, err := url.ParseQuery(string(op.Body))
	if err != nil || form.Get("payment_intent") == "" {
		return attempt.Result{Class: attempt.Ambiguous, Detail: "the stored refund names no PaymentIntent"}
	}
	result := answer(attempt.Evidence{Finding: attempt.FoundNothing}, nil)
	failed := list(ctx, a, op, "/v1/refunds", form.Get("payment_intent"), func(r refund) bool {
		if r.Metadata.Attempt != op.ID {
			return true
		}
		result = answer(r.evidence())
		return false
	})
	if failed != nil {
		return failed.Result
	}
	return result
}
