package provider

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
)

// HTTP/2 takes another path through net/http, which must also report its connection before writing.
func TestAResetHTTP2StreamIsAmbiguous(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor == 2 {
			requests.Add(1)
		}
		panic(http.ErrAbortHandler)
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	client := NewClient(1)
	defer client.CloseIdleConnections()
	client.Transport.(onceTransport).TLSClientConfig.RootCAs = server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs

	for sent := range 2 { // a new connection, then a reused one
		ctx, timing := WithTiming(t.Context())
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, server.URL, strings.NewReader("{}"))
		require.NoError(t, err)
		req.Header.Set("Idempotency-Key", "k")
		_, err = client.Do(req) //nolint:bodyclose // there is no response
		require.Equal(t, attempt.Ambiguous, Failure(err).Class)
		require.EqualValues(t, sent+1, requests.Load())
		require.Equal(t, sent == 0, timing().TLS > 0)
	}
}
