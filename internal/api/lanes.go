package api

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/semaphore"

	"payonce/internal/reconcile"
	"payonce/internal/store"
)

// laneName is an operation's x-lane in the spec. Each tenant has one lane of each
// name, so a flood shuts out neither another tenant nor its own other work.
type laneName string

const (
	requestLane laneName = "request"
	runLane     laneName = "run"
	webhookLane laneName = "webhook" // apart, because anyone can send to it
	bulkLane    laneName = "bulk"
	streamLane  laneName = "stream"
)

const (
	kib = 1 << 10
	mib = 1 << 20
)

// laneLimits weigh a request by its body, between floor and ceiling, against budget.
type laneLimits struct {
	body                   int64
	floor, ceiling, budget int64
	queries                int64 // how many may hold a database connection; the rest queue
	timeout                time.Duration
}

var limitsOf = map[laneName]*laneLimits{
	requestLane: {body: 64 * kib, floor: 8 * kib, ceiling: 64 * kib, budget: 64 * mib, queries: 4, timeout: 15 * time.Second},
	runLane:     {body: 16 * mib, floor: 2 * mib, ceiling: 16 * mib, budget: 48 * mib, timeout: 3 * time.Minute},
	webhookLane: {body: mib, floor: 32 * kib, ceiling: mib, budget: 64 * mib, timeout: 15 * time.Second},
	bulkLane:    {body: 256 * kib, floor: 1, ceiling: 1, budget: 8, timeout: 3 * time.Minute},
	streamLane:  {body: reconcile.MaxBytes, floor: 1, ceiling: 1, budget: 4, queries: 4, timeout: time.Hour},
}

type lanes map[laneName]*lane

type lane struct {
	*laneLimits
	room, turns *semaphore.Weighted
}

func newLanes() lanes {
	all := lanes{}
	for name, limits := range limitsOf {
		all[name] = &lane{laneLimits: limits, room: semaphore.NewWeighted(limits.budget), turns: semaphore.NewWeighted(limits.queries)}
	}
	return all
}

// pass is what one request holds of its lane.
type pass struct {
	lane   *lane
	weight int64
	turn   bool
}

// enter refuses at once when the lane is full. A length of -1 is a chunked body.
func (l *lane) enter(p *pass, length int64) error {
	weight := min(max(length, l.floor), l.ceiling)
	if length < 0 {
		weight = l.ceiling
	}
	if !l.room.TryAcquire(weight) {
		return store.ErrOverloaded
	}
	p.lane, p.weight = l, weight
	return nil
}

// takeTurn queues for leave to query the database.
func (p *pass) takeTurn(ctx context.Context) error {
	if p.lane.turns.Acquire(ctx, 1) != nil {
		if errors.Is(ctx.Err(), context.Canceled) {
			return ctx.Err()
		}
		return store.ErrOverloaded
	}
	p.turn = true
	return nil
}

// endTurn lets the next query run while this one's reply is still being written.
func (p *pass) endTurn() {
	if p.turn {
		p.lane.turns.Release(1)
		p.turn = false
	}
}

// leave may be called more than once.
func (p *pass) leave() {
	p.endTurn()
	if p.weight > 0 {
		p.lane.room.Release(p.weight)
		p.weight = 0
	}
}
