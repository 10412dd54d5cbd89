package store_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/provider"
	"payonce/internal/store"
)

func (d *desk) webhook(from string, id attempt.ID, e attempt.Evidence) {
	d.t.Helper()
	require.NoError(d.t, d.Notice(d.t.Context(), d.acme, from, attempt.FromWebhook, []provider.Notice{{AttemptID: id, Evidence: e}}))
}

func (d *desk) openCases() []store.Case {
	d.t.Helper()
	page, err := d.ListCases(d.t.Context(), d.acme, store.CaseFilter{Status: store.CaseOpen}, store.Paging{})
	require.NoError(d.t, err)
	return page.Items
}

func TestEvidenceThatNamesOnlyTheProvidersIDWaitsForIt(t *testing.T) {
	d := newDesk(t)
	id := d.pay("key")
	chargeback := provider.Notice{Evidence: attempt.Evidence{
		Finding: attempt.FoundSucceeded, ProviderRef: "ch_" + string(id), Reversals: []attempt.Reversal{{ID: "dp_1", Minor: 42}},
	}}
	require.NoError(t, d.Notice(t.Context(), d.acme, "bank", attempt.FromWebhook, []provider.Notice{chargeback, chargeback}))
	require.Equal(t, attempt.Pending, d.get(id).Status)
	d.succeed(id)
	require.Len(t, d.get(id).Reversals, 1)
}

func TestOneProvidersWordDoesNotSettleAnothersAttempt(t *testing.T) {
	d := newDesk(t)
	id := d.pay("key")
	notices := []provider.Notice{{AttemptID: id, Evidence: attempt.Evidence{Finding: attempt.FoundSucceeded}}}
	require.NoError(t, d.Notice(t.Context(), d.acme, "rare", attempt.FromWebhook, notices))
	require.NoError(t, d.Notice(t.Context(), d.stranger.Tenant, "bank", attempt.FromWebhook, notices))
	require.Equal(t, attempt.Pending, d.get(id).Status)
}

func TestAChargebackCountsFromAnotherNameForTheSameAccount(t *testing.T) {
	d := newDesk(t)
	id := d.pay("key")
	d.succeed(id)
	chargeback := attempt.Evidence{
		Finding: attempt.FoundSucceeded, ProviderRef: "ch_" + string(id), Reversals: []attempt.Reversal{{ID: "dp_1", Minor: 42}},
	}
	d.webhook("rare", "", chargeback)
	require.Empty(t, d.get(id).Reversals)
	d.webhook("twin", "", chargeback)
	require.Len(t, d.get(id).Reversals, 1)
}

func TestARefundThatIsKnownToHaveExecutedIsNotSent(t *testing.T) {
	d := newDesk(t)
	payment := d.pay("payment")
	d.succeed(payment)
	d.webhook("bank", attempt.NewID(d.acme.Salt, "refund"), attempt.Evidence{Finding: attempt.FoundSucceeded, ProviderRef: "re_1"})
	refund := d.get(d.pay("refund", func(r *attempt.Request) {
		r.Kind, r.PaymentID, r.Reference = attempt.Refund, payment, "INV-payment"
	}))
	require.Equal(t, attempt.Succeeded, refund.Status)
	require.Zero(t, refund.Sends)
	require.EqualValues(t, 1042, d.get(payment).RefundedMinor)
	require.Empty(t, d.openCases())
}

func TestTheSuccessOfAChargeThatWeLackOpensACaseEvenAfterADismissal(t *testing.T) {
	d := newDesk(t)
	for _, key := range []string{"dismissed", "open"} {
		d.webhook("bank", attempt.NewID(d.acme.Salt, key), attempt.Evidence{Finding: attempt.FoundProcessing})
		if key == "dismissed" {
			d.exec(`UPDATE cases SET closed_at = now()`)
		}
		d.webhook("bank", attempt.NewID(d.acme.Salt, key), attempt.Evidence{Finding: attempt.FoundSucceeded})
	}
	cases := d.openCases()
	require.Len(t, cases, 2)
	for _, c := range cases {
		require.Contains(t, c.Summary, "is succeeded")
	}
}
