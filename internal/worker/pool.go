// Package worker runs the River jobs that call providers, and the sweeps that keep every attempt moving.
package worker

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"payonce/internal/attempt"
	"payonce/internal/jobs"
	"payonce/internal/provider"
	"payonce/internal/store"
)

// Watcher is told what the workers do, for metrics and traces.
type Watcher interface {
	// Call is told of a provider call as it starts, and the function it returns as it ends.
	Call(ctx context.Context, t *store.Tenant, a *attempt.Attempt, step attempt.Step) (context.Context, func(attempt.Result, attempt.Timing))
	// Breaker is told when an account's breaker opens or closes.
	Breaker(t *store.Tenant, provider string, open bool)
}

// Options are what a Pool needs.
type Options struct {
	Store *store.Store
	Log   *slog.Logger
	Watch Watcher
	// Workers and Queues are River work beside the attempts' own.
	Workers *river.Workers
	Queues  map[string]river.QueueConfig
	// Chores run beside the attempts' sweeps.
	Chores []Chore
}

// Pool is one instance's workers.
type Pool struct {
	Options
	driver   *jobs.Driver
	river    *river.Client[pgx.Tx]
	gates    []*gate
	queues   map[string]*queue
	stopping chan struct{}
	opening  chan *queue
	direct   directJobs
}

// queue is one lane of one account. River polls each queue it runs, so one starts only when it has work.
type queue struct {
	name    string
	lane    jobs.Lane
	gate    *gate
	started atomic.Bool
}

// New prepares a pool. Run starts it.
func New(opts Options) (*Pool, error) {
	p := &Pool{Options: opts, driver: jobs.NewDriver(opts.Store.Pool), queues: map[string]*queue{}, stopping: make(chan struct{})}
	for _, t := range opts.Store.Tenants() {
		for _, account := range t.Providers {
			g := p.newGate(t, account)
			p.gates = append(p.gates, g)
			for _, lane := range jobs.Lanes {
				name := jobs.Queue(t.ID, account.Name, lane)
				p.queues[name] = &queue{name: name, lane: lane, gate: g}
			}
		}
	}
	p.opening = make(chan *queue, len(p.queues))
	river.AddWorker(opts.Workers, &stepWorker{pool: p})
	queues := map[string]river.QueueConfig{jobs.DirectQueue: {MaxWorkers: river.QueueNumWorkersMax}}
	maps.Copy(queues, opts.Queues)
	var err error
	p.river, err = river.NewClient[pgx.Tx](p.driver, &river.Config{
		Logger:  slog.New(warningsOnly{opts.Log.Handler()}),
		Workers: opts.Workers,
		Queues:  queues,
		// Commits and the sweep wake the queues, so River's own poll is a last resort.
		FetchCooldown:     time.Millisecond,
		FetchPollInterval: 10 * time.Second,
		ReindexerSchedule: river.NeverSchedule(), // its indexes are dropped: nothing here searches jobs
		// Only the report jobs of a crashed process end this way.
		DiscardedJobRetentionPeriod: time.Hour,
	})
	return p, err
}

func (p *Pool) newGate(t *store.Tenant, account *provider.Account) *gate {
	g := &gate{tenant: t, account: account, closed: p.stopping, window: account.Config.MaxInFlight, waiting: map[jobs.Lane][]*pass{}}
	if rate := account.Traits().RateLimit; rate > 0 {
		g.pacer = newPacer(rate)
	}
	g.breaker = newBreaker(*account.Config.BreakerFailures, func(rest time.Duration) {
		p.Watch.Breaker(t, account.Name, rest > 0)
		if rest == 0 {
			p.Log.Info("the provider answers again", "tenant", t.Name, "provider", account.Name)
			return
		}
		p.Log.Warn("the provider is not answering, so sends wait", "tenant", t.Name, "provider", account.Name, "next_probe_in", rest.String())
		g.reviewIn(rest)
	})
	return g
}

// Run works until ctx ends. It then lets calls in flight finish, and records their results.
func (p *Pool) Run(ctx context.Context) error {
	// Before the first call, so that a restart does not ignore a 429.
	if err := p.followHolds(ctx); err != nil && ctx.Err() == nil {
		return fmt.Errorf("read the providers' holds: %w", err)
	}
	if err := p.river.Start(context.WithoutCancel(ctx)); err != nil {
		return fmt.Errorf("start River: %w", err)
	}
	p.Store.Dispatch(p)
	var running sync.WaitGroup
	running.Go(func() { p.openQueues(ctx) })
	for _, g := range p.gates {
		if g.pacer != nil {
			running.Go(func() { g.pacer.run(ctx, p.Store, g) })
		}
	}
	for _, chore := range append(p.sweeps(), p.Chores...) {
		running.Go(func() { chore.repeat(ctx, p.Log) })
	}
	running.Wait()
	close(p.stopping)
	p.direct.drain()
	return p.river.StopAndCancel(context.WithoutCancel(ctx))
}

// Wake implements store.Dispatcher.
func (p *Pool) Wake(name string) {
	if q := p.queues[name]; q != nil && q.started.CompareAndSwap(false, true) {
		p.opening <- q
		return
	}
	p.driver.Wake(name)
}

func (p *Pool) openQueues(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case q := <-p.opening:
			if err := p.river.Queues().Add(q.name, river.QueueConfig{MaxWorkers: q.workers()}); err != nil {
				p.Log.WarnContext(ctx, "a queue did not start", "queue", q.name, "error", err)
				_ = p.river.Queues().Remove(ctx, q.name) // River keeps a queue that failed to start
				q.started.Store(false)
			}
		}
	}
}

// workers exceeds max_in_flight, so that a freed slot finds a job waiting. Lookups get
// a part only, so that those of a dead provider cannot fill every slot.
func (q *queue) workers() int {
	limit := q.gate.account.Config.MaxInFlight
	if q.lane == jobs.Check {
		return max(1, limit/4)
	}
	return min(2*limit+64, river.QueueNumWorkersMax)
}

// warningsOnly keeps River's routine statistics out of the log.
type warningsOnly struct{ slog.Handler }

func (h warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}
