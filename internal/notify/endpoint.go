package notify

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"payonce/internal/api/wire"
	"payonce/internal/config"
	"payonce/internal/provider"
	"payonce/internal/store"
)

const (
	maxInFlight   = 8 // for one endpoint on one instance; ERPs allow few concurrent requests
	callTimeout   = 15 * time.Second
	maxReplyBytes = 16 << 10
	// The status is the answer. The body is read only to keep the connection, and is not worth a wait.
	replyPatience = 250 * time.Millisecond
)

type endpoint struct {
	tenant  *store.Tenant
	name    string
	url     string
	signers []*standardwebhooks.Webhook
	client  *http.Client
	wake    chan struct{}
}

func newEndpoint(tenant *store.Tenant, cfg config.Endpoint) (*endpoint, error) {
	e := &endpoint{tenant: tenant, name: cfg.Name, url: cfg.URL, client: provider.NewClient(maxInFlight), wake: make(chan struct{}, 1)}
	for i, secret := range cfg.Secrets {
		signer, err := standardwebhooks.NewWebhook(string(secret))
		if err != nil {
			return nil, fmt.Errorf(`secrets[%d]: want "whsec_" and then base64`, i)
		}
		e.signers = append(e.signers, signer)
	}
	return e, nil
}

// result is what one call came to.
type result struct {
	failure    string // empty for a success; it is stored, so it quotes neither the URL nor the reply
	retryAfter time.Duration
}

func (e *endpoint) post(ctx context.Context, event *store.Event) result {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	req, err := e.request(ctx, event)
	if err != nil {
		return result{failure: "not sent: the request could not be built"}
	}
	resp, err := e.client.Do(req)
	if err != nil {
		return result{failure: provider.Failure(err).Detail}
	}
	defer func() { _ = resp.Body.Close() }()
	defer time.AfterFunc(replyPatience, cancel).Stop()
	_, _ = io.CopyN(io.Discard, resp.Body, maxReplyBytes)

	switch resp.StatusCode / 100 {
	case 2:
		return result{}
	case 3:
		return result{failure: fmt.Sprintf("HTTP %d: redirects are not followed", resp.StatusCode)}
	}
	return result{failure: fmt.Sprintf("HTTP %d", resp.StatusCode), retryAfter: provider.RetryAfter(resp.Header, time.Now())}
}

func (e *endpoint) request(ctx context.Context, event *store.Event) (*http.Request, error) {
	body, err := wire.Marshal(new(wire.FromEvent(event)))
	if err != nil {
		return nil, err
	}
	now := time.Now()
	signatures := make([]string, len(e.signers))
	for i, signer := range e.signers {
		if signatures[i], err = signer.Sign(event.ID, now, body); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "payonce")
	req.Header.Set(standardwebhooks.HeaderWebhookID, event.ID)
	req.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	req.Header.Set(standardwebhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	return req, nil
}
