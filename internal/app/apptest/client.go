package apptest

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"
	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	contract "payonce/api"
	"payonce/internal/api/wire"
)

// Patience is how long a test waits for something that must happen.
const Patience = 90 * time.Second

var transport = &http.Transport{MaxIdleConnsPerHost: 256}

var router = sync.OnceValues(func() (routers.Router, error) {
	spec, err := openapi3.NewLoader().LoadFromData(contract.Spec)
	if err != nil {
		return nil, err
	}
	spec.Servers = nil
	return legacy.NewRouter(spec)
})

// Client calls the API as one token's holder, and checks every response against the spec.
type Client struct {
	T     testing.TB
	URL   string
	Token string
}

// Response is a whole reply.
type Response struct {
	Status int
	Header http.Header
	Body   []byte

	t testing.TB
}

// At is the same caller at another instance.
func (c *Client) At(url string) *Client { return &Client{T: c.T, URL: url, Token: c.Token} }

// Do sends a request such as "GET /events". Headers are written "Name: value".
func (c *Client) Do(route, body string, headers ...string) Response {
	c.T.Helper()
	method, path, _ := strings.Cut(route, " ")
	req, err := http.NewRequestWithContext(c.T.Context(), method, c.URL+path, strings.NewReader(body))
	require.NoError(c.T, err)
	req.Header.Set("Authorization", "Bearer "+c.Token)
	req.Header.Set("Content-Type", "application/json")
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		req.Header.Set(name, value)
	}
	res, err := (&http.Client{Transport: transport, Timeout: Patience}).Do(req)
	require.NoError(c.T, err)
	reply, err := io.ReadAll(res.Body)
	require.NoError(c.T, err)
	require.NoError(c.T, res.Body.Close())

	routes, err := router()
	require.NoError(c.T, err)
	found, params, err := routes.FindRoute(req)
	require.NoError(c.T, err, route)
	require.NoError(c.T, openapi3filter.ValidateResponse(c.T.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: req, Route: found, PathParams: params},
		Status:                 res.StatusCode, Header: res.Header, Body: io.NopCloser(bytes.NewReader(reply)),
		Options: &openapi3filter.Options{IncludeResponseStatus: true},
	}), "%s: %s", route, reply)
	return Response{Status: res.StatusCode, Header: res.Header, Body: reply, t: c.T}
}

// Expect requires a status and decodes the body.
func Expect[T any](r Response, status int) (value T) {
	r.t.Helper()
	require.Equal(r.t, status, r.Status, "%s", r.Body)
	require.NoError(r.t, json.Unmarshal(r.Body, &value))
	return value
}

// Payment is a request for EUR 10.42. More is further members, each after a comma.
func Payment(key, reference, method, more string) string {
	return fmt.Sprintf(`{"idempotency_key":%q,"reference":%q,"amount":"10.42","currency":"EUR","payment_method":%q%s}`, key, reference, method, more)
}

// Pay posts a payment whose reference is its key, and requires that it is accepted.
func (c *Client) Pay(key, method, more string) wire.Attempt {
	c.T.Helper()
	return Expect[wire.Attempt](c.Do("POST /payment-attempts", Payment(key, key, method, more)), http.StatusAccepted)
}

// Get reads an attempt.
func (c *Client) Get(id string) wire.Attempt {
	c.T.Helper()
	return Expect[wire.Attempt](c.Do("GET /payment-attempts/"+id, ""), http.StatusOK)
}

// Await reads an attempt until it is in a state such as "failed/fenced".
func (c *Client) Await(id, state string) (a wire.Attempt) {
	c.T.Helper()
	Until(c.T, func() (bool, string) {
		a = c.Get(id)
		return State(a) == state, id + " is " + State(a) + ", not " + state
	})
	return a
}

// State spells an attempt's status and reason as Await takes them.
func State(a wire.Attempt) string { return string(a.Status) + "/" + string(a.Reason) }

// Until polls a condition that must come true. The text says what is lacking.
func Until(t testing.TB, condition func() (met bool, lacking string)) {
	t.Helper()
	giveUp, tick := time.After(Patience), time.NewTicker(20*time.Millisecond)
	defer tick.Stop()
	for {
		met, lacking := condition()
		if met {
			return
		}
		select {
		case <-giveUp:
			t.Fatal(lacking)
		case <-tick.C:
		}
	}
}
