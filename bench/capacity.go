package main

import (
	"cmp"
	"context"
	"fmt"
	"time"
)

// What the slow scenarios assume: a realistic provider, and payonce's default max_in_flight.
const (
	slowLatency        = 300 * time.Millisecond
	defaultMaxInFlight = 256
)

func (l *lab) accept(ctx context.Context) error {
	return l.with(ctx, setup{}, func(r *rig) error {
		peak, err := r.rates(ctx)
		if err != nil {
			return err
		}
		fmt.Printf("peak: %s settled a second\n", peak.spread(0))
		var medians, tails samples
		for round := range l.rounds {
			load, err := openLoop(ctx, peak.median()/2, l.duration, r.pay)
			if err != nil {
				return err
			}
			if err := r.settle(ctx, len(load.took)); err != nil {
				return err
			}
			fmt.Printf("round %d: %v\n", round+1, load)
			medians, tails = append(medians, load.percentile(50)), append(tails, load.percentile(99))
		}
		fmt.Printf("at %.0f a second: median %s ms, p99 %s ms\n", peak.median()/2, medians.spread(1), tails.spread(1))
		return nil
	})
}

func (l *lab) slow(ctx context.Context) error {
	return l.with(ctx, setup{}, func(r *rig) error {
		if err := r.warmUp(ctx); err != nil {
			return err
		}
		rates, err := r.waves(ctx, slowLatency, l.slowWaves())
		if err != nil {
			return err
		}
		ceiling := defaultMaxInFlight / slowLatency.Seconds()
		fmt.Printf("%s settled a second, %.0f%% of the %.0f that max_in_flight allows\n", rates.spread(0), 100*rates.median()/ceiling, ceiling)
		return nil
	})
}

// scale spreads the clients over more instances, first with an instant provider and then with a slow one.
func (l *lab) scale(ctx context.Context) error {
	fmt.Println("| instances | settled a second, instant provider | provider at 300 ms |\n|---|---|---|")
	for instances := 1; instances <= 3; instances++ {
		err := l.with(ctx, setup{instances: instances}, func(r *rig) error {
			instant, err := r.waves(ctx, 0, 60)
			if err != nil {
				return err
			}
			slow, err := r.waves(ctx, slowLatency, instances*l.slowWaves())
			if err == nil {
				fmt.Printf("| %d | %s | %s |\n", instances, instant.spread(0), slow.spread(0))
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *lab) slowWaves() int { return max(1, int(l.duration/slowLatency)) }

// waves is the settled rate of each round of count times max_in_flight payments.
// A part of a wave would take as long as a whole one.
func (r *rig) waves(ctx context.Context, latency time.Duration, count int) (rates samples, err error) {
	if err := r.lab.setLatency(latency); err != nil {
		return nil, err
	}
	for range r.lab.rounds {
		begin := time.Now()
		load, err := forCount(ctx, r.lab.clients, count*defaultMaxInFlight, r.payAt)
		if err != nil {
			return nil, err
		}
		if err := r.settle(ctx, len(load.took)); err != nil {
			return nil, err
		}
		rates = append(rates, float64(len(load.took))/time.Since(begin).Seconds())
	}
	return rates, nil
}

// payAt gives the instances turns.
func (r *rig) payAt(i int) error { return r.instances[i%len(r.instances)].pay() }

func (l *lab) stored(ctx context.Context) error {
	var empty, full samples
	err := l.with(ctx, setup{}, func(r *rig) (err error) {
		empty, err = r.rates(ctx)
		return err
	})
	if err != nil {
		return err
	}
	fmt.Printf("empty: %s settled a second\n", empty.spread(0))
	return l.with(ctx, setup{}, func(r *rig) (err error) {
		if err := r.preload(ctx, cmp.Or(l.preloaded, 2_000_000)); err != nil {
			return err
		}
		if full, err = r.rates(ctx); err != nil {
			return err
		}
		fmt.Printf("preloaded: %s settled a second, %.0f%% of empty\n", full.spread(0), 100*full.median()/empty.median())
		return nil
	})
}

// soak applies one burst after another, which keeps the service busy with no growing backlog.
func (l *lab) soak(ctx context.Context) error {
	const lines = 20
	length := cmp.Or(l.long, 10*time.Minute)
	return l.with(ctx, setup{}, func(r *rig) error {
		if err := r.preload(ctx, l.preloaded); err != nil {
			return err
		}
		fmt.Println("| elapsed | settled a second | attempts | memory MB | jobs | job table MB |\n|---|---|---|---|---|---|")
		for begin := time.Now(); time.Since(begin) < length; {
			start, before := time.Now(), r.accepted
			for time.Since(start) < length/lines {
				if _, err := r.burst(ctx, l.duration, false); err != nil {
					return err
				}
			}
			rate := float64(r.accepted-before) / time.Since(start).Seconds()
			used, err := r.usage(ctx)
			if err != nil {
				return err
			}
			var jobs, bytes int
			if err := r.db.QueryRow(ctx, `SELECT count(*), pg_total_relation_size('river_job') FROM river_job`).Scan(&jobs, &bytes); err != nil {
				return err
			}
			fmt.Printf("| %v | %.0f | %d | %.0f | %d | %.0f |\n", time.Since(begin).Round(time.Second), rate, r.accepted, used.megabytes, jobs, float64(bytes)/1e6)
		}
		return nil
	})
}
