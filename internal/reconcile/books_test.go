package reconcile

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/money"
	"payonce/internal/postgres/pgtest"
	"payonce/internal/store"
	"payonce/internal/store/storetest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// No step worker runs, so nothing calls these addresses.
const booksConfig = `
tenants:
  acme:
    providers:
      bank: {type: http, url: "http://127.0.0.1:1/a", account: main, key_window: 24h, max_sends: 1, case_after: 0s}
      second: {type: http, url: "http://127.0.0.1:1/b", account: main, key_window: 24h}
      twin: {type: http, url: "http://127.0.0.1:1/a", account: main, key_window: 24h}
      stripe: {type: stripe, url: "http://127.0.0.1:1", account: main, token: sk_test_1}
      adyen: {type: adyen, url: "http://127.0.0.1:1", account: main, token: key, max_sends: 1, webhook_secrets: ["abababababababababababababababababababababababababababababababab"]}
  other:
    providers:
      bank: {type: http, url: "http://127.0.0.1:1", account: main, key_window: 24h}
`

const httpHeader = "key,id,status,amount,currency,fee,date"

// books is a tenant whose attempts at one provider are moved by hand. Each is for EUR 10.42.
type books struct {
	*Service
	t        *testing.T
	tenant   *store.Tenant
	provider string
}

func newBooks(t *testing.T, provider string) *books {
	t.Parallel()
	b := &books{Service: New(storetest.Open(t, booksConfig)), t: t, provider: provider}
	b.tenant, _ = b.store.Tenant("acme")
	return b
}

func eur(minor int64) money.Money { return money.Money{Minor: minor, Currency: "EUR"} }

func (b *books) id(key string) attempt.ID { return attempt.NewID(b.tenant.Salt, key) }

// send accepts a payment, or a refund of EUR 4, and ends its first send with the result.
func (b *books) send(key string, payment attempt.ID, result attempt.Result) attempt.ID {
	b.t.Helper()
	r := attempt.Request{Timeout: time.Hour, Terms: attempt.Terms{
		ID: b.id(key), Kind: attempt.Payment, Key: key, Reference: "INV-" + key,
		Amount: eur(1042), Provider: b.provider, Account: "main", Body: []byte("{}"),
	}}
	if payment != "" {
		r.Kind, r.PaymentID, r.Amount, r.Reference = attempt.Refund, payment, eur(400), b.get(payment).Reference
	}
	r.Fingerprint = (&attempt.Meaning{Reference: r.Reference, Amount: r.Amount}).Fingerprint(r.ID)
	accepted, err := b.store.Accept(b.t.Context(), b.tenant, r)
	require.NoError(b.t, cmp.Or(err, accepted.Err))
	call := b.apply(r.ID, attempt.Claim{Sending: true, Account: "main"}).Call
	if call.Step == attempt.Prepare {
		b.apply(r.ID, attempt.Return{Call: call, Result: answer(attempt.FoundNothing, "ref_"+key)})
		call = b.apply(r.ID, attempt.Claim{Sending: true, Account: "main"}).Call
	}
	require.Equal(b.t, attempt.Send, call.Step)
	b.apply(r.ID, attempt.Return{Call: call, Result: result})
	return r.ID
}

func answer(finding attempt.Finding, ref string) attempt.Result {
	return attempt.Result{Class: attempt.Answered, Evidence: attempt.Evidence{Finding: finding, ProviderRef: ref}}
}

var silence = attempt.Result{Class: attempt.Ambiguous, NoRetry: true}

func (b *books) paid(key string) attempt.ID {
	b.t.Helper()
	return b.send(key, "", answer(attempt.FoundSucceeded, "ref_"+key))
}

func (b *books) unknown(key string) attempt.ID {
	b.t.Helper()
	id := b.send(key, "", silence)
	require.Equal(b.t, attempt.Unknown, b.get(id).Status)
	return id
}

func (b *books) apply(id attempt.ID, in attempt.Input) attempt.Outcome {
	b.t.Helper()
	outcome, err := b.store.Apply(b.t.Context(), b.tenant, id, in)
	require.NoError(b.t, err)
	return outcome
}

