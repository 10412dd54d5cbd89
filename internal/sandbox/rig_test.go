package sandbox_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"payonce/internal/sandbox"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	secret  = "whsec_c2FuZGJveCB0ZXN0cw=="
	dropped = 0 // in place of a status
)

type rig struct {
	*sandbox.Sandbox
	t        *testing.T
	url      string
	token    string
	deadline string
	hooks    chan sandbox.Record // verified webhooks
}

func start(t *testing.T, opts sandbox.Options) *rig {
	r := &rig{t: t, token: "token", hooks: make(chan sandbox.Record, 16)}
	verifier, err := standardwebhooks.NewWebhook(secret)
	require.NoError(t, err)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		var record sandbox.Record
		body, err := io.ReadAll(req.Body)
		if err != nil || verifier.Verify(body, req.Header) != nil || json.Unmarshal(body, &record) != nil {
			t.Errorf("bad webhook %s", body)
		}
		r.hooks <- record
	}))
	t.Cleanup(receiver.Close)
	opts.Token, opts.WebhookURL, opts.WebhookSecret, opts.Delay = r.token, receiver.URL, secret, time.Millisecond
	r.Sandbox, err = sandbox.New(opts)
	require.NoError(t, err)
	server := httptest.NewServer(r.Sandbox)
	t.Cleanup(server.Close)
	t.Cleanup(r.Close)
	r.url = server.URL
	return r
}

func (r *rig) do(ctx context.Context, method, path, key, body string) (int, string) {
	req, err := http.NewRequestWithContext(ctx, method, r.url+path, strings.NewReader(body))
	require.NoError(r.t, err)
	req.Close = true // so that net/http replays nothing
	req.Header = http.Header{"Authorization": {"Bearer " + r.token}, "Idempotency-Key": {key}, "Request-Deadline": {r.deadline}}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return dropped, ""
	}
	reply, err := io.ReadAll(resp.Body)
	require.NoError(r.t, err)
	require.NoError(r.t, resp.Body.Close())
	return resp.StatusCode, string(reply)
}

func (r *rig) post(path, key, body string) int {
	status, _ := r.do(r.t.Context(), http.MethodPost, path, key, body)
	return status
}

func (r *rig) get(path string) (int, string) {
	return r.do(r.t.Context(), http.MethodGet, path, "", "")
}

func (r *rig) lookup(key string) int {
	status, _ := r.get("/payments/" + key)
	return status
}

func payment(key, method string) string {
	return fmt.Sprintf(`{"key":%q,"amount_minor":120,"currency":"EUR","payment_method":%q}`, key, method)
}

func (r *rig) pay(key, method string) int { return r.post("/payments", key, payment(key, method)) }

func (r *rig) refund(key, paymentKey string, minor int) int {
	return r.post("/refunds", key, fmt.Sprintf(`{"key":%q,"amount_minor":%d,"currency":"EUR","payment":%q}`, key, minor, r.Entry(paymentKey).ID))
}
