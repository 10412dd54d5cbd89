package api_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/api/wire"
	"payonce/internal/sandbox"
)

func TestAPaymentIsAcceptedAndItsHistorySaysWhatHappened(t *testing.T) {
	r := start(t)
	res := r.client.do("POST /payment-attempts", payment("INV-1", "pm_lose_response"), "Idempotency-Key: pay_1042")
	a := expect[wire.Attempt](res, 202)
	require.Equal(t, "/payment-attempts/"+a.ID, res.header.Get("Location"))
	require.Empty(t, res.header.Get("Idempotent-Replayed"))
	require.Equal(t, wire.Attempt{
		ID: a.ID, Kind: "payment", Status: "pending", Reason: "queued", Version: 1, IdempotencyKey: "pay_1042",
		Reference: "INV-1", Amount: "120.00", AmountMinor: 12000, Currency: "EUR", Provider: "bank",
		Deadline: a.CreatedAt.Add(15 * time.Minute), CreatedAt: a.CreatedAt, UpdatedAt: a.CreatedAt,
	}, a)
	require.NotContains(t, res.body, "null")
	require.NotContains(t, res.body, "pm_lose_response")

	r.until(func() bool { return r.outcome(a.ID).Status == wire.StatusSucceeded })
	require.Equal(t, 1, r.sandbox.Charges(a.ID))
	whole := expect[wire.HistoryList](r.viewer.do("GET /payment-attempts/"+a.ID+"/history", ""), 200)
	require.Equal(t, "erp", whole.Data[0].Actor)
	require.Equal(t, wire.StatusSucceeded, whole.Data[len(whole.Data)-1].Status)
	require.Equal(t, whole.Data, all[wire.HistoryEntry](r.client, "/payment-attempts/"+a.ID+"/history?limit=2"))
}

