package reconcile

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/reconcile/report"
	"payonce/internal/store"
)

// everyKind sets up one attempt for each row, and one that the rows leave out.
func (b *books) everyKind() []string {
	b.paid("paid")
	b.unknown("lost")
	b.unknown("refused")
	b.unknown("short")
	b.paid("twice")
	b.paid("denied")
	b.send("wrong", "", attempt.Result{Class: attempt.Refused})
	b.paid("nameless")
	b.paid("absent")
	return []string{
		httpHeader,
		"{paid},ref_paid,succeeded,10.42,EUR,0.42",
		"{lost},ref_lost,succeeded,10.42,EUR",
		"{refused},ref_refused,declined,10.42,EUR",
		"{short},ref_short,succeeded,10.00,EUR,0.40",
		"{twice},ref_twice,succeeded,10.42,EUR,0.10",
		"{twice},ref_again,succeeded,10.42,EUR,0.99",
		"{denied},ref_denied,declined,10.42,EUR",
		"{wrong},ref_wrong,succeeded,10.42,EUR",
		",ref_nameless,succeeded,10.42,EUR",
		"{never made},ref_x,succeeded,5.00,EUR",
		"order-7,ref_y,succeeded,5.00,EUR",
		",,fee,-1.00,EUR",
		",po_1,payout,-30.00,EUR",
		"order-8,ref_z,succeeded,five,EUR",
		"Total,,,99.00",
	}
}

func (b *books) requireEveryKind(r Reconciliation) {
	t := b.t
	require.Equal(t, []Class{
		Matched, Matched, Matched, Mismatched, Matched, Mismatched, Mismatched, Mismatched, Matched,
		ProviderOnly, ProviderOnly, Fee, Payout, Unreadable, Other,
	}, b.classes(r))
	require.Equal(t, Progress{Format: report.HTTP, RowsTotal: 15, RowsDone: 15, Resolved: 2, Counts: map[Class]int{
		Matched: 5, Mismatched: 4, ProviderOnly: 2, OursOnly: 1, Fee: 1, Payout: 1, Unreadable: 1, Other: 1,
	}}, r.Progress)
	for key, want := range map[string]attempt.Reason{
		"lost": attempt.Confirmed, "refused": attempt.Declined, "short": attempt.ConflictingEvidence,
		"denied": attempt.Confirmed, "absent": attempt.Confirmed,
	} {
		require.Equal(t, want, b.get(b.id(key)).Reason, key)
	}
	require.Equal(t, b.id("absent"), b.findings(r, OursOnly)[0].AttemptID)
	require.Equal(t, []string{"denied", "lost", "nameless", "paid 42 1000 EUR", "short", "twice 10 1032 EUR", "wrong"}, b.settled())
}

func TestEveryRowEndsInOneClass(t *testing.T) {
	b := newBooks(t, "bank")
	r := b.reconcile(b.everyKind()...)
	b.requireEveryKind(r)
	require.Equal(t, []string{"conflicting_evidence", "duplicate_charge", "unknown", "unmatched_charge"}, b.openCases())
	require.True(t, b.get(b.id("wrong")).Disputed, "a provider with a lookup is asked before a failure is corrected")
	require.Equal(t, Finding{
		Class: Mismatched, Row: 5, Type: "succeeded", AttemptID: b.id("short"), ProviderRef: "ref_short", Amount: eur(1000),
		OurAmount: eur(1042), OurStatus: attempt.Unknown, Detail: "The report has 10.00 EUR, but the attempt is for 10.42 EUR.",
	}, b.findings(r, "")[0])
	require.Empty(t, b.texts("SELECT upload::text FROM report_chunks"))
}

func TestAReportThatOverlapsAnotherChangesNothing(t *testing.T) {
	b := newBooks(t, "bank")
	rows := b.everyKind()
	rows = append(rows[:8], rows[9:]...) // a claim against a failure asks for a new lookup each time
	first := b.reconcile(rows...)
	before := b.state()
	second := b.reconcile(append(rows, "")...)
	require.NotEqual(t, first.ID, second.ID)
	require.Equal(t, before, b.state())
	require.Equal(t, first.Counts, second.Counts)
	require.Zero(t, second.Resolved)
}

