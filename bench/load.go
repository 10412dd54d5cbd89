package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// maxOutstanding bounds an open loop's sockets. Time spent waiting for one counts as latency.
const maxOutstanding = 4096

// timings is the result of some load.
type timings struct {
	mu      sync.Mutex
	took    []time.Duration // of each call that worked
	shed    int             // calls that got 429 or 503
	elapsed time.Duration
}

// record returns err unless it is the service shedding load.
func (t *timings) record(start time.Time, err error) error {
	took := time.Since(start)
	t.mu.Lock()
	defer t.mu.Unlock()
	if err == nil {
		t.took = append(t.took, took)
	} else if e, ok := errors.AsType[*statusError](err); ok && (e.status == http.StatusTooManyRequests || e.status == http.StatusServiceUnavailable) {
		t.shed++
		return nil
	}
	return err
}

// closedLoop has each client call again as soon as it has its answer, for d or up to limit calls.
func closedLoop(ctx context.Context, clients int, d time.Duration, limit int, call func(i int) error) (*timings, error) {
	var t timings
	var next atomic.Int64
	group, running := errgroup.WithContext(ctx)
	begin := time.Now()
	for range clients {
		group.Go(func() error {
			for start := time.Now(); start.Sub(begin) < d && running.Err() == nil; start = time.Now() {
				i := int(next.Add(1)) - 1
				if i >= limit {
					break
				}
				if err := t.record(start, call(i)); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	err := group.Wait()
	t.elapsed = time.Since(begin)
	return &t, err
}

func forDuration(ctx context.Context, clients int, d time.Duration, call func() error) (*timings, error) {
	return closedLoop(ctx, clients, d, math.MaxInt, func(int) error { return call() })
}

func forCount(ctx context.Context, clients, count int, call func(i int) error) (*timings, error) {
	return closedLoop(ctx, clients, math.MaxInt64, count, call)
}

// openLoop calls on a fixed schedule, and times each call from when it was due, so a stall is not hidden.
func openLoop(ctx context.Context, perSecond float64, d time.Duration, call func() error) (*timings, error) {
	var t timings
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(maxOutstanding)
	begin := time.Now()
	for i := 0.0; i < perSecond*d.Seconds() && running.Err() == nil; i++ {
		due := begin.Add(time.Duration(i / perSecond * float64(time.Second)))
		time.Sleep(time.Until(due))
		group.Go(func() error { return t.record(due, call()) })
	}
	err := group.Wait()
	t.elapsed = time.Since(begin)
	return &t, errors.Join(err, ctx.Err())
}

// percentile is in milliseconds.
func (t *timings) percentile(p float64) float64 {
	if len(t.took) == 0 {
		return math.NaN()
	}
	slices.Sort(t.took)
	return milliseconds(t.took[int(math.Ceil(p/100*float64(len(t.took))))-1])
}

func (t *timings) perSecond() float64 { return float64(len(t.took)) / t.elapsed.Seconds() }

func (t *timings) String() string {
	text := fmt.Sprintf("median %.1f ms, p99 %.1f ms, %d calls", t.percentile(50), t.percentile(99), len(t.took))
	if t.shed > 0 {
		text += fmt.Sprintf(", %d more shed", t.shed)
	}
	return text
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// samples holds one figure from each round.
type samples []float64

func (s samples) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// spread is the median, then the lowest and highest.
func (s samples) spread(decimals int) string {
	return fmt.Sprintf("%.*f (%.*f to %.*f)", decimals, s.median(), decimals, slices.Min(s), decimals, slices.Max(s))
}
