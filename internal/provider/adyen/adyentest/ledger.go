package adyentest

import (
	"fmt"

	"payonce/internal/attempt"
)

// Amount is a sum in Adyen's minor units.
type Amount struct {
	Currency string `json:"currency"`
	Value    int64  `json:"value"`
}

// State is how an operation stands.
type State string

// The states. Money moved for the last two.
const (
	Undecided State = "undecided"
	Refused   State = "refused"
	Succeeded State = "succeeded"
	Reversed  State = "reversed"
)

// Entry is one executed request. A correct client never has two under one id.
type Entry struct {
	ID           attempt.ID // the merchant reference, in lower case
	Kind         attempt.Kind
	PSPReference string
	Amount       Amount
	State        State
}

// Moved reports whether money moved, even if it came back later.
func (e Entry) Moved() bool { return e.State == Succeeded || e.State == Reversed }

type operation struct {
	Entry
	reference string     // as sent
	payment   *operation // of a refund
	refunded  int64      // of a payment
}

// Ledger lists every executed request, by id.
func (f *Fake) Ledger() map[attempt.ID][]Entry {
	ledger := map[attempt.ID][]Entry{}
	f.locked(func() {
		for id, ops := range f.byID {
			for _, op := range ops {
				ledger[id] = append(ledger[id], op.Entry)
			}
		}
	})
	return ledger
}

// Charges counts the times that money moved for this payment or refund.
func (f *Fake) Charges(id attempt.ID) int {
	times, _ := f.Moved(id)
	return times
}

// Moved counts the times that money moved for this payment or refund, and sums it in Adyen's units.
func (f *Fake) Moved(id attempt.ID) (times int, value int64) {
	f.locked(func() {
		for _, op := range f.byID[id] {
			if op.Moved() {
				times, value = times+1, value+op.Amount.Value
			}
		}
	})
	return times, value
}

// Settle lets an undecided payment or refund succeed. A refund of more than is left is refused.
func (f *Fake) Settle(id attempt.ID) error {
	return f.change(id, Undecided, func(op *operation) { f.decide(op, true) })
}

// Refuse declines an undecided payment or refund.
func (f *Fake) Refuse(id attempt.ID) error {
	return f.change(id, Undecided, func(op *operation) { f.decide(op, false) })
}

// Reverse charges back the whole of a succeeded payment, or bounces a succeeded refund.
func (f *Fake) Reverse(id attempt.ID) error {
	return f.change(id, Succeeded, func(op *operation) {
		op.State = Reversed
		if op.payment != nil {
			op.payment.refunded -= op.Amount.Value
			f.raise(op.ID, op.event("REFUND_FAILED", true))
			return
		}
		chargeback := op.event("CHARGEBACK", true)
		chargeback.PSPReference, chargeback.OriginalReference = f.newPSPReference(), op.PSPReference
		f.raise(op.ID, chargeback)
	})
}

func (f *Fake) change(id attempt.ID, from State, apply func(*operation)) error {
	err := fmt.Errorf("adyentest: %s has no %s operation", id, from)
	f.locked(func() {
		for _, op := range f.byID[id] {
			if op.State == from {
				apply(op)
				err = nil
			}
		}
	})
	return err
}

func (f *Fake) open(req request, payment *operation) *operation {
	op := &operation{
		Entry:     Entry{ID: idOf(req.Reference), Kind: attempt.Payment, PSPReference: f.newPSPReference(), Amount: req.Amount, State: Undecided},
		reference: req.Reference,
		payment:   payment,
	}
	if payment != nil {
		op.Kind = attempt.Refund
	}
	f.byID[op.ID] = append(f.byID[op.ID], op)
	f.byPSP[op.PSPReference] = op
	return op
}

func (f *Fake) decide(op *operation, success bool) {
	code := "AUTHORISATION"
	if paid := op.payment; paid != nil {
		code = "REFUND"
		success = success && paid.State == Succeeded && paid.Amount.Currency == op.Amount.Currency &&
			op.Amount.Value <= paid.Amount.Value-paid.refunded
		if success {
			paid.refunded += op.Amount.Value
		}
	}
	op.State = Refused
	if success {
		op.State = Succeeded
	}
	f.raise(op.ID, op.event(code, success))
}

func (op *operation) event(code string, success bool) Event {
	e := Event{Code: code, Success: success, PSPReference: op.PSPReference, MerchantReference: op.reference, Amount: op.Amount}
	if op.payment != nil {
		e.OriginalReference = op.payment.PSPReference
	}
	return e
}