func TestWhatERPsSendIsOneRequest(t *testing.T) {
	r := start(t)
	const key = `a,b "c" %20\`
	first := expect[wire.Attempt](r.client.do("POST /payment-attempts",
		`{"reference": "Rë-1", "amount": "10.40", "currency": "EUR", "payment_method": "pm_1", "metadata": {"b": 1.50, "a": "<x>"}}`,
		"Idempotency-Key: "+key), 202)
	require.Equal(t, key, first.IdempotencyKey)
	require.Equal(t, `{"b":1.50,"a":"<x>"}`, string(first.Metadata))

	const rest = `"reference": "R\u00eb-1", "currency": "eur", "payment_method": "pm_1", "metadata": {"a": "<x>", "b": 1.5, "c": null}}`
	quoted := fmt.Sprintf("%q", key)
	for name, form := range map[string]struct {
		body    string
		headers []string
	}{
		"quoted key, no content type": {`{"amount": "10.4", ` + rest, []string{"Idempotency-Key: " + quoted, "Content-Type: "}},
		"BOM and text/plain":          {"\ufeff" + `{"amount_minor": 1040, ` + rest, []string{"Idempotency-Key: " + key, "Content-Type: text/plain; charset=utf-8"}},
		"nulls and both keys":         {`{"idempotency_key": ` + quoted + `, "amount": "10.400", "amount_minor": null, "customer": null, ` + rest, []string{"Idempotency-Key: " + key}},
		"only strings, no header":     {`{"idempotency_key": ` + quoted + `, "amount_minor": "1040", "customer": "", "timeout_seconds": "60", "additional_payment": "false", ` + rest, nil},
		"chunked, past deadline":      {`{"amount": "10.40", "deadline": "2001-01-01T00:00:00+02:00", ` + rest, []string{"Idempotency-Key: " + key, chunked}},
	} {
		res := r.client.do("POST /payment-attempts", form.body, form.headers...)
		replay := expect[wire.Attempt](res, 202)
		require.Equal(t, "true", res.header.Get("Idempotent-Replayed"), name)
		require.Equal(t, first.ID, replay.ID, name)
		require.Equal(t, first.Deadline, replay.Deadline, name)
	}

	p := r.client.do("POST /payment-attempts", `{"amount": "10.41", "description": "x", `+rest, "Idempotency-Key: "+key).problem(422, "idempotency_key_reused")
	require.Equal(t, first.ID, p.AttemptID)
	require.Equal(t, []string{"/amount", "/description"}, pointers(p))
	r.outcome(first.ID)
	require.Equal(t, 1, r.sandbox.Totals().Charges)
}

func TestARefusedRequestSaysWhyAndLeavesItsKeyUnused(t *testing.T) {
	r := start(t)
	good, key := payment("INV-1", "pm_1"), "Idempotency-Key: k"
	for _, test := range []struct {
		status  int
		code    string
		body    string
		headers []string
	}{
		{400, "idempotency_key_missing", good, nil},
		{400, "idempotency_key_missing", good, []string{"Idempotency-Key: "}},
		{400, "idempotency_key_invalid", good, []string{key, key}},
		{400, "idempotency_key_invalid", good, []string{"Idempotency-Key: " + strings.Repeat("k", 256)}},
		{400, "idempotency_key_invalid", good, []string{"Idempotency-Key: clé"}},
		{400, "idempotency_key_invalid", payment("INV-1", "pm_1", `"idempotency_key": "other"`), []string{key}},
		{400, "malformed_json", "", []string{key}},
		{400, "malformed_json", "reference=INV-1", []string{key}},
		{400, "malformed_json", payment("INV-1", "pm_1", `"amount": "1.00"`), []string{key}},
		{413, "body_too_large", good + strings.Repeat(" ", 64<<10), []string{key}},
		{413, "body_too_large", good + strings.Repeat(" ", 64<<10), []string{key, chunked}},
		{415, "unsupported_media_type", good, []string{key, "Content-Encoding: gzip"}},
		{422, "invalid_request", payment("  ", "pm_1"), []string{key}},
		{422, "invalid_request", payment("INV-1", "pm_1", `"provider": "nobody"`), []string{key}},
		{422, "invalid_request", payment("INV-1", "4242424242424242"), []string{key}},
		{422, "invalid_request", payment("INV-1", "pm_1", `"card 4242424242424242": 4242424242424242`), []string{key}},
		{422, "deadline_too_soon", payment("INV-1", "pm_1", `"deadline": "2001-01-01T00:00:00Z"`), []string{key}},
	} {
		res := r.client.do("POST /payment-attempts", test.body, test.headers...)
		res.problem(test.status, test.code)
		require.NotContains(t, res.body, "42424242")
	}
	p := r.client.do("POST /payment-attempts", `{"amount": "1", "curency": "EUR"}`, key).problem(422, "invalid_request")
	require.ElementsMatch(t, []string{"/curency", "/currency", "/reference", "/payment_method"}, pointers(p))

	require.Empty(t, all[wire.Attempt](r.client, "/payment-attempts?"))
	res := r.client.do("POST /payment-attempts", good+strings.Repeat(" ", 64<<10-len(good)), key)
	expect[wire.Attempt](res, 202)
	require.Empty(t, res.header.Get("Idempotent-Replayed"))
}

func TestANewKeyCannotGetRoundAnUnknownOrPaidInvoice(t *testing.T) {
	r := start(t)
	first := r.pay("INV-100", "pm_stuck")
	require.Equal(t, wire.StatusUnknown, first.Status)
	again := func(extra ...string) response {
		return r.client.do("POST /payment-attempts", payment(" inv-100 ", "pm_1", extra...), "Idempotency-Key: second")
	}
	require.Equal(t, first.ID, again().problem(409, "reference_in_use").AttemptID)
	again(`"additional_payment": true`).problem(409, "reference_in_use")
	r.client.do("POST /payment-attempts/"+first.ID+"/cancel", "").problem(409, "not_cancellable")

	require.NoError(t, r.sandbox.Deliver(t.Context(), first.ID))
	require.Equal(t, wire.StatusSucceeded, r.outcome(first.ID).Status)
	require.Equal(t, first.ID, again().problem(409, "reference_paid").AttemptID)
	require.Equal(t, 1, r.sandbox.Totals().Charges)
	expect[wire.Attempt](again(`"additional_payment": true`), 202)
}

func TestPollingAndWaiting(t *testing.T) {
	r := start(t)
	gate := r.sandbox.Hold(sandbox.BeforeCommit, sandbox.AnyKey)
	defer gate.Release()
	expect[wire.Attempt](r.client.do("POST /payment-attempts", payment("INV-1", "pm_1"), "Idempotency-Key: k"), 202)
	read := "GET /payment-attempts/" + <-gate.Entered

	sending := r.client.do(read, "", "Prefer: respond-async", "Prefer: wait=1")
	require.Equal(t, wire.ReasonSending, expect[wire.Attempt](sending, 200).Reason)
	require.Equal(t, "wait=1", sending.header.Get("Preference-Applied"))
	require.NotEmpty(t, sending.header.Get("Retry-After"))
	seen := "If-None-Match: W/" + sending.header.Get("ETag")
	require.Equal(t, 304, r.client.do(read, "", seen).status)

	go gate.Release()
	done := r.client.do(read, "", seen, "Prefer: wait=600")
	require.Equal(t, wire.StatusSucceeded, expect[wire.Attempt](done, 200).Status)
	require.NotEqual(t, sending.header.Get("ETag"), done.header.Get("ETag"))
	require.Empty(t, done.header.Get("Retry-After"))
}

func TestAScheduledPaymentCanBeCancelledTwice(t *testing.T) {
	r := start(t)
	a := expect[wire.Attempt](r.client.do("POST /payment-attempts", payment("INV-1", "pm_1", tomorrow(), `"timeout_seconds": 60`), "Idempotency-Key: k"), 202)
	require.Equal(t, wire.ReasonScheduled, a.Reason)
	require.Equal(t, a.NotBefore.Add(time.Minute), a.Deadline)

	cancelled := expect[wire.Attempt](r.client.do("POST /payment-attempts/"+a.ID+"/cancel", ""), 200)
	require.Equal(t, wire.ReasonCancelled, cancelled.Reason)
	require.Equal(t, wire.SourceClient, cancelled.ResolvedBy)
	require.Equal(t, cancelled, expect[wire.Attempt](r.client.do("POST /payment-attempts/"+a.ID+"/cancel", "{}"), 200))
	require.Zero(t, r.sandbox.Totals().Sends)
}

func TestRefundsStayWithinThePaymentAndABounceFreesTheSum(t *testing.T) {
	r := start(t)
	paid, declined := r.pay("INV-1", "pm_1"), r.pay("INV-2", "pm_decline")
	refund := func(id, key, body string) response {
		return r.client.do("POST /payment-attempts/"+id+"/refunds", body, "Idempotency-Key: "+key)
	}
	const seventy = `{"amount": "70"}`
	refund(declined.ID, "r0", seventy).problem(409, "not_refundable")
	refund(paid.ID, "r0", `{"amount": "70", "currency": "USD"}`).problem(422, "invalid_request")
	refund(paid.ID, "r0", `{}`).problem(422, "invalid_request")
	refund(paid.ID, paid.IdempotencyKey, seventy).problem(422, "idempotency_key_reused")

	gate := r.sandbox.Hold(sandbox.BeforeCommit, sandbox.AnyKey)
	defer gate.Release()
	first := expect[wire.Attempt](refund(paid.ID, "r1", seventy), 202)
	require.Equal(t, []string{"refund", paid.ID, "INV-1", "70.00"}, []string{string(first.Kind), first.PaymentID, first.Reference, first.Amount})
	require.Equal(t, first.ID, refund(paid.ID, "r2", `{"amount": "1"}`).problem(409, "refund_in_progress").AttemptID)
	gate.Release()

	require.Equal(t, wire.StatusSucceeded, r.outcome(first.ID).Status)
	require.EqualValues(t, 7000, r.outcome(paid.ID).RefundedMinor)
	require.Equal(t, first.ID, expect[wire.Attempt](refund(paid.ID, "r1", `{"amount_minor": 7000, "currency": "eur"}`), 202).ID)
	refund(paid.ID, "r2", seventy).problem(409, "refund_exceeds_payment")
	refund(first.ID, "r2", seventy).problem(409, "not_refundable")

	require.NoError(t, r.sandbox.Reverse(first.ID, 0))
	require.NoError(t, r.sandbox.Deliver(t.Context(), first.ID))
	require.Equal(t, "70.00", r.outcome(first.ID).Reversals[0].Amount)
	expect[wire.Attempt](refund(paid.ID, "r2", seventy), 202)
}

func TestAnErasedAttemptAnswers410WithItsOutcome(t *testing.T) {
	r := start(t)
	paid := r.pay("INV-1", "pm_1")
	_, err := r.store.Pool.Exec(t.Context(), "UPDATE attempts SET erased_at = now(), key = '', reference = '', body = NULL")
	require.NoError(t, err)

	for _, res := range []response{
		r.client.do("GET /payment-attempts/"+paid.ID, ""),
		r.client.do("POST /payment-attempts", payment("INV-1", "pm_1"), "Idempotency-Key: "+paid.IdempotencyKey),
	} {
		p := res.problem(410, "attempt_erased")
		require.Equal(t, paid.ID, p.AttemptID)
		require.Equal(t, wire.StatusSucceeded, p.Attempt.Status)
	}
	r.client.do("POST /payment-attempts/"+paid.ID+"/refunds", `{"amount": "1"}`, "Idempotency-Key: r").problem(409, "not_refundable")
	require.Equal(t, 1, r.sandbox.Totals().Charges)
}

func TestAWebhookNeedsTheProvidersSignature(t *testing.T) {
	r := start(t)
	a := r.pay("INV-1", "pm_stuck")
	forged := `{"id": "x", "key": "` + a.ID + `", "status": "declined", "amount_minor": 12000, "currency": "EUR"}`
	r.nobody.do("POST /provider-webhooks/acme/bank", forged).problem(401, "invalid_signature")
	r.client.do("POST /provider-webhooks/acme/bank", forged).problem(401, "invalid_signature")
	r.nobody.do("POST /provider-webhooks/acme/other", forged).problem(404, "not_found")
	r.nobody.do("POST /provider-webhooks/other/bank", forged).problem(404, "not_found")
	r.nobody.do("POST /provider-webhooks/acme/bank", strings.Repeat(" ", 1<<20+1), chunked).problem(413, "body_too_large")
	require.Equal(t, wire.StatusUnknown, r.outcome(a.ID).Status)

	require.NoError(t, r.sandbox.Deliver(t.Context(), a.ID))
	require.Equal(t, wire.SourceWebhook, r.outcome(a.ID).ResolvedBy)
}
