package sandbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"payonce/internal/money"
)

const (
	maxEntries   = 2_000_000
	maxReversals = 100
)

// ErrNoRecord marks a key under which nothing was executed.
var ErrNoRecord = errors.New("the sandbox has no record under this key")

// Kind tells payments from refunds.
type Kind string

// The kinds.
const (
	Payment Kind = "payment"
	Refund  Kind = "refund"
)

// Status is a record's status. It is empty for a key that was seen and not executed.
type Status string

// The statuses.
const (
	Succeeded  Status = "succeeded"
	Declined   Status = "declined"
	Processing Status = "processing"
	Fenced     Status = "fenced"
)

// Record is what the protocol says of a key.
type Record struct {
	ID          string         `json:"id,omitzero"`
	Key         string         `json:"key"`
	Status      Status         `json:"status,omitzero"`
	AmountMinor int64          `json:"amount_minor,omitzero"`
	Currency    money.Currency `json:"currency,omitzero"`
	Code        string         `json:"code,omitzero"`
	Reversals   []Reversal     `json:"reversals,omitempty"`
}

// Reversal is money that came back.
type Reversal struct {
	ID          string    `json:"id"`
	AmountMinor int64     `json:"amount_minor"`
	At          time.Time `json:"at"`
}

// Entry is the ledger's line for one key.
type Entry struct {
	Record
	Kind    Kind      `json:"kind"`
	Payment string    `json:"payment,omitzero"` // of a refund, the payment's ID
	At      time.Time `json:"at,omitzero"`      // when it was executed or fenced
	Totals
}

// Totals count what happened, to one key or to all. Calls during an outage are not counted.
type Totals struct {
	Charges int `json:"charges"` // times that money moved, refunds included
	Sends   int `json:"sends"`
	Lookups int `json:"lookups"`
	Fences  int `json:"fences"`
}

// entry is an Entry with what the sandbox keeps to itself. The journal stores its exported fields.
type entry struct {
	Entry
	Method string `json:"method,omitzero"`
	Silent bool   `json:"silent,omitzero"`

	inFlight bool
	waking   bool // the late webhook of a silent key is on its way
	refunds  []*entry
}

// Entry gives the ledger's line for key, or the zero Entry.
func (s *Sandbox) Entry(key string) Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.byKey[key]; e != nil {
		return e.Entry
	}
	return Entry{}
}

// Charges counts the times that money moved under key.
func (s *Sandbox) Charges(key string) int { return s.Entry(key).Charges }

// Ledger gives every line, oldest first.
func (s *Sandbox) Ledger() []Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	entries := make([]Entry, len(s.order))
	for i, e := range s.order {
		entries[i] = e.Entry
	}
	return entries
}

// Totals sums the ledger.
func (s *Sandbox) Totals() Totals {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.totals
}

// Settle decides a processing operation, as Succeeded or Declined. It sends no webhook: see Deliver.
func (s *Sandbox) Settle(key string, outcome Status) error {
	return s.change(key, func(e *entry) error {
		if e.Status != Processing || (outcome != Succeeded && outcome != Declined) {
			return fmt.Errorf("a %s record cannot become %s", e.Status, outcome)
		}
		s.decide(e, outcome)
		return nil
	})
}

// Reverse returns part of a succeeded payment, or bounces a refund; zero means all
// that is left. It sends no webhook: see Deliver.
func (s *Sandbox) Reverse(key string, amountMinor int64) error {
	return s.change(key, func(e *entry) error {
		left := e.heldMinor()
		if amountMinor == 0 {
			amountMinor = left
		}
		if e.Status != Succeeded || amountMinor <= 0 || amountMinor > left || len(e.Reversals) == maxReversals {
			return fmt.Errorf("cannot reverse %d of a %s record with %d left and %d reversals", amountMinor, e.Status, left, len(e.Reversals))
		}
		// Clipped, so that copies already handed out share nothing that changes.
		e.Reversals = append(slices.Clip(e.Reversals), Reversal{newID("rv_"), amountMinor, now()})
		return nil
	})
}

func (s *Sandbox) change(key string, edit func(e *entry) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.byKey[key]
	if e == nil || e.Status == "" {
		return ErrNoRecord
	}
	if err := edit(e); err != nil {
		return err
	}
	s.changed(e)
	return nil
}

// entryFor finds or starts a line, and gives nil once the ledger is full. The caller holds s.mu, as for all below.
func (s *Sandbox) entryFor(key string, kind Kind) *entry {
	e := s.byKey[key]
	if e == nil && len(s.order) < maxEntries {
		e = &entry{Entry: Entry{Record: Record{Key: key}, Kind: kind}}
		s.byKey[key] = e
		s.order = append(s.order, e)
	}
	return e
}

func (s *Sandbox) decide(e *entry, outcome Status) {
	e.Status = outcome
	switch outcome {
	case Succeeded:
		e.Charges++
		s.totals.Charges++
	case Declined:
		e.Code = "insufficient_funds"
	}
}

func (s *Sandbox) changed(e *entry) {
	s.writeJournal(e)
	if s.opts.Tap != nil && e.Status != Fenced {
		if hook, err := s.sign(e.Record); err == nil {
			s.opts.Tap(hook)
		}
	}
}

// heldMinor is the money that has moved or may yet, less what came back.
func (e *entry) heldMinor() int64 {
	if e.Status != Succeeded && e.Status != Processing {
		return 0
	}
	held := e.AmountMinor
	for _, r := range e.Reversals {
		held -= r.AmountMinor
	}
	return held
}

// newID is random, so that a sandbox started afresh repeats no id that payonce has stored.
func newID(prefix string) string { return prefix + rand.Text()[:20] }

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }
