package worker

import (
	"context"
	"errors"
	"time"

	"github.com/riverqueue/river"

	"payonce/internal/attempt"
	"payonce/internal/jobs"
	"payonce/internal/provider"
	"payonce/internal/store"
)

const (
	// storePatience is how long a claim or a result may wait for the database.
	storePatience = 20 * time.Second
	// A 429 holds the account for its Retry-After, within these bounds.
	minBlock, maxBlock = time.Second, 5 * time.Minute
)

type stepWorker struct {
	river.WorkerDefaults[jobs.Step]
	pool *Pool
}

// Timeout is off: the job may wait long at the gate, and each call has a limit of its own.
func (*stepWorker) Timeout(*river.Job[jobs.Step]) time.Duration { return -1 }

// Work never fails the job. If the step is still due, the sweep finds that in the attempt's row.
func (w *stepWorker) Work(ctx context.Context, job *river.Job[jobs.Step]) error {
	var g *gate
	var err error
	if job.Queue == jobs.DirectQueue {
		defer w.pool.direct.release()
		claimed := w.pool.direct.take(job.ID)
		g, err = claimed.gate, w.pool.perform(context.WithoutCancel(ctx), claimed)
	} else {
		q := w.pool.queues[job.Queue]
		for g, err = q.gate, store.ErrPaused; errors.Is(err, store.ErrPaused); {
			err = w.pool.step(ctx, g, q.lane, job.Args.Attempt)
		}
	}
	if err != nil && !errors.Is(err, errStopping) && !errors.Is(err, context.Canceled) {
		w.pool.Log.WarnContext(ctx, "a step was not completed", "tenant", g.tenant.Name, "attempt_id", job.Args.Attempt, "error", err)
	}
	return nil
}

// step claims the call that is due, makes it and records its result.
func (p *Pool) step(ctx context.Context, g *gate, lane jobs.Lane, id attempt.ID) error {
	account, err := g.account.ID(ctx)
	if err != nil {
		return err
	}
	pass, err := g.enter(ctx, id, lane)
	if err != nil {
		return err
	}
	// From here on a stop must not interrupt: a call cut short would be ambiguous for nothing.
	ctx = context.WithoutCancel(ctx)

	c := &claim{gate: g, pass: pass, asked: time.Now()}
	out, err := p.apply(ctx, g, id, attempt.Claim{Sending: lane != jobs.Check, Account: account})
	if errors.Is(err, store.ErrPaused) {
		g.setPaused(true)
	}
	if err != nil || out.Call.Step == attempt.NoStep {
		g.leave(pass, nil)
		return err
	}
	c.Outcome = &out
	return p.perform(ctx, c)
}

// claim is a committed leave to call.
type claim struct {
	*attempt.Outcome
	gate *gate
	pass *pass
	// The lease starts later than asked, by the database's clock, so a call timed from here ends inside it.
	asked time.Time
}

func (p *Pool) perform(ctx context.Context, c *claim) error {
	g, call := c.gate, c.Call
	done := attempt.Return{Call: call}
	if late := time.Since(c.asked); late >= call.Timeout || call.Step == attempt.Send && late > call.Slack {
		g.leave(c.pass, nil)
		done.Result = attempt.Result{Class: attempt.Undelivered, Detail: "too little time was left to start the call"}
	} else {
		done.Result, done.Timing = p.call(ctx, g, &c.Attempt, call.Step, c.asked.Add(call.Timeout))
		p.heed(ctx, g, &done.Result)
		g.leave(c.pass, &done.Result)
	}
	return p.record(ctx, g, c.Attempt.ID, done)
}

func (p *Pool) call(ctx context.Context, g *gate, a *attempt.Attempt, step attempt.Step, end time.Time) (attempt.Result, attempt.Timing) {
	ctx, cancel := context.WithDeadline(ctx, end)
	defer cancel()
	op := provider.Operation{ID: a.ID, Kind: a.Kind, Amount: a.Amount, Body: a.Body, ProviderRef: a.ProviderRef}
	if g.pacer != nil {
		op.Pace = func(ctx context.Context) error {
			_, err := g.enter(ctx, "", furtherRequests)
			return err
		}
	}
	ctx, watched := p.Watch.Call(ctx, g.tenant, a, step)
	ctx, timing := provider.WithTiming(ctx)
	result := g.account.Call(ctx, step, op)
	took := timing()
	watched(result, took)
	return result, took
}

// heed slows the whole account, on every instance, after a 429.
func (p *Pool) heed(ctx context.Context, g *gate, result *attempt.Result) {
	d := min(max(result.RetryAfter, minBlock), maxBlock)
	if !result.Throttled || !g.block(d) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if err := p.Store.Block(ctx, g.tenant, g.account.Name, d); err != nil {
		p.Log.WarnContext(ctx, "other instances were not told of a 429", "provider", g.account.Name, "error", err)
	}
}

// record tries hard to store a result, because one that is lost makes the send ambiguous.
func (p *Pool) record(ctx context.Context, g *gate, id attempt.ID, done attempt.Return) error {
	for giveUp := time.Now().Add(storePatience); ; time.Sleep(250 * time.Millisecond) {
		_, err := p.apply(ctx, g, id, done)
		if err == nil || errors.Is(err, store.ErrNotFound) || time.Now().After(giveUp) {
			return err
		}
	}
}

func (p *Pool) apply(ctx context.Context, g *gate, id attempt.ID, input attempt.Input) (attempt.Outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, storePatience)
	defer cancel()
	return p.Store.Apply(ctx, g.tenant, id, input)
}
