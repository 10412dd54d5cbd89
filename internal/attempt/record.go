package attempt

import "time"

// EntryType is what a history row records.
type EntryType string

// The types of history row.
const (
	EntryAccepted   EntryType = "accepted"
	EntryPrepared   EntryType = "prepared"
	EntrySend       EntryType = "send"
	EntrySendResult EntryType = "send_result"
	EntryEvidence   EntryType = "evidence"
	EntryTransition EntryType = "transition"
	EntryReversal   EntryType = "reversal"
	EntryCaseOpened EntryType = "case_opened"
	EntryCaseClosed EntryType = "case_closed"
	EntryNote       EntryType = "note"
)

// EventType names a feed event.
type EventType string

// EventReversed is the one event type that is not a status. It also announces a reversal that was undone.
const EventReversed EventType = "payment_attempt.reversed"

// Event is the type of the event that announces a status.
func (s Status) Event() EventType { return EventType("payment_attempt." + s) }

// Entry is one history row. Status and Reason are those after it.
type Entry struct {
	N      int // from 1
	At     time.Time
	Type   EntryType
	Source Source
	Actor  string // a token's name, where a client or operator acted
	Status Status
	Reason Reason
	Detail string // why, in plain words
	Timing Timing // of the call, on the row that records a send's result
	Event  EventType
	Seen   *Visible // the attempt as the event shows it; set with Event
}

// CaseID names a case.
type CaseID string

// CaseKind is why a person is needed.
type CaseKind string

// The kinds of case. The last two belong to no attempt.
const (
	CaseUnknown           CaseKind = "unknown"
	CaseProcessing        CaseKind = "processing"
	CaseConflict          CaseKind = "conflicting_evidence"
	CaseCorrection        CaseKind = "correction"
	CaseDuplicateCharge   CaseKind = "duplicate_charge"
	CaseProviderMissing   CaseKind = "provider_missing"
	CaseMissingFromReport CaseKind = "missing_from_report"
	CaseUnmatchedCharge   CaseKind = "unmatched_charge"
	CaseRecovery          CaseKind = "recovery"
)

// Case is an attempt's memory of one of its cases.
type Case struct {
	ID     CaseID   `json:"id"`
	Kind   CaseKind `json:"kind"`
	Cause  string   `json:"cause,omitzero"` // tells apart two cases of one kind
	Closed bool     `json:"closed,omitzero"`
}

// CaseChange opens or closes a case.
type CaseChange struct {
	Case
	Detail string // the summary on opening, the resolution on closing
	By     string // who or what closed it
}

// Outcome is the whole effect of one input.
type Outcome struct {
	Attempt Attempt
	History []Entry
	Cases   []CaseChange
	Call    Call      // granted to a Claim
	Due     bool      // Attempt.Step should be run now
	Timer   time.Time // when the attempt needs a Tick, if ever
}

// Call is leave to call the provider once.
type Call struct {
	Step    Step
	Send    int           // its number, for a Send
	Timeout time.Duration // a Send's lease is this long
	Slack   time.Duration // how late a Send may start and still have its minimum budget
	Basis   int           // the attempt's when it was granted, to tell an answer that evidence has overtaken
}
