package report

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/config"
	"payonce/internal/money"
	"payonce/internal/provider/stripe"
)

const stripeItemizedFile = `balance_transaction_id,created_utc,currency,gross,fee,net,reporting_category,source_id,payment_intent_id,payment_metadata[payonce_attempt],refund_metadata[payonce_attempt],customer_facing_amount,customer_facing_currency,automatic_payout_id
txn_1,2026-03-28 10:00:00,eur,6.10,0.40,5.70,charge,ch_1,pi_1,` + idA + `,,900.00,isk,po_1
txn_2,2026-03-28 10:00:00,eur,20.00,0.35,19.65,charge,py_2,pi_2,,,,,po_1
txn_3,2026-03-28 10:00:00,eur,-20.00,0.00,-20.00,charge_failure,pyr_2,pi_2,,,,,po_1
txn_4,2026-03-28 10:00:00,eur,-5.00,0.00,-5.00,refund,re_1,pi_1,` + idA + `,` + idB + `,-5.00,eur,po_1
txn_5,2026-03-28 10:00:00,eur,5.00,0.00,5.00,refund_failure,re_1,pi_1,` + idA + `,,5.00,eur,po_1
txn_6,2026-03-28 10:00:00,eur,-3.00,15.00,-18.00,dispute,du_1,pi_3,,,-3.00,eur,po_1
txn_7,2026-03-28 10:00:00,eur,3.00,0.00,3.00,dispute_reversal,du_1,pi_3,,,3.00,eur,po_1
txn_8,2026-03-28 10:00:00,eur,-0.50,0.00,-0.50,fee,,,,,,,po_1
txn_9,2026-03-28 10:00:00,eur,-9.00,0.00,-9.00,payout,po_1,,,,,,po_1
`

const stripeBalanceFile = `id,Type,Source,Amount,Fee,Net,Currency,Created (UTC),Customer Facing Amount,Customer Facing Currency,Transfer,payonce_attempt (metadata)
txn_1,charge,ch_1,"10,42","0,42","10,00",eur,2026-03-28 10:00,"10,42",eur,po_1,` + idA + `
txn_2,adjustment,dp_1,"-4,00","15,00","-19,00",eur,2026-03-28 10:00,,,po_1,` + idA + `
txn_3,reserved_funds,,"1,00","0,00","1,00",eur,2026-03-28 10:00,,,,
`

const stripePaymentsFile = `id,Created date (UTC),Amount,Currency,Captured,Converted Amount,Converted Currency,Fee,Status,PaymentIntent ID
ch_1,2026-03-28 10:00:00,300,jpy,true,1.90,eur,0.30,Paid,pi_1
ch_2,2026-03-28 10:00:00,5.00,eur,false,,,0.00,Failed,pi_2
`

const adyenSettlementFile = `Psp Reference,Merchant Reference,Creation Date,TimeZone,Type,Modification Reference,Gross Currency,Gross Debit (GC),Gross Credit (GC),Net Currency,Net Debit (NC),Net Credit (NC),Commission (NC),Markup (NC),Scheme Fees (NC),Interchange (NC),Modification Merchant Reference,Batch Number
P1,` + idA + `,2026-03-28 11:00:00,CET,Settled,M1,USD,,12.00,EUR,,10.70,,0.05,0.02,0.23,,41
P1,` + idA + `,2026-03-28 03:00:00,PDT,Refunded,R1,USD,2.00,,EUR,1.85,,,,,,PA_BBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBB,41
4.55557E+15,` + idA + `,2026-03-28 10:00:00,UTC,Chargeback,C1,USD,3.00,,EUR,10.00,,7.25,,,,,41
,,2026-03-28 10:00:00,UTC,MerchantPayout,"batch 41, Acme",,,,EUR,0.85,,,,,,,41
`

const adyenAccountingFile = `Psp Reference,Merchant Reference,Booking Date,TimeZone,Record Type,Modification Psp Reference,Payment Currency,Authorised (PC),Captured (PC),Settlement Currency,Payable (SC),Commission (SC)
P1,` + idA + `,2026-03-28 10:00:00,UTC,Settled,M1,EUR,0.00,-8.00,EUR,7.80,0.20
P1,` + idA + `,2026-03-28 10:00:00,UTC,Received,,EUR,,,,,
P1,` + idA + `,2026-03-28 10:00:00,UTC,Authorised,,EUR,8.00,,,,
P2,` + idB + `,2026-03-28 10:00:00,UTC,Refused,,EUR,,,,,
P1,` + idA + `,2026-03-28 10:00:00,UTC,CaptureFailed,M1,EUR,,-8.00,,,
`

