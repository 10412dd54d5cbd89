package store_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/store"
)

func TestDeliveriesAreListedAndRedelivered(t *testing.T) {
	d, ctx := newDesk(t), t.Context()
	list := func(f store.DeliveryFilter) []store.Delivery {
		return walk(t, func(p store.Paging) (store.Page[store.Delivery], error) { return d.ListDeliveries(ctx, d.acme, f, p) })
	}
	pending := store.DeliveryFilter{Status: store.DeliveryPending}
	d.pay("a")
	id := d.pay("b")
	d.succeed(id)
	require.Len(t, list(pending), 6)
	d.exec("UPDATE deliveries SET tries = 9, status = CASE WHEN endpoint = 'erp' THEN 'exhausted' ELSE 'delivered' END")

	newest := list(store.DeliveryFilter{Endpoint: "data_lake"})[0]
	require.Equal(t, attempt.Succeeded.Event(), newest.EventType)
	require.Equal(t, id, newest.AttemptID)
	d.refused(store.CodeForbidden, d.Redeliver(ctx, d.erp, newest.ID))
	require.ErrorIs(t, d.Redeliver(ctx, d.stranger, newest.ID), store.ErrNotFound)
	require.ErrorIs(t, d.Redeliver(ctx, d.first, "dl_99_erp"), store.ErrNotFound)
	require.NoError(t, d.Redeliver(ctx, d.first, newest.ID))
	queued := list(pending)
	require.Len(t, queued, 1)
	require.Equal(t, newest.EventID, queued[0].EventID)
	require.Zero(t, queued[0].Tries)
	require.Equal(t, []string{"first redelivered"}, d.audited(newest.ID))

	_, err := d.RedeliverSince(ctx, d.first, store.DeliveryFilter{Endpoint: "gone"}, time.Time{})
	d.refused(store.CodeInvalid, err)
	count, err := d.RedeliverSince(ctx, d.second, store.DeliveryFilter{Status: store.DeliveryExhausted}, d.get(id).CreatedAt)
	require.NoError(t, err)
	require.EqualValues(t, 2, count)
	require.Len(t, list(pending), 3)
	require.Equal(t, []string{"second redelivered"}, d.audited("erp"))
}
