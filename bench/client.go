package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/valyala/fasthttp"
)

// client is built on fasthttp because its CPU time comes out of the contender's.
type client struct {
	url   string
	token string
	http  *fasthttp.HostClient
}

func newClient(addr string) *client {
	return &client{url: "http://" + addr, http: &fasthttp.HostClient{
		Addr: addr, MaxConns: 100_000, ReadTimeout: 10 * time.Minute, MaxIdemponentCallAttempts: 1,
	}}
}

type header struct{ name, value string }

// request is a GET unless it has a body.
type request struct {
	path    string
	headers []header
	body    []byte
	want    int // 200 if zero
}

type statusError struct {
	status int
	text   string
}

func (e *statusError) Error() string { return e.text }

// do sends r and passes the wanted response to read, if there is one.
func (c *client) do(r request, read func(*fasthttp.Response) error) error {
	req, resp := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
	defer fasthttp.ReleaseRequest(req)
	defer fasthttp.ReleaseResponse(resp)
	req.SetRequestURI(c.url + r.path)
	if r.body != nil {
		req.Header.SetMethod(http.MethodPost)
		req.Header.SetContentType("application/json")
		req.SetBodyRaw(r.body)
	}
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	for _, h := range r.headers {
		req.Header.Set(h.name, h.value)
	}
	if err := c.http.Do(req, resp); err != nil {
		return fmt.Errorf("%s: %w", r.path, err)
	}
	if status := resp.StatusCode(); status != cmp.Or(r.want, http.StatusOK) {
		return &statusError{status, fmt.Sprintf("%s answered %d: %.300s", r.path, status, resp.Body())}
	}
	if read == nil {
		return nil
	}
	return read(resp)
}

func into[T any](value *T) func(*fasthttp.Response) error {
	return func(resp *fasthttp.Response) error { return json.Unmarshal(resp.Body(), value) }
}
