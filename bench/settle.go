package main

import (
	"context"
	"fmt"
	"time"

	"payonce/bench/internal/peer"
	"payonce/bench/internal/provider"
)

const (
	runSize    = 1000
	runClients = 4
)

// unsettledSQL counts the payments whose success a contender has yet to commit.
var unsettledSQL = map[peer.Kind]string{
	"":              `SELECT count(*) FROM attempts WHERE status <> 'succeeded' AND status <> 'failed'`,
	peer.DBOS:       `SELECT count(*) FROM dbos.workflow_status WHERE status <> 'SUCCESS'`,
	peer.River:      `SELECT count(*) FROM payments WHERE status <> 'succeeded'`,
	peer.RiverTuned: `SELECT count(*) FROM payments WHERE status <> 'succeeded'`,
}

func (l *lab) providerStats() (stats provider.Stats, err error) {
	err = l.provider.do(request{path: "/stats"}, into(&stats))
	return stats, err
}

func (l *lab) setLatency(d time.Duration) error {
	return l.provider.do(request{path: "/latency", body: []byte(d.String())}, nil)
}

func (r *rig) count(ctx context.Context, sql string) (n int, err error) {
	err = r.db.QueryRow(ctx, sql).Scan(&n)
	return n, err
}

// settle waits for a number of newly accepted payments, and checks that each was charged once.
// It asks the provider first, so that polling costs the database nothing until the very end.
func (r *rig) settle(ctx context.Context, accepted int) error {
	r.accepted += accepted
	err := await(ctx, "charges", func() (int, error) {
		stats, err := r.lab.providerStats()
		return r.accepted - stats.Charges, err
	})
	if err != nil {
		return err
	}
	if err := await(ctx, "final states", func() (int, error) { return r.count(ctx, unsettledSQL[r.setup.peer]) }); err != nil {
		return err
	}
	stats, err := r.lab.providerStats()
	if err == nil && (stats.Charges != r.accepted || stats.Repeats != 0) {
		err = fmt.Errorf("%d payments were accepted, but the provider made %d charges and saw %d repeats", r.accepted, stats.Charges, stats.Repeats)
	}
	return err
}

// burst is the result of some load, timed from its first request to its last committed outcome.
type burst struct {
	perSecond float64
	cpuMicros float64 // of the contender's process for each attempt, without PostgreSQL's share
}

func (r *rig) burst(ctx context.Context, d time.Duration, runs bool) (burst, error) {
	clients, each, call := r.lab.clients, 1, r.pay
	if runs {
		clients, each, call = runClients, runSize, func() error {
			_, err := r.payRun(runSize, cardMethod)
			return err
		}
	}
	before, err := r.usage(ctx)
	if err != nil {
		return burst{}, err
	}
	begin := time.Now()
	load, err := forDuration(ctx, clients, d, call)
	if err != nil {
		return burst{}, err
	}
	accepted := len(load.took) * each
	if err := r.settle(ctx, accepted); err != nil {
		return burst{}, err
	}
	elapsed := time.Since(begin)
	after, err := r.usage(ctx)
	return burst{float64(accepted) / elapsed.Seconds(), float64((after.cpu - before.cpu).Microseconds()) / float64(accepted)}, err
}

// warmUp opens connections and prepares statements.
func (r *rig) warmUp(ctx context.Context) error {
	_, err := r.burst(ctx, r.lab.warmup, false)
	return err
}

// rates is the settled rate of each round, after a warm-up.
func (r *rig) rates(ctx context.Context) (samples, error) {
	if err := r.warmUp(ctx); err != nil {
		return nil, err
	}
	var rates samples
	for range r.lab.rounds {
		b, err := r.burst(ctx, r.lab.duration, false)
		if err != nil {
			return nil, err
		}
		rates = append(rates, b.perSecond)
	}
	return rates, nil
}

// loneGap leaves the contender idle between payments, for longer than a tuned fetch cooldown.
const loneGap = 10 * time.Millisecond

// lone times payments one at a time, each from its POST to its final state.
func (r *rig) lone(ctx context.Context, d time.Duration) (*timings, error) {
	var t timings
	for begin := time.Now(); len(t.took) == 0 || time.Since(begin) < d; {
		if err := pause(ctx, loneGap); err != nil {
			return nil, err
		}
		start := time.Now()
		if err := t.record(start, r.payAndWait()); err != nil {
			return nil, err
		}
	}
	r.accepted += len(t.took)
	return &t, nil
}
