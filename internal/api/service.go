package api

import (
	"context"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	contract "payonce/api"
	"payonce/internal/api/wire"
)

const readinessTimeout = 3 * time.Second

func (s *server) GetHealth(c echo.Context) error {
	return reply(c, http.StatusOK, &wire.Health{Status: "ok"})
}

func (s *server) GetReadiness(c echo.Context) error {
	if s.stopping() {
		return refuse(codeUnavailable, "This instance is stopping.")
	}
	ctx, cancel := context.WithTimeout(c.Request().Context(), readinessTimeout)
	defer cancel()
	if err := s.Store.Ready(ctx); err != nil {
		return err
	}
	return s.GetHealth(c)
}

func (s *server) GetOpenAPI(c echo.Context) error {
	return send(c, http.StatusOK, "application/yaml", contract.Spec)
}
