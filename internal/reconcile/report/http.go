package report

import (
	"payonce/internal/attempt"
	"payonce/internal/config"
)

var httpLayout = layout{
	format: HTTP, provider: config.HTTP, title: "the http protocol's report",
	columns: map[field][]string{
		fKey: {"key"}, fRef: {"id"}, fType: {"status"}, fAmount: {"amount"}, fCurrency: {"currency"},
		fFee: {"fee"}, fDate: {"date"}, fPayout: {"payout", "payout_id"},
	},
	required: [][]field{{fKey}, {fRef}, {fType}, {fAmount}, {fCurrency}},
	read:     readHTTP,
}

func readHTTP(c *cells) Row {
	row := Row{Subject: Operation, AttemptID: c.attemptID(fKey), ProviderRef: c.ref(fRef)}
	switch word(c.text(fType)) {
	case "succeeded":
		row.Finding, row.Amount = attempt.FoundSucceeded, c.required(fAmount, fCurrency)
		if row.Amount.Minor < 0 {
			row.Subject, row.Amount = Refund, unsigned(row.Amount)
		}
		row.Settlement = Settlement{Fee: c.money(fFee, fCurrency), PayoutID: c.ref(fPayout)}
		return row
	case "declined":
		row.Finding = attempt.FoundDeclined
	case "processing":
		row.Finding = attempt.FoundProcessing
	case "fenced":
		row.Finding = attempt.FoundFenced
	case "fee":
		return Row{Subject: Fee, Amount: c.shown(fAmount, fCurrency)}
	case "payout":
		return Row{Subject: Payout, ProviderRef: row.ProviderRef, Amount: c.shown(fAmount, fCurrency)}
	default:
		c.fail(fType, "is not succeeded, declined, processing, fenced, fee or payout")
	}
	row.Amount = ifStated(c.money(fAmount, fCurrency))
	return row
}
