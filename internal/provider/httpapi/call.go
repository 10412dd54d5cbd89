package httpapi

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strconv"
	"time"

	"payonce/internal/attempt"
	"payonce/internal/provider"
)

// Call implements provider.Adapter.
func (a *Adapter) Call(ctx context.Context, step attempt.Step, op provider.Operation) attempt.Result {
	req, err := a.request(ctx, step, op)
	if err != nil {
		return attempt.Result{Class: attempt.Undelivered, Detail: "not sent: the request could not be built"}
	}
	resp, err := a.client.Do(req)
	if err != nil {
		return provider.Failure(err)
	}
	body, err := io.ReadAll(resp.Body)
	_ = resp.Body.Close() // what was read stands
	if resp.StatusCode != http.StatusOK && resp.StatusCode != http.StatusCreated {
		return withoutRecord(step, resp, body)
	}
	if err != nil {
		return provider.Failure(err)
	}
	key, evidence, err := parseRecord(body)
	if err != nil {
		return attempt.Result{Class: attempt.Ambiguous, Detail: "the reply is not a valid record: " + err.Error()}
	}
	if id, _ := attempt.ParseID(key); id != op.ID {
		return attempt.Result{Class: attempt.Ambiguous, Detail: "the reply is a record for another key"}
	}
	return attempt.Result{Class: attempt.Answered, Evidence: evidence}
}

func (a *Adapter) request(ctx context.Context, step attempt.Step, op provider.Operation) (*http.Request, error) {
	target := a.payments
	if op.Kind == attempt.Refund {
		target = a.refunds
	}
	// Only a Send carries the order: any other step is harmless by construction.
	method, body := http.MethodGet, io.Reader(nil)
	switch step {
	case attempt.Send:
		method, body = http.MethodPost, bytes.NewReader(op.Body)
	case attempt.Fence:
		method, body = http.MethodPost, bytes.NewReader([]byte("{}"))
		target += "/" + string(op.ID) + "/fence"
	default:
		target += "/" + string(op.ID)
	}
	req, err := http.NewRequestWithContext(ctx, method, target, body)
	if err != nil {
		return nil, err
	}
	req.Header["Authorization"] = []string{a.authorization}
	if body != nil {
		req.Header["Content-Type"] = []string{"application/json"}
	}
	if step == attempt.Send {
		req.Header["Idempotency-Key"] = []string{string(op.ID)}
		if deadline, ok := ctx.Deadline(); ok {
			req.Header["Request-Deadline"] = []string{deadline.UTC().Format("2006-01-02T15:04:05.000Z07:00")}
		}
	}
	return req, nil
}

// withoutRecord classifies by status alone, so a body that was cut short does no harm.
func withoutRecord(step attempt.Step, resp *http.Response, body []byte) attempt.Result {
	status := resp.StatusCode
	if step == attempt.Lookup && status == http.StatusNotFound {
		return attempt.Result{Class: attempt.Answered, Evidence: attempt.Evidence{Finding: attempt.FoundNothing}}
	}
	result := attempt.Result{
		Class:        attempt.Ambiguous,
		Detail:       "the provider answered HTTP " + strconv.Itoa(status),
		Code:         errorCode(body),
		RetryAfter:   provider.RetryAfter(resp.Header, time.Now()),
		Throttled:    status == http.StatusTooManyRequests,
		Unauthorized: status == http.StatusUnauthorized || status == http.StatusForbidden,
	}
	if step != attempt.Send {
		return result
	}
	switch status {
	case http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusUnprocessableEntity:
		result.Class = attempt.Refused
	case http.StatusTooManyRequests:
		result.Class = attempt.Undelivered
	}
	return result
}
