package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// patience bounds anything that must work sooner or later.
const patience = 2 * time.Minute

// fleet is the three instances, and the way to them.
type fleet struct {
	binary, config, databaseURL string

	instances []*instance
	client    *http.Client
	witness   *witness
}

func (f *fleet) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, f.binary, args...)
	// The caller's own settings must not reach the instances.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "PAYONCE_") || strings.HasPrefix(v, "OTEL_") || strings.HasPrefix(v, "PG")
	})
	cmd.Env = append(cmd.Env, "DATABASE_URL="+f.databaseURL)
	return cmd
}

// newToken gives the header that carries a token of the role.
func (f *fleet) newToken(ctx context.Context, role string) (http.Header, error) {
	out, err := f.command(ctx, "token", "create", "--config", f.config, "--tenant", tenant, "--role", role, "--name", role).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("payonce token create: %w: %s", err, exit.Stderr)
	}
	return http.Header{"Authorization": {"Bearer " + strings.TrimSpace(string(out))}}, err
}

type call struct {
	method, path string
	header       http.Header
	wait         int // seconds, for Prefer
	body         []byte
	contentType  string        // JSON if empty
	timeout      time.Duration // beyond the wait; 3 s if zero
}

// reply has the status zero when none came.
type reply struct {
	status int
	body   []byte
}

// transient reports whether the same call should be made again.
func (r reply) transient() bool {
	return r.status == 0 || r.status == http.StatusTooManyRequests || r.status == http.StatusServiceUnavailable
}

// try calls any instance once, as through a load balancer with no health checks.
func (f *fleet) try(ctx context.Context, c call) reply {
	return f.ask(ctx, f.instances[rand.IntN(len(f.instances))], c)
}

func (f *fleet) ask(ctx context.Context, in *instance, c call) reply {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(c.timeout, 3*time.Second)+time.Duration(c.wait)*time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, c.method, "http://"+in.address+c.path, bytes.NewReader(c.body))
	if err != nil {
		return reply{}
	}
	maps.Copy(req.Header, c.header)
	if c.body != nil {
		req.Header.Set("Content-Type", cmp.Or(c.contentType, "application/json"))
	}
	if c.wait > 0 {
		req.Header.Set("Prefer", fmt.Sprint("wait=", c.wait))
	}
	resp, err := f.client.Do(req)
	if err != nil {
		return reply{}
	}
	body, err := io.ReadAll(resp.Body)
	if errors.Join(err, resp.Body.Close()) != nil {
		return reply{}
	}
	return reply{resp.StatusCode, body}
}

// insist repeats a call until it gets a 2xx. A refusal is a complaint as well as an error.
func (f *fleet) insist(ctx context.Context, c call) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		switch r := f.try(ctx, c); {
		case r.status/100 == 2:
			return r.body, nil
		case !r.transient():
			f.witness.complain("P8", "%s %s was answered %d: %s", c.method, c.path, r.status, r.body)
			return nil, fmt.Errorf("%s %s: %d %s", c.method, c.path, r.status, r.body)
		case !sleep(ctx, pause):
			return nil, fmt.Errorf("%s %s: %w", c.method, c.path, ctx.Err())
		}
	}
}

type page[T any] struct {
	Data    []T    `json:"data"`
	Next    string `json:"next_cursor"`
	HasMore bool   `json:"has_more"`
}

func fetch[T any](ctx context.Context, f *fleet, c call) (value T, err error) {
	body, err := f.insist(ctx, c)
	if err != nil {
		return value, err
	}
	return value, json.Unmarshal(body, &value)
}

func pageCall(token http.Header, path, filter, cursor string) call {
	path += "?limit=1000" + filter
	if cursor != "" {
		path += "&cursor=" + url.QueryEscape(cursor)
	}
	return call{method: http.MethodGet, path: path, header: token}
}

// list reads every page. The filter is empty, or starts with "&".
func list[T any](ctx context.Context, f *fleet, token http.Header, path, filter string) (all []T, err error) {
	for p := (page[T]{HasMore: true}); p.HasMore; {
		c := pageCall(token, path, filter, p.Next)
		c.timeout = 30 * time.Second
		if p, err = fetch[page[T]](ctx, f, c); err != nil {
			return nil, err
		}
		all = append(all, p.Data...)
	}
	return all, nil
}
