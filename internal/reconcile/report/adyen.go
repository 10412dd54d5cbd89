package report

import (
	"cmp"

	"payonce/internal/attempt"
	"payonce/internal/config"
	"payonce/internal/money"
)

var adyenSettlement = layout{
	format: AdyenSettlement, provider: config.Adyen, title: "Adyen's settlement details report",
	columns: map[field][]string{
		fKey: {"Merchant Reference"}, fRefundKey: {"Modification Merchant Reference"},
		fRef: {"Psp Reference"}, fSource: {"Modification Reference"},
		fType: {"Type"}, fDate: {"Creation Date"}, fZone: {"TimeZone"},
		fAmount: {"Gross Credit (GC)"}, fDebit: {"Gross Debit (GC)"}, fCurrency: {"Gross Currency"},
		fNet: {"Net Credit (NC)"}, fNetDebit: {"Net Debit (NC)"}, fNetCurrency: {"Net Currency"},
		fFee: {"Commission (NC)"}, fMarkup: {"Markup (NC)"}, fSchemeFees: {"Scheme Fees (NC)"}, fInterchange: {"Interchange (NC)"},
		fPayout: {"Batch Number"},
	},
	required: [][]field{{fRef}, {fKey}, {fType}, {fAmount}, {fDebit}, {fCurrency}},
	lagDays:  payoutLagDays,
	read:     readAdyen,
}

var adyenAccounting = layout{
	format: AdyenAccounting, provider: config.Adyen, title: "Adyen's payment accounting report",
	columns: map[field][]string{
		fKey: {"Merchant Reference"}, fRefundKey: {"Modification Merchant Reference"},
		fRef: {"Psp Reference"}, fSource: {"Modification Psp Reference"},
		fType: {"Record Type"}, fDate: {"Booking Date"}, fZone: {"TimeZone"},
		fAmount: {"Captured (PC)"}, fAuthorised: {"Authorised (PC)"}, fCurrency: {"Payment Currency"},
		fNet: {"Payable (SC)"}, fNetCurrency: {"Settlement Currency"},
		fFee: {"Commission (SC)"}, fMarkup: {"Markup (SC)"}, fSchemeFees: {"Scheme Fees (SC)"}, fInterchange: {"Interchange (SC)"},
	},
	required: [][]field{{fRef}, {fKey}, {fType}, {fAmount}, {fAuthorised}, {fCurrency}},
	read:     readAdyen,
}

// readAdyen reads both reports, which share their row types.
func readAdyen(c *cells) Row {
	row := Row{Subject: Payment, AttemptID: c.attemptID(fKey), ProviderRef: c.ref(fRef), Finding: attempt.FoundSucceeded}
	refund := func() Row { // Psp Reference and Merchant Reference are its payment's
		return Row{Subject: Refund, AttemptID: c.attemptID(fRefundKey), ProviderRef: c.ref(fSource), Finding: attempt.FoundSucceeded}
	}
	switch kind := word(c.text(fType)); kind {
	case "authorised", "sentforsettle":
		row.Amount = adyenGross(c)
	case "settled", "settledbulk", "settledexternally", "settledexternallywithinfo":
		row.Amount, row.Settlement = adyenGross(c), adyenSettled(c)
	case "refused", "error":
		row.Finding = attempt.FoundDeclined
	case "cancelled", "expired":
		row.Sequel = Voided
	case "capturefailed", "settledreversed":
		row.Sequel = Undone
	case "secondchargeback":
		row.Sequel, row.ReversalID, row.Amount = ReversedAgain, c.reversalID(fSource), adyenGross(c)
	case "chargeback", "chargebackexternally", "chargebackexternallywithinfo":
		row.Sequel, row.ReversalID, row.Amount = Reversed, c.reversalID(fSource), adyenGross(c)
	case "chargebackreversed", "chargebackreversedexternallywithinfo":
		row.Sequel, row.ReversalID, row.Amount = Restored, c.reversalID(fSource), adyenGross(c)
	case "sentforrefund":
		row = refund()
		row.Amount = adyenGross(c)
	case "refunded", "refundedbulk", "refundedexternally", "refundedexternallywithinfo":
		row = refund()
		row.Amount, row.Settlement = adyenGross(c), adyenSettled(c)
	case "refundfailed", "refundedreversed":
		row = refund()
		row.Sequel = Undone
	default:
		row.Subject, row.Finding = adyenSubjects[kind], ""
		row.Amount = plus(c.shown(fNet, fNetCurrency), negated(c.shown(fNetDebit, fNetCurrency)))
	}
	if row.Sequel == Undone || row.Sequel == Voided { // the whole amount cannot come back twice, so any id serves
		row.ReversalID = cmp.Or(c.ref(fSource), row.ProviderRef, string(row.AttemptID))
	}
	return row
}

var adyenSubjects = map[string]Subject{
	"fee": Fee, "invoicededuction": Fee, "misccosts": Fee, "paymentcost": Fee, "settlecost": Fee,
	"merchantpayout": Payout,
}

// adyenGross takes whichever of the columns holds the row's sum in the payment's currency.
func adyenGross(c *cells) money.Money {
	for _, f := range [...]field{fAmount, fDebit, fAuthorised} {
		if sum := ifStated(c.money(f, fCurrency)); sum.Currency != "" {
			return sum
		}
	}
	return c.required(fAmount, fCurrency)
}

func adyenSettled(c *cells) Settlement {
	s := Settlement{
		Net:      plus(c.money(fNet, fNetCurrency), negated(c.money(fNetDebit, fNetCurrency))),
		PayoutID: c.ref(fPayout),
	}
	if c.has(fFee) || c.has(fMarkup) { // with the columns there, empty cells mean no fee
		s.Fee.Currency = s.Net.Currency
	}
	for _, f := range [...]field{fFee, fMarkup, fSchemeFees, fInterchange} {
		s.Fee = plus(s.Fee, c.money(f, fNetCurrency))
	}
	return s
}
