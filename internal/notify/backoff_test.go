package notify

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/store"
)

func TestDeadEndpointIsProbedAndCatchesUp(t *testing.T) {
	r := newRig(t)
	r.erp.answer(status(http.StatusServiceUnavailable))
	r.pay(300)
	r.drain()
	before := len(r.erp.got())
	require.Less(t, before, 2*maxInFlight)
	for range 12 {
		r.pass(longestProbe)
		r.drain()
	}
	require.Len(t, r.erp.got(), before+12)

	// The wait is minutes by now, for every instance.
	r.pass(time.Minute)
	r.sender = r.instance()
	r.drain()
	require.Len(t, r.erp.got(), before+12)
	failing, err := r.store.FailingEndpoints(t.Context(), r.tenant)
	require.NoError(t, err)
	require.Equal(t, "HTTP 503", failing[0].LastError)

	r.erp.answer(status(http.StatusOK))
	r.pass(longestProbe)
	r.drain()
	require.Len(t, r.deliveries(store.DeliveryDelivered), 300)
	failing, err = r.store.FailingEndpoints(t.Context(), r.tenant)
	require.NoError(t, err)
	require.Empty(t, failing)
}

func TestOnlyOneInstanceGetsTheProbe(t *testing.T) {
	r := newRig(t)
	r.erp.Close()
	r.pay(50)
	r.drain()
	r.pass(time.Minute)
	for _, want := range []int{1, 0} {
		b, err := r.sender.claim(t.Context(), r.sender.endpoints[0])
		require.NoError(t, err)
		require.Len(t, b.items, want)
	}
}

func TestRetryAfterHoldsBackTheWholeEndpoint(t *testing.T) {
	r := newRig(t)
	r.erp.answer(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	r.pay(1)
	r.drain()
	r.erp.answer(status(http.StatusOK))
	r.pay(1)
	r.pass(50 * time.Minute)
	r.drain()
	require.Len(t, r.erp.got(), 1)
	r.pass(10 * time.Minute)
	r.drain()
	require.Len(t, r.deliveries(store.DeliveryDelivered), 2)
}

func TestOneRefusedEventDoesNotHoldUpTheOthers(t *testing.T) {
	r := newRig(t)
	r.pay(1)
	refused := r.deliveries(store.DeliveryPending)[0].EventID
	r.erp.answer(func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("webhook-id") == refused {
			w.WriteHeader(http.StatusBadRequest)
		}
	})
	for range 10 {
		r.pass(longestRetry)
		r.drain()
	}
	r.pay(20)
	r.pass(firstProbe)
	r.drain()
	require.Len(t, r.deliveries(store.DeliveryDelivered), 20)
	require.Equal(t, 10, r.deliveries(store.DeliveryPending)[0].Tries)
}

func TestDeliveriesAreExhaustedAfterThreeDaysTriedOrNot(t *testing.T) {
	r := newRig(t)
	r.erp.answer(status(http.StatusBadGateway))
	r.succeed(r.pay(49))
	r.drain()
	for _, c := range []struct {
		passed    time.Duration
		exhausted int
	}{{71 * time.Hour, 0}, {time.Hour, 50}} {
		r.pass(c.passed)
		require.NoError(t, r.sender.expire(t.Context()))
		require.Len(t, r.deliveries(store.DeliveryExhausted), c.exhausted)
	}
	require.Contains(t, r.deliveries(store.DeliveryExhausted)[0].LastError, "never tried")
	require.Equal(t, "books", r.deliveries(store.DeliveryPending)[0].Endpoint, "no sender ran for it, which is not its fault")

	r.erp.answer(status(http.StatusOK))
	_, err := r.store.RedeliverSince(t.Context(), r.operator(), store.DeliveryFilter{Endpoint: "erp"}, time.Time{})
	require.NoError(t, err)
	require.NoError(t, r.sender.expire(t.Context()))
	r.drain()
	require.Len(t, r.deliveries(store.DeliveryDelivered), 50)

	r.sender.endpoints = nil // both have left the config
	require.NoError(t, r.sender.expire(t.Context()))
	require.Empty(t, r.deliveries(store.DeliveryPending))
}
