package main

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"
)

// The names under which faults are counted.
const (
	kills         = "process kills"
	freezes       = "process freezes"
	crashes       = "database crashes"
	commitsCut    = "COMMITs lost or delivered late"
	repliesCut    = "replies to a COMMIT lost"
	callsSpoiled  = "provider calls spoiled"
	callsLate     = "of them, delivered late"
	hooksLost     = "webhooks lost"
	hooksRepeated = "webhooks repeated"
)

// weather is what all sources of faults share: the dice, the tally, and whether the faults have ended.
type weather struct {
	healed  atomic.Bool
	pending atomic.Int64 // deliveries still under way
	running sync.WaitGroup

	mu    sync.Mutex
	dice  *rand.Rand
	tally map[string]int
}

func newWeather(seed uint64) *weather {
	return &weather{dice: rand.New(rand.NewPCG(seed, 0)), tally: map[string]int{}}
}

func (w *weather) roll(n int) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.dice.IntN(n)
}

// strikes is true so many times in a thousand, until the healed phase.
func (w *weather) strikes(perMille int) bool { return !w.healed.Load() && w.roll(1000) < perMille }

func (w *weather) upTo(d time.Duration) time.Duration {
	return time.Duration(w.roll(int(d.Milliseconds()))) * time.Millisecond
}

func (w *weather) count(fault string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tally[fault]++
}

// deliver runs fn after a delay. The healed phase waits for it.
func (w *weather) deliver(ctx context.Context, delay time.Duration, fn func()) {
	w.pending.Add(1)
	w.running.Go(func() {
		defer w.pending.Add(-1)
		if sleep(ctx, delay) {
			fn()
		}
	})
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
