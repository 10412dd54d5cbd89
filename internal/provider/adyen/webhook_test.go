package adyen_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/config"
	"payonce/internal/money"
	"payonce/internal/provider"
	"payonce/internal/provider/adyen"
	"payonce/internal/provider/adyen/adyentest"
)

// event is a successful one, in euros.
func event(code, psp, original, reference string, value int64) adyentest.Event {
	return adyentest.Event{
		Code: code, Success: true, PSPReference: psp, OriginalReference: original, MerchantReference: reference,
		Amount: adyentest.Amount{Currency: "EUR", Value: value},
	}
}

func failed(e adyentest.Event) adyentest.Event {
	e.Success = false
	return e
}

var authorisation = event("AUTHORISATION", "P1", "", string(paymentID), 1000)

func refused(t *testing.T, body []byte) {
	t.Helper()
	notices, err := offline(t).ReadWebhook(nil, body)
	require.ErrorIs(t, err, provider.ErrBadSignature, "%s", body)
	require.Empty(t, notices)
}

func TestPublishedHMACVectorVerifiesUnderAnyConfiguredKey(t *testing.T) {
	cfg := adyentest.Config("https://adyen.invalid")
	cfg.Account = "TestMerchant"
	cfg.WebhookSecrets = []config.Secret{adyentest.HMACKey, "44782DEF547AAA06C910C43932B1EB0C71FC68D9D0C057550C48EC2ACF6BA056"}
	adapter, err := adyen.New(cfg)
	require.NoError(t, err)
	notices, err := adapter.ReadWebhook(nil, []byte(`{"notificationItems": [{"NotificationRequestItem": {
		"pspReference": "7914073381342284", "merchantAccountCode": "TestMerchant", "merchantReference": "TestPayment-1407325143704",
		"amount": {"value": 1130, "currency": "EUR"}, "eventCode": "AUTHORISATION", "success": "true",
		"additionalData": {"hmacSignature": "coqCmt/IZ4E3CzPvMY8zTjQVL5hYJUiBRg8UU+iCWo0="}}}]}`))
	require.NoError(t, err)
	require.Equal(t, []provider.Notice{{Evidence: attempt.Evidence{
		Finding: attempt.FoundSucceeded, ProviderRef: "7914073381342284", Amount: euros(1130),
	}}}, notices)
}

func TestAChangeToAnySignedFieldIsRefused(t *testing.T) {
	body := adyentest.Webhook(event("CHARGEBACK", "D1", "P1", "ours", 1000))
	for from, to := range map[string]string{
		`"D1"`: `"D2"`, `"P1"`: `"P2"`, `"ours"`: `"theirs"`, `:1000`: `:1001`, `"EUR"`: `"USD"`,
		`"CHARGEBACK"`: `"EXPIRE"`, `"success":"true"`: `"success":"false"`, `"hmacSignature"`: `"other"`,
	} {
		require.Contains(t, string(body), from)
		refused(t, bytes.Replace(body, []byte(from), []byte(to), 1))
	}
}

func TestUnsignedFieldsDecideNothing(t *testing.T) {
	body := adyentest.Webhook(event("CHARGEBACK", "D1", "P1", string(paymentID), 1000))
	altered := strings.NewReplacer(
		`"live":"false"`, `"live":"true"`,
		`"eventDate":"2`, `"reason":"Refused","eventDate":"1`,
		`"additionalData":{`, `"additionalData":{"disputeStatus":"Won","nested":[1,{}],`,
	).Replace(string(body))
	require.NotEqual(t, string(body), altered)
	notices := read(t, []byte(altered))
	require.Equal(t, read(t, body), notices)
	require.Zero(t, notices[0].Evidence.Reversals[0].At)
}

func TestAnotherMerchantAccountIsRefused(t *testing.T) {
	e := authorisation
	e.MerchantAccount = "Sibling"
	refused(t, adyentest.Webhook(e))
}

