// Package check judges a run of the fault harness against payonce's promises. It
// imports only the standard library, so it cannot share a mistake with the product.
package check

import "time"

// The statuses of an attempt.
const (
	Pending   = "pending"
	Succeeded = "succeeded"
	Failed    = "failed"
	Unknown   = "unknown"
)

// Attempt is an attempt as the API shows it.
type Attempt struct {
	ID            string    `json:"id"`
	Kind          string    `json:"kind"`
	Key           string    `json:"idempotency_key"`
	Reference     string    `json:"reference"`
	Provider      string    `json:"provider"`
	PaymentID     string    `json:"payment_id"`
	AmountMinor   int64     `json:"amount_minor"`
	RefundedMinor int64     `json:"refunded_minor"`
	Status        string    `json:"status"`
	Reason        string    `json:"reason"`
	ResolvedBy    string    `json:"resolved_by"`
	CaseID        string    `json:"case_id"`
	Version       int       `json:"version"`
	Sends         int       `json:"sends"`
	NotBefore     time.Time `json:"not_before"`
	Deadline      time.Time `json:"deadline"`
	Reversals     []struct {
		AmountMinor int64 `json:"amount_minor"`
	} `json:"reversals"`
}

// Open reports whether the outcome is still to come.
func (a *Attempt) Open() bool { return a.Status == Pending || a.Status == Unknown }

func (a *Attempt) reversed() (sum int64) {
	for _, r := range a.Reversals {
		sum += r.AmountMinor
	}
	return sum
}

func (a *Attempt) held() int64 {
	if a.Status != Succeeded {
		return 0
	}
	return a.AmountMinor - a.reversed()
}

// Event is an item of the feed.
type Event struct {
	ID   string  `json:"id"`
	Type string  `json:"type"`
	Data Attempt `json:"data"`
}

// Row is a row of an attempt's history.
type Row struct {
	Number int       `json:"number"`
	At     time.Time `json:"at"`
	Type   string    `json:"type"`
	Source string    `json:"source"`
	Status string    `json:"status"`
	Detail string    `json:"detail"`
}

// Acceptance is a 202, with what the client had asked for.
type Acceptance struct {
	ID, Key     string
	AmountMinor int64
}

// Booking is what a provider's ledger holds under one attempt id.
type Booking struct {
	Charges       int // times that money moved
	AmountMinor   int64
	ReversedMinor int64
	Executed      bool // it has a record, charged or not
}

// Send is a request that could move money, as the provider's network saw it leave payonce.
type Send struct {
	Request string // idempotency key and body
	Arrived time.Time
	Expires time.Time // its Request-Deadline, if any
}

// News is what a webhook tells.
type News uint8

// The kinds of news.
const (
	Outcome News = 1 << iota
	Reversal
)

// Provider is one provider's abilities and its side of the story, by attempt id.
type Provider struct {
	LooksUp, FencesPayments, FencesRefunds bool

	Ledger   map[string]Booking
	Sends    map[string][]Send
	Told     map[string]News // by webhooks that payonce answered with 2xx
	Reported bool            // payonce has taken its report of the money that moved
}

// Run is everything that was observed in one run.
type Run struct {
	MinBudget time.Duration
	MaxSends  int
	Providers map[string]Provider

	// During the faults.
	Accepted   []Acceptance
	Seen       []Attempt        // every attempt in every reply
	Glimpsed   map[string][]Row // some histories
	Followed   []Event          // by a reader that kept to its cursor
	Complaints []Violation      // replies and exits that are wrong by themselves

	// After the healed phase.
	Final   map[string]Attempt
	History map[string][]Row
	Feed    []Event // read afresh from the start
}

// Violation is a broken promise.
type Violation struct {
	Promise   string // "P1" to "P8"
	AttemptID string
	Detail    string
}
