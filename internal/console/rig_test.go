package console

import (
	"html"
	"io"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/money"
	"payonce/internal/postgres/pgtest"
	"payonce/internal/reconcile"
	"payonce/internal/store"
	"payonce/internal/store/storetest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// No worker runs here, so nothing calls these addresses.
const rigConfig = `
tenants:
  acme:
    providers:
      bank: {type: http, url: "https://bank.example", account: eur, token: t, key_window: 24h, case_after: 1ms}
    notify:
      - {name: erp, url: "https://erp.example/hooks", secrets: ["whsec_MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTIzNDU2Nzg5MDE="]}
  other:
    providers:
      bank: {type: http, url: "https://bank.example", account: usd, token: t, key_window: 24h}
`

// A rig is a console on a store whose attempts the test drives by hand.
type rig struct {
	*Console
	t      *testing.T
	tenant *store.Tenant
	url    string
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	s := storetest.Open(t, rigConfig)
	r := &rig{Console: New(s, reconcile.New(s), slog.New(slog.NewTextHandler(t.Output(), nil))), t: t}
	r.tenant, _ = s.Tenant("acme")
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

func (r *rig) request(reference string, sum money.Money) attempt.Request {
	id := attempt.NewID(r.tenant.Salt, "key-"+reference)
	meaning := attempt.Meaning{Reference: reference, Amount: sum}
	return attempt.Request{Timeout: time.Hour, Terms: attempt.Terms{
		ID: id, Kind: attempt.Payment, Key: "key-" + reference, Fingerprint: meaning.Fingerprint(id),
		Reference: reference, Amount: sum, Provider: "bank", Account: "eur", Body: []byte("{}"),
	}}
}

func eur(minor int64) money.Money { return money.Money{Minor: minor, Currency: "EUR"} }

func (r *rig) accept(reference string, sum money.Money) attempt.ID {
	accepted, err := r.store.Accept(r.t.Context(), r.tenant, r.request(reference, sum))
	require.NoError(r.t, err)
	require.NoError(r.t, accepted.Err)
	return accepted.Attempt.ID
}

func (r *rig) apply(id attempt.ID, in attempt.Input) attempt.Outcome {
	out, err := r.store.Apply(r.t.Context(), r.tenant, id, in)
	require.NoError(r.t, err)
	return out
}

func (r *rig) send(reference string, sum money.Money, result attempt.Result) attempt.Attempt {
	id := r.accept(reference, sum)
	call := r.apply(id, attempt.Claim{Sending: true, Account: "eur"}).Call
	return r.apply(id, attempt.Return{Call: call, Result: result, Timing: attempt.Timing{Total: 42 * time.Millisecond}}).Attempt
}

func answer(finding attempt.Finding, providerRef string) attempt.Result {
	return attempt.Result{Class: attempt.Answered, Evidence: attempt.Evidence{Finding: finding, ProviderRef: providerRef}}
}

// unknown makes an attempt that got no answer, and waits for its case.
func (r *rig) unknown(reference string, sum money.Money) attempt.Attempt {
	a := r.send(reference, sum, attempt.Result{Class: attempt.Ambiguous, NoRetry: true, Detail: "the connection closed"})
	for a.CaseID == "" {
		a = r.apply(a.ID, attempt.Tick{}).Attempt
	}
	return a
}

func (r *rig) status(id attempt.ID) attempt.Status {
	a, err := r.store.Get(r.t.Context(), r.tenant, id)
	require.NoError(r.t, err)
	return a.Status
}

func (r *rig) token(name string, role store.Role) (store.Token, string) {
	token, secret, err := r.store.CreateToken(r.t.Context(), r.tenant, name, role)
	require.NoError(r.t, err)
	return token, secret
}

// A visitor is a browser without a renderer.
type visitor struct {
	*rig
	client *http.Client
	csrf   string
}

func (r *rig) visitor() *visitor {
	jar, err := cookiejar.New(nil)
	require.NoError(r.t, err)
	return &visitor{rig: r, client: &http.Client{Jar: jar}}
}

func (r *rig) signedIn(name string, role store.Role) *visitor {
	_, secret := r.token(name, role)
	return r.visitor().enter(secret)
}

func (v *visitor) enter(secret string) *visitor {
	v.csrf = v.post("/sign-in", "token", secret).ok().find(`name="csrf" value="(\w+)"`)
	return v
}

type reply struct {
	t          *testing.T
	status     int
	header     http.Header
	path, body string
}

func (v *visitor) do(method, path string, header http.Header, body io.Reader) reply {
	req, err := http.NewRequestWithContext(v.t.Context(), method, v.url+root+path, body)
	require.NoError(v.t, err)
	req.Header = header
	res, err := v.client.Do(req)
	require.NoError(v.t, err)
	content, err := io.ReadAll(res.Body)
	require.NoError(v.t, err)
	require.NoError(v.t, res.Body.Close())
	return reply{v.t, res.StatusCode, res.Header, res.Request.URL.RequestURI(), string(content)}
}

func (v *visitor) get(path string) reply { return v.do(http.MethodGet, path, http.Header{}, nil) }

func formHeader() http.Header {
	return http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
}

// post sends names and values in turn, with the session's CSRF token.
func (v *visitor) post(path string, pairs ...string) reply {
	form := url.Values{"csrf": {v.csrf}}
	for i := 0; i < len(pairs); i += 2 {
		form.Add(pairs[i], pairs[i+1])
	}
	return v.do(http.MethodPost, path, formHeader(), strings.NewReader(form.Encode()))
}

var tags = regexp.MustCompile(`<[^>]*>`)

func (r reply) text() string {
	return strings.Join(strings.Fields(html.UnescapeString(tags.ReplaceAllString(r.body, " "))), " ")
}

// is checks the status, and that the page shows each text.
func (r reply) is(status int, texts ...string) reply {
	r.t.Helper()
	require.Equal(r.t, status, r.status, "%s: %s", r.path, r.text())
	for _, text := range texts {
		require.Contains(r.t, r.text(), text)
	}
	return r
}

func (r reply) ok(texts ...string) reply {
	r.t.Helper()
	return r.is(http.StatusOK, texts...)
}

func (r reply) find(pattern string) string {
	r.t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(r.body)
	require.NotNil(r.t, match, "%s has no %s", r.path, pattern)
	return html.UnescapeString(match[1])
}
