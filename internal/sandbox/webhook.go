package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

const webhookTries = 6

var errNoWebhooks = errors.New("the sandbox was given no webhook URL and secret")

// Webhook is one signed delivery.
type Webhook struct {
	Header http.Header
	Body   []byte
}

func newWebhookClient() *http.Client {
	return &http.Client{
		Timeout:       10 * time.Second,
		Transport:     &http.Transport{MaxConnsPerHost: 32, MaxIdleConnsPerHost: 32, IdleConnTimeout: 30 * time.Second},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// SetWebhookURL is for a receiver whose address is known only after the sandbox has started.
func (s *Sandbox) SetWebhookURL(url string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.webhookURL = url
}

// Deliver sends the key's present record as a webhook, once, and waits for a 2xx.
func (s *Sandbox) Deliver(ctx context.Context, key string) error {
	e := s.Entry(key)
	if e.Status == "" {
		return ErrNoRecord
	}
	return s.DeliverRecord(ctx, e.Record)
}

// DeliverRecord is Deliver for any record, such as a stale or untrue one. The ledger does not change.
func (s *Sandbox) DeliverRecord(ctx context.Context, record Record) error {
	s.mu.Lock()
	url := s.webhookURL
	s.mu.Unlock()
	if url == "" {
		return errNoWebhooks
	}
	hook, err := s.sign(record)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(hook.Body))
	if err != nil {
		return err
	}
	req.Header = hook.Header
	resp, err := s.client.Do(req)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, io.LimitReader(resp.Body, maxRequestBytes))
	if resp.StatusCode/100 != 2 {
		err = fmt.Errorf("the webhook was answered %s", resp.Status)
	}
	return errors.Join(err, resp.Body.Close())
}

// announce delivers copies of a webhook, retrying as a provider would.
func (s *Sandbox) announce(key string, copies int) {
	for failures := 0; copies > 0; {
		err := s.Deliver(s.life, key)
		switch {
		case err == nil:
			copies--
			continue
		case errors.Is(err, errNoWebhooks):
			return
		}
		if failures++; failures == webhookTries {
			slog.Warn("sandbox: gave up on a webhook", "key", key, "error", err)
			return
		}
		if !s.sleep(250 * time.Millisecond << failures) {
			return
		}
	}
}

func (s *Sandbox) sign(record Record) (Webhook, error) {
	if s.signer == nil {
		return Webhook{}, errNoWebhooks
	}
	body, err := json.Marshal(&record)
	if err != nil {
		return Webhook{}, err
	}
	// One state of a record has one id, however often it is delivered.
	id := fmt.Sprintf("msg_%s_%s_%d", record.ID, record.Status, len(record.Reversals))
	at := time.Now()
	signature, err := s.signer.Sign(id, at, body)
	header := http.Header{"Content-Type": {"application/json"}}
	header.Set(standardwebhooks.HeaderWebhookID, id)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(at.Unix(), 10))
	header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return Webhook{header, body}, err
}
