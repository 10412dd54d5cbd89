package demo

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"payonce/internal/attempt"
)

const maxReplyBytes = 1 << 20

var client = &http.Client{Timeout: time.Minute}

// A caller is one token's view of the API.
type caller struct{ url, token string }

type request struct {
	Key            string    `json:"idempotency_key"`
	Reference      string    `json:"reference,omitzero"`
	Minor          int64     `json:"amount_minor"`
	Currency       string    `json:"currency,omitzero"`
	Method         string    `json:"payment_method,omitzero"`
	Description    string    `json:"description,omitzero"`
	TimeoutSeconds int       `json:"timeout_seconds,omitzero"`
	NotBefore      time.Time `json:"not_before,omitzero"`
}

// A resource has the fields that the demo reads, of any reply.
type resource struct {
	ID          string         `json:"id"`
	Status      attempt.Status `json:"status"`
	Provider    string         `json:"provider"`
	ProviderRef string         `json:"provider_reference"`
	Amount      string         `json:"amount"`
	Minor       int64          `json:"amount_minor"`
	Currency    string         `json:"currency"`
	CaseID      string         `json:"case_id"`
}

func post[T any](ctx context.Context, c caller, path string, body T) (resource, error) {
	encoded, err := json.Marshal(body)
	if err != nil {
		return resource{}, err
	}
	return c.do(ctx, http.MethodPost, path, http.Header{"Content-Type": {"application/json"}}, encoded)
}

// await reads a resource until it is ready.
func (c caller) await(ctx context.Context, path string, ready func(resource) bool) (resource, error) {
	for {
		r, err := c.do(ctx, http.MethodGet, path, http.Header{}, nil)
		if err != nil || ready(r) {
			return r, err
		}
		select {
		case <-ctx.Done():
			return r, fmt.Errorf("%s is still %s: %w", path, r.Status, ctx.Err())
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (c caller) do(ctx context.Context, method, path string, header http.Header, body []byte) (resource, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(body))
	if err != nil {
		return resource{}, err
	}
	req.Header = header
	req.Header.Set("Authorization", "Bearer "+c.token)
	reply, err := client.Do(req)
	if err != nil {
		return resource{}, err
	}
	defer func() { _ = reply.Body.Close() }()
	content, err := io.ReadAll(io.LimitReader(reply.Body, maxReplyBytes))
	if err != nil {
		return resource{}, err
	}
	if reply.StatusCode >= http.StatusMultipleChoices {
		return resource{}, fmt.Errorf("%s %s: %s: %s", method, path, reply.Status, content)
	}
	var r resource
	err = json.Unmarshal(content, &r)
	return r, err
}
