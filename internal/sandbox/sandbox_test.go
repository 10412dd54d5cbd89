package sandbox_test

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/sandbox"
)

func TestTheTokenPicksWhatTwoSendsMeet(t *testing.T) {
	r := start(t, sandbox.Options{Manual: true})
	for method, want := range map[string][4]int{ // status and charges after each send
		"pm_123":           {201, 1, 200, 1},
		"pm_decline":       {201, 0, 200, 0},
		"pm_reject":        {422, 0, 422, 0},
		"pm_slow":          {201, 0, 200, 0},
		"pm_lose_response": {dropped, 1, 200, 1},
		"pm_500_before":    {500, 0, 201, 1},
		"pm_500_after":     {500, 1, 200, 1},
		"pm_429":           {429, 0, 201, 1},
		"pm_unknown":       {dropped, 1, dropped, 1},
		"pm_stuck":         {dropped, 1, dropped, 1},
	} {
		require.Equal(t, want, [4]int{r.pay(method, method), r.Charges(method), r.pay(method, method), r.Charges(method)}, method)
	}
	require.Empty(t, r.hooks)
}

func TestAHangEndsWithItsCallerAndChargesNothing(t *testing.T) {
	r := start(t, sandbox.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	status := make(chan int)
	go func() {
		s, _ := r.do(ctx, http.MethodPost, "/payments", "k", payment("k", "pm_hang"))
		status <- s
	}()
	require.Eventually(t, func() bool { return r.Entry("k").Sends == 1 }, time.Minute, time.Millisecond)
	cancel()
	require.Equal(t, dropped, <-status)
	require.Zero(t, r.Charges("k"))
	require.Equal(t, 201, r.pay("k", "pm_hang"))
}

func TestWebhooksComeByThemselves(t *testing.T) {
	for method, want := range map[string][]sandbox.Status{
		"pm_slow":             {sandbox.Succeeded},
		"pm_slow_decline":     {sandbox.Declined},
		"pm_webhook_late":     {sandbox.Succeeded},
		"pm_webhook_repeated": {sandbox.Succeeded, sandbox.Succeeded, sandbox.Succeeded},
		"pm_webhook_missing":  {},
	} {
		r := start(t, sandbox.Options{})
		require.Equal(t, 201, r.pay("k", method))
		for _, status := range want {
			require.Equal(t, status, (<-r.hooks).Status, method)
		}
		require.Eventually(t, func() bool { return r.Entry("k").Status != sandbox.Processing }, time.Minute, time.Millisecond)
		r.Close()
		require.Empty(t, r.hooks, method)
	}
}

func TestAnEarlyWebhookPrecedesTheResponse(t *testing.T) {
	r := start(t, sandbox.Options{})
	require.Equal(t, 201, r.pay("k", "pm_webhook_early"))
	require.Len(t, r.hooks, 1)
}

func TestAnUnknownIsSilentUntilItsWebhook(t *testing.T) {
	r := start(t, sandbox.Options{})
	require.Equal(t, dropped, r.pay("k", "pm_unknown"))
	require.Equal(t, dropped, r.post("/payments/k/fence", "", "{}"))
	require.Empty(t, r.hooks)
	require.Equal(t, dropped, r.lookup("k"))
	require.Equal(t, sandbox.Succeeded, (<-r.hooks).Status)
	require.Eventually(t, func() bool { return r.lookup("k") == 200 }, time.Minute, time.Millisecond)
}

func TestControlCalls(t *testing.T) {
	r := start(t, sandbox.Options{Manual: true})
	r.pay("stuck", "pm_stuck")
	require.Equal(t, 200, r.post("/control/stuck/reveal?webhook=false", "", ""))
	require.Equal(t, 200, r.lookup("stuck"))
	require.Empty(t, r.hooks)

	r.pay("k", "pm_slow")
	require.Equal(t, 409, r.post("/control/k/reverse", "", ""))
	require.Equal(t, 200, r.post("/control/k/settle", "", ""))
	require.Equal(t, sandbox.Succeeded, (<-r.hooks).Status)
	require.Equal(t, 409, r.post("/control/k/decline", "", ""))
	require.Equal(t, 200, r.post("/control/k/reverse?amount_minor=20", "", ""))
	require.EqualValues(t, 20, (<-r.hooks).Reversals[0].AmountMinor)
	require.Equal(t, 409, r.post("/control/k/reverse?amount_minor=101", "", ""))
	require.Equal(t, 200, r.post("/control/k/reverse", "", ""))
	require.EqualValues(t, 100, (<-r.hooks).Reversals[1].AmountMinor)
	require.Equal(t, 404, r.post("/control/other/settle", "", ""))
	r.token = "wrong"
	require.Equal(t, 401, r.post("/control/k/reveal", "", ""))
	require.Equal(t, 401, r.pay("k2", "pm_123"))
}

func TestRefundsStayWithinThePaymentAndABounceFreesTheAmount(t *testing.T) {
	r := start(t, sandbox.Options{})
	r.pay("p", "pm_123")
	r.refund("r1", "p", 70)
	r.refund("r2", "p", 70)
	require.Equal(t, sandbox.Succeeded, r.Entry("r1").Status)
	require.Equal(t, "exceeds_payment", r.Entry("r2").Code)
	require.Equal(t, 422, r.refund("r3", "nothing", 1))

	r.pay("bouncing", "pm_refund_bounce")
	for _, key := range []string{"b1", "b2"} {
		r.refund(key, "bouncing", 120)
		require.EqualValues(t, 120, (<-r.hooks).Reversals[0].AmountMinor)
	}
	r.pay("returned", "pm_returned")
	require.Len(t, (<-r.hooks).Reversals, 1)
}

func TestWhatIsNotExecuted(t *testing.T) {
	r := start(t, sandbox.Options{})
	r.pay("k", "pm_123")
	require.Equal(t, 409, r.pay("k", "pm_456"))
	require.Equal(t, 409, r.refund("k", "k", 1))
	require.Equal(t, 400, r.pay("=cmd", "pm_123"))
	require.Equal(t, 400, r.post("/payments", "k2", payment("k3", "pm_123")))
	require.Equal(t, 400, r.pay("k2", strings.Repeat("x", 17<<10)))
	for outage, want := range map[sandbox.Outage]int{sandbox.Drop: dropped, sandbox.Unavailable: 503} {
		r.SetOutage(outage)
		require.Equal(t, want, r.pay("k2", "pm_123"))
	}
	r.SetOutage(sandbox.NoOutage)
	r.deadline = "2020-01-01T00:00:00Z"
	require.Equal(t, 422, r.pay("k2", "pm_123"))
	require.Equal(t, 1, r.Totals().Charges)
}

func TestAKeyInFlightCannotBeFenced(t *testing.T) {
	r := start(t, sandbox.Options{})
	gate, status := r.Hold(sandbox.BeforeCommit, sandbox.AnyKey), make(chan int)
	go func() { status <- r.pay("k", "pm_123") }()
	require.Equal(t, "k", <-gate.Entered)
	require.Equal(t, 404, r.lookup("k"))
	require.Equal(t, 409, r.post("/payments/k/fence", "", "{}"))
	gate.Release()
	require.Equal(t, 201, <-status)
}

func TestWithoutDeduplicationEverySendCharges(t *testing.T) {
	r := start(t, sandbox.Options{ForgetKeys: true})
	r.pay("k", "pm_123")
	r.pay("k", "pm_123")
	require.Equal(t, 2, r.Charges("k"))
}

func TestLedgerAndReport(t *testing.T) {
	r := start(t, sandbox.Options{})
	r.pay("k", "pm_123")
	r.pay("other", "pm_429")
	e := r.Entry("k")
	_, ledger := r.get("/ledger?key=k")
	require.Contains(t, ledger, `{"charges":1,"sends":1,"lookups":0,"fences":0,"entries":[{"id":"`+e.ID)
	_, ledger = r.get("/ledger")
	require.Contains(t, ledger, `{"charges":1,"sends":2,`)
	require.NotContains(t, ledger, "pm_123")
	_, report := r.get("/report.csv")
	require.Equal(t, "key,id,status,amount,currency,date\nk,"+e.ID+",succeeded,1.20,EUR,"+e.At.Format(time.RFC3339)+"\n", report)
}

func TestTheJournalOutlastsARestartAndATornLine(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ledger.jsonl")
	r := start(t, sandbox.Options{Journal: path, Manual: true})
	r.pay("paid", "pm_123")
	r.refund("r1", "paid", 70)
	r.pay("slow", "pm_slow")
	r.post("/payments/fenced/fence", "", "{}")
	r.Close()
	whole, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, append(whole, `{"id":"ch_`...), 0o600))

	r = start(t, sandbox.Options{Journal: path})
	require.Equal(t, "slow", (<-r.hooks).Key)
	require.Equal(t, 200, r.pay("paid", "pm_123"))
	require.Equal(t, 200, r.pay("fenced", "pm_123"))
	r.refund("r2", "paid", 70)
	r.Close()
	require.Equal(t, 3, start(t, sandbox.Options{Journal: path}).Totals().Charges)

	require.NoError(t, os.WriteFile(path, []byte("some other file"), 0o600))
	_, err = sandbox.New(sandbox.Options{Journal: path})
	require.ErrorContains(t, err, "line 1 is not a ledger entry")
}
