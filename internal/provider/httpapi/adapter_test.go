package httpapi_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/config"
	"payonce/internal/money"
	"payonce/internal/provider"
	"payonce/internal/provider/httpapi"
)

var (
	id     = attempt.NewID(nil, "pay_1042")
	amount = money.Money{Minor: 1042, Currency: "EUR"}
	paid   = `{"id":"ch_1","key":"` + string(id) + `","status":"succeeded","amount_minor":1042,"currency":"eur"}`
)

func adapterFor(t *testing.T, handler http.HandlerFunc) *httpapi.Adapter {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	adapter, err := httpapi.New(settings(server.URL + "/v1/"))
	require.NoError(t, err)
	return adapter
}

func answered(t *testing.T, step attempt.Step, status int, body string) attempt.Result {
	return adapterFor(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}).Call(t.Context(), step, provider.Operation{ID: id, Body: []byte("{}")})
}

func TestASendCarriesTheStoredBytesTheKeyAndTheDeadline(t *testing.T) {
	requests := make(chan []string, 1)
	adapter := adapterFor(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- []string{r.URL.Path, r.Header.Get("Authorization"), r.Header.Get("Idempotency-Key"), r.Header.Get("Request-Deadline"), string(body)}
	})
	ctx, cancel := context.WithDeadline(t.Context(), time.Date(2100, 1, 2, 3, 4, 5, 678_999_999, time.UTC))
	defer cancel()
	adapter.Call(ctx, attempt.Send, provider.Operation{ID: id, Kind: attempt.Refund, Body: []byte(`{"from": "an older version"}`)})
	require.Equal(t, []string{"/v1/refunds", "Bearer token", string(id), "2100-01-02T03:04:05.678Z", `{"from": "an older version"}`}, <-requests)
}

func TestEncode(t *testing.T) {
	adapter := adapterFor(t, nil)
	body, err := adapter.Encode(provider.Order{ID: id, Kind: attempt.Payment, Amount: amount, PaymentMethod: `pm_"1`, Customer: "c"})
	require.NoError(t, err)
	require.JSONEq(t, `{"key":"`+string(id)+`","amount_minor":1042,"currency":"EUR","payment_method":"pm_\"1","customer":"c"}`, string(body))

	for _, kind := range []attempt.Kind{attempt.Payment, attempt.Refund} {
		_, err = adapter.Encode(provider.Order{ID: id, Kind: kind, Amount: amount})
		require.ErrorAs(t, err, new(*provider.OrderError))
	}
}

func TestStatusesAreClassifiedByStep(t *testing.T) {
	for status, want := range map[int]attempt.Class{
		400: attempt.Refused, 401: attempt.Refused, 403: attempt.Refused, 404: attempt.Refused, 422: attempt.Refused,
		429: attempt.Undelivered,
		202: attempt.Ambiguous, 402: attempt.Ambiguous, 408: attempt.Ambiguous, 409: attempt.Ambiguous, 503: attempt.Ambiguous,
	} {
		result := answered(t, attempt.Send, status, `{"code":"why","message":"pm_123 is bad"}`)
		require.Equal(t, want, result.Class, status)
		require.Equal(t, "why", result.Code)
		require.NotContains(t, result.Detail, "pm_123")
		require.Equal(t, attempt.Ambiguous, answered(t, attempt.Fence, status, paid).Class, status)
	}
	require.Equal(t, attempt.FoundNothing, answered(t, attempt.Lookup, 404, "").Evidence.Finding)
}

