// Package reconcile matches a provider's report against our attempts, in both
// directions. What a row means for an attempt is decided by package attempt.
package reconcile

import (
	"time"

	"payonce/internal/attempt"
	"payonce/internal/money"
	"payonce/internal/reconcile/report"
)

// Status is how far a reconciliation has come.
type Status string

// The statuses.
const (
	Running Status = "running"
	Done    Status = "done"
	Failed  Status = "failed"
)

// Phase refines Running.
type Phase string

// The phases, in order. Nothing is applied before the whole file has been checked.
const (
	Checking  Phase = "checking"
	Matching  Phase = "matching"
	Searching Phase = "searching" // for our successes that no report lists
)

// Class is what became of a row.
type Class string

// The classes. Each row of the file has exactly one; OursOnly is for attempts.
const (
	Mismatched   Class = "mismatched"
	Unreadable   Class = "unreadable"
	OursOnly     Class = "ours_only"
	ProviderOnly Class = "provider_only"
	Matched      Class = "matched"
	Fee          Class = "fee"
	Payout       Class = "payout"
	Other        Class = "other"
)

// Classes lists the classes, the most pressing first. It is stored format: never reorder.
var Classes = [...]Class{Mismatched, Unreadable, OursOnly, ProviderOnly, Matched, Fee, Payout, Other}

// Pressing reports whether a person should read the findings of this class.
func (c Class) Pressing() bool { return c == Mismatched || c == Unreadable || c == OursOnly }

// Reconciliation is one uploaded report and what has been made of it.
type Reconciliation struct {
	ID         string
	Provider   string
	FileName   string
	SHA256     string // in hex
	SizeBytes  int64
	UploadedBy string
	Options    Options
	Status     Status
	Error      string // why it failed, by row and column where there is one
	CreatedAt  time.Time
	FinishedAt time.Time // zero while running
	Progress
}

// Progress is what has been committed so far.
type Progress struct {
	Phase     Phase         `json:"phase,omitzero"`  // empty once done
	Format    report.Format `json:"format,omitzero"` // known after Checking, as is RowsTotal
	RowsTotal int           `json:"rows_total"`
	RowsDone  int           `json:"rows_done"`
	Counts    map[Class]int `json:"counts"`   // findings by class
	Resolved  int           `json:"resolved"` // attempts whose outcome this report decided
	Warnings  []string      `json:"warnings,omitempty"`
}

// Finding is one row of the report, or one of our successes that it lacks.
type Finding struct {
	Class       Class
	Row         int    // the line in the file, from 1; zero for OursOnly
	Type        string // as the report spells it
	AttemptID   attempt.ID
	ProviderRef string
	Amount      money.Money    // the report's; zero when it states none
	At          time.Time      // the report's; for OursOnly, when the attempt succeeded
	OurAmount   money.Money    // zero without an attempt
	OurStatus   attempt.Status // after the row was applied; empty without an attempt
	Detail      string
}
