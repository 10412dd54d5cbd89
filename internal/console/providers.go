package console

import (
	"time"

	"github.com/labstack/echo/v4"

	"payonce/internal/attempt"
	"payonce/internal/store"
)

type providerHealth struct {
	store.ProviderState
	Outcomes         outcomes
	Pending, Unknown int64
	SendTime         time.Duration // zero without a recent send
	retrying         int64
}

func (f *figures) health(state store.ProviderState) providerHealth {
	h, name := providerHealth{ProviderState: state}, state.Name
	for _, t := range f.totals {
		if t.Provider == name {
			h.Outcomes.add(t.outcomes)
		}
	}
	for _, g := range f.unknown {
		if g.Provider == name {
			h.Unknown += g.Count
		}
	}
	for _, g := range f.pending {
		if g.Provider == name {
			h.Pending += g.Count
			if g.Reason == attempt.Retrying {
				h.retrying += g.Count
			}
		}
	}
	for _, s := range f.sendTimes {
		if s.Provider == name {
			h.SendTime = time.Duration(s.MedianUS) * time.Microsecond
		}
	}
	return h
}

// degradedOneIn is how rare unknowns and retries are at a healthy provider.
const degradedOneIn = 20

// State leaves failures out of account: most are declines, which a healthy provider makes.
func (h providerHealth) State() string {
	switch troubled := h.Outcomes.Unknown + h.retrying; {
	case h.Paused:
		return "paused"
	case h.ThrottledUntil != nil:
		return "throttled"
	case troubled*degradedOneIn > h.Outcomes.All()+h.retrying:
		return "degraded"
	case h.Outcomes.All() == 0:
		return "no_outcomes"
	}
	return "healthy"
}

func (c *Console) setPaused(paused bool, what confirmation) echo.HandlerFunc {
	return func(e echo.Context) error {
		if err := c.store.SetPaused(e.Request().Context(), userOf(e).Principal, field(e, "provider"), paused, ""); err != nil {
			return err
		}
		return done(e, "", what)
	}
}
