// Package sandbox is a payment provider that misbehaves on request. It speaks the
// http provider protocol and keeps its own ledger, so that what payonce believes
// can be compared with what was charged. See docs/sandbox.md.
package sandbox

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// defaultDelay is the Delay of Options that give none.
const defaultDelay = 5 * time.Second

// Options set up a Sandbox. The zero value takes any token and sends no webhooks.
type Options struct {
	Token         string
	WebhookURL    string
	WebhookSecret string        // "whsec_" and base64
	Delay         time.Duration // until a slow payment settles, a late webhook is sent or a payment is returned
	Manual        bool          // nothing happens by the clock: a test calls Settle, Reverse and Deliver
	ForgetKeys    bool          // every send executes, as at a provider with no deduplication
	Journal       string        // a file that keeps the ledger over restarts
	// Tap is given a webhook for every change to the ledger. It must not block or call the Sandbox.
	Tap func(Webhook)
}

// Sandbox is the provider. It is safe for concurrent use.
type Sandbox struct {
	opts    Options
	routes  *http.ServeMux
	signer  *standardwebhooks.Webhook
	client  *http.Client
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	mu         sync.Mutex
	byKey      map[string]*entry
	byID       map[string]*entry
	order      []*entry
	totals     Totals
	journal    *os.File
	webhookURL string
	outage     Outage
	gates      []*Gate
}

// New starts a sandbox. Close it when done.
func New(opts Options) (*Sandbox, error) {
	opts.Delay = cmp.Or(opts.Delay, defaultDelay)
	s := &Sandbox{
		opts:       opts,
		routes:     http.NewServeMux(),
		client:     newWebhookClient(),
		byKey:      map[string]*entry{},
		byID:       map[string]*entry{},
		webhookURL: opts.WebhookURL,
	}
	if u, err := url.Parse(opts.WebhookURL); opts.WebhookURL != "" && (err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https")) {
		return nil, errors.New("the sandbox's webhook URL must start with http:// or https:// and a host")
	}
	if opts.WebhookSecret != "" || opts.WebhookURL != "" || opts.Tap != nil {
		var err error
		if s.signer, err = standardwebhooks.NewWebhook(opts.WebhookSecret); err != nil {
			return nil, errors.New(`the sandbox's webhook secret must be "whsec_" and then base64`)
		}
	}
	for path, kind := range map[string]Kind{"/payments": Payment, "/refunds": Refund} {
		s.routes.HandleFunc("POST "+path, s.protocol(kind, s.send))
		s.routes.HandleFunc("GET "+path+"/{key}", s.protocol(kind, s.lookup))
		s.routes.HandleFunc("POST "+path+"/{key}/fence", s.protocol(kind, s.fence))
	}
	s.routes.HandleFunc("POST /control/{key}/{action}", s.control)
	s.routes.HandleFunc("GET /ledger", s.serveLedger)
	s.routes.HandleFunc("GET /report.csv", s.serveReport)

	s.life, s.end = context.WithCancel(context.Background())
	if opts.Journal != "" {
		if err := s.openJournal(); err != nil {
			s.end()
			return nil, err
		}
	}
	return s, nil
}

func (s *Sandbox) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.routes.ServeHTTP(w, r) }

// Close ends timers, webhooks and hanging calls. Call it before closing the server, which waits for those calls.
func (s *Sandbox) Close() {
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.running.Wait()
	s.client.CloseIdleConnections()

	s.mu.Lock()
	defer s.mu.Unlock()
	s.outage = Drop // nothing may execute that the journal would miss
	if s.journal != nil {
		if err := s.journal.Close(); err != nil {
			slog.Error("sandbox: close the journal", "error", err)
		}
		s.journal = nil
	}
}

func (s *Sandbox) authorized(r *http.Request) bool {
	return s.opts.Token == "" ||
		subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+s.opts.Token)) == 1
}

type failure struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, body) // a caller that has hung up is routine here
}
