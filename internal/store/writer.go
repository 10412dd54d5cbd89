package store

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"payonce/internal/attempt"
)

const (
	maxWaitingOps  = 8192
	assuredAccepts = 64 // for each tenant, however full the queue
	maxGroup       = 1024
	groupsAtOnce   = 2 // one reads while the other writes, or the database and this process would take turns to idle
	groupTimeout   = 15 * time.Second
)

var errClosed = errors.New("the store is closed")

// writer is the group commit. Whatever arrives while one commit is in flight
// forms the next, so there is no timer and a lone op does not wait.
type writer struct {
	store   *Store
	pool    *pgxpool.Pool // its own, so that reads cannot starve writes
	waiting chan *ticket
	reading sync.Mutex
	stopped chan struct{}
}

type ticket struct {
	op
	ctx  context.Context
	done chan struct{}
}

func newWriter(s *Store) (*writer, error) {
	cfg := s.Pool.Config()
	cfg.MaxConns, cfg.MinConns = groupsAtOnce, 0
	pool, err := pgxpool.NewWithConfig(context.Background(), cfg)
	return &writer{store: s, pool: pool, waiting: make(chan *ticket, maxWaitingOps), stopped: make(chan struct{})}, err
}

// Accept admits a payment or refund. When it returns without error, the attempt is durable.
func (s *Store) Accept(ctx context.Context, t *Tenant, req attempt.Request) (Accepted, error) {
	defer t.accepting.Add(-1)
	// Half the queue is kept for results and evidence, which must not be turned away, and for quieter tenants.
	if t.accepting.Add(1) > assuredAccepts && len(s.writer.waiting) >= maxWaitingOps/2 {
		return Accepted{}, ErrOverloaded
	}
	o := s.writer.do(ctx, op{tenant: t, request: &req})
	return o.accepted(), o.err
}

// Apply changes one attempt.
func (s *Store) Apply(ctx context.Context, t *Tenant, id attempt.ID, input attempt.Input) (attempt.Outcome, error) {
	o := s.writer.do(ctx, op{tenant: t, change: Change{id, input}})
	return o.outcome(), o.err
}

// do runs an op in the next group, or alone if it does not fit in one.
func (w *writer) do(ctx context.Context, o op) *op {
	result := w.await(w.submit(ctx, o))
	if !errors.Is(result.err, errSkipped) {
		return result
	}
	if err := w.store.Transact(ctx, o.tenant, func(tx *Tx) error { return tx.run(ctx, []*op{result}) }); err != nil {
		return &op{err: err}
	}
	return result
}

func (w *writer) submit(ctx context.Context, o op) *ticket {
	t := &ticket{op: o, ctx: ctx, done: make(chan struct{})}
	select {
	case w.waiting <- t:
	case <-ctx.Done():
	case <-w.stopped:
	}
	return t
}

func (w *writer) await(t *ticket) *op {
	select {
	case <-t.done:
		return &t.op
	case <-t.ctx.Done():
		return &op{err: t.ctx.Err()}
	case <-w.stopped:
		return &op{err: errClosed}
	}
}

func (w *writer) run(ctx context.Context) {
	defer close(w.stopped)
	var committing sync.WaitGroup
	for range groupsAtOnce {
		committing.Go(func() {
			for w.next(ctx) {
			}
		})
	}
	committing.Wait()
}

// next gathers a group and commits it. The group after it starts as soon as this one has read its rows.
func (w *writer) next(ctx context.Context) bool {
	w.reading.Lock()
	doneReading := sync.OnceFunc(w.reading.Unlock)
	defer doneReading()
	select {
	case <-ctx.Done():
		return false
	case first := <-w.waiting:
		group := []*ticket{first}
		for range min(len(w.waiting), maxGroup-1) {
			group = append(group, <-w.waiting)
		}
		w.commit(ctx, group, doneReading)
		return true
	}
}

func (w *writer) commit(ctx context.Context, group []*ticket, doneReading func()) {
	ctx, cancel := context.WithTimeout(ctx, groupTimeout)
	defer cancel()
	ops := make([]*op, 0, len(group))
	for _, t := range group {
		if t.err = t.ctx.Err(); t.err == nil {
			ops = append(ops, &t.op)
		}
	}
	err := w.store.transact(ctx, w.pool, nil, func(tx *Tx) error {
		defer doneReading()
		return tx.run(ctx, ops)
	})
	if err != nil {
		w.store.log.WarnContext(ctx, "a group commit failed", "ops", len(ops), "error", err)
		if rolledBack(err) {
			err = errSkipped // one op may be to blame, so each tries alone
		}
		for _, o := range ops {
			o.err = err
		}
	}
	for _, t := range group {
		close(t.done)
	}
}

// rolledBack tells a refused statement from a lost connection, after which the commit may have happened.
func rolledBack(err error) bool {
	var pgErr *pgconn.PgError
	if errors.As(err, &pgErr) {
		return pgErr.SeverityUnlocalized == "ERROR"
	}
	return errors.Is(err, errUnstorable)
}
