package api_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/api/wire"
)

func item(key, reference, method string, extra ...string) string {
	return payment(reference, method, append(extra, `"idempotency_key": "`+key+`"`)...)
}

func run(items ...string) string { return `{"items": [` + strings.Join(items, ",") + `]}` }

func TestARunAnswersEachItemAndReplaysItsResults(t *testing.T) {
	r := start(t)
	earlier := r.pay("INV-0", "pm_1")
	body := run(
		item("a", "INV-1", "pm_1"),
		item("b", "INV-2", "pm_decline"),
		item(earlier.IdempotencyKey, "INV-0", "pm_1"),
		item("a", "INV-1", "pm_1"),
		item("c", "inv-1", "pm_1"),
		item("b", "INV-3", "pm_1"),
		item("d", "INV-4", "4242424242424242"),
		item("e", "INV-5", "pm_1", `"provider": "nobody"`),
		payment("INV-6", "pm_1"),
		`null`,
		item("g", "INV-8", "pm_1", `"metadata": {"a": 1, "a": 2}`),
		item("f", "INV-7", "pm_1", `"description": "`+strings.Repeat("x", 64<<10)+`"`),
	)
	first := r.client.do("POST /payment-runs", body, "Idempotency-Key: a")
	accepted := expect[wire.AcceptedRun](first, 202)
	var codes []string
	for _, result := range accepted.Items {
		codes = append(codes, result.Problem.Code)
	}
	require.Equal(t, []string{"", "", "", "", "reference_in_use", "idempotency_key_reused", "invalid_request", "invalid_request",
		"idempotency_key_missing", "malformed_json", "malformed_json", "body_too_large"}, codes)
	require.Equal(t, earlier.ID, accepted.Items[2].AttemptID)
	require.Equal(t, accepted.Items[0], accepted.Items[3])
	require.NotContains(t, first.body, "42424242")

	paid := r.outcome(accepted.Items[0].AttemptID)
	require.Equal(t, accepted.ID, paid.RunID)
	require.Equal(t, paid.CreatedAt.Add(24*time.Hour), paid.Deadline)
	r.outcome(accepted.Items[1].AttemptID)
	totals := expect[wire.RunTotals](r.viewer.do("GET "+first.header.Get("Location"), ""), 200)
	require.Equal(t, wire.StatusCounts{Succeeded: 2, Failed: 1}, totals.Counts)
	require.Contains(t, totals.Sums, wire.RunSum{Status: "succeeded", Currency: "EUR", Count: 2, Amount: "240.00", AmountMinor: 24000})

	replay := r.client.do("POST /payment-runs", strings.ReplaceAll(body, `": `, `":`), "Idempotency-Key: a")
	require.Equal(t, first.body, replay.body)
	require.Equal(t, "true", replay.header.Get("Idempotent-Replayed"))
	r.client.do("POST /payment-runs", strings.Replace(body, "INV-4", "INV-9", 1), "Idempotency-Key: a").problem(422, "idempotency_key_reused")
	require.Len(t, all[wire.Run](r.client, "/payment-runs?"), 1)
	require.Len(t, all[wire.Attempt](r.client, "/payment-attempts?run_id="+accepted.ID), 2)
}

func TestARunOfTheWrongShapeIsRefusedWhole(t *testing.T) {
	r := start(t)
	const key = "Idempotency-Key: k"
	r.client.do("POST /payment-runs", run(item("a", "INV-1", "pm_1"))).problem(400, "idempotency_key_missing")
	r.client.do("POST /payment-runs", `{"items": [{}], "items": [{}]}`, key).problem(400, "malformed_json")
	for _, body := range []string{`{}`, run(), `{"items": {}}`, run(strings.Repeat("{},", 10_000) + "{}")} {
		require.Equal(t, []string{"/items"}, pointers(r.client.do("POST /payment-runs", body, key).problem(422, "invalid_request")))
	}
	r.client.do("POST /payment-runs", strings.Repeat(" ", 16<<20+1), key, chunked).problem(413, "body_too_large")
	require.Empty(t, all[wire.Attempt](r.client, "/payment-attempts?"))
}

func TestCancellingARunLeavesWhatWasSent(t *testing.T) {
	r := start(t)
	items := []string{item("now", "INV-now", "pm_1")}
	for i := range 1000 { // past 64 KiB, so that items outlive the decoder's buffer
		items = append(items, item(fmt.Sprint(i), fmt.Sprint("INV-", i), "pm_1", tomorrow()))
	}
	accepted := expect[wire.AcceptedRun](r.client.do("POST /payment-runs", run(items...), "Idempotency-Key: k"), 202)
	require.Zero(t, accepted.Refused)
	r.outcome(accepted.Items[0].AttemptID)

	totals := expect[wire.RunTotals](r.client.do("POST /payment-runs/"+accepted.ID+"/cancel", ""), 200)
	require.Equal(t, 1000, totals.Cancelled)
	require.Equal(t, wire.StatusCounts{Succeeded: 1, Failed: 1000}, totals.Counts)
	require.Equal(t, "INV-999", r.outcome(accepted.Items[1000].AttemptID).Reference)
}
