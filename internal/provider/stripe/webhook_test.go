package stripe_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/provider"
	"payonce/internal/provider/stripe"
	"payonce/internal/provider/stripe/stripetest"
)

var ourID = attempt.NewID(nil, "webhook")

func eventJSON(object string) []byte {
	return fmt.Appendf(nil, `{"id":"evt_1","object":"event","api_version":"2018-11-08","livemode":false,"data":{"object":%s}}`, object)
}

func ours(kind, status, rest string) []byte {
	const format = `{"id":"x_1","object":%q,"amount":1042,"currency":"eur","status":%q,"metadata":{%q:%q}%s}`
	return eventJSON(fmt.Sprintf(format, kind, status, stripe.MetadataKey, ourID, rest))
}

func disputeJSON(status, transactions string) []byte {
	const format = `{"id":"dp_1","object":"dispute","payment_intent":"pi_1","amount":500,"currency":"eur","created":100,"status":%q,"balance_transactions":[%s]}`
	return eventJSON(fmt.Sprintf(format, status, transactions))
}

func readSigned(a *stripe.Adapter, body []byte) ([]provider.Notice, error) {
	return a.ReadWebhook(stripetest.Sign(body, stripetest.WebhookSecret, time.Now()), body)
}

func TestWebhookSignatures(t *testing.T) {
	adapter, body, now := offline(t), ours("payment_intent", "succeeded", ""), time.Now()
	for name, header := range map[string]http.Header{
		"absent":         {},
		"malformed":      {"Stripe-Signature": {"t=x,v1"}},
		"another secret": stripetest.Sign(body, "whsec_other", now),
		"no secret":      stripetest.Sign(body, "", now),
		"another body":   stripetest.Sign([]byte("{}"), stripetest.WebhookSecret, now),
		"replayed late":  stripetest.Sign(body, stripetest.WebhookSecret, now.Add(-6*time.Minute)),
	} {
		notices, err := adapter.ReadWebhook(header, body)
		require.ErrorIs(t, err, provider.ErrBadSignature, name)
		require.Empty(t, notices, name)
	}
	notices, err := adapter.ReadWebhook(stripetest.Sign(body, "whsec_retired", now), body)
	require.NoError(t, err)
	require.Len(t, notices, 1, "any configured secret will do")
}

func TestEventsThatSayNothingOfOurPayments(t *testing.T) {
	for name, body := range map[string][]byte{
		"other software's payment": eventJSON(intentJSON("pi_9", "succeeded")),
		"other software's refund":  eventJSON(`{"id":"re_9","object":"refund","status":"failed","amount":"odd","metadata":{"order":"9"}}`),
		"not an id of ours":        eventJSON(`{"id":"pi_9","object":"payment_intent","status":"succeeded","metadata":{"payonce_attempt":"9"}}`),
		"a dispute with no intent": eventJSON(`{"id":"dp_9","object":"dispute","status":"lost","amount":5,"currency":"eur","payment_intent":null}`),
		"a dispute in UGX":         eventJSON(`{"id":"dp_9","object":"dispute","status":"lost","amount":5,"currency":"ugx","payment_intent":"pi_9"}`),
		"our intent's creation":    ours("payment_intent", "requires_confirmation", ""),
		"our intent's charge":      ours("charge", "succeeded", ""),
		"a customer":               eventJSON(`{"id":"cus_1","object":"customer","metadata":null}`),
		"a thin event":             []byte(`{"id":"evt_1","object":"v2.core.event","type":"v2.core.event_destination.ping"}`),
		"an inquiry":               disputeJSON("warning_under_review", ""),
		"a dispute warded off":     disputeJSON("prevented", ""),
	} {
		notices, err := readSigned(offline(t), body)
		require.NoError(t, err, name)
		require.Empty(t, notices, name)
	}
}

