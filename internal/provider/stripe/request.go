package stripe

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"

	"github.com/go-json-experiment/json"
	sdk "github.com/stripe/stripe-go/v85"

	"payonce/internal/attempt"
	"payonce/internal/provider"
)

// request is a GET, or a POST if it has a key.
type request struct {
	path string
	key  string
	body []byte
}

// call makes one request and decodes its 200.
//
// stripe-go builds the request, with its API version, but does not send it: its
// send path drops the status and headers of an error that is not JSON, and decodes
// every field of an object of which we need five.
func call[T any](ctx context.Context, a *Adapter, r request) (value T, failed *failure) {
	method, params := http.MethodGet, &sdk.Params{Context: ctx}
	if r.key != "" {
		method, params.IdempotencyKey = http.MethodPost, &r.key
	}
	req, err := a.backend.NewRequest(method, r.path, string(a.config.Token), "application/x-www-form-urlencoded", params)
	if err != nil {
		return value, &failure{Result: attempt.Result{Class: attempt.Undelivered, Detail: "not sent: the request could not be built"}}
	}
	if len(r.body) > 0 {
		req.Body, req.ContentLength = io.NopCloser(bytes.NewReader(r.body)), int64(len(r.body))
	}
	res, err := a.client.Do(req)
	if err != nil {
		return value, &failure{Result: provider.Failure(err)}
	}
	defer func() { _ = res.Body.Close() }() // the body has been read or has failed
	body, err := io.ReadAll(res.Body)
	switch {
	case err != nil:
		return value, &failure{Result: provider.Failure(err)}
	case res.StatusCode != http.StatusOK:
		return value, classify(res, body)
	case json.Unmarshal(body, &value) != nil:
		return value, &failure{Result: unusable("it is not the expected JSON")}
	}
	return value, nil
}

// pace waits for the rate limit before a lookup's further request.
func pace(ctx context.Context, op provider.Operation) *failure {
	if op.Pace == nil || op.Pace(ctx) == nil {
		return nil
	}
	return &failure{Result: attempt.Result{Class: attempt.Ambiguous, Detail: "the lookup's next request did not fit the rate limit"}}
}

const maxPages = 20 // of 100 objects

type page[T any] struct {
	Object  string `json:"object"`
	Data    []T    `json:"data"`
	HasMore bool   `json:"has_more"`
}

// list shows an intent's refunds or disputes to visit, newest first, until it returns false.
func list[T interface{ id() string }](ctx context.Context, a *Adapter, op provider.Operation, path, intentID string, visit func(T) bool) *failure {
	query := url.Values{"payment_intent": {intentID}, "limit": {"100"}}
	for range maxPages {
		p, failed := call[page[T]](ctx, a, request{path: path + "?" + query.Encode()})
		if failed != nil {
			return failed
		}
		if p.Object != "list" || (p.HasMore && len(p.Data) == 0) {
			return &failure{Result: unusable("it is not a list")}
		}
		for _, item := range p.Data {
			if !visit(item) {
				return nil
			}
			query.Set("starting_after", item.id())
		}
		if !p.HasMore {
			return nil
		}
		if failed := pace(ctx, op); failed != nil {
			return failed
		}
	}
	return &failure{Result: unusable("the list is longer than 20 pages")}
}
