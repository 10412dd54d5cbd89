package api

import (
	"context"
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"payonce/internal/api/wire"
	"payonce/internal/store"
)

func (s *server) ListEvents(c echo.Context, params wire.ListEventsParams) error {
	k, limit := callOf(c), pageSize(params.Limit)
	page, err := s.Store.Events(k.ctx, k.Tenant, params.Cursor, limit, 0)
	if err != nil {
		return err
	}
	if wait := parseWait(params.Prefer); wait > 0 && len(page.Items) == 0 {
		later, err := hold(s, c, wait, func(ctx context.Context) (store.Page[store.Event], error) {
			return s.Store.Events(ctx, k.Tenant, page.Next, limit, wait)
		})
		if err == nil {
			page = later
		} else if !errors.Is(err, errStopping) {
			return err
		}
	}
	return reply(c, http.StatusOK, &wire.EventList{Data: each(page.Items, wire.FromEvent), NextCursor: page.Next, HasMore: page.More})
}
