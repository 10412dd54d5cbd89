package report

import (
	"cmp"
	"fmt"
	"strings"

	"payonce/internal/attempt"
	"payonce/internal/config"
)

// stripeKey is the metadata key under which the adapter sends the attempt's id.
const stripeKey = "payonce_attempt"

var stripeItemized = layout{
	format: StripeItemized, provider: config.Stripe, title: "Stripe's itemized report",
	columns: map[field][]string{
		fKey: {"payment_metadata[" + stripeKey + "]"}, fRefundKey: {"refund_metadata[" + stripeKey + "]"},
		fRef: {"payment_intent_id"}, fSource: {"source_id"}, fCharge: {"charge_id"},
		fType: {"reporting_category"}, fMethod: {"payment_method_type"}, fDate: {"created_utc", "created"},
		fAmount: {"gross"}, fCurrency: {"currency"}, fFee: {"fee"}, fNet: {"net"},
		fOwnAmount: {"customer_facing_amount"}, fOwnCurrency: {"customer_facing_currency"},
		fPayout: {"automatic_payout_id"},
	},
	required: [][]field{{fRef, fKey}, {fType}, {fAmount}, {fCurrency}},
	read:     readStripeTransaction,
}

var stripeBalance = layout{
	format: StripeBalance, provider: config.Stripe, title: "Stripe's balance export",
	columns: map[field][]string{
		fKey: {stripeKey + " (metadata)"}, fRefundKey: {stripeKey + " (metadata)"},
		fRef: {"PaymentIntent ID"}, fSource: {"Source"}, fType: {"Type"}, fDate: {"Created (UTC)", "Created"},
		fAmount: {"Amount"}, fCurrency: {"Currency"}, fFee: {"Fee", "Fees"}, fNet: {"Net"},
		fOwnAmount: {"Customer Facing Amount"}, fOwnCurrency: {"Customer Facing Currency"},
		fPayout: {"Transfer"},
	},
	required: [][]field{{fSource}, {fType}, {fAmount}, {fCurrency}},
	read:     readStripeTransaction,
}

var stripePayments = layout{
	format: StripePayments, provider: config.Stripe, title: "Stripe's payments export",
	columns: map[field][]string{
		fKey: {stripeKey + " (metadata)"}, fRef: {"PaymentIntent ID"}, fCharge: {"id"},
		fType: {"Status"}, fCaptured: {"Captured"}, fDate: {"Created date (UTC)", "Created (UTC)", "Created date", "Created"},
		fAmount: {"Amount"}, fCurrency: {"Currency"}, fFee: {"Fee"},
		fNet: {"Converted Amount"}, fNetCurrency: {"Converted Currency"}, fPayout: {"Transfer"},
	},
	required: [][]field{{fRef, fKey}, {fType}, {fAmount}, {fCurrency}},
	read:     readStripePayment,
}

// stripeReach says how much a missing row means. A report with payout ids may have been cut by payout.
func stripeReach(h *header) (lagDays int, blind string) {
	if h.has(fPayout) {
		lagDays = payoutLagDays
	}
	if !h.has(fRef) && !h.has(fKey) {
		blind = fmt.Sprintf("The file names payments by charge id only, which payonce does not keep, so none can be matched. "+
			"Export it with the column %q, or use the itemized report.", h.column(fKey))
	}
	return lagDays, blind
}

