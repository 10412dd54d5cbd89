// Package report reads providers' CSV reports, also as spreadsheets save them.
// Survey reads a whole file to learn how it spells numbers and dates; a Reader then gives its rows.
package report

import (
	"errors"
	"fmt"
	"time"
	_ "time/tzdata" // time_zone must work in an image without zone files

	"payonce/internal/attempt"
	"payonce/internal/money"
)

// Format is a report's layout.
type Format string

// The formats.
const (
	HTTP            Format = "http"
	StripeItemized  Format = "stripe_itemized"
	StripeBalance   Format = "stripe_balance"
	StripePayments  Format = "stripe_payments"
	AdyenSettlement Format = "adyen_settlement_details"
	AdyenAccounting Format = "adyen_payment_accounting"
)

// Decimal is the mark before a number's fraction.
type Decimal string

// The decimal marks.
const (
	Point Decimal = "point"
	Comma Decimal = "comma"
)

// DateOrder is how to read a date such as 01/02/2026.
type DateOrder string

// The date orders.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
)

// Hints settle what a file may leave open. Each may be empty.
type Hints struct {
	Decimal   Decimal   `json:"decimal,omitzero"`
	DateOrder DateOrder `json:"date_order,omitzero"`
	TimeZone  string    `json:"time_zone,omitzero"` // of times that name none; UTC if empty
}

// Location is the zone that TimeZone names.
func (h Hints) Location() (*time.Location, error) {
	if h.TimeZone == "Local" { // would differ between instances
		return nil, errors.New("unknown time zone Local")
	}
	return time.LoadLocation(h.TimeZone)
}

// Subject is what a row is about.
type Subject int

// The subjects.
const (
	Other     Subject = iota // says nothing about an attempt's outcome
	Payment                  // a payment's outcome or reversal
	Refund                   // a refund's outcome or reversal
	Operation                // a payment or a refund: the report does not say
	Fee
	Payout
)

// Proof is how far a row that books money proves a success.
type Proof int

// The kinds of proof.
const (
	Final       Proof = iota
	Provisional       // a bank debit, which the provider books while it may still fail
	Unsure            // the report does not say whether it is one
)

// Sequel is something that befell an operation after it was booked.
type Sequel int

// The sequels.
const (
	NoSequel      Sequel = iota
	Reversed             // Amount came back
	Undone               // all of it came back
	Voided               // all of it came back, unless the provider had declined it anyway
	Restored             // a reversal was itself reversed
	ReversedAgain        // a reversal that had been restored was made again, under the same id
)

// Row is one line of a report.
type Row struct {
	Line    int    // from 1
	Problem string // set if the row could not be read; names the column
	Type    string // as the report spells it
	Subject Subject
	At      time.Time // zero if not stated

	AttemptID   attempt.ID // where the row carries an id of our form
	ProviderRef string     // the provider's id of the payment or refund
	Alias       string     // another id of it, to show where ProviderRef is empty
	Finding     attempt.Finding
	Proof       Proof
	Sequel      Sequel
	ReversalID  string      // the same as in the provider's webhook, so that it counts once
	Amount      money.Money // unsigned for a payment or refund; zero if not stated
	Converted   bool        // Amount is in the settlement currency, which may not be the operation's

	Settlement Settlement
}

// Settlement is what the provider kept and paid out. A sum without a currency is not stated.
type Settlement struct {
	Fee, Net money.Money
	PayoutID string
}

// Error is a fault in the file that reading it again will not cure.
type Error struct {
	Line   int    // zero for the file as a whole
	Column string // empty for the row as a whole
	Detail string
}

func (e *Error) Error() string {
	switch {
	case e.Line == 0:
		return e.Detail
	case e.Column == "":
		return fmt.Sprintf("row %d: %s", e.Line, e.Detail)
	}
	return fmt.Sprintf("row %d, column %q: %s", e.Line, e.Column, e.Detail)
}
