package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/config"
)

const full = `
tenants:
  acme:
    default_provider: bank
    retention: 90d
    providers:
      bank: &bank
        type: http
        url: https://${TEST_HOST}/v1   # ${NOT_READ}
        account: 0123
        token: ${TEST_TOKEN}
        webhook_secrets: ["whsec_c2VjcmV0"]
        key_window: 0s
        fence: true
        call_timeout: 2s
        max_sends: ${TEST_SENDS}
        rate_limit: 2.5
        breaker_failures: 0
      other:
        <<: *bank
        token: a$b$${c}
    notify:
      - {name: erp, url: "http://[::1]:9/hooks?a=b", secrets: [whsec_c2VjcmV0], events: [payment_attempt.failed]}
`

const bank = "type: http, url: 'https://bank.example', key_window: 24h"

func withProvider(fields string) string { return withTenant("providers: {bank: {" + fields + "}}") }
func withTenant(fields string) string   { return "tenants:\n  acme: {" + fields + "}\n" }
func withBank(fields string) string {
	return withTenant("providers: {bank: {" + bank + "}}, " + fields)
}

func TestEverySettingIsReadAndVariablesStayText(t *testing.T) {
	const token = `x", fence: false, y: ${TEST_HOST} #`
	t.Setenv("TEST_HOST", "bank.example")
	t.Setenv("TEST_TOKEN", token)
	t.Setenv("TEST_SENDS", "3")
	path := filepath.Join(t.TempDir(), "payonce.yaml")
	require.NoError(t, os.WriteFile(path, []byte("\ufeff"+strings.ReplaceAll(full, "\n", "\r\n")), 0o600))

	cfg, err := config.Load(path)
	require.NoError(t, err)

	want := config.Provider{
		Type: config.HTTP, URL: "https://bank.example/v1", Account: "0123", Token: token,
		WebhookSecrets: []config.Secret{"whsec_c2VjcmV0"}, KeyWindow: new(time.Duration), Fence: true,
		CallTimeout: 2 * time.Second, MinBudget: 2 * time.Second, MaxSends: 3, MaxInFlight: 256, RateLimit: new(2.5),
		CaseAfter: 15 * time.Minute, ProcessingLimit: 336 * time.Hour, BreakerFailures: new(0),
	}
	other := want
	other.Token = "a$b${c}"
	require.Equal(t, config.Tenant{
		Providers: map[string]config.Provider{"bank": want, "other": other}, DefaultProvider: "bank", Retention: 2160 * time.Hour,
		Notify: []config.Endpoint{{
			Name: "erp", URL: "http://[::1]:9/hooks?a=b", Secrets: want.WebhookSecrets, Events: []attempt.EventType{attempt.Failed.Event()},
		}},
	}, cfg.Tenants["acme"])
	require.NotContains(t, fmt.Sprintf("%v %+v %#v", cfg, cfg, cfg), "c2VjcmV0")
}

func TestDefaults(t *testing.T) {
	cfg, err := config.Parse([]byte(withProvider("type: stripe, token: sk_test_1, max_sends: null")))
	require.NoError(t, err)
	require.Equal(t, config.Tenant{DefaultProvider: "bank", Providers: map[string]config.Provider{"bank": {
		Type: config.Stripe, Token: "sk_test_1", CallTimeout: 30 * time.Second, MinBudget: 5 * time.Second, MaxSends: 6,
		MaxInFlight: 256, CaseAfter: 15 * time.Minute, ProcessingLimit: 336 * time.Hour, BreakerFailures: new(10),
	}}}, cfg.Tenants["acme"])
}

