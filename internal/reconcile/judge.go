package reconcile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"payonce/internal/attempt"
	"payonce/internal/money"
	"payonce/internal/provider/adyen"
	"payonce/internal/reconcile/report"
)

// The details of rows whose attempt this report decided.
const (
	detailResolved  = "This report resolved the attempt."
	detailCorrected = "The attempt had failed; this report proves that the money moved."
)

func (a *ours) open() bool { return a.status == attempt.Pending || a.status == attempt.Unknown }

// stated is the row's amount, or zero if it is in a settlement currency that says nothing of ours.
func (a *ours) stated(row *report.Row) money.Money {
	if row.Converted && row.Amount.Currency != a.amount.Currency {
		return money.Money{}
	}
	return row.Amount
}

// premature reports whether the row books money that may not have moved.
func (a *ours) premature(row *report.Row) bool {
	return row.Proof == report.Provisional && a.status != attempt.Succeeded ||
		row.Proof == report.Unsure && a.reason == attempt.Processing
}

// neverBooked reports whether the row only voids what the provider had declined.
func (a *ours) neverBooked(row *report.Row) bool {
	return row.Sequel == report.Voided && (a.reason == attempt.Declined || a.reason == attempt.ActionRequired)
}

// evidence is the row as the core takes it. It has no Finding where the row proves nothing.
func (a *ours) evidence(row *report.Row) attempt.Evidence {
	e := attempt.Evidence{Finding: row.Finding, ProviderRef: row.ProviderRef}
	if sameID(row.ProviderRef, a.ref) {
		e.ProviderRef = a.ref
	}
	amount := a.stated(row)
	switch {
	case a.neverBooked(row), disputed(row) && amount.Currency == "":
		return attempt.Evidence{}
	case row.Sequel == report.Restored || row.Sequel == report.ReversedAgain:
		id := cmp.Or(a.reversal(row.ReversalID).ID, row.ReversalID)
		e.ReversalCurrency, e.Undone = amount.Currency, []attempt.Reversal{{ID: id, Minor: amount.Minor, At: row.At, UndoneAt: row.At}}
		if row.Sequel == report.ReversedAgain {
			e.Reversals = []attempt.Reversal{{ID: id + adyen.SecondChargeback, Minor: amount.Minor, At: row.At}}
		}
	case row.Sequel == report.Reversed:
		if e.ReversalCurrency = amount.Currency; !a.hasReversal(row.ReversalID) {
			e.Reversals = []attempt.Reversal{{ID: row.ReversalID, Minor: amount.Minor, At: row.At}}
		}
	case row.Sequel != report.NoSequel: // the core caps it at what is still held
		e.Reversals = []attempt.Reversal{{ID: row.ReversalID, Minor: money.MaxMinor, At: row.At}}
	case row.Finding == attempt.FoundBounced && a.status == attempt.Succeeded && a.reason != attempt.ByOperator && e.ProviderRef != "":
		// Spelled out, so that the reversal gets the report's date and not today's.
		e.Finding, e.Amount = attempt.FoundSucceeded, amount
		e.Reversals = []attempt.Reversal{{ID: e.ProviderRef, Minor: a.amount.Minor, At: row.At}}
	case a.premature(row), row.Proof == report.Provisional && a.reason == attempt.ByOperator:
		if !a.open() {
			return attempt.Evidence{}
		}
		e.Finding, e.Amount = attempt.FoundProcessing, amount
	default:
		e.Amount = amount
	}
	return e
}

