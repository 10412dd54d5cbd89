//go:build conformance

package adyen_test

import (
	"strconv"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/provider"
	"payonce/internal/provider/adyen"
	"payonce/internal/provider/adyen/adyentest"
)

func examples(t *testing.T, s *spec) map[string]jsontext.Value {
	var doc struct {
		Components struct {
			Examples map[string]struct {
				Value jsontext.Value `json:"value"`
			} `json:"examples"`
		} `json:"components"`
	}
	require.NoError(t, json.Unmarshal(s.raw, &doc))
	values := map[string]jsontext.Value{}
	for name, example := range doc.Components.Examples {
		values[name] = example.Value
	}
	return values
}

// signExample replaces the placeholder signatures and changes nothing else.
func signExample(t *testing.T, example []byte) (body []byte, standard bool) {
	var doc map[string]any
	require.NoError(t, json.Unmarshal(example, &doc))
	wrappers, standard := doc["notificationItems"].([]any)
	for _, wrapper := range wrappers {
		item := wrapper.(map[string]any)["NotificationRequestItem"].(map[string]any)
		text := func(name string) string { s, _ := item[name].(string); return s }
		amount := item["amount"].(map[string]any)
		data, ok := item["additionalData"].(map[string]any)
		if !ok {
			data = map[string]any{}
			item["additionalData"] = data
		}
		data["hmacSignature"] = adyentest.Event{
			Code: text("eventCode"), Success: text("success") == "true", PSPReference: text("pspReference"),
			OriginalReference: text("originalReference"), MerchantAccount: text("merchantAccountCode"),
			MerchantReference: text("merchantReference"),
			Amount:            adyentest.Amount{Currency: amount["currency"].(string), Value: int64(amount["value"].(float64))},
		}.Signature()
	}
	body, err := json.Marshal(doc)
	require.NoError(t, err)
	return body, standard
}

func TestSpecWebhookExamplesAreRead(t *testing.T) {
	const own, original = "QFQTPCQ8HXSKGK82", "9913140798220028"
	reversal := func(code, ref, id string) attempt.Evidence {
		return attempt.Evidence{
			Finding: attempt.FoundSucceeded, Code: code, ProviderRef: ref,
			Reversals: []attempt.Reversal{{ID: id, Minor: 1000}}, ReversalCurrency: "EUR",
		}
	}
	// Every other example must say nothing about money.
	want := map[string]attempt.Evidence{
		"AUTHORISATION":     {Finding: attempt.FoundSucceeded, ProviderRef: own, Amount: euros(1000)},
		"OFFER_CLOSED":      {Finding: attempt.FoundDeclined, ProviderRef: own, Code: "OFFER_CLOSED"},
		"REFUND":            {Finding: attempt.FoundDeclined, ProviderRef: own, Amount: euros(1000)},
		"REFUND_FAILED":     reversal("REFUND_FAILED", own, own),
		"REFUNDED_REVERSED": reversal("REFUNDED_REVERSED", own, own),
		"CHARGEBACK":        reversal("CHARGEBACK", original, own),
		"CAPTURE_FAILED":    reversal("CAPTURE_FAILED", original, own),
		"CANCELLATION":      reversal("CANCELLATION", original, own),
		"CANCEL_OR_REFUND":  reversal("CANCEL_OR_REFUND", original, own),
		"TECHNICAL_CANCEL":  reversal("TECHNICAL_CANCEL", "8313547924770610", "8515208516304269"),
		"EXPIRE":            reversal("EXPIRE", own, own),
	}
	won := reversal("CHARGEBACK_REVERSED", own, own)
	won.Undone, won.Reversals = won.Reversals, nil
	lost := reversal("SECOND_CHARGEBACK", own, own+adyen.SecondChargeback)
	lost.Undone = won.Undone
	want[won.Code], want[lost.Code] = won, lost
	cfg := adyentest.Config("https://adyen.invalid")
	cfg.Account = "YOUR_MERCHANT_ACCOUNT"
	adapter, err := adyen.New(cfg)
	require.NoError(t, err)

	all, others := examples(t, webhookSpec(t)), 0
	for name, example := range all {
		body, standard := signExample(t, example)
		notices, err := adapter.ReadWebhook(nil, body)
		if !standard { // notices of changed bank details, which have no item signature
			others++
			require.ErrorIs(t, err, provider.ErrBadSignature, name)
			continue
		}
		require.NoError(t, err, name)
		code := string(eventCode.FindSubmatch(body)[1])
		if evidence, ok := want[code]; ok {
			require.Equal(t, []provider.Notice{{Evidence: evidence}}, notices, name)
			delete(want, code)
		} else {
			require.Empty(t, notices, name)
		}
	}
	require.Empty(t, want, "events with no example")
	t.Logf("%d standard examples read, %d of other webhook types refused", len(all)-others, others)
}

func TestSpecErrorExamplesAreNeverAnOutcome(t *testing.T) {
	all := examples(t, checkoutSpec(t))
	for status, class := range map[int]attempt.Class{
		400: attempt.Refused, 401: attempt.Refused, 403: attempt.Refused, 422: attempt.Refused, 500: attempt.Ambiguous,
	} {
		result := send(t, connect(t, answer(status, false, string(all["generic-"+strconv.Itoa(status)]))), payment("token"))
		require.Equal(t, class, result.Class, status)
		require.NotEmpty(t, result.Code, status)
	}
}
