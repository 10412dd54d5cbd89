package store_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/money"
	"payonce/internal/store"
	"payonce/internal/store/storetest"
)

// No worker runs, so nothing calls these addresses.
const deskConfig = `
tenants:
  acme:
    default_provider: bank
    providers:
      bank: {type: http, url: "https://bank.example", account: main, key_window: 24h, max_sends: 1, case_after: 0s}
      twin: {type: http, url: "https://bank.example", account: main, key_window: 24h}
      rare: {type: http, url: "https://rare.example", account: main, key_window: 0s, case_after: 0s}
    notify:
      - {name: erp, url: "https://erp.example", secrets: [whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=]}
      - {name: data_lake, url: "https://lake.example", secrets: [whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=]}
  other:
    providers:
      bank: {type: http, url: "https://bank.example", account: main, key_window: 24h}
`

// desk is a store as its people see it: a client, two operators, and an operator of another tenant.
type desk struct {
	*store.Store
	t                            *testing.T
	acme                         *store.Tenant
	erp, first, second, stranger store.Principal
}

func newDesk(t *testing.T) *desk {
	t.Parallel()
	d := &desk{Store: storetest.Open(t, deskConfig), t: t}
	d.acme, _ = d.Tenant("acme")
	other, _ := d.Tenant("other")
	d.erp = store.Principal{Tenant: d.acme, Name: "erp", Role: store.RoleClient}
	d.first = store.Principal{Tenant: d.acme, Name: "first", Role: store.RoleOperator}
	d.second = store.Principal{Tenant: d.acme, Name: "second", Role: store.RoleOperator}
	d.stranger = store.Principal{Tenant: other, Name: "stranger", Role: store.RoleOperator}
	return d
}

// request is for EUR 10.42 on the invoice INV-key.
func (d *desk) request(key string, edits ...func(*attempt.Request)) attempt.Request {
	r := attempt.Request{Timeout: time.Hour, Actor: "erp", Terms: attempt.Terms{
		ID: attempt.NewID(d.acme.Salt, key), Kind: attempt.Payment, Key: key, Reference: "INV-" + key,
		Amount: money.Money{Minor: 1042, Currency: "EUR"}, Provider: "bank", Account: "main", Body: []byte("{}"),
	}}
	for _, edit := range edits {
		edit(&r)
	}
	r.Fingerprint = (&attempt.Meaning{Reference: r.Reference, Amount: r.Amount}).Fingerprint(r.ID)
	return r
}

func (d *desk) pay(key string, edits ...func(*attempt.Request)) attempt.ID {
	d.t.Helper()
	accepted, err := d.Accept(d.t.Context(), d.acme, d.request(key, edits...))
	require.NoError(d.t, err)
	require.NoError(d.t, accepted.Err)
	return accepted.Attempt.ID
}

func (d *desk) apply(id attempt.ID, in attempt.Input) attempt.Outcome {
	d.t.Helper()
	outcome, err := d.Apply(d.t.Context(), d.acme, id, in)
	require.NoError(d.t, err)
	return outcome
}

func (d *desk) get(id attempt.ID) attempt.Attempt {
	d.t.Helper()
	a, err := d.Get(d.t.Context(), d.acme, id)
	require.NoError(d.t, err)
	return a
}

func (d *desk) claim(id attempt.ID) attempt.Call {
	d.t.Helper()
	call := d.apply(id, attempt.Claim{Sending: true, Account: "main"}).Call
	require.Equal(d.t, attempt.Send, call.Step)
	return call
}

func (d *desk) succeed(id attempt.ID, reversals ...attempt.Reversal) {
	d.t.Helper()
	d.apply(id, attempt.Observe{Source: attempt.FromWebhook, Evidence: attempt.Evidence{
		Finding: attempt.FoundSucceeded, ProviderRef: "ch_" + string(id), Reversals: reversals,
	}})
}

// doubt makes a payment whose only send got no answer, and returns it with its case.
func (d *desk) doubt(key string, edits ...func(*attempt.Request)) (attempt.ID, attempt.CaseID) {
	d.t.Helper()
	id := d.pay(key, edits...)
	a := d.apply(id, attempt.Return{Call: d.claim(id), Result: attempt.Result{Class: attempt.Ambiguous, Detail: "timed out"}}).Attempt
	require.Equal(d.t, attempt.Unknown, a.Status)
	require.NotEmpty(d.t, a.CaseID)
	return id, a.CaseID
}

func (d *desk) exec(sql string, args ...any) {
	d.t.Helper()
	_, err := d.Pool.Exec(d.t.Context(), sql, args...)
	require.NoError(d.t, err)
}

// audited gives the log's entries on a subject, oldest first, as "actor action".
func (d *desk) audited(subject string) []string {
	d.t.Helper()
	page, err := d.AuditLog(d.t.Context(), d.acme, store.AuditFilter{Subject: subject}, store.Paging{})
	require.NoError(d.t, err)
	var lines []string
	for _, entry := range page.Items {
		lines = append([]string{entry.Actor + " " + string(entry.Action)}, lines...)
	}
	return lines
}

func (d *desk) refused(code attempt.Code, err error) {
	d.t.Helper()
	var refusal *attempt.Refusal
	require.ErrorAs(d.t, err, &refusal)
	require.Equal(d.t, code, refusal.Code, refusal.Detail)
}

// walk follows a list's cursor to its end, two items at a time.
func walk[T any](t *testing.T, list func(store.Paging) (store.Page[T], error)) []T {
	t.Helper()
	var all []T
	for paging := (store.Paging{Limit: 2}); ; {
		page, err := list(paging)
		require.NoError(t, err)
		require.LessOrEqual(t, len(page.Items), 2)
		if all = append(all, page.Items...); !page.More {
			return all
		}
		paging.Cursor = page.Next
	}
}
