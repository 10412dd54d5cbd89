//go:build conformance

package adyen_test

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/provider/adyen/adyentest"
	"payonce/internal/provider/providertest"
)

var (
	refundPath = regexp.MustCompile(`^/payments/\w+/refunds$`)
	eventCode  = regexp.MustCompile(`"eventCode": ?"(\w+)"`)
)

// checkedFake fails the test on any request, reply or webhook that Adyen's files do not allow.
type checkedFake struct {
	suiteFake
	t        *testing.T
	checkout *spec
	calls    *atomic.Int32
}

func newCheckedFake(t *testing.T, checkout, webhooks *spec, options adyentest.Options) checkedFake {
	options.OnWebhook = func(_ attempt.ID, body []byte) {
		if err := webhooks.validate(body, "webhooks", "/"+string(eventCode.FindSubmatch(body)[1]), "post", "requestBody"); err != nil {
			t.Errorf("webhook %s: %v", body, err)
		}
	}
	return checkedFake{suiteFake{adyentest.New(options)}, t, checkout, new(atomic.Int32)}
}

func (f checkedFake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.calls.Add(1)
	path := refundPath.ReplaceAllString(strings.TrimPrefix(r.URL.Path, "/v72"), "/payments/{paymentPspReference}/refunds")
	method := strings.ToLower(r.Method)
	body, err := io.ReadAll(r.Body)
	if err == nil {
		err = f.checkout.validate(body, "paths", path, method, "requestBody")
	}
	if key := r.Header.Get("Idempotency-Key"); err != nil || key == "" || r.Header.Get("Content-Type") != "application/json" {
		f.t.Errorf("request %s with key %q: %v", body, key, err)
	}

	r.Body = io.NopCloser(bytes.NewReader(body))
	reply := httptest.NewRecorder()
	f.Fake.ServeHTTP(reply, r)
	status := reply.Code
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		status = http.StatusInternalServerError // the file lists neither, and gives all errors one schema
	}
	if err := f.checkout.validate(reply.Body.Bytes(), "paths", path, method, "responses", strconv.Itoa(status)); err != nil {
		f.t.Errorf("reply %s: %v", reply.Body, err)
	}
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(w) // a failed write fails the caller's comparison
}

func TestSpecAllowsAllTraffic(t *testing.T) {
	checkout, webhooks := checkoutSpec(t), webhookSpec(t)

	t.Run("provider suite", func(t *testing.T) {
		providertest.Run(t, func(t *testing.T) providertest.Fake {
			return newCheckedFake(t, checkout, webhooks, adyentest.Options{})
		})
	})

	t.Run("methods and outcomes", func(t *testing.T) {
		for _, token := range []string{"ach:T1", "directdebit_GB:T1", "paypal:T1", strings.Repeat("t", 64), adyentest.TokenChallenge} {
			fake := newCheckedFake(t, checkout, webhooks, adyentest.Options{})
			require.Equal(t, attempt.Answered, send(t, connect(t, fake), payment(token)).Class)
			require.EqualValues(t, 1, fake.calls.Load())
		}
		fake := newCheckedFake(t, checkout, webhooks, adyentest.Options{})
		adapter := connect(t, fake)
		require.Equal(t, attempt.Refused, send(t, adapter, refund("NONE")).Class)
		fake.ExpireKeys()
		send(t, adapter, refund(send(t, adapter, payment("token")).Evidence.ProviderRef))
		require.NoError(t, fake.Refuse(refundID))
	})

	t.Run("errors", func(t *testing.T) {
		for _, fault := range []adyentest.Fault{adyentest.KeyStoreDown, adyentest.Throttled, adyentest.Unauthorized} {
			fake := newCheckedFake(t, checkout, webhooks, adyentest.Options{Fault: func(attempt.ID) adyentest.Fault { return fault }})
			require.NotEmpty(t, send(t, connect(t, fake), payment("token")).Code)
		}
	})

	t.Run("the check can fail", func(t *testing.T) {
		place := []string{"paths", "/payments/{paymentPspReference}/refunds", "post", "requestBody"}
		const good = `{"merchantAccount":"A","amount":{"currency":"EUR","value":1}}`
		require.NoError(t, checkout.validate([]byte(good), place...))
		for from, to := range map[string]string{`"merchantAccount"`: `"reference"`, `:1`: `:"1"`, `"A"`: `"A","extra":1`} {
			require.Error(t, checkout.validate([]byte(strings.Replace(good, from, to, 1)), place...), to)
		}
	})
}