func TestEventsOfAnyAPIVersionAreRead(t *testing.T) {
	for _, c := range []struct {
		body []byte
		want attempt.Finding
	}{
		{ours("payment_intent", "succeeded", `,"charges":{"data":[{"id":"ch_1"}]}`), attempt.FoundSucceeded},
		{ours("payment_intent", "succeeded", `,"latest_charge":"ch_1","last_payment_error":null`), attempt.FoundSucceeded},
		{ours("payment_intent", "requires_source", `,"last_payment_error":{"code":"card_declined"}`), attempt.FoundDeclined},
		{ours("payment_intent", "requires_source_action", ""), attempt.FoundProcessing},
		{ours("payment_intent", "canceled", `,"cancellation_reason":null`), attempt.FoundFenced},
		{ours("refund", "requires_action", ""), attempt.FoundProcessing},
		{ours("refund", "canceled", ""), attempt.FoundBounced},
	} {
		notices, err := readSigned(offline(t), c.body)
		require.NoError(t, err)
		require.Len(t, notices, 1, "%s", c.body)
		require.Equal(t, ourID, notices[0].AttemptID)
		require.Equal(t, c.want, notices[0].Evidence.Finding, "%s", c.body)
	}
}

func TestAWonDisputeUndoesItsReversal(t *testing.T) {
	notices, err := readSigned(offline(t), disputeJSON("won", `{"amount":-500,"created":200},{"amount":490,"created":900}`))
	require.NoError(t, err)
	require.Len(t, notices, 1)
	require.Equal(t, attempt.Evidence{
		Finding: attempt.FoundSucceeded, ProviderRef: "pi_1", ReversalCurrency: "EUR",
		Undone: []attempt.Reversal{{ID: "dp_1", Minor: 500, At: time.Unix(200, 0).UTC(), UndoneAt: time.Unix(900, 0).UTC()}},
	}, notices[0].Evidence)
}

func TestReversalIsDatedByTheWithdrawal(t *testing.T) {
	for body, unix := range map[string]int64{
		string(disputeJSON("lost", "")):                                        100,
		string(disputeJSON("needs_response", `{"amount":-500,"created":900}`)): 900,
		string(disputeJSON("prevented", `{"amount":-500,"created":200}`)):      200,
	} {
		notices, err := readSigned(offline(t), []byte(body))
		require.NoError(t, err)
		require.Len(t, notices, 1)
		require.Empty(t, notices[0].AttemptID)
		require.Equal(t, []attempt.Reversal{{ID: "dp_1", Minor: 500, At: time.Unix(unix, 0).UTC()}}, notices[0].Evidence.Reversals)
	}
}

func TestTestModeEventCannotSettleALivePayment(t *testing.T) {
	cfg := settings("http://127.0.0.1:0")
	cfg.Token = "sk_live_1"
	adapter, err := stripe.New(cfg)
	require.NoError(t, err)
	notices, err := readSigned(adapter, ours("payment_intent", "succeeded", ""))
	require.NoError(t, err)
	require.Empty(t, notices)
}

func TestUnreadableEventOfOursIsAnErrorSoThatStripeRepeatsIt(t *testing.T) {
	for _, body := range [][]byte{[]byte("{"), ours("payment_intent", "pondering", ""), ours("refund", "failed", `,"amount":1`)} {
		_, err := readSigned(offline(t), body)
		require.Error(t, err)
		require.NotErrorIs(t, err, provider.ErrBadSignature)
	}
}

func FuzzReadWebhook(f *testing.F) {
	f.Add(ours("payment_intent", "requires_payment_method", `,"last_payment_error":{"code":"a"},"latest_charge":{"disputed":true}`), "t=1,v1=00")
	f.Add(ours("refund", "failed", `,"failure_reason":"declined"`), "")
	f.Add(disputeJSON("lost", `{"amount":-500,"created":900}`), "t=")
	adapter := offline(f)
	f.Fuzz(func(t *testing.T, body []byte, signature string) {
		_, err := adapter.ReadWebhook(http.Header{"Stripe-Signature": {signature}}, body)
		require.ErrorIs(t, err, provider.ErrBadSignature)

		notices, err := readSigned(adapter, body)
		require.NotErrorIs(t, err, provider.ErrBadSignature)
		require.True(t, err == nil || len(notices) == 0)
		for _, n := range notices {
			e := n.Evidence
			require.Regexp(t, `^[\w\[\]-]{1,255}$`, e.ProviderRef)
			require.Regexp(t, `^[\w\[\]-]{0,255}$`, e.Code)
			require.NotContains(t, []attempt.Finding{"", attempt.FoundNothing}, e.Finding)
			if n.AttemptID != "" {
				require.Positive(t, e.Amount.Minor)
				continue
			}
			require.Len(t, e.Reversals, 1)
			require.Positive(t, e.Reversals[0].Minor)
			require.Less(t, e.Reversals[0].At.Year(), 10000)
		}
	})
}
