package notify

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"payonce/internal/store"
)

const (
	batchSize   = 128
	startWindow = 5 * time.Second // a round starts no call later than this, so that all end inside the lease
	recordTime  = 10 * time.Second
	lease       = startWindow + callTimeout + recordTime
	stopGrace   = 2 * time.Second // for calls in flight at shutdown
	tripAfter   = 3               // failures in a row that end a round

	firstRetry, longestRetry = 2 * time.Second, 6 * time.Hour   // of one delivery
	firstProbe, longestProbe = 1 * time.Second, 5 * time.Minute // of a failing endpoint
	giveUpAfter              = 72 * time.Hour
)

// batch is the deliveries that one round has leased.
type batch struct {
	items    []item
	until    time.Time // the lease's end, which also tells this claim from a later one
	failures int       // the endpoint's; above zero, the one item is a probe
}

type item struct {
	seq   int64
	tries int
	tried bool
	result
}

// round leases due deliveries, posts them and records the results. It reports whether more may be due.
func (s *Sender) round(ctx context.Context, e *endpoint) (bool, error) {
	lastStart := time.Now().Add(startWindow)
	b, err := s.claim(ctx, e)
	if err != nil || len(b.items) == 0 {
		return false, err
	}
	// A shutdown from here on must still hand back the lease.
	lasting, cancel := context.WithTimeout(context.WithoutCancel(ctx), lease)
	defer cancel()
	seqs := make([]int64, len(b.items))
	for i := range b.items {
		seqs[i] = b.items[i].seq
	}
	events, err := s.store.EventsBySeq(lasting, e.tenant, seqs)
	if err != nil {
		return false, err
	}
	b.post(ctx, e, events, lastStart)
	h := b.health()
	more := b.failures > 0 || len(b.items) == batchSize || !b.items[len(b.items)-1].tried
	return more && h.wait == 0, s.record(lasting, e, b, h)
}

func (b *batch) post(ctx context.Context, e *endpoint, events []store.Event, lastStart time.Time) {
	bySeq := make(map[int64]*store.Event, len(events))
	for i := range events {
		bySeq[events[i].Seq] = &events[i]
	}
	calls, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, abort) })()

	var next, failedInARow atomic.Int32
	var halted atomic.Bool
	var group sync.WaitGroup
	for range min(maxInFlight, len(b.items)) {
		group.Go(func() {
			for !halted.Load() && ctx.Err() == nil && time.Now().Before(lastStart) {
				i := int(next.Add(1)) - 1
				if i >= len(b.items) {
					return
				}
				it := &b.items[i]
				it.result = result{failure: "not sent: the event no longer exists"}
				if event := bySeq[it.seq]; event != nil {
					it.result = e.post(calls, event)
				}
				it.tried = it.failure == "" || calls.Err() == nil // our own shutdown is not the endpoint's failure
				if it.failure == "" {
					failedInARow.Store(0)
				} else if failedInARow.Add(1) >= tripAfter || it.retryAfter > 0 {
					halted.Store(true)
				}
			}
		})
	}
	group.Wait()
}

// health is what a round showed of its endpoint.
type health struct {
	answered bool          // some call succeeded
	wait     time.Duration // above zero: no instance may call for this long, and then only to probe
	failures int
	failure  string
}

func (b *batch) health() health {
	h := health{failures: b.failures}
	var fresh bool
	for _, it := range b.items {
		switch {
		case !it.tried:
		case it.failure == "":
			h.answered = true
		default:
			h.failure, h.wait = it.failure, max(h.wait, it.retryAfter)
			fresh = fresh || it.tries == 0
		}
	}
	// Only an event's first failure lengthens the wait. Otherwise one event that
	// a healthy endpoint keeps refusing would come to hold up all the others.
	if fresh || h.failures == 0 {
		h.failures++
	}
	if !h.answered && h.failure != "" {
		h.wait = max(h.wait, backoff(firstProbe, longestProbe, h.failures-1))
	}
	return h
}

// backoff doubles first n times, up to longest, and takes off up to half at random.
func backoff(first, longest time.Duration, n int) time.Duration {
	d := min(first<<min(n, 20), longest)
	return d - rand.N(d/2)
}
