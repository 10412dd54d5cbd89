package api

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"payonce/internal/api/wire"
	"payonce/internal/store"
)

func (s *server) ListDeliveries(c echo.Context, params wire.ListDeliveriesParams) error {
	k := callOf(c)
	page, err := s.Store.ListDeliveries(k.ctx, k.Tenant, store.DeliveryFilter{Endpoint: params.Endpoint, Status: store.DeliveryStatus(params.Status)},
		store.Paging{Cursor: params.Cursor, Limit: params.Limit})
	if err != nil {
		return err
	}
	data := each(page.Items, func(d *store.Delivery) wire.Delivery {
		return wire.Delivery{
			ID: d.ID, Endpoint: d.Endpoint, EventID: d.EventID, EventType: string(d.EventType), AttemptID: string(d.AttemptID),
			Status: wire.DeliveryStatus(d.Status), Tries: d.Tries, LastError: d.LastError,
			CreatedAt: d.CreatedAt.UTC(), NextTryAt: utc(d.NextTryAt), LastTriedAt: utc(d.LastTriedAt),
		}
	})
	return reply(c, http.StatusOK, &wire.DeliveryList{Data: data, NextCursor: page.Next, HasMore: page.More})
}

func (s *server) Redeliver(c echo.Context, id string) error {
	k := callOf(c)
	if err := s.Store.Redeliver(k.ctx, k.Principal, id); err != nil {
		return err
	}
	return reply(c, http.StatusAccepted, &wire.Redelivery{Queued: 1})
}

func (s *server) RedeliverSince(c echo.Context) error {
	f, err := readValid(c, "RedeliveryRequest")
	if err != nil {
		return err
	}
	k := callOf(c)
	filter := store.DeliveryFilter{Endpoint: f.text("endpoint"), Status: store.DeliveryStatus(f.text("status"))}
	queued, err := s.Store.RedeliverSince(k.ctx, k.Principal, filter, f.time("since"))
	if err != nil {
		return err
	}
	return reply(c, http.StatusAccepted, &wire.Redelivery{Queued: queued})
}
