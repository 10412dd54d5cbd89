package worker

import (
	"context"
	"time"

	"payonce/internal/store"
)

const (
	// pace stays a little under the limit, since calls do not arrive as evenly as they leave.
	pace = 0.98
	// bookingSpan is how much of the shared rate one round trip to the database may book.
	bookingSpan = 100 * time.Millisecond
)

// pacer books turns of an account's rate limit in the database and hands them to the gate.
// A turn that nobody takes is lost, so turns never pile up into a burst.
type pacer struct {
	interval time.Duration
	roused   chan struct{}
}

func newPacer(perSecond float64) *pacer {
	return &pacer{interval: time.Duration(float64(time.Second) / (perSecond * pace)), roused: make(chan struct{}, 1)}
}

func (p *pacer) rouse() {
	select {
	case p.roused <- struct{}{}:
	default:
	}
}

func (p *pacer) run(ctx context.Context, s *store.Store, g *gate) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-p.roused:
		}
		g.mu.Lock()
		turns := min(g.demand(), max(1, int(bookingSpan/max(p.interval, time.Microsecond))))
		g.mu.Unlock()
		if turns == 0 {
			continue
		}
		wait, err := s.ReserveTurns(ctx, g.tenant, g.account.Name, time.Duration(turns)*p.interval)
		if err != nil {
			// No call can be claimed without the database either; the sweep reports the outage.
			sleep(ctx, time.Second)
			p.rouse()
			continue
		}
		first := time.Now().Add(wait)
		for i := range turns {
			if !sleep(ctx, time.Until(first.Add(time.Duration(i)*p.interval))) {
				return
			}
			g.update(func() { g.admit() })
		}
	}
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
