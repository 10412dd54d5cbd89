package stripe

import (
	"context"
	"crypto/rand"
	"errors"
	"net/url"

	"payonce/internal/attempt"
	"payonce/internal/provider"
)

const (
	withCharge = "expand%5B%5D=latest_charge"
	// The reason marks an intent that we cancelled because it waited for its
	// customer, so that a webhook or later lookup reads it the same way.
	abandoned   = "abandoned"
	abandonBody = "cancellation_reason=" + abandoned
	fenceBody   = withCharge // no reason, but a POST needs some body
)

func intentPath(op provider.Operation) string {
	return "/v1/payment_intents/" + url.PathEscape(op.ProviderRef)
}

func (a *Adapter) createIntent(ctx context.Context, op provider.Operation) attempt.Result {
	form, _ := paymentForms(op.Body)
	in, failed := call[intent](ctx, a, request{path: "/v1/payment_intents", key: string(op.ID) + "-create", body: form})
	switch {
	case failed != nil:
		if failed.verdict != nil {
			failed.Class = attempt.Refused
		}
		return failed.Result
	case in.Metadata.contradicts(op.ID):
		return unusable("it is about another payment")
	}
	// A replay shows the intent as it was when created, so only its id counts.
	e, err := in.begin("payment_intent")
	e.Finding = attempt.FoundNothing
	return answer(e, err)
}

func (a *Adapter) confirm(ctx context.Context, op provider.Operation) attempt.Result {
	_, form := paymentForms(op.Body)
	in, failed := call[intent](ctx, a, request{path: intentPath(op) + "/confirm", key: string(op.ID) + "-confirm", body: form})
	if failed == nil {
		return decided(&in, op)
	}
	if v := failed.verdict; v != nil && v.Intent == nil && v.Type == "card_error" {
		finding, code := v.decline()
		return answer(attempt.Evidence{Finding: finding, Code: code, ProviderRef: op.ProviderRef}, nil)
	}
	return failed.shown(op)
}

// cancel bars the intent for good, or returns what it has already come to.
func (a *Adapter) cancel(ctx context.Context, op provider.Operation, form string) attempt.Result {
	// Cancelling twice is harmless, while a fixed key would replay one 500 for a day.
	key := string(op.ID) + "-cancel-" + rand.Text()
	in, failed := call[intent](ctx, a, request{path: intentPath(op) + "/cancel", key: key, body: []byte(form)})
	if failed != nil {
		return failed.shown(op)
	}
	if in.Status == "canceled" && form == abandonBody {
		in.CancellationReason = abandoned
	}
	return decided(&in, op)
}

func (a *Adapter) lookUpIntent(ctx context.Context, op provider.Operation) attempt.Result {
	in, failed := call[intent](ctx, a, request{path: intentPath(op) + "?" + withCharge})
	if failed != nil {
		return failed.Result
	}
	e, err := in.evidenceFor(op)
	switch {
	case err != nil:
	case in.needsAction():
		// No customer is there to act, and "failed" must mean that no money will move.
		if failed := pace(ctx, op); failed != nil {
			return failed.Result
		}
		return a.cancel(ctx, op, abandonBody)
	case e.Finding == attempt.FoundSucceeded && in.LatestCharge.Disputed:
		return a.withDisputes(ctx, op, e)
	}
	return answer(e, err)
}

// withDisputes fails whole if they cannot be read: a bare success would end the lookups.
func (a *Adapter) withDisputes(ctx context.Context, op provider.Operation, paid attempt.Evidence) attempt.Result {
	if failed := pace(ctx, op); failed != nil {
		return failed.Result
	}
	var err error
	failed := list(ctx, a, op, "/v1/disputes", op.ProviderRef, func(d dispute) bool {
		var e attempt.Evidence
		if e, err = d.evidence(); e.Finding != "" && e.ReversalCurrency != paid.Amount.Currency {
			paid.ReversalCurrency = e.ReversalCurrency
		}
		paid.Reversals, paid.Undone = append(paid.Reversals, e.Reversals...), append(paid.Undone, e.Undone...)
		return err == nil
	})
	if failed != nil {
		return failed.Result
	}
	return answer(paid, err)
}

func (in *intent) evidenceFor(op provider.Operation) (attempt.Evidence, error) {
	if in.ID != op.ProviderRef {
		return attempt.Evidence{}, errors.New("it is about another payment")
	}
	return in.evidence()
}

// decided reads the intent in a reply to a confirm or cancel, which must have changed it.
func decided(in *intent, op provider.Operation) attempt.Result {
	e, err := in.evidenceFor(op)
	if err == nil && e.Finding == attempt.FoundNothing {
		err = errors.New("it shows the intent unchanged")
	}
	return answer(e, err)
}

// shown prefers the intent that a refusal carries, since its state is why Stripe refused.
func (f *failure) shown(op provider.Operation) attempt.Result {
	if f.verdict != nil && f.verdict.Intent != nil {
		in := f.verdict.Intent
		if in.LastError == nil && f.verdict.Type == "card_error" {
			in.LastError = f.verdict
		}
		if result := decided(in, op); result.Class == attempt.Answered {
			return result
		}
	}
	return f.Result
}
