package main

import (
	"context"
	"fmt"
	"math"
	"slices"

	"payonce/bench/internal/peer"
)

type contender struct {
	name string
	peer peer.Kind // empty for payonce
	runs bool
}

var contenders = []contender{
	{name: "payonce"},
	{name: "payonce-runs", runs: true},
	{name: "dbos", peer: peer.DBOS},
	{name: "river", peer: peer.River},
	{name: "river-tuned", peer: peer.RiverTuned},
}

func contenderNames() (names []string) {
	for _, c := range contenders {
		names = append(names, c.name)
	}
	return names
}

// comparison is a measurement of two figures, of which the first is the one compared.
type comparison struct {
	columns  [2]string
	decimals int
	best     func(a, b float64) float64
	measure  func(contender, *rig) ([2]float64, error)
}

// compare gives each contender a turn in every round, and a different one goes first each time.
func (l *lab) compare(ctx context.Context, field []contender, c comparison) error {
	results := make([][2]samples, len(field))
	for round := range l.rounds {
		fmt.Printf("round %d:", round+1)
		for turn := range field {
			i := (turn + round) % len(field)
			err := l.with(ctx, setup{peer: field[i].peer}, func(r *rig) error {
				figures, err := c.measure(field[i], r)
				results[i] = [2]samples{append(results[i][0], figures[0]), append(results[i][1], figures[1])}
				return err
			})
			if err != nil {
				return fmt.Errorf("%s: %w", field[i].name, err)
			}
			fmt.Printf("  %s %.*f", field[i].name, c.decimals, results[i][0][round])
		}
		fmt.Println()
	}

	var bestPeer float64
	for i, entrant := range field {
		if median := results[i][0].median(); entrant.peer != "" {
			if bestPeer == 0 {
				bestPeer = median
			}
			bestPeer = c.best(bestPeer, median)
		}
	}
	const row = "| %-12s | %-26s | %-13s | %-26s |\n"
	fmt.Printf("\n"+row+"|---|---|---|---|\n", "", c.columns[0], "vs. best peer", c.columns[1])
	for i, entrant := range field {
		ratio := ""
		if bestPeer != 0 {
			ratio = fmt.Sprintf("%.2fx", results[i][0].median()/bestPeer)
		}
		fmt.Printf(row, entrant.name, results[i][0].spread(c.decimals), ratio, results[i][1].spread(c.decimals))
	}
	fmt.Println("\nMedian (lowest to highest) of the rounds. The provider charged each accepted payment once.")
	return nil
}

func (l *lab) throughput(ctx context.Context) error {
	return l.compare(ctx, l.contenders, comparison{
		columns: [2]string{"settled a second", "own CPU µs an attempt"},
		best:    math.Max,
		measure: func(c contender, r *rig) ([2]float64, error) {
			if err := r.warmUp(ctx); err != nil {
				return [2]float64{}, err
			}
			b, err := r.burst(ctx, l.duration, c.runs)
			return [2]float64{b.perSecond, b.cpuMicros}, err
		},
	})
}

func (l *lab) lone(ctx context.Context) error {
	return l.compare(ctx, slices.DeleteFunc(slices.Clone(l.contenders), func(c contender) bool { return c.runs }), comparison{
		columns:  [2]string{"median ms", "p99 ms"},
		decimals: 1,
		best:     math.Min,
		measure: func(_ contender, r *rig) ([2]float64, error) {
			if _, err := r.lone(ctx, l.warmup); err != nil {
				return [2]float64{}, err
			}
			t, err := r.lone(ctx, l.duration/2)
			if err != nil {
				return [2]float64{}, err
			}
			return [2]float64{t.percentile(50), t.percentile(99)}, r.settle(ctx, 0)
		},
	})
}
