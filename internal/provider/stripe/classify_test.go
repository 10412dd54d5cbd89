package stripe_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
)

func intentJSON(id, status string) string {
	return fmt.Sprintf(`{"id":%q,"object":"payment_intent","amount":1042,"currency":"eur","status":%q}`, id, status)
}

func errorJSON(kind, code, intent string) string {
	return fmt.Sprintf(`{"error":{"type":%q,"code":%q,"message":"about pm_secret","payment_intent":%s}}`, kind, code, intent)
}

func TestRepliesToAConfirm(t *testing.T) {
	const invalid, state = "invalid_request_error", "payment_intent_unexpected_state"
	unpaid := intentJSON("pi_1", "requires_payment_method")
	answered := func(f attempt.Finding) attempt.Result {
		return attempt.Result{Class: attempt.Answered, Evidence: attempt.Evidence{Finding: f}}
	}
	unclear, stop := attempt.Result{Class: attempt.Ambiguous}, attempt.Result{Class: attempt.Ambiguous, NoRetry: true}
	for name, c := range map[string]struct {
		status      int
		retry, body string
		want        attempt.Result
	}{
		"a cached 500":                  {500, "false", errorJSON("api_error", "", "null"), stop},
		"a 500 that looks like a no":    {500, "", errorJSON("card_error", "card_declined", unpaid), unclear},
		"a key in use":                  {409, "false", errorJSON(invalid, "idempotency_key_in_use", "null"), unclear},
		"a key in use as a 400":         {400, "", errorJSON("idempotency_error", "idempotency_key_in_use", "null"), unclear},
		"a key used otherwise":          {400, "", errorJSON("idempotency_error", "", "null"), stop},
		"a failed dependency":           {424, "", errorJSON("api_error", "", "null"), unclear},
		"a 400 worth retrying":          {400, "true", errorJSON(invalid, "", "null"), unclear},
		"a wrong state, unnamed":        {400, "", errorJSON(invalid, state, "null"), stop},
		"a wrong state of another":      {400, "", errorJSON(invalid, state, intentJSON("pi_2", "canceled")), stop},
		"a 402 that is not Stripe's":    {402, "", "<html>", stop},
		"another intent":                {200, "", intentJSON("pi_2", "succeeded"), unclear},
		"an intent left unconfirmed":    {200, "", intentJSON("pi_1", "requires_confirmation"), unclear},
		"a new status":                  {200, "", intentJSON("pi_1", "pondering"), unclear},
		"a success with no amount":      {200, "", `{"id":"pi_1","object":"payment_intent","status":"succeeded"}`, unclear},
		"a hold":                        {200, "", intentJSON("pi_1", "requires_capture"), answered(attempt.FoundProcessing)},
		"already paid":                  {400, "false", errorJSON(invalid, state, intentJSON("pi_1", "succeeded")), answered(attempt.FoundSucceeded)},
		"already cancelled":             {400, "", errorJSON(invalid, state, intentJSON("pi_1", "canceled")), answered(attempt.FoundFenced)},
		"a decline":                     {402, "false", errorJSON("card_error", "expired_card", unpaid), answered(attempt.FoundDeclined)},
		"a decline without its intent":  {402, "", errorJSON("card_error", "card_declined", "null"), answered(attempt.FoundDeclined)},
		"a needed authentication":       {402, "", errorJSON("card_error", "authentication_required", "null"), answered(attempt.FoundActionRequired)},
		"a bad parameter":               {400, "", errorJSON(invalid, "parameter_unknown", "null"), attempt.Result{Class: attempt.Refused}},
		"a key without the permission":  {403, "", errorJSON(invalid, "", "null"), attempt.Result{Class: attempt.Refused, Unauthorized: true}},
		"a lock on this intent":         {429, "true", errorJSON(invalid, "lock_timeout", "null"), attempt.Result{Class: attempt.Undelivered}},
		"a rate limit":                  {429, "false", errorJSON(invalid, "rate_limit", "null"), attempt.Result{Class: attempt.Undelivered, Throttled: true}},
		"a rate limit that is not JSON": {429, "", "slow down", attempt.Result{Class: attempt.Undelivered, Throttled: true}},
		"text in place of a code":       {500, "", errorJSON("a\nb", "see pm_secret", "null"), unclear},
	} {
		t.Run(name, func(t *testing.T) {
			r := rigOn(t, canned(c.status, c.retry, c.body))
			op := r.payment(card, eur)
			op.ProviderRef = "pi_1"
			got := r.call(attempt.Send, op)
			require.NotContains(t, fmt.Sprint(got), "pm_secret")
			require.Equal(t, got.Class == attempt.Answered, got.Detail == "")
			got.Detail, got.Code, got.Evidence = "", "", attempt.Evidence{Finding: got.Evidence.Finding}
			require.Equal(t, c.want, got)
		})
	}
}

func TestAnotherAmountIsPassedOnForTheCoreToWeigh(t *testing.T) {
	r := rigOn(t, canned(200, "", intentJSON("pi_1", "succeeded")))
	other := eur
	other.Minor++
	op := r.payment(card, other)
	op.ProviderRef = "pi_1"
	require.Equal(t, eur, r.expect(attempt.Lookup, op, attempt.FoundSucceeded).Amount)
}

func TestCreatedObjectOfAnotherAttemptIsNotAdopted(t *testing.T) {
	const body = `{"id":"x_1","object":%q,"amount":1042,"currency":"eur","status":"succeeded","metadata":{"payonce_attempt":"pa_other"}}`
	r := rigOn(t, canned(200, "", fmt.Sprintf(body, "payment_intent")))
	payment := r.payment(card, eur)
	require.Equal(t, attempt.Ambiguous, r.call(attempt.Prepare, payment).Class)

	r = rigOn(t, canned(200, "", fmt.Sprintf(body, "refund")))
	payment.ProviderRef = "pi_1"
	require.Equal(t, attempt.Ambiguous, r.call(attempt.Send, r.refund(payment, 1042)).Class)
}
