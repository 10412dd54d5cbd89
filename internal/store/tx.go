package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"payonce/internal/attempt"
)

// Tx is one transaction of the write path. It reads attempts into a working set,
// runs the rules on them there, and writes the effects in a few set-based statements.
type Tx struct {
	pgx.Tx           // for the caller's own SQL; nil in a group commit
	Now    time.Time // by the database's clock

	store   *Store
	tenant  *Tenant // nil in a group commit, which serves many
	conn    *pgx.Conn
	began   time.Time // by this process's clock, and before Now
	unsent  pgx.Batch
	header  header
	working workingSet
	effects effects
}

// Change is an input for one attempt.
type Change struct {
	ID    attempt.ID
	Input attempt.Input
}

// Applied is the result of a Change.
type Applied struct {
	Outcome attempt.Outcome
	Err     error
}

// Accepted is the result of a request.
type Accepted struct {
	Attempt  attempt.Attempt
	Replayed bool
	Err      error
}

const beginSQL = `BEGIN ISOLATION LEVEL READ COMMITTED`

// settingsSQL bounds how long a frozen instance can hold locks, never commits with less
// than full durability, and pins index plans, which must hold while tables grow from empty.
const settingsSQL = `SELECT set_config('lock_timeout', '%s', true), set_config('idle_in_transaction_session_timeout', '%s', true),
	set_config('enable_seqscan', 'off', true), set_config('enable_sort', 'off', true), set_config('jit', 'off', true),
	set_config('enable_hashjoin', 'off', true), set_config('enable_mergejoin', 'off', true),
	set_config('enable_bitmapscan', 'off', true), set_config('plan_cache_mode', '%s', true),
	CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END`

var (
	groupSettings = fmt.Sprintf(settingsSQL, "1s", "3s", "force_generic_plan")
	aloneSettings = fmt.Sprintf(settingsSQL, "10s", "10s", "auto")
)

const (
	conflictRetries = 8
	// maxTransactions is for each tenant, so that one cannot take every connection.
	maxTransactions = 4
)

// Transact runs fn in a transaction of its own, again if it loses a race.
func (s *Store) Transact(ctx context.Context, t *Tenant, fn func(tx *Tx) error) error {
	select {
	case t.transactions <- struct{}{}:
		defer func() { <-t.transactions }()
	case <-ctx.Done():
		return ctx.Err()
	}
	return s.transact(ctx, s.Pool, t, fn)
}

func (s *Store) transact(ctx context.Context, pool *pgxpool.Pool, t *Tenant, fn func(tx *Tx) error) (err error) {
	for range conflictRetries {
		err = s.transactOnce(ctx, pool, t, fn)
		if errors.Is(err, errRestored) {
			if err := s.checkIdentity(ctx); err != nil {
				return err
			}
		} else if !hasCode(err, uniqueViolation, deadlock) {
			break
		}
	}
	return err
}

func (s *Store) transactOnce(ctx context.Context, pool *pgxpool.Pool, t *Tenant, fn func(tx *Tx) error) error {
	conn, err := pool.Acquire(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	tx := &Tx{store: s, tenant: t, conn: conn.Conn(), began: time.Now()}
	if err = tx.begin(ctx); err == nil {
		if err = fn(tx); err == nil {
			err = tx.commit(ctx)
		}
	}
	if err != nil {
		for _, job := range tx.effects.jobs {
			if job.slot != nil {
				job.slot.Release()
			}
		}
		_, _ = conn.Exec(ctx, `ROLLBACK`) // if this fails too, the pool discards the connection
	}
	return err
}

// begin saves a group a round trip by leaving its opening to travel with its first reads.
func (tx *Tx) begin(ctx context.Context) (err error) {
	if tx.tenant == nil {
		tx.unsent.Queue(beginSQL)
		tx.unsent.Queue(groupSettings)
		tx.queueHeader()
		return nil
	}
	if tx.Tx, err = tx.conn.BeginTx(ctx, pgx.TxOptions{BeginQuery: beginSQL + ";" + aloneSettings}); err != nil {
		return err
	}
	tx.queueHeader()
	return tx.send(ctx)
}

// send runs what has been queued, in one round trip.
func (tx *Tx) send(ctx context.Context) error {
	batch := tx.unsent
	if tx.unsent = (pgx.Batch{}); batch.Len() == 0 {
		return nil
	}
	return tx.conn.SendBatch(ctx, &batch).Close()
}

const (
	uniqueViolation = "23505"
	deadlock        = "40P01"
)

func hasCode(err error, codes ...string) bool {
	var pgErr *pgconn.PgError
	return errors.As(err, &pgErr) && slices.Contains(codes, pgErr.Code)
}

// Accept admits requests in order. A refused one does not affect the others.
func (tx *Tx) Accept(ctx context.Context, reqs []attempt.Request) ([]Accepted, error) {
	ops := make([]*op, len(reqs))
	for i := range reqs {
		ops[i] = &op{tenant: tx.tenant, request: &reqs[i]}
	}
	if err := tx.run(ctx, ops); err != nil {
		return nil, err
	}
	results := make([]Accepted, len(ops))
	for i, o := range ops {
		results[i] = o.accepted()
	}
	return results, nil
}

// Apply locks the attempts and applies the changes in order.
func (tx *Tx) Apply(ctx context.Context, changes []Change) ([]Applied, error) {
	ops := make([]*op, len(changes))
	for i, c := range changes {
		ops[i] = &op{tenant: tx.tenant, change: c}
	}
	if err := tx.run(ctx, ops); err != nil {
		return nil, err
	}
	results := make([]Applied, len(ops))
	for i, o := range ops {
		results[i] = Applied{Outcome: o.outcome(), Err: o.err}
	}
	return results, nil
}

// Try locks the attempt and says what a change would do, without doing it.
func (tx *Tx) Try(ctx context.Context, change Change) (attempt.Outcome, error) {
	if err := tx.load(ctx, []*op{{tenant: tx.tenant, change: change}}); err != nil {
		return attempt.Outcome{}, err
	}
	row := tx.working.locked(tx.tenant, change.ID)
	if row == nil {
		return attempt.Outcome{}, ErrNotFound
	}
	return attempt.Apply(row.Attempt, change.Input, tx.world(tx.tenant, &row.Terms, row.referenceKey))
}
