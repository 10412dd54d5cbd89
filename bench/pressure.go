package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
)

const rateLimit = 25

var rateLimited = fmt.Sprintf("rate_limit: %d", rateLimit)

// bigRun shows whether a customer at a till has to wait for the month's payment run.
func (l *lab) bigRun(ctx context.Context) error {
	size := cmp.Or(l.size, 10_000)
	for _, limit := range []string{"", rateLimited} {
		err := l.with(ctx, setup{provider: limit}, func(r *rig) error {
			begin := time.Now()
			if _, err := r.payRun(size, cardMethod); err != nil {
				return err
			}
			fmt.Printf("%s: a run of %d accepted in %.0f ms\n", cmp.Or(limit, "no rate_limit"), size, milliseconds(time.Since(begin)))
			var singles timings
			for start, left := time.Now(), size; left > 0 && (limit == "" || time.Since(start) < l.duration); {
				one, err := r.lone(ctx, 0)
				if err != nil {
					return err
				}
				singles.took = append(singles.took, one.took...)
				stats, err := l.providerStats()
				if err != nil {
					return err
				}
				left = size + r.accepted - stats.Charges
			}
			fmt.Printf("  single payments while it was worked: %v\n", &singles)
			if limit != "" {
				return nil // the rest would take minutes
			}
			if err := r.settle(ctx, size); err != nil {
				return err
			}
			fmt.Printf("  the run was settled after %.0f ms\n", milliseconds(time.Since(begin)))
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *lab) rate(ctx context.Context) error {
	length := cmp.Or(l.long, 30*time.Second)
	return l.with(ctx, setup{provider: rateLimited, instances: 3}, func(r *rig) error {
		begin := time.Now()
		load, err := forCount(ctx, len(r.instances), int(rateLimit*length.Seconds()), r.payAt)
		if err != nil {
			return err
		}
		if err := r.settle(ctx, len(load.took)); err != nil {
			return err
		}
		elapsed := time.Since(begin).Seconds()
		stats, err := l.providerStats()
		if err != nil {
			return err
		}
		fmt.Printf("%d calls in %.1f s: %.1f a second, and at most %d in any one second\n",
			stats.Calls, elapsed, float64(stats.Calls)/elapsed, stats.PeakPerSecond)
		return nil
	})
}

// overload narrows the provider, since one machine cannot offer ten times the service's own peak.
func (l *lab) overload(ctx context.Context) error {
	const inFlight = 100
	capacity := inFlight / slowLatency.Seconds()
	return l.with(ctx, setup{provider: fmt.Sprintf("max_in_flight: %d", inFlight)}, func(r *rig) error {
		return r.endure(ctx, func(length time.Duration) (*timings, error) {
			if err := l.setLatency(slowLatency); err != nil {
				return nil, err
			}
			fmt.Printf("%.0f a second offered to a provider that takes %.0f\n", 10*capacity, capacity)
			load, err := openLoop(ctx, 10*capacity, length, r.pay)
			// Instant again, or the backlog would take ten times as long as the load.
			return load, errors.Join(err, l.setLatency(0))
		})
	})
}

// flood is as much as the machine can offer to the service itself.
func (l *lab) flood(ctx context.Context) error {
	return l.with(ctx, setup{}, func(r *rig) error {
		return r.endure(ctx, func(length time.Duration) (*timings, error) {
			return forDuration(ctx, maxOutstanding, length, r.pay)
		})
	})
}

// endure reports memory under a load, and latency before and after it.
func (r *rig) endure(ctx context.Context, apply func(length time.Duration) (*timings, error)) error {
	before, err := r.lone(ctx, r.lab.duration)
	if err != nil {
		return err
	}
	fmt.Printf("lone payments before: %v\n", before)
	peak, err := r.peakMemory(ctx, func() error {
		load, err := apply(cmp.Or(r.lab.long, time.Minute))
		if err != nil {
			return err
		}
		fmt.Printf("accepted in %.1f s: %v\n", load.elapsed.Seconds(), load)
		begin := time.Now()
		if err := r.settle(ctx, len(load.took)); err != nil {
			return err
		}
		fmt.Printf("every accepted payment was charged once, %.1f s after the load ended\n", time.Since(begin).Seconds())
		return nil
	})
	if err != nil {
		return err
	}
	after, err := r.lone(ctx, r.lab.duration)
	if err != nil {
		return err
	}
	fmt.Printf("peak memory: %.0f MB\nlone payments after: %v\n", peak, after)
	return nil
}

// peakMemory samples the resident megabytes while work runs.
func (r *rig) peakMemory(ctx context.Context, work func() error) (peak float64, err error) {
	working, done := context.WithCancel(ctx)
	var group errgroup.Group
	group.Go(func() error {
		defer done()
		return work()
	})
	group.Go(func() error {
		for {
			used, err := r.usage(ctx)
			peak = max(peak, used.megabytes)
			if err != nil || pause(working, 100*time.Millisecond) != nil {
				return err
			}
		}
	})
	err = group.Wait()
	return peak, err
}