func TestOnlyAValidRecordForThisKeyIsEvidence(t *testing.T) {
	want := attempt.Evidence{Finding: attempt.FoundSucceeded, ProviderRef: "ch_1", Amount: amount}
	require.Equal(t, want, answered(t, attempt.Send, 201, paid).Evidence)
	require.Equal(t, want, answered(t, attempt.Send, 200, strings.Replace(paid, `{`, `{"code":null,"reversals":null,"more":[1],`, 1)).Evidence)

	for _, edit := range [][2]string{
		{string(id), string(attempt.NewID(nil, "another"))},
		{"succeeded", "ok"},
		{`"ch_1"`, `""`},
		{`"ch_1"`, `"ch_\u0000"`},
		{"1042", "10.42"},
		{"1042", "-1042"},
		{"eur", "euro"},
		{`{`, `{"status":"declined",`},
		{`{`, `{"reversals":[{"amount_minor":5}],`},
		{`"succeeded"`, `"declined","reversals":[{"id":"r","amount_minor":5}]`},
	} {
		require.Equal(t, attempt.Ambiguous, answered(t, attempt.Send, 200, strings.Replace(paid, edit[0], edit[1], 1)).Class, edit[1])
	}
}

func signed(t testing.TB, secret string, at time.Time, body []byte) http.Header {
	signer, err := standardwebhooks.NewWebhook(secret)
	require.NoError(t, err)
	signature, err := signer.Sign("msg_1", at, body)
	require.NoError(t, err)
	return http.Header{"Webhook-Id": {"msg_1"}, "Webhook-Timestamp": {strconv.FormatInt(at.Unix(), 10)}, "Webhook-Signature": {signature}}
}

func TestWebhookSecretsRotate(t *testing.T) {
	const next, retired = "whsec_dGhlIG5leHQgc2VjcmV0", "whsec_YSByZXRpcmVkIHNlY3JldA=="
	cfg, body := settings("https://gateway.example"), []byte(paid)
	cfg.WebhookSecrets = append(cfg.WebhookSecrets, next)
	adapter, err := httpapi.New(cfg)
	require.NoError(t, err)
	for _, good := range []string{secret, next} {
		notices, err := adapter.ReadWebhook(signed(t, good, time.Now(), body), body)
		require.NoError(t, err)
		require.Equal(t, id, notices[0].AttemptID)
	}
	for _, header := range []http.Header{{}, signed(t, retired, time.Now(), body), signed(t, secret, time.Now().Add(-time.Hour), body)} {
		_, err := adapter.ReadWebhook(header, body)
		require.ErrorIs(t, err, provider.ErrBadSignature)
	}
}

func TestBadSettingsAreNamedAndNotQuoted(t *testing.T) {
	for want, edit := range map[string]func(*config.Provider){
		"webhook_secrets[1]": func(c *config.Provider) { c.WebhookSecrets = append(c.WebhookSecrets, "hunter2!") },
		"key_window":         func(c *config.Provider) { c.KeyWindow = nil },
		"url":                func(c *config.Provider) { c.URL = "https://me:hunter2@gateway.example" },
	} {
		cfg := settings("https://gateway.example")
		edit(&cfg)
		_, err := httpapi.New(cfg)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

// Replies and webhooks share one parser.
func FuzzRecord(f *testing.F) {
	f.Add([]byte(paid))
	f.Add([]byte(`{"key":"k","status":"fenced"}`))
	f.Add([]byte(strings.Replace(paid, `{`, `{"code":"x","reversals":[{"id":"r","amount_minor":5,"at":"2027-04-04T00:00:00Z"}],`, 1)))
	adapter, err := httpapi.New(settings("https://gateway.example"))
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, body []byte) {
		notices, err := adapter.ReadWebhook(signed(t, secret, time.Now(), body), body)
		if err != nil {
			require.NotErrorIs(t, err, provider.ErrBadSignature)
			require.Empty(t, notices)
			return
		}
		e := notices[0].Evidence
		require.NotContains(t, e.ProviderRef+e.Code, "\x00")
		require.True(t, e.Finding == attempt.FoundFenced || (e.ProviderRef != "" && e.Amount.Minor > 0 && e.Amount.Currency != ""))
		for _, r := range e.Reversals {
			require.True(t, e.Finding == attempt.FoundSucceeded && r.ID != "" && r.Minor > 0)
		}
	})
}