func TestADeclineFoundByReportGivesTheUsualEvent(t *testing.T) {
	b := newBooks(t, "bank")
	id := b.unknown("a")
	b.reconcile(httpHeader, "{a},ref_a,declined,10.42,EUR")
	feed, err := b.store.Events(t.Context(), b.tenant, "", 10)
	require.NoError(t, err)
	last := feed.Items[len(feed.Items)-1]
	require.Equal(t, attempt.Failed.Event(), last.Type)
	require.Equal(t, id, last.Attempt.ID)
	require.Equal(t, attempt.FromReport, last.Attempt.ResolvedBy)
	require.Empty(t, b.openCases())
}

func TestAnAmbiguousFileAppliesNoRow(t *testing.T) {
	b := newBooks(t, "bank")
	b.batchRows = 1
	id := b.unknown("a")
	rows := []string{httpHeader, "{a},ref_a,succeeded,10.42,EUR", "x,y,succeeded,1.00,EUR,,01/02/2026"}
	before := b.state()
	r := b.finish(b.upload(Options{}, rows...).ID)
	require.Equal(t, Failed, r.Status)
	require.Contains(t, r.Error, `row 3, column "date"`)
	require.Equal(t, before, b.state())

	b.reconcileWith(Options{Hints: report.Hints{DateOrder: report.DayFirst}}, rows...)
	require.Equal(t, attempt.Succeeded, b.get(id).Status)
}

func TestAReportSpeaksOnlyForItsOwnAccount(t *testing.T) {
	b := newBooks(t, "bank")
	id := b.unknown("a")
	b.provider = "second"
	b.paid("b")
	r := b.reconcileWith(aroundNow(), httpHeader, "{a},ref_a,succeeded,10.42,EUR")
	require.Equal(t, []Class{Mismatched}, b.classes(r))
	require.Equal(t, attempt.Unknown, b.get(id).Status)
	require.Equal(t, []string{"unknown"}, b.openCases())
	require.Contains(t, r.Warnings[0], "another account's report")

	b.provider = "twin"
	require.Equal(t, []Class{Matched}, b.classes(b.reconcile(httpHeader, "{a},ref_a,succeeded,10.42,EUR")))
	require.Equal(t, attempt.Succeeded, b.get(id).Status)
}

func TestAMissingSuccessOpensACaseOnlyWhereTheReportShouldHoldIt(t *testing.T) {
	b := newBooks(t, "bank")
	b.batchRows = 2
	b.paid("listed")
	b.unknown("open")
	for _, key := range []string{"a", "b", "early"} {
		b.paid(key)
	}
	b.exec("UPDATE attempts SET first_send_at = now() - interval '2 hours' WHERE key = 'early'")
	rows := []string{httpHeader, "{listed},ref_listed,succeeded,10.42,EUR"}

	require.Equal(t, 3, b.reconcile(rows...).Counts[OursOnly])
	require.Contains(t, b.reconcileWith(aroundNow(), append(rows, "x,y,succeeded,?,EUR")...).Warnings[0], "unreadable")
	past := Options{From: time.Now().Add(-2 * day), To: time.Now().Add(-day)}
	require.Zero(t, b.reconcileWith(past, rows...).Counts[OursOnly])
	require.Equal(t, []string{"unknown"}, b.openCases())

	pending := b.upload(aroundNow(), rows...)
	b.paid("after the upload")
	require.Len(t, b.findings(b.finish(pending.ID), OursOnly), 3)
	require.Equal(t, []string{"missing_from_report", "missing_from_report", "unknown"}, b.openCases())
	require.Equal(t, attempt.Succeeded, b.get(b.id("a")).Status)
	require.Equal(t, attempt.Unknown, b.get(b.id("open")).Status)

	later := b.reconcile(httpHeader, "{a},ref_a,succeeded,10.42,EUR", "{b},ref_b,succeeded,10.42,EUR")
	require.Equal(t, []string{"unknown"}, b.openCases())
	require.Equal(t, 2, later.Counts[OursOnly], "what an earlier report listed is not missing")
}

const stripeHeader = "reporting_category,source_id,payment_intent_id,payment_metadata[payonce_attempt],refund_metadata[payonce_attempt]," +
	"currency,gross,fee,net,customer_facing_amount,customer_facing_currency,automatic_payout_id,created"

func TestASettlementCurrencyIsNoConflict(t *testing.T) {
	b := newBooks(t, "stripe")
	b.paid("a")
	lost := b.unknown("b")
	b.paid("too young to be paid out")
	r := b.reconcileWith(aroundNow(), stripeHeader,
		"charge,ch_1,ref_a,,,usd,11.30,0.50,10.80,10.42,eur,po_1",
		"charge,ch_2,ref_b,,,usd,11.30,0.50,10.80,,,po_1",
		"dispute,du_1,ref_a,,,usd,-11.30,15.00,-26.30,,,po_1")
	require.Equal(t, []Class{Matched, Matched, Mismatched}, b.classes(r))
	require.Equal(t, attempt.Succeeded, b.get(lost).Status)
	require.Empty(t, b.get(b.id("a")).Reversals)
	require.Empty(t, b.openCases())
	require.Equal(t, []string{"a 50 1080 USD po_1", "b 50 1080 USD po_1"}, b.settled())

	var export strings.Builder
	require.NoError(t, b.store.Export(t.Context(), b.tenant, store.Period{From: aroundNow().From, To: aroundNow().To, Zone: time.UTC}, &export))
	require.Equal(t, 2, strings.Count(export.String(), ",0.50,10.80,USD,po_1,"))
}

func TestABookedDebitThatIsStillProcessingIsNoSuccess(t *testing.T) {
	b := newBooks(t, "stripe")
	waiting := b.send("a", "", answer(attempt.FoundProcessing, "ref_a"))
	lost := b.unknown("b")
	failing := b.send("c", "", answer(attempt.FoundProcessing, "ref_c"))
	r := b.reconcile(stripeHeader,
		"charge,,ref_a,{a},,eur,10.42",
		"charge,py_2,ref_b,{b},,eur,10.42",
		"charge,py_3,ref_c,{c},,eur,10.42",
		"charge_failure,pyr_3,ref_c,{c},,eur,-10.42")
	require.Equal(t, []Class{Matched, Matched, Matched, Matched}, b.classes(r))
	require.Equal(t, attempt.Processing, b.get(waiting).Reason)
	require.Equal(t, attempt.Processing, b.get(lost).Reason)
	require.Equal(t, attempt.Declined, b.get(failing).Reason)
	require.Empty(t, b.openCases())
}

func TestAReturnIsDatedByItsRowAndCountsOnceWithItsWebhook(t *testing.T) {
	b := newBooks(t, "stripe")
	id := b.paid("a")
	webhook := func(reversal string) {
		b.apply(id, attempt.Observe{Source: attempt.FromWebhook, Evidence: attempt.Evidence{
			Finding: attempt.FoundSucceeded, Reversals: []attempt.Reversal{{ID: reversal, Minor: 300}},
		}})
	}
	webhook("du_1")
	r := b.reconcile(stripeHeader,
		"dispute,du_1,ref_a,,,eur,-3.00,15.00,-18.00,,,,2026-04-03 09:00:00",
		"dispute,du_2,ref_a,,,eur,-3.00,15.00,-18.00,,,,2026-04-04 09:00:00",
		"dispute_reversal,du_1,ref_a,,,eur,3.00")
	webhook("du_2")
	require.Equal(t, []Class{Matched, Matched, Matched}, b.classes(r))
	reversals := b.get(id).Reversals
	require.Len(t, reversals, 2)
	require.NotZero(t, reversals[0].UndoneAt, "the won dispute no longer counts")
	require.Equal(t, []string{"correction"}, b.openCases())
	require.Equal(t, attempt.Reversal{ID: "du_2", Minor: 300, At: time.Date(2026, 4, 4, 9, 0, 0, 0, time.UTC)}, reversals[1])
}

func TestARefundThatBouncedIsRefundableAgain(t *testing.T) {
	b := newBooks(t, "stripe")
	payment := b.paid("a")
	refund := b.send("r", payment, silence)
	r := b.reconcile(stripeHeader,
		"refund,re_1,ref_a,{a},{r},eur,-4.00,0.00,-4.00",
		"refund_failure,re_1,ref_a,{a},,eur,4.00,,,,,,2026-04-04 09:00:00",
		"refund,re_dashboard,ref_a,{a},,eur,-1.00")
	require.Equal(t, []Class{Matched, Matched, ProviderOnly}, b.classes(r))
	require.Equal(t, []attempt.Reversal{{ID: "re_1", Minor: 400, At: time.Date(2026, 4, 4, 9, 0, 0, 0, time.UTC)}}, b.get(refund).Reversals)
	require.Zero(t, b.get(payment).RefundedMinor)
	require.Empty(t, b.openCases())
}

const (
	adyenHeader = "Type,Psp Reference,Merchant Reference,Modification Reference,Modification Merchant Reference," +
		"Gross Currency,Gross Debit (GC),Gross Credit (GC),Net Currency,Net Debit (NC),Net Credit (NC),Commission (NC),Batch Number"
	accountingHeader = "Record Type,Psp Reference,Merchant Reference,Payment Currency,Authorised (PC),Captured (PC)"
)

func TestAdyensReportStandsInForItsMissingLookup(t *testing.T) {
	b := newBooks(t, "adyen")
	lost := b.unknown("lost")
	wrong := b.send("wrong", "", attempt.Result{Class: attempt.Refused})
	refund := b.send("r", b.paid("a"), silence)
	b.send("digits", "", answer(attempt.FoundSucceeded, "8815329842815468"))
	r := b.reconcile(adyenHeader,
		"Chargeback,P1,{lost},C1,,EUR,2.00,,EUR,9.00,,7.00,7",
		"Settled,P1,{lost},M1,,EUR,,10.42,EUR,,10.12,0.30,7",
		"Settled,P2,{wrong},M2,,EUR,,10.42,EUR,,10.12,0.30,7",
		"Refunded,ref_a,{a},R1,{r},EUR,4.00,,EUR,4.00,,,7",
		"Refunded,ref_a,{a},R2,{a},EUR,1.00,,EUR,1.00,,,7",
		"Settled,8815329842815460,{digits},M3,,EUR,,10.42,EUR,,10.12,0.30,7")
	require.Equal(t, []Class{Matched, Matched, Mismatched, Matched, ProviderOnly, Matched}, b.classes(r))
	require.Equal(t, 3, r.Resolved)
	require.Equal(t, "C1", b.get(lost).Reversals[0].ID)
	require.Equal(t, attempt.Corrected, b.get(wrong).Reason)
	require.Equal(t, "R1", b.get(refund).ProviderRef)
	require.Equal(t, []string{"correction"}, b.openCases())
	want := []string{"digits 30 1012 EUR 7", "lost 30 1012 EUR 7", "r 0 -400 EUR 7", "wrong 30 1012 EUR 7"}
	require.Equal(t, want, b.settled())

	b.reconcile(accountingHeader, "Authorised,P1,{lost},EUR,10.42")
	require.Equal(t, want, b.settled(), "a report without fees erases none")
}

func TestRowsOutOfOrderEndInTheSameMoney(t *testing.T) {
	b := newBooks(t, "adyen")
	b.batchRows = 1
	ids := []attempt.ID{b.unknown("a"), b.unknown("b")}
	declined := b.send("c", "", answer(attempt.FoundDeclined, "P3"))
	r := b.reconcile(accountingHeader,
		"Authorised,P1,{a},EUR,10.42", "Cancelled,P1,{a},EUR,-10.42",
		"Cancelled,P2,{b},EUR,-10.42", "Authorised,P2,{b},EUR,10.42",
		"Received,P3,{c},EUR", "Cancelled,P3,{c},EUR")
	require.Equal(t, []Class{Matched, Matched, Matched, Matched, Other, Matched}, b.classes(r))
	for _, id := range ids {
		a := b.get(id)
		require.Equal(t, attempt.Succeeded, a.Status)
		require.Zero(t, a.HeldMinor())
	}
	require.Equal(t, attempt.Failed, b.get(declined).Status)
}