// No refusal may repeat the word hunter2.
var refusals = []struct{ yaml, want string }{
	{"", "empty"},
	{"# nothing", "empty"},
	{"\xff", "UTF-8"},
	{"hunter2", "must be a mapping"},
	{"tenants: {}", "tenants: needs at least one"},
	{"tenants: {}\n---\ntenants: {}", "more than one YAML document"},
	{"tenants:\n  a: {}\n  a: {}", "line 3: tenants.a: is given twice"},
	{"tenants:\n  acme:\n", "line 2: tenants.acme.providers: needs at least one"},
	{"tenants: {a/b: {}}", "tenants.a/b: a name is"},
	{`tenants: {"${HOME}": {}}`, "a name is"},
	{"tenants:\n  a: >hunter2\n", "line 2, column"},
	{"tenants: " + strings.Repeat("[", 1000), "nested too deeply"},
	{strings.Repeat("- ", 1000), "nested too deeply"},
	{"tenants: &a {<<: *a}", "must be a mapping"},
	{"tenants: &a {" + strings.Repeat("<<: *a, ", 50) + "}", "must be a mapping"},
	{withTenant("providers: {..: {}}"), "a name is"},
	{withProvider(bank + ", max_send: 1"), "line 2: tenants.acme.providers.bank.max_send: unknown key"},
	{withProvider(bank + ", token=hunter2"), "bank.token…: unknown key"},
	{withProvider(bank + ", token: *hunter2"), "no anchor"},
	{withProvider(bank + ", token: !hunter2 x"), "no YAML tag"},
	{withProvider(bank + ", token: [hunter2]"), "token: must be a single value"},
	{withProvider(bank + `, token: "hunter2${TEST_UNSET}"`), "bank.token: the environment variable ${TEST_UNSET} is unset"},
	{withProvider(bank + `, token: "${A:-hunter2}"`), "written ${NAME}"},
	{withProvider(bank + `, token: "hunter2\n"`), "token: has a line break"},
	{withProvider(bank + ", webhook_secrets: hunter2"), "must be a list"},
	{withProvider(bank + ", webhook_secrets: [hunter2!]"), "webhook_secrets[0]: must be a Standard Webhooks secret"},
	{withProvider(bank + ", webhook_secrets: [whsec_]"), "is empty"},
	{withProvider(bank + ", call_timeout: 30"), "call_timeout: must be a duration"},
	{withProvider(bank + ", call_timeout: 0s"), "call_timeout: must be from"},
	{withProvider(bank + ", call_timeout: 1s, min_budget: 2s"), "cannot be more than call_timeout"},
	{withProvider(bank + ", max_sends: hunter2"), "must be a whole number"},
	{withProvider(bank + ", max_sends: 0"), "max_sends: must be from 1 to 100"},
	{withProvider(bank + ", rate_limit: NaN"), "rate_limit: must be from"},
	{withProvider(bank + ", fence: maybe"), "true or false"},
	{withProvider("type: hunter2"), "must be http, stripe or adyen"},
	{withProvider("type: http, url: 'https://bank.example'"), "key_window: is required"},
	{withProvider("type: http, key_window: 0s, url: 'http://bank.example'"), "must use https"},
	{withProvider("type: http, key_window: 0s, url: 'http://localhost.bank.example'"), "must use https"},
	{withProvider("type: http, key_window: 0s, url: 'https://u:hunter2@bank.example'"), "user or password"},
	{withProvider("type: http, key_window: 0s, url: 'https://bank.example?k=hunter2'"), "query"},
	{withProvider("type: stripe"), "token: is required"},
	{withProvider("type: stripe, token: hunter2, fence: true"), "only for type http"},
	{withProvider("type: stripe, token: hunter2, key_window: 25h"), "key_window: must be from 0s to 24h"},
	{withProvider("type: adyen, token: hunter2"), "account: is required"},
	{withBank("default_provider: hunter2"), "providers: bank"},
	{withBank("retention: 13d"), "at least 336h"},
	{withTenant("retention: 6d, providers: {a: {type: adyen, token: t, account: m, processing_limit: 1h}}"), "at least 168h"},
	{withTenant("retention: 2h, providers: {a: {type: stripe, token: t, processing_limit: 1h}}"), "at least 24h"},
	{withBank("notify: [{name: erp, url: 'http://erp.example'}]"), "notify[0].url: must use https"},
	{withBank("notify: [{name: erp}]"), "notify[0].secrets: needs at least one"},
	{withBank("notify: [{name: erp}, {name: erp}]"), "notify[1].name: is the name of an earlier"},
	{withBank("notify: [{events: [paid]}]"), "events[0]: must be one of"},
}

func TestRefusalsNameThePlaceAndNeverTheValue(t *testing.T) {
	for _, refusal := range refusals {
		_, err := config.Parse([]byte(refusal.yaml))
		require.ErrorContains(t, err, refusal.want, refusal.yaml)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestLoadNamesTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "payonce.yaml")
	_, err := config.Load(path)
	require.ErrorIs(t, err, os.ErrNotExist)

	require.NoError(t, os.WriteFile(path, make([]byte, 1<<20+1), 0o600))
	_, err = config.Load(path)
	require.EqualError(t, err, path+": the config is larger than 1 MiB")
}

func FuzzParse(f *testing.F) {
	f.Add(strings.NewReplacer("${TEST_SENDS}", "3", "${TEST_", "").Replace(full))
	f.Add(withProvider(bank))
	for _, refusal := range refusals {
		f.Add(refusal.yaml)
	}
	f.Fuzz(func(t *testing.T, text string) {
		cfg, err := config.Parse([]byte(text))
		if err != nil {
			return
		}
		require.NotEmpty(t, cfg.Tenants)
		for _, tenant := range cfg.Tenants {
			for name, p := range tenant.Providers {
				require.NotContains(t, name, "/")
				require.Positive(t, p.MinBudget)
				require.LessOrEqual(t, p.MinBudget, p.CallTimeout)
				require.Positive(t, p.MaxSends)
				require.NotNil(t, p.BreakerFailures)
			}
		}
	})
}
