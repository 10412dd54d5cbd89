package worker

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	"payonce/internal/store"
)

// Chore is work that every instance repeats. It runs at once on start and keeps
// no timer in memory, so deploys cannot starve it.
type Chore struct {
	Name  string
	Every time.Duration
	Run   func(ctx context.Context) error
}

const choreTimeout = time.Minute

func (c Chore) repeat(ctx context.Context, log *slog.Logger) {
	for failing := false; ; {
		once, cancel := context.WithTimeout(ctx, choreTimeout)
		err := c.Run(once)
		cancel()
		if err != nil && !failing && ctx.Err() == nil {
			log.WarnContext(ctx, "a sweep is failing", "sweep", c.Name, "error", err)
		}
		failing = err != nil
		if !sleep(ctx, c.Every) {
			return
		}
	}
}

func (p *Pool) sweeps() []Chore {
	served := slices.Collect(maps.Keys(p.queues))
	return []Chore{
		{"timers", 200 * time.Millisecond, drain(p.Store.TickDue)},
		{"queues", 200 * time.Millisecond, p.followOthers},
		{"vouching", time.Second, p.vouch},
		{"lost jobs", time.Second, drain(func(ctx context.Context) (bool, error) { return p.Store.RequeueLost(ctx, served) })},
		{"strays", 2 * time.Second, drain(p.Store.MatchStrays)},
		{"dead jobs", 10 * time.Minute, p.Store.DropDeadJobs},
		{"heartbeat", 5 * time.Second, p.Store.Heartbeat},
	}
}

func drain(sweep func(context.Context) (more bool, err error)) func(context.Context) error {
	return func(ctx context.Context) error {
		for {
			if more, err := sweep(ctx); err != nil || !more {
				return err
			}
		}
	}
}

// followHolds learns of pauses, and of other instances' 429s.
func (p *Pool) followHolds(ctx context.Context) error {
	holds, err := p.Store.Holds(ctx)
	if err != nil {
		return err
	}
	for _, g := range p.gates {
		var hold store.Hold
		for _, h := range holds {
			if h.TenantID == g.tenant.ID && h.Provider == g.account.Name {
				hold = h
			}
		}
		if hold.BlockedFor > 0 {
			g.block(hold.BlockedFor)
		}
		g.setPaused(hold.Paused)
	}
	return nil
}

// followOthers also finds the jobs that other instances have inserted.
func (p *Pool) followOthers(ctx context.Context) error {
	if err := p.followHolds(ctx); err != nil {
		return err
	}
	waiting, err := p.Store.WaitingQueues(ctx)
	for _, name := range waiting {
		p.Wake(name)
	}
	return err
}

// vouch keeps jobs that wait at a gate from being taken for lost.
func (p *Pool) vouch(ctx context.Context) error {
	var tenants []int32
	var ids []string
	for _, g := range p.gates {
		waiting := g.waitingSince(time.Now().Add(-500 * time.Millisecond))
		ids, tenants = append(ids, waiting...), append(tenants, slices.Repeat([]int32{g.tenant.ID}, len(waiting))...)
	}
	if len(ids) == 0 {
		return nil
	}
	return p.Store.Vouch(ctx, tenants, ids)
}
