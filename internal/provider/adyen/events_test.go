package adyen_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/money"
	"payonce/internal/provider"
	"payonce/internal/provider/adyen/adyentest"
)

// unanswered is an attempt whose sends got no answer.
func unanswered(order provider.Order) attempt.Attempt {
	return attempt.Attempt{
		Terms:    attempt.Terms{ID: order.ID, Kind: order.Kind, Amount: order.Amount},
		Visible:  attempt.Visible{Status: attempt.Unknown, Reason: attempt.NoAnswer, Sends: 1},
		Progress: attempt.Progress{Ambiguous: true, Stopped: true, DoubtSince: time.Now()},
	}
}

// deliver applies the events that match the attempt, as the store does.
func deliver(t *testing.T, a attempt.Attempt, events ...adyentest.Event) attempt.Attempt {
	t.Helper()
	world := attempt.World{Now: time.Now(), Policy: &attempt.Policy{CaseAfter: time.Hour, ProcessingLimit: time.Hour}}
	for _, n := range read(t, adyentest.Webhook(events...)) {
		if n.AttemptID == a.ID || n.AttemptID == "" && n.Evidence.ProviderRef == a.ProviderRef {
			outcome, err := attempt.Apply(a, attempt.Observe{Source: attempt.FromWebhook, Evidence: n.Evidence}, world)
			require.NoError(t, err)
			a = outcome.Attempt
		}
	}
	return a
}

func TestEventsGiveOneMoneyStateInAnyOrderAndRepeated(t *testing.T) {
	ours, ourRefund := string(paymentID), strings.ToUpper(string(refundID))
	after := func(code string, value int64) adyentest.Event { return event(code, "M1", "P1", ours, value) }
	onRefund := func(code string) adyentest.Event { return event(code, "R1", "P1", ourRefund, 400) }
	paid, refunding := payment("token"), refund("P1")

	for name, c := range map[string]struct {
		order    provider.Order
		events   []adyentest.Event
		status   attempt.Status
		reversed int64
	}{
		"refused":            {paid, []adyentest.Event{failed(authorisation)}, attempt.Failed, 0},
		"offer closed":       {paid, []adyentest.Event{event("OFFER_CLOSED", "P1", "", ours, 1000)}, attempt.Failed, 0},
		"partial chargeback": {paid, []adyentest.Event{authorisation, after("CHARGEBACK", 300)}, attempt.Succeeded, 300},
		"two disputes": {paid, []adyentest.Event{
			authorisation, after("CHARGEBACK", 300), event("CHARGEBACK", "M2", "P1", ours, 200),
		}, attempt.Succeeded, 500},
		"capture failed":        {paid, []adyentest.Event{authorisation, after("CAPTURE_FAILED", 1000)}, attempt.Succeeded, 1000},
		"expired":               {paid, []adyentest.Event{authorisation, event("EXPIRE", "P1", "", ours, 1000)}, attempt.Succeeded, 1000},
		"cancelled with no sum": {paid, []adyentest.Event{authorisation, after("CANCELLATION", 0)}, attempt.Succeeded, 1000},
		"modifications that did not happen": {paid, []adyentest.Event{
			authorisation, failed(after("CANCELLATION", 1000)), failed(after("CAPTURE", 1000)), failed(after("CANCEL_OR_REFUND", 1000)),
			after("NOTIFICATION_OF_CHARGEBACK", 1000),
		}, attempt.Succeeded, 0},
		"refund events never reach the payment": {paid, []adyentest.Event{
			authorisation, after("REFUND", 1000), failed(after("REFUND", 400)), after("REFUND_FAILED", 1000),
			after("REFUNDED_REVERSED", 1000), event("REFUND_FAILED", "P1", "", ours, 1000), event("REFUND_FAILED", "P1", "P1", ours, 1000),
		}, attempt.Succeeded, 0},
		"refund":          {refunding, []adyentest.Event{onRefund("REFUND"), authorisation}, attempt.Succeeded, 0},
		"refund refused":  {refunding, []adyentest.Event{failed(onRefund("REFUND"))}, attempt.Failed, 0},
		"refund bounces":  {refunding, []adyentest.Event{onRefund("REFUND"), onRefund("REFUND_FAILED")}, attempt.Succeeded, 400},
		"refund returned": {refunding, []adyentest.Event{onRefund("REFUND"), onRefund("REFUNDED_REVERSED")}, attempt.Succeeded, 400},
		"payment events never reach the refund": {refunding, []adyentest.Event{
			onRefund("REFUND"), event("CHARGEBACK", "M1", "P1", ourRefund, 400),
		}, attempt.Succeeded, 0},
	} {
		t.Run(name, func(t *testing.T) {
			events, random := slices.Repeat(c.events, 2), rand.New(rand.NewPCG(1, 2))
			for range 20 {
				random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
				a := deliver(t, unanswered(c.order), events...)
				require.Equal(t, c.status, a.Status, "%+v", events)
				require.Equal(t, c.reversed, a.ReversedMinor(), "%+v", events)
				require.Empty(t, a.Cases, "%+v", events)
			}
		})
	}
}

func TestAWonChargebackIsUndoneAndASecondOneCountsInAnyOrder(t *testing.T) {
	named := func(code string) adyentest.Event { return event(code, "D1", "P1", string(paymentID), 1000) }
	unnamed := func(code string) adyentest.Event { return event(code, "P1", "", string(paymentID), 1000) }
	const first, won, second = "CHARGEBACK", "CHARGEBACK_REVERSED", "SECOND_CHARGEBACK"
	for _, dispute := range [][]adyentest.Event{
		{named(first), named(won)}, {named(first), named(won), named(second)},
		{named(first), unnamed(won)}, {named(first), unnamed(won), unnamed(second)},
		{unnamed(first), unnamed(won)}, {unnamed(first), unnamed(won), unnamed(second)},
	} {
		events, random := append(slices.Repeat(dispute, 2), authorisation), rand.New(rand.NewPCG(1, 2))
		for range 40 {
			random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
			a := deliver(t, unanswered(payment("token")), events...)
			require.Equal(t, int64(1000*(3-len(dispute))), a.HeldMinor(), "%+v", events)
			require.Len(t, a.Reversals, len(dispute)-1)
			require.Len(t, a.Cases, 1)
			require.Equal(t, attempt.CaseCorrection, a.Cases[0].Kind)
		}
	}
}

func TestRefundEventUnderThePaymentsReferenceFindsTheRefundByItsOwn(t *testing.T) {
	received := unanswered(refund("P1"))
	received.ProviderRef = "R1"
	require.Equal(t, attempt.Succeeded, deliver(t, received, event("REFUND", "R1", "P1", string(paymentID), 400)).Status)
	require.Equal(t, attempt.Unknown, deliver(t, received, event("REFUND", "R2", "P1", string(paymentID), 400)).Status)
}

func TestDeclineRedeliveredAfterASuccessChangesNothing(t *testing.T) {
	succeeded := deliver(t, unanswered(payment("token")), authorisation)
	require.Equal(t, succeeded.Visible, deliver(t, succeeded, failed(authorisation)).Visible)
}

func TestSecondAuthorisationOpensADuplicateChargeCase(t *testing.T) {
	a := deliver(t, unanswered(payment("token")), authorisation, event("AUTHORISATION", "P2", "", string(paymentID), 1000))
	require.Len(t, a.Cases, 1)
	require.Equal(t, attempt.CaseDuplicateCharge, a.Cases[0].Kind)
}

func TestAnotherSumIsAConflictAndIsNeverRoundedToMatch(t *testing.T) {
	order := payment("token")
	order.Amount = money.Money{Minor: 900, Currency: "ISK"}
	for _, sum := range []adyentest.Amount{
		{Currency: "ISK", Value: 90050}, {Currency: "ISK", Value: 900}, {Currency: "ISK", Value: 0},
		{Currency: "ISK", Value: -90000}, {Currency: "JPY", Value: 900}, {Currency: "???", Value: 900},
	} {
		e := authorisation
		e.Amount = sum
		require.Equal(t, attempt.ConflictingEvidence, deliver(t, unanswered(order), e).Reason, sum)
	}
	a := deliver(t, unanswered(order), event("CHARGEBACK", "M1", "P1", string(paymentID), 600))
	require.Equal(t, attempt.ConflictingEvidence, a.Reason)
	require.Empty(t, a.Reversals)
}
