package api

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"payonce/internal/api/wire"
	"payonce/internal/store"
)

func (s *server) ListProviders(c echo.Context) error {
	k := callOf(c)
	states, err := s.Store.ListProviders(k.ctx, k.Tenant)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, &wire.ProviderList{Data: each(states, fromProvider)})
}

func (s *server) PauseProvider(c echo.Context, name string) error { return s.setPaused(c, name, true) }

func (s *server) ResumeProvider(c echo.Context, name string) error {
	return s.setPaused(c, name, false)
}

func (s *server) setPaused(c echo.Context, name string, paused bool) error {
	f, err := readValid(c, "PauseRequest")
	if err != nil {
		return err
	}
	k := callOf(c)
	if err := s.Store.SetPaused(k.ctx, k.Principal, name, paused, f.text("reason")); err != nil {
		return err
	}
	states, err := s.Store.ListProviders(k.ctx, k.Tenant)
	if err != nil {
		return err
	}
	for _, p := range each(states, fromProvider) {
		if p.Name == name {
			return reply(c, http.StatusOK, &p)
		}
	}
	return store.ErrNotFound
}

func fromProvider(p *store.ProviderState) wire.Provider {
	return wire.Provider{Name: p.Name, Type: string(p.Type), Default: p.Default, Paused: p.Paused, ThrottledUntil: utc(p.ThrottledUntil)}
}