// readStripeTransaction reads a balance transaction, by its reporting category or its type.
func readStripeTransaction(c *cells) Row {
	source := c.ref(fSource)
	payment := Row{Subject: Payment, AttemptID: c.attemptID(fKey), ProviderRef: c.ref(fRef), Finding: attempt.FoundSucceeded}
	// A refund's row also carries its payment's metadata and intent, which are not the refund's.
	refund := Row{Subject: Refund, AttemptID: c.attemptID(fRefundKey), ProviderRef: source, Finding: attempt.FoundSucceeded}
	disputed := strings.HasPrefix(source, "du_") || strings.HasPrefix(source, "dp_")

	var row Row
	switch kind := word(c.text(fType)); {
	case kind == "charge" || kind == "payment":
		row = payment
		row.Proof, row.Settlement = stripeProof(c, kind, source), stripeSettlement(c)
	case kind == "chargefailure" || kind == "paymentfailurerefund":
		row = payment
		row.Finding = attempt.FoundDeclined
	case kind == "refund" || kind == "paymentrefund":
		row = refund
		row.Proof, row.Settlement = Unsure, stripeSettlement(c) // a refund is booked while it is pending
	case kind == "refundfailure":
		row = refund
		row.Finding = attempt.FoundBounced
	case kind == "dispute" || kind == "disputereversal" || disputed && (kind == "adjustment" || kind == "paymentreversal"):
		row = payment
		switch gross := c.required(fAmount, fCurrency); {
		case gross.Minor == 0:
			return Row{Subject: Fee, ProviderRef: source, Amount: c.shown(fNet, fCurrency)}
		case kind == "disputereversal" || kind != "dispute" && gross.Minor > 0:
			row.Sequel, row.ReversalID = Restored, c.reversalID(fSource)
		default:
			row.Sequel, row.ReversalID = Reversed, c.reversalID(fSource)
		}
	default:
		return Row{Subject: stripeSubject(kind), ProviderRef: source, Amount: c.shown(fAmount, fCurrency)}
	}
	if c.text(fOwnAmount) != "" && c.text(fOwnCurrency) != "" {
		row.Amount = unsigned(c.money(fOwnAmount, fOwnCurrency))
	} else {
		row.Amount, row.Converted = unsigned(c.required(fAmount, fCurrency)), true
	}
	if row.ProviderRef == "" {
		row.Alias = cmp.Or(c.ref(fCharge), source)
	}
	return row
}

func stripeSubject(kind string) Subject {
	switch {
	case strings.HasSuffix(kind, "fee") || kind == "networkcost" || kind == "tax":
		return Fee
	case strings.HasPrefix(kind, "payout"):
		return Payout
	}
	return Other
}

// stripeProof tells a card's charge from a bank debit, which enters the balance while it is pending.
func stripeProof(c *cells, kind, source string) Proof {
	method, charge := word(c.text(fMethod)), cmp.Or(c.text(fCharge), source)
	switch {
	case strings.HasSuffix(method, "debit") || strings.HasSuffix(method, "bankaccount"):
		return Provisional
	case method == "card":
		return Final
	case kind == "payment" || strings.HasPrefix(charge, "py_"):
		return Provisional
	case strings.HasPrefix(charge, "ch_"):
		return Final
	}
	return Unsure
}

func stripeSettlement(c *cells) Settlement {
	s := Settlement{Fee: c.money(fFee, fCurrency), Net: c.money(fNet, fCurrency), PayoutID: c.ref(fPayout)}
	if s.Net.Currency == "" && s.Fee.Currency != "" {
		s.Net = plus(c.required(fAmount, fCurrency), negated(s.Fee))
	}
	return s
}

// readStripePayment reads a charge. A failed one is no evidence, as its intent may have others.
func readStripePayment(c *cells) Row {
	row := Row{AttemptID: c.attemptID(fKey), ProviderRef: c.ref(fRef), Alias: c.ref(fCharge)}
	kind := word(c.text(fType))
	paid := kind == "paid" || kind == "succeeded" || kind == "refunded" || kind == "partiallyrefunded" || strings.HasPrefix(kind, "dispute")
	if !paid || strings.EqualFold(c.text(fCaptured), "false") {
		row.Amount = c.shown(fAmount, fCurrency)
		return row
	}
	row.Subject, row.Finding, row.Amount = Payment, attempt.FoundSucceeded, unsigned(c.required(fAmount, fCurrency))
	row.Settlement.PayoutID = c.ref(fPayout)
	if c.text(fNetCurrency) != "" { // the fee is in the converted currency
		row.Settlement.Fee = c.money(fFee, fNetCurrency)
		if converted := c.money(fNet, fNetCurrency); converted.Currency != "" && row.Settlement.Fee.Currency != "" {
			row.Settlement.Net = plus(converted, negated(row.Settlement.Fee))
		}
	}
	return row
}
