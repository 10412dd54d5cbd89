package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"
)

const clerks = 200 // invoices being worked on at once

// storm runs clients and faults until both the attempts and the planned faults are complete.
func (w *world) storm(ctx context.Context) error {
	w.healed.Store(false)
	defer w.healed.Store(true)
	var (
		working  sync.WaitGroup
		invoices atomic.Uint64
		pace     = rate.NewLimiter(rate.Limit(w.rate), 10)
	)
	defer working.Wait()
	open, closeShop := context.WithCancel(ctx)
	defer closeShop()
	for range clerks {
		working.Go(func() {
			for pace.Wait(open) == nil {
				n := invoices.Add(1)
				(&invoice{world: w, dice: rand.New(rand.NewPCG(w.seed, n)), reference: fmt.Sprint("INV-", n)}).tell(ctx)
			}
		})
	}
	working.Go(func() {
		for sleep(open, time.Second) {
			w.settle()
		}
	})

	var striking errgroup.Group
	plan := w.plan()
	for i, strike := range plan {
		// Spread by progress, not by the clock, so that a slow machine meets the same mix.
		if err := w.awaitAttempts(ctx, w.attempts*(i+1)/(len(plan)+1)); err != nil {
			return errors.Join(err, striking.Wait())
		}
		striking.Go(func() error { return strike(ctx) })
	}
	if err := striking.Wait(); err != nil {
		return err
	}
	return w.awaitAttempts(ctx, w.attempts)
}

func (w *world) settle() {
	for _, b := range w.banks {
		b.settle()
	}
}

// plan is the seed's kills, freezes and crashes, in order. They may overlap.
func (w *world) plan() (plan []func(context.Context) error) {
	dice := rand.New(rand.NewPCG(w.seed, 0))
	pick := func() (*instance, time.Duration) {
		return w.fleet.instances[dice.IntN(len(w.fleet.instances))], time.Duration(dice.IntN(500)) * time.Millisecond
	}
	for range w.kills {
		in, down := pick()
		plan = append(plan, func(ctx context.Context) error {
			w.count(kills)
			return in.kill(ctx, down)
		})
	}
	for range w.freezes {
		in, extra := pick()
		plan = append(plan, func(ctx context.Context) error {
			w.count(freezes)
			return in.freeze(ctx, 5*callTimeout/2+extra)
		})
	}
	var crashing sync.Mutex
	plan = append(plan, slices.Repeat([]func(context.Context) error{func(ctx context.Context) error {
		crashing.Lock()
		defer crashing.Unlock()
		w.count(crashes)
		if err := w.proxy.atNextWrite(ctx, w.database.Crash); err != nil {
			return err
		}
		return w.database.Restart(ctx)
	}}, w.crashes)...)
	dice.Shuffle(len(plan), func(i, j int) { plan[i], plan[j] = plan[j], plan[i] })
	return plan
}

func (w *world) awaitAttempts(ctx context.Context, target int) error {
	for last, since := -1, time.Now(); sleep(ctx, 5*time.Millisecond); {
		switch now := w.witness.attempts(); {
		case now >= target:
			return nil
		case now > last:
			last, since = now, time.Now()
		case time.Since(since) > patience:
			return fmt.Errorf("nothing was accepted for %s, after %d attempts", patience, now)
		}
	}
	return ctx.Err()
}
