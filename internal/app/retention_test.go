package app_test

import (
	"net/http"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/api/wire"
	"payonce/internal/app/apptest"
	"payonce/internal/postgres/pgtest"
	"payonce/internal/store"
)

// retained has the tenant acme, which keeps details for 30 days, and the tenant keeper, which keeps all.
type retained struct {
	*apptest.Instance
	t    *testing.T
	bank *apptest.Sandbox
	erp  *apptest.Client
}

func newRetained(t *testing.T) *retained {
	t.Parallel()
	bank := apptest.NewSandbox(t)
	providers := "providers: {bank: " + bank.Provider("max_sends: 1, case_after: 0s, breaker_failures: 0") + "}"
	instance := apptest.Start(t, "tenants: {acme: {retention: 30d, "+providers+"}, keeper: {"+providers+"}}")
	bank.SetWebhookURL(instance.URL + "/provider-webhooks/acme/bank")
	return &retained{instance, t, bank, instance.Client("acme", store.RoleClient, "erp")}
}

// pass makes days go by for all that retention reads.
func (r *retained) pass(days int) {
	queryValue[bool](r.t, r.DatabaseURL, `WITH d AS (SELECT make_interval(days => $1) AS d),
		a AS (UPDATE attempts SET created_at = created_at - d, resolved_at = resolved_at - d FROM d),
		r AS (UPDATE runs SET created_at = created_at - d FROM d),
		f AS (UPDATE retention_deferrals SET since = since - d FROM d) SELECT true`, days)
}

// sweep rewinds the cursor by the days that have passed, and waits for a whole walk from there.
func (r *retained) sweep(days int) {
	require.NoError(r.t, r.Store.EraseExpired(r.t.Context()))
	r.pass(days)
	queryValue[int](r.t, r.DatabaseURL, `UPDATE retention_cursors SET scanned_to = scanned_to - make_interval(days => $1) RETURNING 1`, days)
	apptest.Until(r.t, func() (bool, string) {
		require.NoError(r.t, r.Store.EraseExpired(r.t.Context()))
		return queryValue[bool](r.t, r.DatabaseURL, `SELECT scanned_to > now() - interval '30 days 10 minutes'
			AND NOT EXISTS (SELECT FROM retention_deferrals WHERE since < now() - interval '30 days') FROM retention_cursors`), "the walk has not ended"
	})
}

func (r *retained) status(id string) int { return r.erp.Do("GET /payment-attempts/"+id, "").Status }

func TestAnErasedPaymentIsNeverChargedAgain(t *testing.T) {
	r := newRetained(t)
	request := apptest.Payment("private-key", "private-invoice", "pm_private", `,"description":"private-text","metadata":{"name":"private-name"}`)
	paid := apptest.Expect[wire.Attempt](r.erp.Do("POST /payment-attempts", request), http.StatusAccepted)
	r.erp.Await(paid.ID, "succeeded/confirmed")
	run := postRun(r.erp, "private-run", 2, "")
	awaitRunPaid(r.erp, run)
	keeper := r.Client("keeper", store.RoleClient, "erp")
	kept := keeper.Await(keeper.Pay("kept", "pm_123", "").ID, "succeeded/confirmed")

	r.sweep(29)
	require.Equal(t, http.StatusOK, r.status(paid.ID))
	r.sweep(2)

	for _, reply := range []apptest.Response{r.erp.Do("GET /payment-attempts/"+paid.ID, ""), r.erp.Do("POST /payment-attempts", request)} {
		gone := apptest.Expect[struct {
			Attempt wire.Attempt `json:"attempt"`
		}](reply, http.StatusGone).Attempt
		require.Equal(t, []string{paid.ID, "succeeded/confirmed", "10.42"}, []string{gone.ID, apptest.State(gone), gone.Amount})
	}
	for body, code := range map[string]string{
		apptest.Payment("private-key", "another", "pm_123", ""):     "idempotency_key_reused",
		apptest.Payment("new-key", "PRIVATE-invoice", "pm_123", ""): "reference_paid",
	} {
		require.Contains(t, string(r.erp.Do("POST /payment-attempts", body).Body), code)
	}
	require.Equal(t, run.Items, postRun(r.erp, "private-run", 2, "").Items)
	require.Equal(t, 4, r.bank.Totals().Sends)
	require.Equal(t, "kept", keeper.Get(kept.ID).Reference)

	events, _ := followFeed(r.erp, "")
	require.Len(t, events, 6)
	for _, route := range []string{"/events", "/payment-attempts", "/payment-attempts/" + paid.ID + "/history", "/payment-runs", "/payment-runs/" + run.ID} {
		reply := r.erp.Do("GET "+route, "")
		require.Equal(t, http.StatusOK, reply.Status, route)
		require.NotContains(t, string(reply.Body), "private", route)
	}
	dump, err := exec.CommandContext(t.Context(), pgtest.Tool(t, "pg_dump"), "--data-only", r.DatabaseURL).Output()
	require.NoError(t, err)
	require.Contains(t, string(dump), paid.ID)
	require.NotRegexp(t, `private|70726976617465`, string(dump), "a table still holds the word, as text or bytes")

	require.NoError(t, r.bank.Reverse(paid.ID, 1042))
	require.NoError(t, r.bank.Deliver(t.Context(), paid.ID))
	r.erp.Await(r.erp.Pay("private-invoice", "pm_123", "").ID, "succeeded/confirmed") // returned, so it may be collected again
}

func TestRetentionWaitsForTheOutcomeAndForOpenCases(t *testing.T) {
	r := newRetained(t)
	late := r.erp.Await(r.erp.Pay("late", "pm_stuck", "").ID, "unknown/no_answer")
	doubted := r.erp.Await(r.erp.Pay("doubted", "pm_123", "").ID, "succeeded/confirmed")
	other := r.bank.Entry(doubted.ID).Record
	other.AmountMinor++
	require.NoError(t, r.bank.DeliverRecord(t.Context(), other))

	r.sweep(31)
	require.Equal(t, "late", r.erp.Get(late.ID).Reference)
	dismissCase(r.Client("acme", store.RoleOperator, "one"), r.Client("acme", store.RoleOperator, "two"), r.erp.Get(doubted.ID).CaseID)
	r.bank.Answer(late.ID)
	require.NoError(t, r.bank.Deliver(t.Context(), late.ID))
	r.erp.Await(late.ID, "succeeded/confirmed")

	r.sweep(29)
	require.Equal(t, http.StatusGone, r.status(doubted.ID))
	require.Equal(t, http.StatusOK, r.status(late.ID), "its period starts at its outcome")
	r.sweep(2)
	require.Equal(t, http.StatusGone, r.status(late.ID))
	require.Zero(t, queryValue[int](t, r.DatabaseURL, `SELECT count(*) FROM retention_deferrals`))
}

func TestRetentionErasesMoreThanABatchCreatedInOneMoment(t *testing.T) {
	r := newRetained(t)
	run := postRun(r.erp, "big", 1100, `,"not_before":"`+time.Now().Add(time.Hour).Format(time.RFC3339)+`"`)
	require.Equal(t, 1100, apptest.Expect[wire.RunTotals](r.erp.Do("POST /payment-runs/"+run.ID+"/cancel", ""), http.StatusOK).Cancelled)
	r.sweep(31)
	require.Equal(t, 1100, queryValue[int](t, r.DatabaseURL, `SELECT count(erased_at) FROM attempts`))
}
