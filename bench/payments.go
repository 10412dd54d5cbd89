package main

import (
	"fmt"
	"net/http"
	"strconv"
	"sync/atomic"
)

const (
	cardMethod  = `"payment_method":"pm_card"`
	amountMinor = 1042
)

var (
	preferWait = header{"Prefer", "wait=60"}
	serial     atomic.Int64
)

// attempt is the part of a reply that the benchmark reads.
type attempt struct{ ID, Status string }

// newKey is scattered like a real key, so that no contender gets the cheap appends of a rising index.
func newKey() string {
	return "pay_" + strconv.FormatUint(uint64(serial.Add(1))*0x9e3779b97f4a7c15, 36)
}

func appendFields(body []byte, key, fields string) []byte {
	return fmt.Appendf(body, `"reference":"INV-%s","amount_minor":%d,"currency":"EUR",%s`, key, amountMinor, fields)
}

// paymentRequest takes the JSON members that vary, which must include the payment method.
func paymentRequest(key, fields string, headers ...header) request {
	return request{
		path:    "/payment-attempts",
		headers: append(headers, header{"Idempotency-Key", key}),
		body:    append(appendFields([]byte{'{'}, key, fields), '}'),
		want:    http.StatusAccepted,
	}
}

func (c *client) pay() error {
	return c.do(paymentRequest(newKey(), cardMethod), nil)
}

func (c *client) payAndWait() error {
	var reply attempt
	if err := c.do(paymentRequest(newKey(), cardMethod, preferWait), into(&reply)); err != nil {
		return err
	}
	if reply.Status != "succeeded" {
		return fmt.Errorf("attempt %s is %s, not succeeded", reply.ID, reply.Status)
	}
	return nil
}

// paymentRun is an accepted run. Its keys and items are in the same order.
type paymentRun struct {
	ID    string
	Items []struct {
		AttemptID string `json:"attempt_id"`
	}
	keys []string
}

func (c *client) payRun(size int, fields string) (paymentRun, error) {
	var run paymentRun
	body := []byte(`{"items":[`)
	for range size {
		key := newKey()
		run.keys = append(run.keys, key)
		body = fmt.Appendf(body, `{"idempotency_key":"%s",`, key)
		body = append(appendFields(body, key, fields), "},"...)
	}
	err := c.do(request{
		path:    "/payment-runs",
		headers: []header{{"Idempotency-Key", newKey()}},
		body:    append(body[:len(body)-1], "]}"...),
		want:    http.StatusAccepted,
	}, into(&run))
	if err != nil {
		return run, err
	}
	accepted := 0
	for _, item := range run.Items {
		if item.AttemptID != "" {
			accepted++
		}
	}
	if accepted != size {
		return run, fmt.Errorf("run %s accepted %d of %d items", run.ID, accepted, size)
	}
	return run, nil
}
