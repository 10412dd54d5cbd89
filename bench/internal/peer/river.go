package peer

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

const riverSchema = `CREATE TABLE payments (
	key text PRIMARY KEY, reference text NOT NULL, amount_minor bigint NOT NULL, currency text NOT NULL,
	status text NOT NULL DEFAULT 'pending', sends integer NOT NULL DEFAULT 0, provider_reference text
) WITH (fillfactor = 90)`

// Kind names the River job. It carries the whole payment, which saves the worker a read.
func (payment) Kind() string { return "pay" }

// riverService has a transaction for each step: accept, record the send, record the result.
type riverService struct {
	river.WorkerDefaults[payment]
	pool    *pgxpool.Pool
	client  *river.Client[pgx.Tx]
	bank    *gateway
	waiters sync.Map // key to chan string; in memory, the fastest way for a single instance
}

func startRiver(ctx context.Context, pool *pgxpool.Pool, bank *gateway, tuned bool) (acceptFunc, error) {
	driver := riverpgxv5.New(pool)
	migrator, err := rivermigrate.New(driver, nil)
	if err != nil {
		return nil, err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return nil, err
	}
	if _, err := pool.Exec(ctx, riverSchema); err != nil {
		return nil, err
	}
	s := &riverService{pool: pool, bank: bank}
	// River has no default for MaxWorkers; its examples use 100.
	config := &river.Config{Workers: river.NewWorkers(), Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 100}}}
	if tuned {
		config.Queues[river.QueueDefault] = river.QueueConfig{MaxWorkers: 1000}
		// A job whose notification the cooldown swallowed waits for the next poll.
		config.FetchCooldown, config.FetchPollInterval = 2*time.Millisecond, 20*time.Millisecond
	}
	river.AddWorker(config.Workers, s)
	if s.client, err = river.NewClient(driver, config); err != nil {
		return nil, err
	}
	return s.accept, s.client.Start(ctx)
}

func (s *riverService) accept(ctx context.Context, p payment, wait bool) (string, error) {
	var final chan string
	if wait {
		final = make(chan string, 1)
		s.waiters.Store(p.Key, final)
		defer s.waiters.Delete(p.Key)
	}
	err := pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		inserted, err := tx.Exec(ctx, `INSERT INTO payments (key, reference, amount_minor, currency)
			VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`, p.Key, p.Reference, p.AmountMinor, p.Currency)
		if err == nil && inserted.RowsAffected() == 1 {
			_, err = s.client.InsertTx(ctx, tx, p, nil)
		}
		return err
	})
	if err != nil || !wait {
		return "pending", err
	}
	select {
	case status := <-final:
		return status, nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// Work leaves the job's completion to River, which batches it.
func (s *riverService) Work(ctx context.Context, job *river.Job[payment]) error {
	p := job.Args
	claimed, err := s.pool.Exec(ctx, `UPDATE payments SET sends = sends + 1 WHERE key = $1 AND status = 'pending'`, p.Key)
	if err != nil || claimed.RowsAffected() == 0 {
		return err
	}
	result, err := s.bank.charge(ctx, p)
	if err != nil {
		return err
	}
	_, err = s.pool.Exec(ctx, `UPDATE payments SET status = $2, provider_reference = $3 WHERE key = $1`, p.Key, result.Status, result.ID)
	if err != nil {
		return err
	}
	if final, ok := s.waiters.LoadAndDelete(p.Key); ok {
		final.(chan string) <- result.Status
	}
	return nil
}
