// Package adyen is the adapter for Adyen Checkout. Checkout can neither read a
// payment back nor bar one, so the only step is Send. See docs/adyen.md.
package adyen

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"

	"payonce/internal/attempt"
	"payonce/internal/config"
	"payonce/internal/provider"
)

const (
	version = "/v72"
	testURL = "https://checkout-test.adyen.com"
)

var versioned = regexp.MustCompile(`/v\d+$`)

// Adapter speaks to one merchant account.
type Adapter struct {
	client   *http.Client
	base     string // URL, ending in the version
	account  string
	apiKey   config.Secret
	hmacKeys [][]byte
	traits   provider.Traits
}

// New checks what is particular to Adyen in cfg. It makes no call.
func New(cfg config.Provider) (*Adapter, error) {
	switch {
	case cfg.Account == "":
		return nil, errors.New("account: give the name of the Adyen merchant account")
	case cfg.Token == "":
		return nil, errors.New("token: give the Adyen API key")
	case len(cfg.WebhookSecrets) == 0:
		return nil, errors.New("webhook_secrets: give the webhook's HMAC key, since Adyen tells the result of a refund no other way")
	}
	base, err := baseURL(cmp.Or(cfg.URL, testURL))
	if err != nil {
		return nil, err
	}
	a := &Adapter{
		client:  provider.NewClient(cfg.MaxInFlight),
		base:    base,
		account: cfg.Account,
		apiKey:  cfg.Token,
		traits:  provider.Traits{KeyWindow: config.Adyen.KeyWindow(), WebhookReply: "[accepted]"}.With(cfg),
	}
	for i, secret := range cfg.WebhookSecrets {
		key, err := hex.DecodeString(string(secret))
		if err != nil || len(key) == 0 {
			return nil, fmt.Errorf("webhook_secrets[%d]: want the HMAC key in hexadecimal, as Adyen shows it", i)
		}
		a.hmacKeys = append(a.hmacKeys, key)
	}
	return a, nil
}

func baseURL(given string) (string, error) {
	root := strings.TrimSuffix(strings.TrimRight(given, "/"), version)
	u, err := url.Parse(root)
	if err != nil || u.Host == "" || u.User != nil || strings.ContainsAny(root, "?#") || versioned.MatchString(u.Path) {
		return "", errors.New("url: want Checkout's base address, such as https://PREFIX-checkout-live.adyenpayments.com/checkout" + version)
	}
	return root + version, nil
}

// Traits implements provider.Adapter.
func (a *Adapter) Traits() provider.Traits { return a.traits }

// Identify implements provider.Adapter.
func (a *Adapter) Identify(context.Context) (string, error) { return a.account, nil }

// Call implements provider.Adapter.
func (a *Adapter) Call(ctx context.Context, step attempt.Step, op provider.Operation) attempt.Result {
	if step != attempt.Send {
		return attempt.Result{Class: attempt.Ambiguous, Detail: "Adyen has no " + string(step)}
	}
	req, err := a.request(ctx, op)
	if err != nil {
		return attempt.Result{Class: attempt.Refused, Detail: "not sent: the stored request is not one for Adyen"}
	}
	resp, err := a.client.Do(req)
	if err != nil {
		return provider.Failure(err)
	}
	defer func() { _ = resp.Body.Close() }() // the body has been read, or has failed already
	body, err := io.ReadAll(resp.Body)
	switch {
	case err != nil:
		return provider.Failure(err)
	case resp.StatusCode != http.StatusOK && resp.StatusCode != http.StatusCreated:
		return classifyError(resp.StatusCode, resp.Header, body)
	default:
		return classifyReply(op, body)
	}
}

func (a *Adapter) request(ctx context.Context, op provider.Operation) (*http.Request, error) {
	var s stored
	if err := json.Unmarshal(op.Body, &s); err != nil {
		return nil, err
	}
	if !strings.HasPrefix(s.Path, "/payments") {
		return nil, errors.New("no path")
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, a.base+s.Path, bytes.NewReader(s.Body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("X-API-Key", string(a.apiKey))
	// Always, though Adyen suggests going without while its key store is down (error 703).
	req.Header.Set("Idempotency-Key", string(op.ID))
	return req, nil
}
