package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"payonce/faults/check"
)

// runSeed fails only if the run could not be made. Broken promises go to the summary.
func runSeed(ctx context.Context, o options, seed uint64, sum *summary) error {
	dir, err := os.MkdirTemp("", fmt.Sprintf("payonce-faults-%d-", seed))
	if err != nil {
		return err
	}
	w := &world{weather: newWeather(seed), options: o, seed: seed, dir: dir}
	w.healed.Store(true)
	ctx, cancel := context.WithCancel(ctx)
	var took phases
	if err = w.build(ctx); err == nil {
		took, err = w.play(ctx)
	}
	cancel()
	if err = errors.Join(err, w.dismantle()); err != nil {
		return fmt.Errorf("seed %d (logs in %s): %w", seed, dir, err)
	}
	if sum.add(w, took) && !o.keep {
		return os.RemoveAll(dir)
	}
	return nil
}

type phases struct{ storm, heal time.Duration }

func (w *world) play(ctx context.Context) (took phases, err error) {
	group, reading := errgroup.WithContext(ctx)
	finish := make(chan struct{})
	group.Go(func() error { return w.follow(reading, finish) })
	group.Go(func() error {
		defer close(finish)
		began := time.Now()
		// Under ctx, since the instances that it restarts must outlive the group.
		if err := w.storm(ctx); err != nil {
			return err
		}
		took.storm = time.Since(began)
		if err := w.converge(reading); err != nil {
			return err
		}
		took.heal = time.Since(began) - took.storm
		if err := w.uploadReports(reading); err != nil {
			return err
		}
		return w.collect(reading)
	})
	return took, group.Wait()
}

func (w *world) providers() map[string]check.Provider {
	providers := map[string]check.Provider{}
	for _, b := range w.banks {
		p := b.abilities
		p.Ledger = b.ledger()
		p.Sends, p.Told = b.testimony()
		providers[b.name] = p
	}
	return providers
}

// converge waits until every delivery is made and no attempt should still change. What is stuck
// at the time limit is a violation now, before a report can resolve it and so hide it.
func (w *world) converge(ctx context.Context) error {
	for limit := time.Now().Add(w.heal); sleep(ctx, 500*time.Millisecond); {
		overdue := time.Now().After(limit)
		if w.settle(); w.pending.Load() > 0 && !overdue {
			continue
		}
		stuck, err := w.stuck(ctx)
		if err != nil {
			return err
		}
		w.settle()
		if n := w.pending.Load(); n > 0 {
			stuck = append(stuck, check.Violation{Promise: "P8", Detail: fmt.Sprintf("%d webhooks or late calls are still under way", n)})
		}
		if len(stuck) == 0 || overdue {
			w.witness.note(func(run *check.Run) { run.Complaints = append(run.Complaints, stuck...) })
			break
		}
	}
	return ctx.Err()
}

func (w *world) stuck(ctx context.Context) (found []check.Violation, err error) {
	var open []check.Attempt
	for _, status := range []string{check.Pending, check.Unknown} {
		attempts, err := list[check.Attempt](ctx, w.fleet, w.clientToken, "/payment-attempts", "&status="+status)
		if err != nil {
			return nil, err
		}
		open = append(open, attempts...)
	}
	providers := w.providers()
	for _, a := range open {
		if v, stuck := providers[a.Provider].Stuck(&a); stuck {
			found = append(found, v)
		}
	}
	return found, nil
}

// uploadReports gives payonce the one way left to learn from a provider with no lookup.
func (w *world) uploadReports(ctx context.Context) error {
	type reconciliation struct {
		ID     string `json:"id"`
		Status string `json:"status"`
		Error  string `json:"error"`
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, b := range w.banks {
		if b.report == nil || len(b.ledger()) == 0 {
			continue
		}
		r, err := fetch[reconciliation](ctx, w.fleet, call{
			method: http.MethodPost, path: "/reconciliations?provider=" + b.name, header: w.operatorToken,
			body: b.report(), contentType: "text/csv", timeout: patience,
		})
		for err == nil && r.Status == "running" {
			sleep(ctx, 100*time.Millisecond)
			r, err = fetch[reconciliation](ctx, w.fleet, call{method: http.MethodGet, path: "/reconciliations/" + r.ID, header: w.operatorToken})
		}
		if err != nil {
			return err
		}
		if r.Status != "done" {
			w.witness.complain("P8", "the report of %s ended %s: %s", b.name, r.Status, r.Error)
		}
		b.abilities.Reported = true
	}
	return nil
}

// collect reads the end of the story, through the API alone.
func (w *world) collect(ctx context.Context) error {
	attempts, err := list[check.Attempt](ctx, w.fleet, w.clientToken, "/payment-attempts", "")
	if err != nil {
		return err
	}
	feed, err := list[check.Event](ctx, w.fleet, w.clientToken, "/events", "")
	if err != nil {
		return err
	}
	var mu sync.Mutex
	final, history := map[string]check.Attempt{}, map[string][]check.Row{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for _, a := range attempts {
		final[a.ID] = a
		group.Go(func() error {
			rows, err := list[check.Row](ctx, w.fleet, w.clientToken, "/payment-attempts/"+a.ID+"/history", "")
			mu.Lock()
			defer mu.Unlock()
			history[a.ID] = rows
			return err
		})
	}
	err = group.Wait()
	providers := w.providers()
	w.witness.note(func(run *check.Run) {
		run.Final, run.History, run.Feed, run.Providers = final, history, feed, providers
	})
	return err
}
