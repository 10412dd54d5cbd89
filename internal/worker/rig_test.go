package worker_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"payonce/internal/api/wire"
	"payonce/internal/app"
	"payonce/internal/app/apptest"
	"payonce/internal/attempt"
	"payonce/internal/postgres/pgtest"
	"payonce/internal/sandbox"
	"payonce/internal/store"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const (
	paid    = "succeeded/confirmed"
	unknown = "unknown/no_answer"
)

// rig is an instance of the tenant acme, its provider bank, and its people.
type rig struct {
	*apptest.Client
	t        *testing.T
	instance *apptest.Instance
	bank     *apptest.Sandbox
	operator *apptest.Client
}

func newRig(t *testing.T, settings string, adjust ...func(*app.Options)) *rig {
	t.Parallel()
	bank := apptest.NewSandbox(t)
	return rigFor(t, bank, acme(bank.Provider(settings)), adjust...)
}

func rigFor(t *testing.T, bank *apptest.Sandbox, config string, adjust ...func(*app.Options)) *rig {
	instance := apptest.Start(t, config, adjust...)
	bank.SetWebhookURL(instance.URL + "/provider-webhooks/acme/bank")
	return &rig{
		Client: instance.Client("acme", store.RoleClient, "erp"), t: t, instance: instance, bank: bank,
		operator: instance.Client("acme", store.RoleOperator, "first"),
	}
}

func acme(bank string) string { return "tenants: {acme: {providers: {bank: " + bank + "}}}" }

func apiOnly(o *app.Options) { o.Worker = false }

// join starts a further instance, and returns the ERP's client for it.
func (r *rig) join(adjust ...func(*app.Options)) *apptest.Client {
	return r.At(apptest.StartAt(r.t, r.instance.DatabaseURL, r.instance.Config, adjust...).URL)
}

// restart stops the instance and starts another on its database.
func (r *rig) restart(config string, adjust ...func(*app.Options)) {
	r.instance.Stop()
	r.instance = apptest.StartAt(r.t, r.instance.DatabaseURL, config, adjust...)
	r.Client, r.operator = r.At(r.instance.URL), r.operator.At(r.instance.URL)
	r.bank.SetWebhookURL(r.instance.URL + "/provider-webhooks/acme/bank")
}

// front puts a handler before a sandbox. It reports whether it has answered the call itself.
func front(t *testing.T, bank *apptest.Sandbox, intercept func(http.ResponseWriter, *http.Request) bool) *apptest.Sandbox {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !intercept(w, r) {
			bank.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return &apptest.Sandbox{Sandbox: bank.Sandbox, URL: server.URL}
}

// hold is released when the test ends, because a stop waits for the calls it holds.
func (r *rig) hold(point sandbox.Point, key string) *sandbox.Gate {
	gate := r.bank.Hold(point, key)
	r.t.Cleanup(gate.Release)
	return gate
}

func (r *rig) tenant() *store.Tenant {
	tenant, _ := r.instance.Store.Tenant("acme")
	return tenant
}

func (r *rig) idOf(key string) string { return string(attempt.NewID(r.tenant().Salt, key)) }

// record is what the bank could say of a payment of the usual sum.
func record(id string, status sandbox.Status) sandbox.Record {
	return sandbox.Record{ID: "ch_told", Key: id, Status: status, AmountMinor: 1042, Currency: "EUR"}
}

func (r *rig) tell(record sandbox.Record) {
	r.t.Helper()
	require.NoError(r.t, r.bank.DeliverRecord(r.t.Context(), record))
}

func (r *rig) until(what string, condition func() bool) {
	r.t.Helper()
	apptest.Until(r.t, func() (bool, string) { return condition(), "never came true: " + what })
}

func (r *rig) history(id string) []wire.HistoryEntry {
	r.t.Helper()
	return apptest.Expect[wire.HistoryList](r.Do("GET /payment-attempts/"+id+"/history?limit=1000", ""), http.StatusOK).Data
}

// count is the number of history rows of one type.
func (r *rig) count(id string, typ attempt.EntryType) (n int) {
	for _, entry := range r.history(id) {
		if entry.Type == string(typ) {
			n++
		}
	}
	return n
}

// events lists an attempt's event types without their prefix.
func (r *rig) events(id string) (types []string) {
	for _, event := range apptest.Expect[wire.EventList](r.Do("GET /events?limit=1000", ""), http.StatusOK).Data {
		if event.Data.ID == id {
			types = append(types, strings.TrimPrefix(string(event.Type), "payment_attempt."))
		}
	}
	return types
}

func (r *rig) openCases() []wire.Case {
	r.t.Helper()
	return apptest.Expect[wire.CaseList](r.operator.Do("GET /cases?status=open", ""), http.StatusOK).Data
}

// awaitCase returns the one open case, once there is any.
func (r *rig) awaitCase(kind attempt.CaseKind) wire.Case {
	r.t.Helper()
	var open []wire.Case
	r.until("a case opens", func() bool { open = r.openCases(); return len(open) > 0 })
	require.Len(r.t, open, 1)
	require.EqualValues(r.t, kind, open[0].Kind)
	return open[0]
}

func refusal(res apptest.Response) wire.Problem {
	return apptest.Expect[wire.Problem](res, http.StatusConflict)
}

func (r *rig) setPaused(action string) {
	r.t.Helper()
	require.Equal(r.t, http.StatusOK, r.operator.Do("POST /providers/bank/"+action, "{}").Status)
}

// startRun posts a run of n payments that succeed, and returns its id.
func (r *rig) startRun(n int) string {
	items := make([]string, n)
	for i := range items {
		key := fmt.Sprint("item-", i)
		items[i] = apptest.Payment(key, key, "pm_ok", "")
	}
	body := `{"idempotency_key":"run","items":[` + strings.Join(items, ",") + `]}`
	return apptest.Expect[wire.AcceptedRun](r.Do("POST /payment-runs", body), http.StatusAccepted).ID
}

func (r *rig) counts(run string) wire.StatusCounts {
	return apptest.Expect[wire.RunTotals](r.Do("GET /payment-runs/"+run, ""), http.StatusOK).Counts
}

// together runs n calls at once and returns their results.
func together[T any](n int, call func(i int) T) []T {
	results, start := make([]T, n), make(chan struct{})
	var calls sync.WaitGroup
	for i := range n {
		calls.Go(func() {
			<-start
			results[i] = call(i)
		})
	}
	close(start)
	calls.Wait()
	return results
}
