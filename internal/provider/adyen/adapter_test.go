package adyen_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/config"
	"payonce/internal/money"
	"payonce/internal/provider"
	"payonce/internal/provider/adyen"
	"payonce/internal/provider/adyen/adyentest"
)

func TestBadConfigNamesItsKey(t *testing.T) {
	for _, c := range []struct {
		key   string
		spoil func(*config.Provider)
	}{
		{"account:", func(c *config.Provider) { c.Account = "" }},
		{"token:", func(c *config.Provider) { c.Token = "" }},
		{"webhook_secrets:", func(c *config.Provider) { c.WebhookSecrets = nil }},
		{"webhook_secrets[1]:", func(c *config.Provider) { c.WebhookSecrets = append(c.WebhookSecrets, "hunter2") }},
		{"webhook_secrets[0]:", func(c *config.Provider) { c.WebhookSecrets = []config.Secret{""} }},
		{"url:", func(c *config.Provider) { c.URL = "https://adyen.invalid/checkout/v68" }},
		{"url:", func(c *config.Provider) { c.URL = "https://user:hunter2@adyen.invalid" }},
		{"url:", func(c *config.Provider) { c.URL = "https://adyen.invalid/?a" }},
		{"url:", func(c *config.Provider) { c.URL = "prefix" }},
	} {
		cfg := adyentest.Config("https://adyen.invalid")
		c.spoil(&cfg)
		_, err := adyen.New(cfg)
		require.ErrorContains(t, err, c.key)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestTraitsAreAdyensUnlessConfigured(t *testing.T) {
	require.Equal(t, provider.Traits{KeyWindow: 7 * 24 * time.Hour, WebhookReply: "[accepted]"}, offline(t).Traits())

	cfg := adyentest.Config("https://adyen.invalid")
	cfg.KeyWindow, cfg.RateLimit = new(time.Hour), new(5.0)
	adapter, err := adyen.New(cfg)
	require.NoError(t, err)
	require.Equal(t, provider.Traits{KeyWindow: time.Hour, RateLimit: 5, WebhookReply: "[accepted]"}, adapter.Traits())
	account, err := adapter.Identify(t.Context())
	require.NoError(t, err)
	require.Equal(t, adyentest.Account, account)
}

func TestOrdersAdyenCannotTakeNameTheirField(t *testing.T) {
	for _, c := range []struct {
		field string
		spoil func(*provider.Order)
	}{
		{"customer", func(o *provider.Order) { o.Customer = "" }},
		{"customer", func(o *provider.Order) { o.Customer = "éé" }},
		{"customer", func(o *provider.Order) { o.Customer = strings.Repeat("c", 257) }},
		{"payment_method", func(o *provider.Order) { o.PaymentMethod = strings.Repeat("t", 65) }},
		{"payment_method", func(o *provider.Order) { o.PaymentMethod = "ach:" }},
		{"payment_method", func(o *provider.Order) { o.PaymentMethod = ":token" }},
		{"amount", func(o *provider.Order) { o.Amount = money.Money{Minor: 1050, Currency: "IDR"} }},
		{"amount", func(o *provider.Order) { o.Amount = money.Money{Minor: money.MaxMinor, Currency: "ISK"} }},
		{"payment_id", func(o *provider.Order) { *o = refund("") }},
		{"payment_id", func(o *provider.Order) { *o = refund("../cancels") }},
	} {
		order := payment("token")
		c.spoil(&order)
		_, err := offline(t).Encode(order)
		var refused *provider.OrderError
		require.ErrorAs(t, err, &refused)
		require.Equal(t, c.field, refused.Field)
	}
}

func TestAmountsUseAdyensExponentsBothWays(t *testing.T) {
	for _, c := range []struct {
		currency money.Currency
		decimal  string
		wire     int64
	}{
		{"EUR", "7.45", 745}, {"JPY", "300", 300}, {"KWD", "1.234", 1234}, {"HUF", "10.50", 1050}, {"UGX", "500", 500},
		{"ISK", "900", 90000}, {"CLP", "900", 90000}, {"IDR", "15000.00", 15000}, {"CVE", "20.00", 20},
	} {
		fake := adyentest.New(adyentest.Options{})
		order := payment(adyentest.TokenAuthorised)
		var err error
		order.Amount, err = money.Parse(c.decimal, c.currency)
		require.NoError(t, err)

		require.Equal(t, order.Amount, send(t, connect(t, fake), order).Evidence.Amount)
		require.Equal(t, adyentest.Amount{Currency: string(c.currency), Value: c.wire}, fake.Ledger()[paymentID][0].Amount)
		require.NoError(t, fake.Reverse(paymentID))
		notices := read(t, fake.Webhooks(paymentID)...)
		require.Equal(t, order.Amount, notices[0].Evidence.Amount)
		require.Equal(t, order.Amount.Minor, notices[1].Evidence.Reversals[0].Minor)
	}
}

func TestStoredBytesAndKeyAreResentAfterAConfigChange(t *testing.T) {
	type seen struct{ path, key, body string }
	requests := make(chan seen, 2)
	adapter := connect(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short read fails the comparison below
		requests <- seen{r.URL.Path, r.Header.Get("Idempotency-Key"), string(body)}
		w.Header().Set("Transient-Error", "true")
		w.WriteHeader(http.StatusServiceUnavailable)
		_, _ = io.WriteString(w, `{"errorCode":"703"}`)
	}))
	earlier := adyentest.Config("https://adyen.invalid")
	earlier.Account = "Earlier"
	encoder, err := adyen.New(earlier)
	require.NoError(t, err)
	body, err := encoder.Encode(payment("ach:T1"))
	require.NoError(t, err)

	for range 2 {
		result := adapter.Call(t.Context(), attempt.Send, provider.Operation{ID: paymentID, Kind: attempt.Payment, Body: body})
		require.Equal(t, attempt.Undelivered, result.Class)
	}
	first := <-requests
	require.Equal(t, first, <-requests)
	require.Equal(t, "/v72/payments", first.path)
	require.Equal(t, string(paymentID), first.key)
	require.JSONEq(t, `{"merchantAccount": "Earlier", "reference": "`+string(paymentID)+`",
		"amount": {"currency": "EUR", "value": 1000}, "paymentMethod": {"type": "ach", "storedPaymentMethodId": "T1"},
		"shopperReference": "shopper-1", "shopperInteraction": "ContAuth", "recurringProcessingModel": "UnscheduledCardOnFile",
		"returnUrl": "https://payonce.invalid/return", "captureDelayHours": 0}`, first.body)
}

func TestOnlyASendOfOurOwnBytesMakesARequest(t *testing.T) {
	adapter := connect(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request was made") }))
	for _, step := range []attempt.Step{attempt.Prepare, attempt.Lookup, attempt.Fence} {
		require.Equal(t, attempt.Ambiguous, adapter.Call(t.Context(), step, provider.Operation{}).Class)
	}
	for _, body := range []string{"", "amount=1", `{"key":"k"}`} {
		require.Equal(t, attempt.Refused, adapter.Call(t.Context(), attempt.Send, provider.Operation{Body: []byte(body)}).Class)
	}
}
