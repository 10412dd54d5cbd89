package reconcile

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"golang.org/x/sync/errgroup"

	"payonce/internal/reconcile/report"
	"payonce/internal/store"
)

// Queue is the River queue on which reports are worked.
const Queue = "reports"

const (
	lease     = 15 * time.Second
	maxStalls = 20
)

var errLeaseLost = errors.New("another worker has taken over the reconciliation")

type jobArgs struct {
	TenantID int32  `json:"tenant_id"`
	ID       string `json:"id"`
}

func (jobArgs) Kind() string { return "reconcile" }

type worker struct {
	river.WorkerDefaults[jobArgs]
	service *Service
}

// Timeout is none: the lease tells a long job from a dead one.
func (*worker) Timeout(*river.Job[jobArgs]) time.Duration { return -1 }

func (w *worker) Work(ctx context.Context, job *river.Job[jobArgs]) error {
	t, ok := w.service.store.TenantByID(job.Args.TenantID)
	if !ok {
		return nil // an instance that knows the tenant will sweep it up
	}
	return w.service.work(ctx, t, job.Args.ID)
}

// Register adds the worker for Queue.
func (s *Service) Register(workers *river.Workers) {
	river.AddWorker(workers, &worker{service: s})
}

// Sweep enqueues the reconciliations that nobody is working on, and removes the
// chunks of abandoned uploads. It is cheap, and any number of instances may call it.
func (s *Service) Sweep(ctx context.Context) error {
	const stalled = "status = 'running' AND lease_until < now() AND job_at < now() - $1::interval"
	rows, _ := s.store.Pool.Query(ctx, "SELECT DISTINCT tenant_id FROM reconciliations WHERE "+stalled, lease)
	tenantIDs, err := pgx.CollectRows(rows, pgx.RowTo[int32])
	if err != nil {
		return fmt.Errorf("find stalled reconciliations: %w", err)
	}
	for _, tenantID := range tenantIDs {
		t, ok := s.store.TenantByID(tenantID)
		if !ok {
			continue
		}
		err = errors.Join(err, s.store.Transact(ctx, t, func(tx *store.Tx) error {
			rows, _ := tx.Query(ctx, `UPDATE reconciliations SET job_at = now() WHERE (tenant_id, id) IN (
				SELECT tenant_id, id FROM reconciliations WHERE `+stalled+` AND tenant_id = $2 FOR UPDATE SKIP LOCKED) RETURNING id`, lease, t.ID)
			ids, err := pgx.CollectRows(rows, pgx.RowTo[string])
			for _, id := range ids {
				tx.Enqueue(jobArgs{TenantID: t.ID, ID: id}, Queue)
			}
			return err
		}))
	}
	_, chunksErr := s.store.Pool.Exec(ctx, deleteIdleChunks+" AND c.stored_at < now() - $1::interval", 2*uploadTimeout)
	return errors.Join(err, chunksErr)
}

// A job holds the lease on a reconciliation, and takes it on from its checkpoint.
type job struct {
	*Service
	record
	tenant *store.Tenant
}

// work does nothing if the reconciliation has ended or another worker holds it.
func (s *Service) work(ctx context.Context, t *store.Tenant, id string) error {
	j, err := s.claim(ctx, t, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	renewing, stopRenewing := context.WithCancel(groupCtx)
	group.Go(func() error { return j.renew(renewing) })
	group.Go(func() error {
		defer stopRenewing()
		return j.reconcile(groupCtx)
	})
	if err = group.Wait(); err == nil {
		err = j.end(ctx, Done, "")
	} else if fault, ok := errors.AsType[*report.Error](err); ok {
		err = j.end(ctx, Failed, fault.Error())
	}
	if err == nil || errors.Is(err, errLeaseLost) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	return errors.Join(fmt.Errorf("reconcile %s: %w", id, err), j.update(ctx, s.store.Pool, "lease_until = 'epoch'"))
}

func (s *Service) claim(ctx context.Context, t *store.Tenant, id string) (*job, error) {
	r, err := scanRecord(s.store.Pool.QueryRow(ctx, `UPDATE reconciliations
		SET run = run + 1, stalls = stalls + 1, lease_until = now() + $3::interval
		WHERE tenant_id = $1 AND id = $2 AND status = 'running' AND lease_until < now()
		RETURNING `+recordColumns, t.ID, id, lease))
	return &job{Service: s, record: r, tenant: t}, err
}

func (j *job) renew(ctx context.Context) error {
	ticker := time.NewTicker(lease / 3)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		if err := j.update(ctx, j.store.Pool, "lease_until = now() + $4::interval", lease); err != nil && ctx.Err() == nil {
			return err
		}
	}
}

type executor interface {
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// update changes the reconciliation if this job still holds it. Its arguments start at $4.
func (j *job) update(ctx context.Context, db executor, set string, args ...any) error {
	err := db.QueryRow(ctx, "UPDATE reconciliations SET "+set+" WHERE tenant_id = $1 AND id = $2 AND run = $3 AND status = 'running' RETURNING no",
		append([]any{j.tenant.ID, j.ID, j.run}, args...)...).Scan(nil)
	if errors.Is(err, pgx.ErrNoRows) {
		return errLeaseLost
	}
	return err
}

func (j *job) end(ctx context.Context, status Status, why string) error {
	if status == Done {
		j.checkpoint.Phase = ""
	}
	return pgx.BeginFunc(ctx, j.store.Pool, func(tx pgx.Tx) error {
		if err := j.update(ctx, tx, "status = $4, error = $5, checkpoint = $6, finished_at = now()", status, why, j.checkpoint); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, "DELETE FROM report_chunks WHERE tenant_id = $1 AND upload = $2", j.tenant.ID, j.upload)
		return err
	})
}
