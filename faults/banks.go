package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/go-json-experiment/json"

	"payonce/faults/check"
	"payonce/internal/sandbox"
)

// bank is a provider with a ledger of its own. A settle or reverse that comes too late is no error.
type bank struct {
	*network
	abilities check.Provider
	settings  string // YAML members, beside url and the limits
	customer  string
	// The payment methods that pay, are declined, and are decided later.
	pays, declined, slow string

	ledger  func() map[string]check.Booking
	settle  func()          // decides all that is processing
	reverse func(id string) // returns a payment, or bounces a refund
	report  func() []byte   // nil where a lookup makes it needless
}

// bankKinds are in the order of the summary.
var bankKinds = []struct {
	name string
	open func(*network) (*bank, error)
}{
	{"fence", func(n *network) (*bank, error) {
		return openSandbox(n, check.Provider{LooksUp: true, FencesPayments: true, FencesRefunds: true}, 24*time.Hour)
	}},
	{"no-lookup", func(n *network) (*bank, error) { return openSandbox(n, check.Provider{}, 24*time.Hour) }},
	{"no-dedup", func(n *network) (*bank, error) { return openSandbox(n, check.Provider{LooksUp: true}, 0) }},
	{"stripe", openStripe},
	{"adyen", openAdyen},
}

const sandboxSecret = "whsec_ZmF1bHQgaGFybmVzcyB3ZWJob29rcw=="

func openSandbox(n *network, can check.Provider, keyWindow time.Duration) (*bank, error) {
	// With Manual it starts no goroutine, so it needs no Close.
	box, err := sandbox.New(sandbox.Options{
		Token: "sandbox", WebhookSecret: sandboxSecret, Manual: true, ForgetKeys: keyWindow == 0,
		Tap: func(hook sandbox.Webhook) {
			var record sandbox.Record
			if json.Unmarshal(hook.Body, &record) == nil {
				n.webhook(record.Key, news(record.Status != sandbox.Processing, len(record.Reversals) > 0), hook.Header, hook.Body)
			}
		},
	})
	if err != nil {
		return nil, err
	}
	b := &bank{
		network: n, abilities: can, pays: "pm_123", declined: "pm_decline", slow: "pm_slow",
		settings: fmt.Sprintf("type: http, token: sandbox, webhook_secrets: [%q], key_window: %s, fence: %t", sandboxSecret, keyWindow, can.FencesPayments),
		reverse:  func(id string) { _ = box.Reverse(id, 0) },
		settle: func() {
			for _, e := range box.Ledger() {
				if e.Status == sandbox.Processing {
					_ = box.Settle(e.Key, []sandbox.Status{sandbox.Succeeded, sandbox.Declined}[n.roll(2)])
				}
			}
		},
		ledger: func() map[string]check.Booking {
			ledger := map[string]check.Booking{}
			for _, e := range box.Ledger() {
				booked := check.Booking{Charges: e.Charges, AmountMinor: e.AmountMinor, Executed: e.ID != ""}
				for _, r := range e.Reversals {
					booked.ReversedMinor += r.AmountMinor
				}
				ledger[e.Key] = booked
			}
			return ledger
		},
	}
	n.bank = box
	if !can.LooksUp {
		n.bank = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				respond(w, http.StatusNotImplemented, "")
				return
			}
			box.ServeHTTP(w, r)
		})
		b.report = func() []byte {
			report := httptest.NewRecorder()
			box.ServeHTTP(report, httptest.NewRequestWithContext(n.life, http.MethodGet, "/report.csv", nil))
			return report.Body.Bytes()
		}
	}
	return b, nil
}

func news(outcome, reversal bool) (told check.News) {
	if outcome {
		told |= check.Outcome
	}
	if reversal {
		told |= check.Reversal
	}
	return told
}
