package console

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"payonce/internal/store"
)

type deliveryList struct {
	Items    []store.Delivery
	Pager    pager
	Statuses []link
	Failing  []store.FailingEndpoint
	Today    string
}

func (c *Console) listDeliveries(e echo.Context) error {
	ctx, t := e.Request().Context(), userOf(e).Tenant
	found, err := c.store.ListDeliveries(ctx, t, store.DeliveryFilter{Status: store.DeliveryStatus(e.QueryParam("status"))}, paging(e))
	if err != nil {
		return err
	}
	failing, err := c.store.FailingEndpoints(ctx, t)
	if err != nil {
		return err
	}
	return c.show(e, view{Template: "deliveries", Title: "Deliveries", Data: deliveryList{
		Items: found.Items, Pager: newPager(e, found.Next, found.More), Failing: failing, Today: time.Now().UTC().Format(time.DateOnly),
		Statuses: tabs(e, "status", "All", store.DeliveryPending, store.DeliveryExhausted, store.DeliveryDelivered),
	}})
}

func (c *Console) redeliver(e echo.Context) error {
	if err := c.store.Redeliver(e.Request().Context(), userOf(e).Principal, field(e, "id")); err != nil {
		return err
	}
	return done(e, "/deliveries", doneRedelivered)
}

func (c *Console) redeliverSince(e echo.Context) error {
	since, err := time.Parse(time.DateOnly, field(e, "since"))
	if err != nil {
		return echo.NewHTTPError(http.StatusUnprocessableEntity, "The day to redeliver from must be a date such as 2027-03-01.")
	}
	filter := store.DeliveryFilter{Endpoint: field(e, "endpoint"), Status: store.DeliveryStatus(field(e, "status"))}
	queued, err := c.store.RedeliverSince(e.Request().Context(), userOf(e).Principal, filter, since)
	switch {
	case err != nil:
		return err
	case queued == 0:
		return done(e, "/deliveries", doneNoneRedelivered)
	}
	return done(e, "/deliveries", doneRedelivered)
}
