package worker

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"payonce/internal/attempt"
	"payonce/internal/jobs"
	"payonce/internal/provider"
	"payonce/internal/store"
)

var errStopping = errors.New("the worker is stopping")

// gate decides when this instance may call one provider account. It holds back for
// max_in_flight, the rate limit, a 429, a pause and the breaker. Waiting here is not a send.
type gate struct {
	tenant  *store.Tenant
	account *provider.Account
	pacer   *pacer // nil without a rate limit
	closed  <-chan struct{}

	mu           sync.Mutex
	waiting      map[jobs.Lane][]*pass
	inFlight     int
	background   int // of those, the calls outside the prompt lane
	window       int // max_in_flight, or less while it grows back after a 429
	granted      int
	paused       bool
	blockedUntil time.Time
	breaker      *breaker
}

// pass is a place in the gate's queue, and then leave to make one call.
type pass struct {
	attempt attempt.ID // empty for a further request within a call, which has its slot
	lane    jobs.Lane
	since   time.Time
	ready   chan struct{}
	report  func(*attempt.Result) // to the breaker
}

// furtherRequests is a lane of the gate alone.
const furtherRequests jobs.Lane = "further"

// laneOrders gives single payments most turns, and still starves no lane.
var laneOrders = func() (orders [8][4]jobs.Lane) {
	for i := range orders {
		orders[i] = [...]jobs.Lane{furtherRequests, jobs.Prompt, jobs.Check, jobs.Bulk}
	}
	orders[3] = [...]jobs.Lane{furtherRequests, jobs.Check, jobs.Prompt, jobs.Bulk}
	orders[7] = [...]jobs.Lane{furtherRequests, jobs.Bulk, jobs.Prompt, jobs.Check}
	return orders
}()

// promptShare is the part of max_in_flight that runs and lookups leave to single payments.
const promptShare = 32

func (g *gate) enter(ctx context.Context, id attempt.ID, lane jobs.Lane) (*pass, error) {
	p := &pass{attempt: id, lane: lane, since: time.Now(), ready: make(chan struct{})}
	g.update(func() { g.waiting[lane] = append(g.waiting[lane], p) })
	err := errStopping
	select {
	case <-p.ready:
		return p, nil
	case <-ctx.Done():
		err = ctx.Err()
	case <-g.closed:
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if i := slices.Index(g.waiting[lane], p); i >= 0 {
		g.waiting[lane] = slices.Delete(g.waiting[lane], i, i+1)
		return nil, err
	}
	return p, nil
}

// leave ends a pass. With no result, no call was made, and its turn goes to the next in line.
func (g *gate) leave(p *pass, result *attempt.Result) {
	g.update(func() {
		// The breaker hears first, so that a freed slot does not send into a known outage.
		if p.report != nil {
			p.report(result)
		}
		g.inFlight--
		if p.lane != jobs.Prompt {
			g.background--
		}
		switch {
		case result == nil:
			g.admit()
		case !result.Throttled:
			g.window = min(g.window+1, g.account.Config.MaxInFlight)
		}
	})
}

// block holds every call for d, and then lets them start one by one.
func (g *gate) block(d time.Duration) (extended bool) {
	until := time.Now().Add(d)
	g.update(func() {
		if extended = until.Sub(g.blockedUntil) > 50*time.Millisecond; extended {
			g.blockedUntil, g.window = until, 1
			g.reviewIn(d)
		}
	})
	return extended
}

func (g *gate) setPaused(paused bool) { g.update(func() { g.paused = paused }) }

func (g *gate) reviewIn(d time.Duration) { time.AfterFunc(d, func() { g.update(func() {}) }) }

// update makes a change, and lets through whoever may now go.
func (g *gate) update(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
	if g.pacer == nil {
		for g.admit() {
		}
	} else if g.demand() > 0 {
		g.pacer.rouse()
	}
}

// admit lets one through, if any may go.
func (g *gate) admit() bool {
	for _, lane := range laneOrders[g.granted%len(laneOrders)] {
		if len(g.waiting[lane]) == 0 || !g.isOpen(lane) {
			continue
		}
		p := g.waiting[lane][0]
		if !g.grant(p) {
			continue
		}
		g.waiting[lane] = g.waiting[lane][1:]
		close(p.ready)
		return true
	}
	return false
}

// tryEnter gives a pass only if it can do so at once, and without passing anyone.
func (g *gate) tryEnter(lane jobs.Lane) *pass {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.pacer != nil || len(g.waiting[jobs.Prompt])+len(g.waiting[lane]) > 0 || !g.isOpen(lane) {
		return nil
	}
	if p := (&pass{lane: lane}); g.grant(p) {
		return p
	}
	return nil
}

func (g *gate) grant(p *pass) bool {
	if p.lane == jobs.Prompt || p.lane == jobs.Bulk {
		if p.report = g.breaker.allow(); p.report == nil {
			return false
		}
	}
	g.granted++
	if p.lane != furtherRequests {
		g.inFlight++
		if p.lane != jobs.Prompt {
			g.background++
		}
	}
	return true
}

func (g *gate) isOpen(lane jobs.Lane) bool {
	limit := g.account.Config.MaxInFlight
	switch {
	case time.Now().Before(g.blockedUntil):
		return false
	case lane == furtherRequests:
		return true
	case g.inFlight >= g.window, lane != jobs.Prompt && g.background >= limit-limit/promptShare:
		return false
	}
	return lane == jobs.Check || !g.paused && g.breaker.mayAllow()
}

// demand counts those who wait only for the rate limit.
func (g *gate) demand() (n int) {
	for _, lane := range laneOrders[0] {
		if len(g.waiting[lane]) > 0 && g.isOpen(lane) {
			n += len(g.waiting[lane])
		}
	}
	return n
}

// waitingSince lists the attempts that have waited since before t.
func (g *gate) waitingSince(t time.Time) (ids []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, lane := range jobs.Lanes {
		for _, p := range g.waiting[lane] {
			if p.since.Before(t) {
				ids = append(ids, string(p.attempt))
			}
		}
	}
	return ids
}
