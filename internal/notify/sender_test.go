package notify

import (
	"net/http"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/require"

	"payonce/internal/api/wire"
	"payonce/internal/store"
)

func TestNotificationIsTheFeedsEventSignedWithEachSecret(t *testing.T) {
	r := newRig(t)
	r.run(r.sender)
	r.succeed(r.pay(1))
	r.await(func() bool { return len(r.deliveries(store.DeliveryDelivered)) == 3 })

	feed, err := r.store.Events(t.Context(), r.tenant, "", 10)
	require.NoError(t, err)
	success, err := wire.Marshal(new(wire.FromEvent(&feed.Items[1])))
	require.NoError(t, err)
	require.Len(t, r.books.got(), 1)
	require.JSONEq(t, string(success), string(r.books.got()[0].body))
	require.Equal(t, feed.Items[1].ID, r.books.got()[0].header.Get("webhook-id"))

	require.Len(t, r.erp.got(), 2)
	for _, secret := range []string{newSecret, oldSecret} {
		verifier, err := standardwebhooks.NewWebhook(secret)
		require.NoError(t, err)
		for _, c := range r.erp.got() {
			require.NoError(t, verifier.Verify(c.body, c.header))
		}
	}
}

func TestRepeatedNotificationHasTheSameEventIDAndVersion(t *testing.T) {
	r := newRig(t)
	id := r.pay(1)
	r.erp.answer(status(http.StatusInternalServerError))
	r.drain()
	require.Equal(t, "HTTP 500", r.deliveries(store.DeliveryPending)[0].LastError)
	r.erp.answer(status(http.StatusNoContent))
	r.pass(time.Minute)
	r.drain()
	delivered := r.deliveries(store.DeliveryDelivered)[0]
	require.Equal(t, 2, delivered.Tries)

	r.succeed(id) // the attempt moves on, and the old event does not
	r.drain()
	require.NoError(t, r.store.Redeliver(t.Context(), r.operator(), delivered.ID))
	r.drain()
	calls := r.erp.got()
	require.Len(t, calls, 4)
	for _, repeat := range []call{calls[1], calls[3]} {
		require.Equal(t, string(calls[0].body), string(repeat.body))
		require.Equal(t, delivered.EventID, repeat.header.Get("webhook-id"))
	}
}

func TestTwoInstancesDeliverEachEventOnce(t *testing.T) {
	r := newRig(t)
	r.pay(300)
	r.run(r.sender)
	r.run(r.instance())
	r.pay(300)
	r.await(func() bool { return len(r.deliveries(store.DeliveryPending)) == 0 })
	ids := map[string]bool{}
	for _, c := range r.erp.got() {
		ids[c.header.Get("webhook-id")] = true
	}
	require.Len(t, ids, 600)
	require.Len(t, r.erp.got(), 600)
}

func TestLeaseOfACrashedInstanceRunsOut(t *testing.T) {
	r := newRig(t)
	r.pay(1)
	_, err := r.sender.claim(t.Context(), r.sender.endpoints[0])
	require.NoError(t, err)
	r.drain()
	require.Empty(t, r.erp.got())
	r.pass(lease)
	r.drain()
	require.Len(t, r.deliveries(store.DeliveryDelivered), 1)
}

func TestHangingEndpointDelaysNoOtherAndShutdownReturnsItsLease(t *testing.T) {
	r := newRig(t)
	r.erp.answer(func(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() })
	id := r.pay(50)
	stop := r.run(r.sender)
	r.await(func() bool { return len(r.erp.got()) >= maxInFlight })
	r.succeed(id)
	r.await(func() bool { return len(r.books.got()) == 1 })
	stop()
	require.Len(t, r.erp.got(), maxInFlight)

	r.erp.answer(status(http.StatusOK))
	r.drain()
	require.Empty(t, r.deliveries(store.DeliveryPending))
}

func TestRedirectIsNotFollowed(t *testing.T) {
	r := newRig(t)
	r.erp.answer(http.RedirectHandler(r.books.URL, http.StatusFound).ServeHTTP)
	r.pay(1)
	r.drain()
	require.Empty(t, r.books.got())
	require.Equal(t, "HTTP 302: redirects are not followed", r.deliveries(store.DeliveryPending)[0].LastError)
}

func TestEndlessReplyIsCutOff(t *testing.T) {
	r := newRig(t)
	r.erp.answer(func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 4096))
		}
	})
	r.pay(1)
	r.drain()
	require.Len(t, r.deliveries(store.DeliveryDelivered), 1)
}