func (b *books) get(id attempt.ID) attempt.Attempt {
	b.t.Helper()
	a, err := b.store.Get(b.t.Context(), b.tenant, id)
	require.NoError(b.t, err)
	return a
}

// csv joins lines, and puts an attempt's id in the place of each {key}.
func (b *books) csv(lines ...string) string {
	var file strings.Builder
	for rest := strings.Join(lines, "\n"); rest != ""; {
		var before, key string
		before, rest, _ = strings.Cut(rest, "{")
		key, rest, _ = strings.Cut(rest, "}")
		if file.WriteString(before); key != "" {
			file.WriteString(string(b.id(key)))
		}
	}
	return file.String() + "\n"
}

func (b *books) upload(options Options, lines ...string) Reconciliation {
	b.t.Helper()
	r, _, err := b.Upload(b.t.Context(), b.tenant, Upload{Provider: b.provider, Actor: "first", Options: options, Body: strings.NewReader(b.csv(lines...))})
	require.NoError(b.t, err)
	return r
}

func (b *books) finish(id string) Reconciliation {
	b.t.Helper()
	require.NoError(b.t, b.work(b.t.Context(), b.tenant, id))
	r, err := b.Get(b.t.Context(), b.tenant, id)
	require.NoError(b.t, err)
	return r
}

func (b *books) reconcile(lines ...string) Reconciliation {
	b.t.Helper()
	return b.reconcileWith(Options{}, lines...)
}

func (b *books) reconcileWith(options Options, lines ...string) Reconciliation {
	b.t.Helper()
	r := b.finish(b.upload(options, lines...).ID)
	require.Equal(b.t, Done, r.Status, r.Error)
	return r
}

func aroundNow() Options {
	return Options{From: time.Now().Add(-time.Hour), To: time.Now().Add(time.Hour)}
}

// findings follows the cursor to its end, three at a time.
func (b *books) findings(r Reconciliation, class Class) (all []Finding) {
	b.t.Helper()
	for page := (store.Page[Finding]{More: true}); page.More; {
		var err error
		page, err = b.Findings(b.t.Context(), b.tenant, r.ID, class, page.Next, 3)
		require.NoError(b.t, err)
		all = append(all, page.Items...)
	}
	return all
}

// classes gives the class of each row of the file, in order.
func (b *books) classes(r Reconciliation) []Class {
	b.t.Helper()
	classes := make([]Class, r.RowsTotal)
	for _, f := range b.findings(r, "") {
		if f.Class != OursOnly {
			classes[f.Row-2] = f.Class
		}
	}
	return classes
}

func (b *books) texts(sql string, args ...any) []string {
	b.t.Helper()
	rows, _ := b.store.Pool.Query(b.t.Context(), sql, args...)
	texts, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(b.t, err)
	return texts
}

func (b *books) exec(sql string, args ...any) {
	b.t.Helper()
	_, err := b.store.Pool.Exec(b.t.Context(), sql, args...)
	require.NoError(b.t, err)
}

func (b *books) openCases() []string {
	b.t.Helper()
	return b.texts("SELECT kind FROM cases WHERE closed_at IS NULL ORDER BY kind")
}

// settled gives each attempt's key, fee, net, currency and payout.
func (b *books) settled() []string {
	b.t.Helper()
	return b.texts(`SELECT trim(concat_ws(' ', key, fee_minor, net_minor, s.currency, payout_id))
		FROM settlements s JOIN attempts a ON a.no = s.attempt_no ORDER BY key`)
}

// state is everything that a rerun must leave alone, down to the versions of the rows.
func (b *books) state() []string {
	b.t.Helper()
	return b.texts(`SELECT xmin || a::text FROM attempts a UNION ALL SELECT h::text FROM history h
		UNION ALL SELECT c::text FROM cases c UNION ALL SELECT xmin || s::text FROM settlements s
		UNION ALL SELECT s::text FROM strays s ORDER BY 1`)
}
