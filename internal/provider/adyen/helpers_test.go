package adyen_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/money"
	"payonce/internal/provider"
	"payonce/internal/provider/adyen"
	"payonce/internal/provider/adyen/adyentest"
)

var (
	paymentID = attempt.NewID(nil, "payment")
	refundID  = attempt.NewID(nil, "refund")
)

func euros(minor int64) money.Money { return money.Money{Minor: minor, Currency: "EUR"} }

// connect gives an adapter that calls handler over a socket.
func connect(t *testing.T, handler http.Handler) *adyen.Adapter {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	adapter, err := adyen.New(adyentest.Config(server.URL))
	require.NoError(t, err)
	return adapter
}

// offline gives an adapter for tests that make no call.
func offline(t testing.TB) *adyen.Adapter {
	t.Helper()
	adapter, err := adyen.New(adyentest.Config("https://adyen.invalid"))
	require.NoError(t, err)
	return adapter
}

func payment(token string) provider.Order {
	return provider.Order{ID: paymentID, Kind: attempt.Payment, Amount: euros(1000), PaymentMethod: token, Customer: adyentest.Customer}
}

func refund(paymentRef string) provider.Order {
	return provider.Order{ID: refundID, Kind: attempt.Refund, Amount: euros(400), PaymentRef: paymentRef}
}

func send(t *testing.T, adapter *adyen.Adapter, order provider.Order) attempt.Result {
	t.Helper()
	body, err := adapter.Encode(order)
	require.NoError(t, err)
	return adapter.Call(t.Context(), attempt.Send, provider.Operation{ID: order.ID, Kind: order.Kind, Amount: order.Amount, Body: body})
}

func read(t *testing.T, bodies ...[]byte) []provider.Notice {
	t.Helper()
	var all []provider.Notice
	for _, body := range bodies {
		notices, err := offline(t).ReadWebhook(nil, body)
		require.NoError(t, err)
		all = append(all, notices...)
	}
	return all
}
