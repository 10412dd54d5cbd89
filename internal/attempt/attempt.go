// Package attempt holds every rule about money. It is pure: Admit decides whether
// a request becomes an attempt, and Apply takes an attempt from one state to the next.
package attempt

import (
	"time"

	"payonce/internal/money"
)

// Kind tells a payment from a refund. Both run on the same machine.
type Kind string

// The kinds of attempt.
const (
	Payment Kind = "payment"
	Refund  Kind = "refund"
)

// Status is what a client books.
type Status string

// The statuses.
const (
	Pending   Status = "pending"
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	Unknown   Status = "unknown"
)

// Reason refines a Status.
type Reason string

// The reasons, by status: pending, succeeded, failed, unknown. ByOperator serves both final ones.
const (
	Scheduled  Reason = "scheduled"
	Queued     Reason = "queued"
	Sending    Reason = "sending"
	Retrying   Reason = "retrying"
	Processing Reason = "processing"

	Confirmed  Reason = "confirmed"
	Corrected  Reason = "corrected"
	ByOperator Reason = "operator"

	Declined       Reason = "declined"
	ActionRequired Reason = "action_required"
	Rejected       Reason = "rejected"
	NotExecuted    Reason = "not_executed"
	Cancelled      Reason = "cancelled"
	Fenced         Reason = "fenced"

	NoAnswer            Reason = "no_answer"
	ConflictingEvidence Reason = "conflicting_evidence"
)

// Source is where a change came from.
type Source string

// The sources. FromSystem, payonce's own bookkeeping, never resolves an attempt.
const (
	FromResponse Source = "response"
	FromLookup   Source = "lookup"
	FromWebhook  Source = "webhook"
	FromFence    Source = "fence"
	FromReport   Source = "report"
	FromOperator Source = "operator"
	FromClient   Source = "client"
	FromDeadline Source = "deadline"
	FromSystem   Source = "system"
)

// Terms are fixed when an attempt is accepted.
type Terms struct {
	ID          ID
	Kind        Kind
	Key         string
	Fingerprint Fingerprint
	Reference   string // a refund carries its payment's
	Amount      money.Money
	PaymentID   ID // refunds only
	RunID       string
	Provider    string
	Account     string
	Description string
	Metadata    []byte // a JSON object, or nil
	Body        []byte // what the adapter encoded; every send repeats these bytes
	NotBefore   time.Time
	Trace       string // W3C traceparent of the request, when it was sampled
}

// Attempt is one try at moving money, and all that is known of it. A zero time means "not set".
type Attempt struct {
	Terms
	Turn      int // place among the attempts for one reference, from 1
	CreatedAt time.Time
	Visible
	Progress
}

// Visible is the changing part that clients see. Each event keeps a copy.
type Visible struct {
	Status        Status     `json:"status"`
	Reason        Reason     `json:"reason"`
	Version       int        `json:"version"`
	Sends         int        `json:"sends,omitzero"`
	Deadline      time.Time  `json:"deadline"`
	UpdatedAt     time.Time  `json:"-"`
	ResolvedAt    time.Time  `json:"resolved_at,omitzero"`
	ResolvedBy    Source     `json:"resolved_by,omitzero"`
	ProviderRef   string     `json:"provider_reference,omitzero"`
	ProviderCode  string     `json:"provider_code,omitzero"`
	LastError     string     `json:"last_error,omitzero"`
	RefundedMinor int64      `json:"refunded_minor,omitzero"`
	Reversals     []Reversal `json:"reversals,omitempty"`
	CaseID        CaseID     `json:"case_id,omitzero"` // the newest open case
}

// Progress is the machine's own memory.
type Progress struct {
	Ambiguous   bool      // some send may have executed; never cleared
	Stopped     bool      // no further send, unless an operator grants one
	LookFirst   bool      // a lookup is owed before anything else, as after a restore
	Disputed    bool      // failed, but a claim of success awaits a lookup
	SendLimit   int       // set by an operator's resend; else the policy's applies
	Tries       int       // failed calls since the step changed, for backoff
	FirstSendAt time.Time // the key window counts from here
	LeaseUntil  time.Time // a send is in flight until then
	DoubtSince  time.Time // when it became unknown or processing, or an operator ruled
	Step        Step      // the next call, if any
	StepAt      time.Time // when that call is due
	Basis       int       // rises with each send and new evidence; a proposal names the one it saw
	Entries     int       // history rows so far
	Epoch       int64     // the database's life in which it was last checked for forgotten sends
	Cases       []Case    // open and closed, so that repeated evidence reopens nothing
	ErasedAt    time.Time // retention has removed its details
}

// Reversal is money that came back after a success.
type Reversal struct {
	ID    string    `json:"id"`
	Minor int64     `json:"amount_minor"`
	At    time.Time `json:"at"`
	// UndoneAt is when the money was given back. The reversal no longer counts, and never will again.
	UndoneAt time.Time `json:"undone_at,omitzero"`
}

// Open reports whether the outcome is still to come.
func (v *Visible) Open() bool { return v.Status == Pending || v.Status == Unknown }

// ReversedMinor is the sum of the reversals that stand.
func (v *Visible) ReversedMinor() int64 {
	var sum int64
	for _, r := range v.Reversals {
		if r.UndoneAt.IsZero() {
			sum += r.Minor
		}
	}
	return sum
}

// HeldMinor is the money that this attempt moved and that stayed moved.
func (a *Attempt) HeldMinor() int64 {
	if a.Status != Succeeded {
		return 0
	}
	return max(0, a.Amount.Minor-a.ReversedMinor())
}
