package main

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	"payonce/faults/check"
	"payonce/internal/attempt"
	"payonce/internal/provider/adyen/adyentest"
	"payonce/internal/provider/stripe/stripetest"
)

func openStripe(n *network) (*bank, error) {
	fake := stripetest.New(stripetest.Options{OnWebhook: func(hook stripetest.Webhook) {
		// Outcomes are left out: a lookup must find those anyway.
		n.webhook(hook.Attempt, news(false, hook.Type == "charge.dispute.funds_withdrawn" || hook.Type == "refund.failed"), hook.Header(), hook.Body)
	}})
	n.bank = fake
	return &bank{
		network: n, abilities: check.Provider{LooksUp: true, FencesPayments: true},
		customer: "cus_1", pays: "pm_card_visa", declined: stripetest.Declined, slow: stripetest.DebitSlowPay,
		settings: fmt.Sprintf("type: stripe, account: %s, token: %s, webhook_secrets: [%s]", stripetest.Account, stripetest.Token, stripetest.WebhookSecret),
		settle:   func() {}, // its slow payments settle when they are read
		reverse: func(id string) {
			for _, paid := range fake.Executions(id) {
				if paid.Kind == stripetest.Refund {
					_ = fake.SettleRefund(paid.ID, false)
				} else {
					_, _ = fake.Dispute(paid.ID, paid.Amount, time.Now())
				}
			}
		},
		ledger: func() map[string]check.Booking {
			ledger := map[string]check.Booking{}
			for _, m := range fake.Ledger() {
				booked := ledger[m.Attempt]
				if m.Kind == stripetest.Charge || m.Kind == stripetest.Refund {
					booked.Charges, booked.AmountMinor, booked.Executed = booked.Charges+1, m.Amount, true
				} else {
					booked.ReversedMinor += m.Amount
				}
				ledger[m.Attempt] = booked
			}
			return ledger
		},
	}, nil
}

func openAdyen(n *network) (*bank, error) {
	fake := adyentest.New(adyentest.Options{SettleRefunds: true, OnWebhook: func(id attempt.ID, body []byte) {
		reversal := bytes.Contains(body, []byte(`"CHARGEBACK"`)) || bytes.Contains(body, []byte(`"REFUND_FAILED"`))
		n.webhook(string(id), news(true, reversal), nil, body)
	}})
	n.bank = fake
	return &bank{
		network:  n,
		customer: adyentest.Customer, pays: adyentest.TokenAuthorised, declined: adyentest.TokenRefused, slow: adyentest.TokenReceived,
		settings: fmt.Sprintf("type: adyen, account: %s, token: %s, webhook_secrets: [%q]", adyentest.Account, adyentest.APIKey, adyentest.HMACKey),
		reverse:  func(id string) { _ = fake.Reverse(attempt.ID(id)) },
		settle: func() {
			for id, entries := range fake.Ledger() {
				if entries[0].State == adyentest.Undecided {
					_ = fake.Settle(id)
				}
			}
		},
		ledger: func() map[string]check.Booking {
			ledger := map[string]check.Booking{}
			for id, entries := range fake.Ledger() {
				booked := check.Booking{AmountMinor: entries[0].Amount.Value, Executed: true}
				for _, e := range entries {
					if e.Moved() {
						booked.Charges++
					}
					if e.State == adyentest.Reversed {
						booked.ReversedMinor += e.Amount.Value
					}
				}
				ledger[string(id)] = booked
			}
			return ledger
		},
		report: func() []byte { return adyenReport(fake) },
	}, nil
}

// adyenReport is a settlement details report of the payments and refunds that moved money.
func adyenReport(fake *adyentest.Fake) []byte {
	report := []byte("Psp Reference,Merchant Reference,Type,Modification Reference,Modification Merchant Reference," +
		"Gross Currency,Gross Debit (GC),Gross Credit (GC)\n")
	for id, entries := range fake.Ledger() {
		for _, e := range entries {
			amount := fmt.Sprintf("%d.%02d", e.Amount.Value/100, e.Amount.Value%100)
			switch {
			case !e.Moved():
			case e.Kind == attempt.Refund:
				report = fmt.Appendf(report, ",,Refunded,%s,%s,EUR,%s,\n", e.PSPReference, strings.ToUpper(string(id)), amount)
			default:
				report = fmt.Appendf(report, "%s,%s,Settled,,,EUR,,%s\n", e.PSPReference, id, amount)
			}
		}
	}
	return report
}
