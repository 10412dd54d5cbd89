// Package stripetest is a stateful fake of the part of Stripe's API that payonce
// uses. It follows Stripe's documented idempotency rules, injects faults and keeps
// a ledger of the money it moved. It shares no code with the adapter that it judges.
package stripetest

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
)

// What a Server expects and says.
const (
	Token         = "sk_test_fake"
	WebhookSecret = "whsec_fake"
	Account       = "acct_fake"
)

const maxBody = 64 << 10

// Call names an endpoint by its route.
type Call string

// The endpoints.
const (
	GetAccount   Call = "GET /v1/account"
	Create       Call = "POST /v1/payment_intents"
	Retrieve     Call = "GET /v1/payment_intents/{id}"
	Confirm      Call = "POST /v1/payment_intents/{id}/confirm"
	Cancel       Call = "POST /v1/payment_intents/{id}/cancel"
	CreateRefund Call = "POST /v1/refunds"
	GetRefund    Call = "GET /v1/refunds/{id}"
	ListRefunds  Call = "GET /v1/refunds"
	ListDisputes Call = "GET /v1/disputes"
)

// Request is one request as it arrived.
type Request struct {
	Call Call
	Path string
	Key  string // Idempotency-Key
	Body string
	// Attempt is the one whose intent or refund it names, if any.
	Attempt string

	id   string
	form url.Values
}

// Options are a Server's optional settings. The functions are called concurrently.
type Options struct {
	// Plan picks the fault of each request that has none queued by Inject.
	Plan func(Request) Fault
	// OnWebhook gets each event before the request that caused it is answered.
	// Without it, events wait for Webhooks.
	OnWebhook func(Webhook)
	// KeyWindow is how long idempotency keys are kept; zero keeps them until ExpireKeys.
	KeyWindow time.Duration
}

// Server is the fake. It is safe for concurrent use.
type Server struct {
	options Options
	mux     *http.ServeMux

	mu       sync.Mutex
	serial   int
	requests []Request
	faults   map[Call][]Fault
	keys     map[string]*storedKey
	intents  map[string]*intent
	refunds  map[string]*refund
	refs     map[string]string // by attempt
	holds    map[string]hold   // by attempt
	ledger   []Movement
	executed map[string][]Movement // by attempt
	outbox   []Webhook
}

// New returns a fake with an empty account.
func New(options Options) *Server {
	s := &Server{
		options:  options,
		mux:      http.NewServeMux(),
		faults:   map[Call][]Fault{},
		keys:     map[string]*storedKey{},
		intents:  map[string]*intent{},
		refunds:  map[string]*refund{},
		refs:     map[string]string{},
		holds:    map[string]hold{},
		executed: map[string][]Movement{},
	}
	for call, run := range map[Call]endpoint{
		GetAccount:   func(Request) reply { return ok(object{ID: Account, Object: "account"}) },
		Create:       s.create,
		Retrieve:     s.onIntent(s.retrieve),
		Confirm:      s.onIntent(s.confirm),
		Cancel:       s.onIntent(s.cancel),
		CreateRefund: s.createRefund,
		GetRefund:    s.getRefund,
		ListRefunds:  s.listRefunds,
		ListDisputes: s.listDisputes,
	} {
		s.mux.HandleFunc(string(call), func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, call, run) })
	}
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

// Requests lists every request so far, the lost ones included.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]Request(nil), s.requests...)
}

// An endpoint runs with the lock held.
type endpoint func(Request) reply

func (s *Server) serve(w http.ResponseWriter, r *http.Request, call Call, run endpoint) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err != nil {
		invalid("body_unreadable").write(w)
		return
	}
	req := Request{Call: call, Path: r.URL.Path, Key: r.Header.Get("Idempotency-Key"), Body: string(body), id: r.PathValue("id")}
	if req.form, err = url.ParseQuery(req.Body + "&" + r.URL.RawQuery); err != nil {
		invalid("body_unreadable").write(w)
		return
	}
	fault := s.arrive(&req)
	if r.Header.Get("Authorization") != "Bearer "+Token {
		fault = Unauthorized
	}
	s.suffer(r.Context(), fault, req, run).write(w)
}

func (s *Server) newID(prefix string) string {
	s.serial++
	return fmt.Sprintf("%s_%08d", prefix, s.serial)
}

type object struct {
	ID     string `json:"id"`
	Object string `json:"object"`
}

type reply struct {
	status      int
	body        []byte
	shouldRetry string
	replayed    bool
	unsaved     bool // refused before execution began, so the key stays free
}

func (r reply) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	if r.shouldRetry != "" {
		w.Header().Set("Stripe-Should-Retry", r.shouldRetry)
	}
	if r.replayed {
		w.Header().Set("Idempotent-Replayed", "true")
	}
	w.WriteHeader(r.status)
	_, _ = w.Write(r.body) // a client that left is one of the situations under test
}

type apiError struct {
	Type        string  `json:"type"`
	Code        string  `json:"code,omitzero"`
	DeclineCode string  `json:"decline_code,omitzero"`
	Message     string  `json:"message,omitzero"`
	Intent      *intent `json:"payment_intent,omitzero"`
}

func ok[T any](v T) reply { return reply{status: http.StatusOK, body: encode(v)} }

func fail(status int, e apiError) reply {
	return reply{status: status, body: encode(map[string]apiError{"error": e})}
}

func invalid(code string) reply {
	r := fail(http.StatusBadRequest, apiError{Type: "invalid_request_error", Code: code})
	r.unsaved = true
	return r
}

func serverError() reply {
	return fail(http.StatusInternalServerError, apiError{Type: "api_error"})
}

func missing() reply {
	r := invalid("resource_missing")
	r.status = http.StatusNotFound
	return r
}

func encode[T any](v T) []byte {
	body, err := json.Marshal(v, json.Deterministic(true))
	if err != nil {
		panic(err) // only text that is not UTF-8 can cause it; net/http drops that one connection
	}
	return body
}
