package api

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"payonce/internal/api/wire"
	"payonce/internal/attempt"
)

func (s *server) ListEvents(c echo.Context, params wire.ListEventsParams) error {
	k, limit := callOf(c), pageSize(params.Limit)
	if err := s.watch(k, ""); err != nil {
		return err
	}
	cursor := params.Cursor
	read := func(last bool) error {
		page, err := s.Store.Events(k.ctx, k.Tenant, cursor, limit)
		if cursor = page.Next; err != nil || (len(page.Items) == 0 && !last) {
			return err
		}
		return reply(c, http.StatusOK, &wire.EventList{Data: each(page.Items, wire.FromEvent), NextCursor: page.Next, HasMore: page.More})
	}
	k.poll.resume = func(_ *attempt.Attempt, last bool) error {
		if err := k.pass.takeTurn(k.ctx); err != nil {
			return err
		}
		return read(last)
	}
	return read(k.poll.wait == 0)
}
