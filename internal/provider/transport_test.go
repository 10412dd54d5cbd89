package provider_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/provider"
)

func post(ctx context.Context, client *http.Client, url, body string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url+"/?secret=hunter2", strings.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Idempotency-Key", "k")
	resp, err := client.Do(req)
	if err != nil {
		return fmt.Errorf("wrapped as an SDK would: %w", err)
	}
	defer func() { _ = resp.Body.Close() }()
	_, err = io.Copy(io.Discard, resp.Body)
	return err
}

func TestAPostIsNotReplayedWhenAReusedConnectionDies(t *testing.T) {
	sendsOfSecondPost := func(client *http.Client) (int64, error) {
		var requests atomic.Int64
		server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			if requests.Add(1) == 2 {
				panic(http.ErrAbortHandler)
			}
		}))
		defer server.Close()
		require.NoError(t, post(t.Context(), client, server.URL, "{}"))
		err := post(t.Context(), client, server.URL, "{}")
		return requests.Load() - 1, err
	}
	sends, err := sendsOfSecondPost(&http.Client{Transport: &http.Transport{}})
	require.NoError(t, err)
	require.EqualValues(t, 2, sends, "the hazard, with a plain client")

	sends, err = sendsOfSecondPost(provider.NewClient(1))
	require.EqualValues(t, 1, sends)
	require.Equal(t, attempt.Result{Class: attempt.Ambiguous, Detail: "no usable response: the connection was closed"}, provider.Failure(err))
}

func TestFailuresBeforeAConnectionAreUndelivered(t *testing.T) {
	untouched := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request arrived") })
	plain, untrusted, closed := httptest.NewServer(untouched), httptest.NewUnstartedServer(untouched), httptest.NewServer(untouched)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer plain.Close()
	defer untrusted.Close()
	mute, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { require.NoError(t, mute.Close()) }()
	closed.Close()

	for _, c := range []struct {
		url, body, detail string
		timeout           time.Duration
	}{
		{closed.URL, "{}", "connection refused", time.Minute},
		{untrusted.URL, "{}", "the TLS certificate did not verify", time.Minute},
		{"https://" + plain.Listener.Addr().String(), "{}", "the server does not speak TLS", time.Minute},
		{"https://" + mute.Addr().String(), "{}", "timed out", 20 * time.Millisecond},
		{plain.URL, "", "a POST needs a body, or net/http may replay it", time.Minute},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), c.timeout)
		result := provider.Failure(post(ctx, provider.NewClient(1), c.url, c.body))
		cancel()
		require.Equal(t, attempt.Result{Class: attempt.Undelivered, Detail: "not sent: " + c.detail}, result)
	}
}

func TestAnEndlessResponseIsCutOff(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for chunk := make([]byte, 1<<16); ; {
			if _, err := w.Write(chunk); err != nil {
				return
			}
		}
	}))
	defer server.Close()
	result := provider.Failure(post(t.Context(), provider.NewClient(1), server.URL, "{}"))
	require.Equal(t, attempt.Result{Class: attempt.Ambiguous, Detail: "no usable response: the response is over 1 MiB"}, result)
}

func TestTimingCountsAConnectOnlyOnANewConnection(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	client := provider.NewClient(1)
	for _, fresh := range []bool{true, false} {
		ctx, timing := provider.WithTiming(t.Context())
		require.NoError(t, post(ctx, client, server.URL, "{}"))
		require.Equal(t, fresh, timing().Connect > 0)
		require.Greater(t, timing().Total, timing().Connect)
	}
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)
	for value, want := range map[string]time.Duration{
		"": 0, "0": 0, "-3": 0, "1.5": 0, "soon": 0,
		"120":                           2 * time.Minute,
		"99999999999999999999999":       provider.MaxRetryAfter,
		"Mon, 04 Jan 2027 12:00:30 GMT": 30 * time.Second,
		"Mon, 04 Jan 2027 11:00:00 GMT": 0,
		"Fri, 31 Dec 9999 23:59:59 GMT": provider.MaxRetryAfter,
	} {
		require.Equal(t, want, provider.RetryAfter(http.Header{"Retry-After": {value}}, now), value)
	}
	skewed := http.Header{"Retry-After": {"Mon, 04 Jan 2027 11:00:09 GMT"}, "Date": {"Mon, 04 Jan 2027 11:00:00 GMT"}}
	require.Equal(t, 9*time.Second, provider.RetryAfter(skewed, now))
}

func FuzzRetryAfter(f *testing.F) {
	f.Add("120", "")
	f.Add("Mon, 04 Jan 2027 12:00:30 GMT", "Mon, 04 Jan 0001 12:00:30 GMT")
	f.Fuzz(func(t *testing.T, value, date string) {
		wait := provider.RetryAfter(http.Header{"Retry-After": {value}, "Date": {date}}, time.Unix(1_800_000_000, 0))
		require.True(t, wait >= 0 && wait <= provider.MaxRetryAfter, wait)
	})
}
