package adyen

import (
	"cmp"

	"payonce/internal/attempt"
	"payonce/internal/money"
	"payonce/internal/provider"
)

// notice says what the item means for money, if anything. The event code is read
// first: on REFUND_FAILED, success "true" means that the failure took place.
func (it item) notice() (provider.Notice, bool) {
	done := it.Success == "true"
	switch it.EventCode {
	case "AUTHORISATION":
		return it.outcome(it.payment())
	case "OFFER_CLOSED":
		n := it.payment()
		n.Evidence.Finding, n.Evidence.Code = attempt.FoundDeclined, it.EventCode
		return n, done
	case "CAPTURE_FAILED":
		return it.reversal(it.payment(), it.statedOrAll()), true
	case "CANCELLATION", "TECHNICAL_CANCEL", "CANCEL_OR_REFUND", "EXPIRE":
		return it.reversal(it.payment(), it.statedOrAll()), done
	case "CHARGEBACK":
		return it.reversal(it.payment(), it.Amount.money()), done && it.Amount.Value != 0
	case "CHARGEBACK_REVERSED":
		return it.givenBack(), done && it.Amount.Value != 0
	case "SECOND_CHARGEBACK":
		// It follows a chargeback that was given back, under the same pspReference.
		n := it.givenBack()
		n.Evidence.Reversals = []attempt.Reversal{{ID: it.PSPReference + SecondChargeback, Minor: n.Evidence.Undone[0].Minor}}
		return n, done && it.Amount.Value != 0
	case "REFUND":
		n, known := it.refund()
		n, decided := it.outcome(n)
		return n, known && decided
	case "REFUND_FAILED", "REFUNDED_REVERSED":
		n, known := it.refund()
		return it.reversal(n, it.statedOrAll()), known && (done || it.EventCode == "REFUND_FAILED")
	}
	return provider.Notice{}, false
}

// isModification reports whether pspReference is the event's own, not the payment's.
func (it item) isModification() bool {
	return it.OriginalReference != "" && it.OriginalReference != it.PSPReference
}

// payment addresses the payment that the event concerns.
func (it item) payment() provider.Notice {
	ref := it.PSPReference
	if it.EventCode != "AUTHORISATION" {
		ref = cmp.Or(it.OriginalReference, ref)
	}
	return provider.Notice{
		AttemptID: attemptOf(it.MerchantReference, attempt.Payment),
		Evidence:  attempt.Evidence{ProviderRef: ref},
	}
}

// refund addresses the refund. It reports false where that could reach the payment instead.
func (it item) refund() (provider.Notice, bool) {
	n := provider.Notice{AttemptID: attemptOf(it.MerchantReference, attempt.Refund)}
	if it.isModification() {
		n.Evidence.ProviderRef = it.PSPReference
	}
	return n, n.AttemptID != "" || it.isModification()
}

func (it item) outcome(n provider.Notice) (provider.Notice, bool) {
	switch it.Success {
	case "true":
		n.Evidence.Finding, n.Evidence.Amount = attempt.FoundSucceeded, it.Amount.money()
	case "false":
		n.Evidence.Finding, n.Evidence.Amount = attempt.FoundDeclined, it.Amount.ifStated()
	default:
		return n, false
	}
	return n, true
}

// reversal implies the success before it, so the order of arrival does not matter.
// It is left undated, which means now, because eventDate is not signed.
func (it item) reversal(n provider.Notice, sum money.Money) provider.Notice {
	n.Evidence.Finding, n.Evidence.Code = attempt.FoundSucceeded, it.EventCode
	n.Evidence.Reversals = []attempt.Reversal{{ID: it.PSPReference, Minor: sum.Minor}}
	n.Evidence.ReversalCurrency = sum.Currency
	return n
}

// SecondChargeback is added to a dispute's reference to name its second reversal.
const SecondChargeback = "-2"

// givenBack undoes the dispute's first chargeback.
func (it item) givenBack() provider.Notice {
	n := it.reversal(it.payment(), it.Amount.money())
	n.Evidence.Undone, n.Evidence.Reversals = n.Evidence.Reversals, nil
	return n
}

// statedOrAll serves events that undo a whole operation and so need not state a sum.
// A reversal is capped at its attempt's amount.
func (it item) statedOrAll() money.Money {
	sum := it.Amount.money()
	if it.Amount.Value == 0 {
		sum.Minor = money.MaxMinor
	}
	return sum
}
