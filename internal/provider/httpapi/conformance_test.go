package httpapi_test

import (
	"encoding/json"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/config"
	"payonce/internal/provider"
	"payonce/internal/provider/httpapi"
	"payonce/internal/provider/providertest"
	"payonce/internal/sandbox"
)

const secret = "whsec_dGhlIHByZXNlbnQgc2VjcmV0"

func settings(url string) config.Provider {
	return config.Provider{
		URL: url, Token: "token", WebhookSecrets: []config.Secret{secret},
		KeyWindow: new(24 * time.Hour), Fence: true, MaxInFlight: 4,
	}
}

func TestConformance(t *testing.T) {
	providertest.Run(t, func(t *testing.T) providertest.Fake {
		f := &fake{hooks: map[attempt.ID][]providertest.Webhook{}}
		var err error
		f.box, err = sandbox.New(sandbox.Options{Token: "token", WebhookSecret: secret, Manual: true, Tap: func(hook sandbox.Webhook) {
			var record struct{ Key attempt.ID }
			if err := json.Unmarshal(hook.Body, &record); err != nil {
				t.Error(err)
			}
			f.mu.Lock()
			defer f.mu.Unlock()
			f.hooks[record.Key] = append(f.hooks[record.Key], providertest.Webhook(hook))
		}})
		require.NoError(t, err)
		t.Cleanup(f.box.Close)
		return f
	})
}

type fake struct {
	box   *sandbox.Sandbox
	mu    sync.Mutex
	hooks map[attempt.ID][]providertest.Webhook
}

func (f *fake) ServeHTTP(w http.ResponseWriter, r *http.Request) { f.box.ServeHTTP(w, r) }
func (f *fake) Adapter(url string) (provider.Adapter, error)     { return httpapi.New(settings(url)) }
func (f *fake) Charges(id attempt.ID) int                        { return f.box.Charges(string(id)) }
func (f *fake) Settle(id attempt.ID) error                       { return f.box.Settle(string(id), sandbox.Succeeded) }
func (f *fake) Reverse(id attempt.ID) error                      { return f.box.Reverse(string(id), 0) }

// A provider that fences keeps its keys for good.
func (f *fake) ExpireKeys() {}

func (f *fake) Method(b providertest.Behaviour) (string, string) {
	return map[providertest.Behaviour]string{
		providertest.Succeeds: "pm_123", providertest.Declines: "pm_decline",
		providertest.Processes: "pm_slow", providertest.ChargesThen500: "pm_500_after",
	}[b], ""
}

func (f *fake) Hold(id attempt.ID) (<-chan struct{}, func()) {
	gate, entered := f.box.Hold(sandbox.BeforeCommit, string(id)), make(chan struct{})
	go func() {
		<-gate.Entered
		close(entered)
	}()
	return entered, gate.Release
}

func (f *fake) Webhooks(id attempt.ID) []providertest.Webhook {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.hooks[id]
}