func TestEveryItemIsVerified(t *testing.T) {
	second := event("AUTHORISATION", "P2", "", `a:b\c`, 5)
	body := adyentest.Webhook(authorisation, second)
	require.Len(t, read(t, body), 2)
	refused(t, bytes.Replace(body, []byte(`"P2"`), []byte(`"P3"`), 1))
}

func TestASignatureFitsOneReadingOfItsFields(t *testing.T) {
	genuine := event("AUTHORISATION", "P9", "", "x:"+adyentest.Account+":"+string(paymentID), 1000)
	shifted := event("AUTHORISATION", "P9::"+adyentest.Account, "x", string(paymentID), 1000)
	require.Equal(t, genuine.Signature(), shifted.Signature())
	require.Empty(t, read(t, adyentest.Webhook(genuine))[0].AttemptID)
	refused(t, adyentest.Webhook(shifted))
}

func TestOtherBodiesAreRefused(t *testing.T) {
	for _, body := range []string{
		"", "null", "{}", "[]", "<soap/>", "eventCode=AUTHORISATION", `{"notificationItems":[]}`, `{"notificationItems":null}`,
		`{"notificationItems":{}}`, `{"notificationItems":[null]}`, `{"notificationItems":[{}`, strings.Repeat(`{"a":`, 20_000),
	} {
		refused(t, []byte(body))
	}
	hundred := slices.Repeat([]adyentest.Event{authorisation}, 100)
	require.Len(t, read(t, adyentest.Webhook(hundred...)), 100)
	refused(t, adyentest.Webhook(append(hundred, authorisation)...))
}

// FuzzWebhook requires that a body yields no notice but those that were signed.
func FuzzWebhook(f *testing.F) {
	adapter := offline(f)
	var signed []provider.Notice
	for _, e := range []adyentest.Event{
		authorisation, failed(authorisation), event("CHARGEBACK", "D1", "P1", "a:b", 300), event("REFUND_FAILED", "R1", "P1", "", 400),
	} {
		body := adyentest.Webhook(e)
		notices, err := adapter.ReadWebhook(nil, body)
		require.NoError(f, err)
		signed = append(signed, notices...)
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		notices, err := adapter.ReadWebhook(nil, body)
		if err != nil {
			require.ErrorIs(t, err, provider.ErrBadSignature)
			require.Empty(t, notices)
		}
		for _, n := range notices {
			require.Contains(t, signed, n)
		}
	})
}

// FuzzSignedEvent requires that whatever Adyen signs gives evidence that is fit to store.
func FuzzSignedEvent(f *testing.F) {
	adapter := offline(f)
	f.Add("CHARGEBACK", "D1", "P1", string(paymentID), "ISK", int64(150), true)
	f.Add("REFUND", "R1", "P1", string(paymentID), "EUR", int64(-1), false)
	f.Add("AUTHORISATION", "P1", "", "", "IDR", int64(1)<<62, true)
	f.Fuzz(func(t *testing.T, code, psp, original, reference, currency string, value int64, success bool) {
		valid := func(s string) string { return strings.ToValidUTF8(s, "") }
		e := event(valid(code), valid(psp), valid(original), valid(reference), value)
		e.Amount.Currency, e.Success = valid(currency), success
		notices, err := adapter.ReadWebhook(nil, adyentest.Webhook(e))
		if err != nil {
			require.ErrorIs(t, err, provider.ErrBadSignature)
		}
		for _, n := range notices {
			require.True(t, n.AttemptID != "" || n.Evidence.ProviderRef != "")
			require.Regexp(t, `^[\w-]*$`, n.Evidence.ProviderRef)
			require.True(t, n.Evidence.Amount.Minor >= 0 && n.Evidence.Amount.Minor <= money.MaxMinor)
			for _, r := range append(n.Evidence.Reversals, n.Evidence.Undone...) {
				require.Equal(t, attempt.FoundSucceeded, n.Evidence.Finding)
				require.True(t, r.ID != "" && r.Minor > 0 && r.Minor <= money.MaxMinor)
			}
		}
	})
}