func TestEachLayoutGivesItsRows(t *testing.T) {
	const yes = attempt.FoundSucceeded
	sum := func(minor int64, c money.Currency) money.Money { return money.Money{Minor: minor, Currency: c} }
	for _, test := range []struct {
		provider config.ProviderType
		format   Format
		file     string
		want     []Row
	}{
		{config.Stripe, StripeItemized, stripeItemizedFile, []Row{
			{Subject: Payment, AttemptID: idA, ProviderRef: "pi_1", Finding: yes, Amount: sum(900, "ISK"), Settlement: Settlement{eur(40), eur(570), "po_1"}},
			{Subject: Payment, ProviderRef: "pi_2", Finding: yes, Proof: Provisional, Amount: eur(2000), Converted: true, Settlement: Settlement{eur(35), eur(1965), "po_1"}},
			{Subject: Payment, ProviderRef: "pi_2", Finding: attempt.FoundDeclined, Amount: eur(2000), Converted: true},
			{Subject: Refund, AttemptID: idB, ProviderRef: "re_1", Finding: yes, Proof: Unsure, Amount: eur(500), Settlement: Settlement{eur(0), eur(-500), "po_1"}},
			{Subject: Refund, ProviderRef: "re_1", Finding: attempt.FoundBounced, Amount: eur(500)},
			{Subject: Payment, ProviderRef: "pi_3", Finding: yes, Sequel: Reversed, ReversalID: "du_1", Amount: eur(300)},
			{Subject: Payment, ProviderRef: "pi_3", Finding: yes, Sequel: Restored, ReversalID: "du_1", Amount: eur(300)},
			{Subject: Fee, Amount: eur(-50)},
			{Subject: Payout, ProviderRef: "po_1", Amount: eur(-900)},
		}},
		{config.Stripe, StripeBalance, stripeBalanceFile, []Row{
			{Subject: Payment, AttemptID: idA, Alias: "ch_1", Finding: yes, Amount: eur(1042), Settlement: Settlement{eur(42), eur(1000), "po_1"}},
			{Subject: Payment, AttemptID: idA, Alias: "dp_1", Finding: yes, Sequel: Reversed, ReversalID: "dp_1", Amount: eur(400), Converted: true},
			{Amount: eur(100)},
		}},
		{config.Stripe, StripePayments, stripePaymentsFile, []Row{
			{Subject: Payment, ProviderRef: "pi_1", Alias: "ch_1", Finding: yes, Amount: sum(300, "JPY"), Settlement: Settlement{Fee: eur(30), Net: eur(160)}},
			{ProviderRef: "pi_2", Alias: "ch_2", Amount: eur(500)},
		}},
		{config.Adyen, AdyenSettlement, adyenSettlementFile, []Row{
			{Subject: Payment, AttemptID: idA, ProviderRef: "P1", Finding: yes, Amount: sum(1200, "USD"), Settlement: Settlement{eur(30), eur(1070), "41"}},
			{Subject: Refund, AttemptID: idB, ProviderRef: "R1", Finding: yes, Amount: sum(200, "USD"), Settlement: Settlement{eur(0), eur(-185), "41"}},
			{Subject: Payment, AttemptID: idA, Finding: yes, Sequel: Reversed, ReversalID: "C1", Amount: sum(300, "USD")},
			{Subject: Payout, Amount: eur(-85)},
		}},
		{config.Adyen, AdyenAccounting, adyenAccountingFile, []Row{
			{Subject: Payment, AttemptID: idA, ProviderRef: "P1", Finding: yes, Amount: eur(800), Settlement: Settlement{Fee: eur(20), Net: eur(780)}},
			{AttemptID: idA, ProviderRef: "P1"},
			{Subject: Payment, AttemptID: idA, ProviderRef: "P1", Finding: yes, Amount: eur(800)},
			{Subject: Payment, AttemptID: idB, ProviderRef: "P2", Finding: attempt.FoundDeclined},
			{Subject: Payment, AttemptID: idA, ProviderRef: "P1", Finding: yes, Sequel: Undone, ReversalID: "M1"},
		}},
	} {
		t.Run(string(test.format), func(t *testing.T) {
			summary, rows, err := readAll(test.file, test.provider, Hints{})
			require.NoError(t, err)
			require.Equal(t, test.format, summary.Format)
			require.Empty(t, summary.Blind)
			require.Len(t, rows, len(test.want))
			for i, want := range test.want {
				want.Line, want.Type, want.At = i+2, rows[i].Type, time.Date(2026, 3, 28, 10, 0, 0, 0, time.UTC)
				require.Equal(t, want, rows[i])
			}
		})
	}
}

func TestTheMetadataColumnIsTheOneTheAdapterFills(t *testing.T) {
	require.Equal(t, stripe.MetadataKey, stripeKey)
}

func TestAnExportWithChargeIDsOnlySaysWhatToAdd(t *testing.T) {
	summary, _, err := readAll(strings.Replace(stripeBalanceFile, "payonce_attempt", "order", 1), config.Stripe, Hints{})
	require.NoError(t, err)
	require.Contains(t, summary.Blind, `"payonce_attempt (metadata)"`)
}

func TestAReversalWhoseIDASpreadsheetDestroyedIsUnreadable(t *testing.T) {
	rows := mustRead(t, strings.Replace(adyenSettlementFile, ",C1,", ",4.55557E+15,", 1), config.Adyen)
	require.Contains(t, rows[2].Problem, `column "Modification Reference"`)
}

func TestAnAdyenIDFormattedAsANumberIsReadAsItsDigits(t *testing.T) {
	for _, id := range []string{"8815329842815468.0", `"8,815,329,842,815,468"`, `"8.815.329.842.815.468,00"`} {
		rows := mustRead(t, strings.Replace(adyenSettlementFile, ",C1,", ","+id+",", 1), config.Adyen)
		require.Equal(t, "8815329842815468", rows[2].ReversalID)
	}
}
