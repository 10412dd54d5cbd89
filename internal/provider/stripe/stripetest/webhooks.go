package stripetest

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"time"
)

// Webhook is one event, to be delivered at any time, in any order, any number of times.
type Webhook struct {
	Type    string
	Attempt string // that it concerns; empty for other software's
	Body    []byte
}

// Header signs the event anew, as each of Stripe's deliveries does.
func (w Webhook) Header() http.Header { return Sign(w.Body, WebhookSecret, time.Now()) }

// Post delivers the event once. Any reply but a 2xx is an error.
func (w Webhook) Post(ctx context.Context, client *http.Client, url string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(w.Body))
	if err != nil {
		return err
	}
	req.Header = w.Header()
	res, err := client.Do(req)
	if err != nil {
		return err
	}
	if err := res.Body.Close(); err != nil {
		return err
	}
	if res.StatusCode/100 != 2 {
		return fmt.Errorf("deliver %s: HTTP %d", w.Type, res.StatusCode)
	}
	return nil
}

// Sign gives the headers of a delivery of body at a time.
func Sign(body []byte, secret string, at time.Time) http.Header {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(fmt.Appendf(nil, "%d.%s", at.Unix(), body))
	return http.Header{
		"Content-Type":     {"application/json; charset=utf-8"},
		"Stripe-Signature": {fmt.Sprintf("t=%d,v1=%x", at.Unix(), mac.Sum(nil))},
	}
}

// Webhooks takes the events that wait, oldest first.
func (s *Server) Webhooks() []Webhook {
	s.mu.Lock()
	defer s.mu.Unlock()
	waiting := s.outbox
	s.outbox = nil
	return waiting
}

// emit uses an API version far from the adapter's, which must not mind.
func (s *Server) emit(eventType string, metadata map[string]string, object []byte) {
	const format = `{"id":%q,"object":"event","api_version":"2020-08-27","livemode":false,"type":%q,"data":{"object":%s}}`
	s.outbox = append(s.outbox, Webhook{Type: eventType, Attempt: attemptOf(metadata), Body: fmt.Appendf(nil, format, s.newID("evt"), eventType, object)})
}

// change runs fn with the lock held, then hands its events to OnWebhook without it.
func (s *Server) change(fn func()) {
	var events []Webhook
	func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		fn()
		if s.options.OnWebhook != nil {
			events, s.outbox = s.outbox, nil
		}
	}()
	for _, event := range events {
		s.options.OnWebhook(event)
	}
}
