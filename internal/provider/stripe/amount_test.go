package stripe_test

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/money"
	"payonce/internal/provider"
)

func TestAmountsTakeStripesUnitsAndMatchOnTheWayBack(t *testing.T) {
	for sum, wire := range map[money.Money]int64{
		{Minor: 900, Currency: "ISK"}:   90000,
		{Minor: 300, Currency: "JPY"}:   300,
		{Minor: 745, Currency: "EUR"}:   745,
		{Minor: 50000, Currency: "MGA"}: 500,
		{Minor: 5120, Currency: "KWD"}:  5120,
		{Minor: 17550, Currency: "HUF"}: 17550,
		{Minor: 990, Currency: "CLP"}:   990,
	} {
		t.Run(sum.String(), func(t *testing.T) {
			r := newRig(t)
			op := r.prepared(card, sum)
			require.Equal(t, sum, r.expect(attempt.Send, op, attempt.FoundSucceeded).Amount)
			require.Equal(t, sum, r.expect(attempt.Lookup, op, attempt.FoundSucceeded).Amount)
			require.Equal(t, sum, r.lastNotice().Evidence.Amount)
			require.Equal(t, sum, r.expect(attempt.Send, r.refund(op, sum.Minor), attempt.FoundSucceeded).Amount)
			_, err := r.fake.Dispute(op.ProviderRef, wire, time.Now())
			require.NoError(t, err)
			require.Equal(t, sum.Minor, r.lastNotice().Evidence.Reversals[0].Minor)

			require.Len(t, r.fake.Ledger(), 3)
			for _, moved := range r.fake.Ledger() {
				require.Equal(t, wire, moved.Amount)
			}
		})
	}
}

func TestOrdersThatStripeCannotTakeAreRefused(t *testing.T) {
	pay := func(minor int64, currency money.Currency) provider.Order {
		return provider.Order{Kind: attempt.Payment, PaymentMethod: card, Amount: money.Money{Minor: minor, Currency: currency}}
	}
	for name, c := range map[string]struct {
		order provider.Order
		field string
	}{
		"a fraction of an ariary": {pay(50050, "MGA"), "amount"},
		"a single fils":           {pay(5124, "KWD"), "amount"},
		"too many krónur":         {pay(money.MaxMinor, "ISK"), "amount"},
		"a disputed unit":         {pay(500, "UGX"), "currency"},
		"an undocumented unit":    {pay(5000, "IQD"), "currency"},
		"no method":               {provider.Order{Kind: attempt.Payment, Amount: eur}, "payment_method"},
		"a long description":      {provider.Order{Kind: attempt.Payment, Amount: eur, PaymentMethod: card, Description: strings.Repeat("é", 1001)}, "description"},
		"a refund of nothing":     {provider.Order{Kind: attempt.Refund, Amount: eur}, "payment_id"},
	} {
		_, err := offline(t).Encode(c.order)
		var refusal *provider.OrderError
		require.ErrorAs(t, err, &refusal, name)
		require.Equal(t, c.field, refusal.Field, name)
	}
}

func TestCallersTextStaysText(t *testing.T) {
	r := newRig(t)
	const text = "Müller & Söhne\n50%+ =&confirm=true&amount=1"
	op := r.encode(provider.Order{Kind: attempt.Payment, Amount: eur, PaymentMethod: card, Description: text})
	r.expect(attempt.Prepare, op, attempt.FoundNothing)
	form, err := url.ParseQuery(r.fake.Requests()[0].Body)
	require.NoError(t, err)
	require.Equal(t, url.Values{
		"amount": {"1042"}, "currency": {"eur"}, "payment_method": {card}, "description": {text},
		"automatic_payment_methods[enabled]": {"true"}, "metadata[payonce_attempt]": {string(op.ID)},
	}, form)
}
