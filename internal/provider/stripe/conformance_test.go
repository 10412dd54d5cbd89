//go:build conformance

package stripe_test

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/money"
	"payonce/internal/provider"
	"payonce/internal/provider/providertest"
	"payonce/internal/provider/stripe/stripetest"
)

// startMock runs stripe-mock, which checks requests against Stripe's own OpenAPI spec.
func startMock(t *testing.T) string {
	binary := os.Getenv("PAYONCE_STRIPE_MOCK")
	require.NotEmpty(t, binary, "set PAYONCE_STRIPE_MOCK to the path of stripe-mock")
	cmd := exec.CommandContext(t.Context(), binary, "-http-addr", "127.0.0.1:0", "-https-addr", "127.0.0.1:0")
	cmd.Stderr = os.Stderr
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // its context has killed it by now

	listening := regexp.MustCompile(`HTTP at address: (127\.0\.0\.1:\d+)`)
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if match := listening.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, output) }() // a full pipe would stop it
			return "http://" + match[1]
		}
	}
	t.Fatal("stripe-mock ended before it listened")
	return ""
}

// mirror shows each request to stripe-mock before the fake answers it. The mock
// keeps no state, so by itself it would never lead the adapter to a dispute or a second page.
type mirror struct {
	*suiteFake
	t    *testing.T
	mock string
	seen *sync.Map // routes
}

func (m mirror) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, err := io.ReadAll(req.Body)
	if err != nil {
		m.t.Error(err)
	}
	twin, err := http.NewRequestWithContext(m.t.Context(), req.Method, m.mock+req.RequestURI, bytes.NewReader(body))
	if err != nil {
		m.t.Error(err)
		return
	}
	twin.Header = req.Header
	res, err := http.DefaultClient.Do(twin)
	if err != nil {
		m.t.Error(err)
		return
	}
	defer func() { _ = res.Body.Close() }()
	if reply, err := io.ReadAll(res.Body); err != nil || res.StatusCode != http.StatusOK {
		m.t.Errorf("stripe-mock refused %s %s %s: %d %s %v", req.Method, req.RequestURI, body, res.StatusCode, reply, err)
	}
	req.Body = io.NopCloser(bytes.NewReader(body))
	defer func() { m.seen.Store(stripetest.Call(req.Pattern), true) }()
	m.suiteFake.ServeHTTP(w, req)
}

func TestStripeMock(t *testing.T) {
	mock, seen := startMock(t), &sync.Map{}
	newMirror := func(t *testing.T) mirror {
		return mirror{suiteFake: &suiteFake{Server: stripetest.New(stripetest.Options{})}, t: t, mock: mock, seen: seen}
	}

	t.Run("accepts the provider suite's requests", func(t *testing.T) {
		providertest.Run(t, func(t *testing.T) providertest.Fake { return newMirror(t) })
	})

	t.Run("accepts every other request", func(t *testing.T) {
		m := newMirror(t)
		r := rigOn(t, m)
		_, err := r.Identify(t.Context())
		require.NoError(t, err)
		r.expect(attempt.Prepare, r.encode(provider.Order{Kind: attempt.Payment, Amount: eur, PaymentMethod: card, Description: "Müller & Söhne\n"}), attempt.FoundNothing)

		waiting := r.prepared(stripetest.NeedsAction, money.Money{Minor: 900, Currency: "ISK"})
		r.expect(attempt.Send, waiting, attempt.FoundProcessing)
		r.expect(attempt.Lookup, waiting, attempt.FoundActionRequired)

		payment := r.paid(eur)
		first := r.refund(payment, 1)
		r.expect(attempt.Send, first, attempt.FoundSucceeded)
		for range 100 {
			r.expect(attempt.Send, r.refund(payment, 1), attempt.FoundSucceeded)
		}
		first.ProviderRef = r.expect(attempt.Lookup, first, attempt.FoundSucceeded).ProviderRef
		r.expect(attempt.Lookup, first, attempt.FoundSucceeded)

		_, err = m.Dispute(payment.ProviderRef, 500, time.Now())
		require.NoError(t, err)
		require.Len(t, r.expect(attempt.Lookup, payment, attempt.FoundSucceeded).Reversals, 1)
	})

	for _, call := range []stripetest.Call{
		stripetest.GetAccount, stripetest.Create, stripetest.Retrieve, stripetest.Confirm, stripetest.Cancel,
		stripetest.CreateRefund, stripetest.GetRefund, stripetest.ListRefunds, stripetest.ListDisputes,
	} {
		_, checked := seen.Load(call)
		require.True(t, checked, "stripe-mock never saw %s", call)
	}

	t.Run("refuses a parameter that Stripe lacks", func(t *testing.T) {
		r := rigAt(t, mock)
		op := r.payment(card, eur)
		op.Body = append([]byte("invented=1&"), op.Body...)
		require.Equal(t, attempt.Refused, r.call(attempt.Prepare, op).Class)
	})

	t.Run("has objects that the adapter can read", func(t *testing.T) {
		r := rigAt(t, mock)
		account, err := r.Identify(t.Context())
		require.NoError(t, err)
		require.Regexp(t, "^acct_", account)

		payment := r.prepared(card, eur)
		require.Regexp(t, "^pi_", payment.ProviderRef)
		require.Equal(t, attempt.Answered, r.call(attempt.Lookup, payment).Class)

		refund := r.refund(payment, 500)
		r.expect(attempt.Lookup, refund, attempt.FoundNothing)
		refund.ProviderRef = r.expect(attempt.Send, refund, attempt.FoundSucceeded).ProviderRef
		r.expect(attempt.Lookup, refund, attempt.FoundSucceeded)
	})
}