// judge compares a row with its attempt. It only describes: package attempt has decided.
func (j *job) judge(row *report.Row, a *ours) (Class, string) {
	amount := a.stated(row)
	switch {
	case a.elsewhere:
		return Mismatched, fmt.Sprintf("The attempt was made at %s, not at %s. The row was not applied.", a.provider, j.Provider)
	case row.Sequel != report.NoSequel:
		return a.judgeSequel(row, amount)
	case amount.Currency != "" && amount != a.amount:
		return Mismatched, fmt.Sprintf("The report has %s, but the attempt is for %s.", amount, a.amount)
	case row.Finding == attempt.FoundProcessing:
		return Matched, ""
	case a.premature(row):
		return Matched, "The provider books this while it is pending, so the row proves no success."
	case row.Finding != attempt.FoundSucceeded && a.otherRef(row):
		return Other, "Another operation under the same key, which moved no money."
	case row.Finding == attempt.FoundBounced && a.status == attempt.Succeeded && a.heldMinor() == 0:
		return Matched, ""
	case a.open() || (row.Finding == attempt.FoundSucceeded) != (a.status == attempt.Succeeded):
		return Mismatched, fmt.Sprintf("The report says %s, but the attempt is %s (%s).", row.Finding, a.status, a.reason)
	case a.otherRef(row):
		return Mismatched, fmt.Sprintf("A second success beside %s: the money may have moved twice.", a.ref)
	case a.resolvedBy != attempt.FromReport || a.resolvedAt.Before(j.CreatedAt):
		return Matched, ""
	case a.reason == attempt.Corrected:
		return Mismatched, detailCorrected
	}
	return Matched, detailResolved
}

func (a *ours) judgeSequel(row *report.Row, amount money.Money) (Class, string) {
	switch {
	case a.shows(row):
		return Matched, ""
	case disputed(row) && amount.Currency == "":
		return Mismatched, "The reversal is stated only in the settlement currency, so it was not applied. Export the customer-facing amount and currency too."
	}
	return Mismatched, fmt.Sprintf("The report shows a reversal that the attempt, which is %s (%s) for %s, does not have.", a.status, a.reason, a.amount)
}

func (a *ours) agreesWith(row *report.Row) bool {
	amount := a.stated(row)
	return (amount.Currency == "" || amount == a.amount) && !a.otherRef(row)
}

func (a *ours) otherRef(row *report.Row) bool {
	return a.ref != "" && row.ProviderRef != "" && !sameID(row.ProviderRef, a.ref)
}

// disputed reports whether the row names a reversal, with a sum of its own.
func disputed(row *report.Row) bool {
	return row.Sequel == report.Reversed || row.Sequel == report.Restored || row.Sequel == report.ReversedAgain
}

// shows reports whether the attempt already reflects the row's sequel.
func (a *ours) shows(row *report.Row) bool {
	known := a.reversal(row.ReversalID)
	switch row.Sequel {
	case report.Restored:
		return !known.UndoneAt.IsZero()
	case report.ReversedAgain:
		return a.hasReversal(known.ID + adyen.SecondChargeback)
	default:
		return a.neverBooked(row) || known.ID != "" || a.status == attempt.Succeeded && a.heldMinor() == 0 && !a.otherRef(row)
	}
}

// reversal is the zero Reversal if the attempt has none with this id.
func (a *ours) reversal(id string) attempt.Reversal {
	if i := slices.IndexFunc(a.reversals, func(r attempt.Reversal) bool { return sameID(id, r.ID) }); i >= 0 {
		return a.reversals[i]
	}
	return attempt.Reversal{}
}

func (a *ours) hasReversal(id string) bool { return a.reversal(id).ID != "" }

func (a *ours) heldMinor() int64 {
	whole := attempt.Attempt{Terms: attempt.Terms{Amount: a.amount}, Visible: attempt.Visible{Status: a.status, Reversals: a.reversals}}
	return whole.HeldMinor()
}

// sameID allows for a spreadsheet that took an id for a number: it drops leading
// zeros and keeps 15 digits. That must not look like a second charge.
func sameID(listed, known string) bool {
	if listed == known {
		return true
	}
	if listed == "" || strings.Trim(known, "0123456789") != "" {
		return false
	}
	const kept = 15
	known = strings.TrimLeft(known, "0")
	return listed == known || len(known) > kept && listed == known[:kept]+strings.Repeat("0", len(known)-kept)
}
