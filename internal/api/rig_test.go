package api_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"
	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"payonce/internal/api/wire"
	"payonce/internal/app/apptest"
	"payonce/internal/postgres/pgtest"
	"payonce/internal/sandbox"
	"payonce/internal/store"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const (
	patience = 30 * time.Second
	chunked  = "Transfer-Encoding: chunked"
)

// rig is a server with the tenants acme and globex, and callers of each role.
type rig struct {
	t        *testing.T
	url      string
	store    *store.Store
	sandbox  *sandbox.Sandbox
	notified chan string

	client, first, second, viewer caller // first and second are operators
	outsider, outsideOperator     caller
	nobody                        caller
}

type caller struct {
	t          *testing.T
	url, token string
}

type response struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

// start runs a whole instance. One lost answer makes an attempt unknown and opens its case, and declines are notified.
func start(t *testing.T) *rig {
	t.Parallel()
	notified := make(chan string, 16)
	erp := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err == nil {
			select {
			case notified <- string(body):
			default:
			}
		}
	}))
	t.Cleanup(erp.Close)
	bank := apptest.NewSandbox(t)
	instance := apptest.Start(t, fmt.Sprintf(`
tenants:
  acme:
    providers: {bank: %[1]s}
    notify: [{name: erp, url: %[2]q, secrets: [%[3]q], events: [payment_attempt.failed]}]
  globex:
    providers: {bank: %[1]s}`, bank.Provider("max_sends: 1, case_after: 0s, breaker_failures: 0"), erp.URL, apptest.WebhookSecret))
	bank.SetWebhookURL(instance.URL + "/provider-webhooks/acme/bank")
	r := newRig(t, instance.URL, instance.Store)
	r.sandbox, r.notified = bank.Sandbox, notified
	return r
}

func newRig(t *testing.T, url string, s *store.Store) *rig {
	as := func(tenantName, name string, role store.Role) caller {
		tenant, _ := s.Tenant(tenantName)
		_, secret, err := s.CreateToken(t.Context(), tenant, name, role)
		require.NoError(t, err)
		return caller{t, url, secret}
	}
	return &rig{
		t: t, url: url, store: s, nobody: caller{t: t, url: url},
		client: as("acme", "erp", store.RoleClient), viewer: as("acme", "auditor", store.RoleViewer),
		first: as("acme", "first", store.RoleOperator), second: as("acme", "second", store.RoleOperator),
		outsider: as("globex", "erp", store.RoleClient), outsideOperator: as("globex", "first", store.RoleOperator),
	}
}

var (
	routerOnce sync.Once
	router     routers.Router
)

// do sends "METHOD /path" with headers such as "Prefer: wait=5", and checks the reply against the spec.
// Unlike apptest's client, it can repeat a header, chunk a body and send no token or content type.
func (c caller) do(route, body string, headers ...string) response {
	c.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	req, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(body))
	require.NoError(c.t, err)
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); header == chunked {
			req.ContentLength = -1
		} else {
			req.Header.Add(name, value)
		}
	}
	res, err := (&http.Client{Timeout: patience}).Do(req)
	require.NoError(c.t, err)
	defer func() { require.NoError(c.t, res.Body.Close()) }()
	text, err := io.ReadAll(res.Body)
	require.NoError(c.t, err)

	routerOnce.Do(func() {
		spec := loadSpec(c.t)
		spec.Servers = nil
		router, err = legacy.NewRouter(spec)
		openapi3filter.RegisterBodyDecoder("text/html", openapi3filter.PlainBodyDecoder)
	})
	require.NoError(c.t, err)
	found, _, err := router.FindRoute(req)
	require.NoError(c.t, err)
	check := openapi3filter.ResponseValidationInput{RequestValidationInput: &openapi3filter.RequestValidationInput{Request: req, Route: found}, Status: res.StatusCode, Header: res.Header}
	require.NoError(c.t, openapi3filter.ValidateResponse(c.t.Context(), check.SetBodyBytes(text)))
	return response{c.t, res.StatusCode, res.Header, string(text)}
}

func expect[T any](res response, status int) (value T) {
	res.t.Helper()
	require.Equal(res.t, status, res.status, res.body)
	require.NoError(res.t, json.Unmarshal([]byte(res.body), &value))
	return value
}

func (res response) problem(status int, code string) wire.Problem {
	res.t.Helper()
	p := expect[wire.Problem](res, status)
	require.Equal(res.t, code, p.Code, res.body)
	return p
}

func pointers(p wire.Problem) (all []string) {
	for _, e := range p.Errors {
		all = append(all, e.Pointer)
	}
	return all
}

// all reads every page of a list, whose path ends in a query.
func all[T any](c caller, path string) (items []T) {
	c.t.Helper()
	for cursor := ""; ; {
		page := expect[struct {
			Data       []T    `json:"data"`
			NextCursor string `json:"next_cursor"`
			HasMore    bool   `json:"has_more"`
		}](c.do("GET "+path+cursor, ""), 200)
		if items, cursor = append(items, page.Data...), "&cursor="+page.NextCursor; !page.HasMore {
			return items
		}
	}
}

func payment(reference, method string, extra ...string) string {
	members := fmt.Sprintf(`"reference": %q, "amount": "120.00", "currency": "EUR", "payment_method": %q`, reference, method)
	return "{" + strings.Join(append([]string{members}, extra...), ", ") + "}"
}

func tomorrow() string {
	return `"not_before": "` + time.Now().AddDate(0, 0, 1).Format(time.RFC3339) + `"`
}

// pay returns a new payment once it is no longer pending.
func (r *rig) pay(reference, method string) wire.Attempt {
	r.t.Helper()
	key := fmt.Sprintf("Idempotency-Key: %x", reference)
	return expect[wire.Attempt](r.client.do("POST /payment-attempts", payment(reference, method), key, "Prefer: wait=25"), 202)
}

func (r *rig) outcome(id string) wire.Attempt {
	r.t.Helper()
	return expect[wire.Attempt](r.client.do("GET /payment-attempts/"+id, "", "Prefer: wait=25"), 200)
}

// until polls, as a client would, for what no route can wait on.
func (r *rig) until(done func() bool) {
	r.t.Helper()
	apptest.Until(r.t, func() (bool, string) { return done(), "gave up waiting" })
}
