package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"payonce/internal/attempt"
	"payonce/internal/jobs"
)

const sweepLimit = 512

// TickDue gives a tick to attempts whose timer has run out, and reports whether more may be due.
func (s *Store) TickDue(ctx context.Context) (more bool, err error) {
	return s.sweep(ctx, false, `SELECT tenant_id, id, '' FROM attempts
		WHERE timer_at <= now() AND tenant_id + 0 = ANY ($1) ORDER BY timer_at LIMIT $2`)
}

// outstandingQueuesSQL walks an index from one queue name to the next, instead of reading every row.
const outstandingQueuesSQL = `WITH RECURSIVE queues (name) AS (
	SELECT ''::text COLLATE "C" UNION ALL
	SELECT (SELECT job_queue FROM attempts WHERE job_at IS NOT NULL AND job_queue > name ORDER BY job_queue LIMIT 1)
	FROM queues WHERE name IS NOT NULL)`

// RequeueLost finds attempts whose job is gone, as after a crash. River starts a queue's jobs
// in order, so a job is lost if it is well older than all that still wait, and no worker vouches for it.
// A queue that is not in served has no provider, and its attempts need a case.
func (s *Store) RequeueLost(ctx context.Context, served []string) (more bool, err error) {
	return s.sweep(ctx, true, outstandingQueuesSQL+`
		SELECT a.tenant_id, a.id, '' FROM queues, LATERAL (
			SELECT tenant_id, id FROM attempts WHERE job_queue = name AND tenant_id + 0 = ANY ($1)
			AND job_at < least(now(), (SELECT scheduled_at FROM river_job
				WHERE state = 'available' AND queue = name COLLATE "default" AND priority = 1 AND name = ANY ($3)
				ORDER BY scheduled_at LIMIT 1)) - interval '3 seconds'
			ORDER BY job_at LIMIT $2) a
		LIMIT $2`, served)
}

// MatchStrays covers evidence that was stored in the same moment as its attempt.
func (s *Store) MatchStrays(ctx context.Context) (more bool, err error) {
	return s.sweep(ctx, false, `SELECT s.tenant_id, a.id, s.subject FROM strays s, LATERAL (
			SELECT id FROM attempts WHERE tenant_id = s.tenant_id AND id = s.subject AND provider = s.provider UNION ALL
			SELECT id FROM attempts WHERE tenant_id = s.tenant_id AND provider_reference = s.subject
				AND provider_reference <> '' AND provider = s.provider) a
		WHERE s.tenant_id = ANY ($1) AND s.received_at > now() - interval '10 minutes'
			AND (s.source = 'webhook' OR starts_with(s.subject, 'pa_')) LIMIT $2`)
}

// sweep ticks what sql selects. A busy attempt is left for the next sweep.
func (s *Store) sweep(ctx context.Context, requeue bool, sql string, args ...any) (more bool, err error) {
	rows, err := s.Pool.Query(ctx, sql, append([]any{s.tenants.ids, sweepLimit}, args...)...)
	if err != nil {
		return false, err
	}
	ops, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (op, error) {
		o := op{change: Change{Input: attempt.Tick{}}, requeue: requeue}
		var tenantID int32
		err := row.Scan(&tenantID, &o.change.ID, &o.stray)
		o.tenant = s.tenants.byID[tenantID]
		return o, err
	})
	if err != nil {
		return false, err
	}
	tickets := make([]*ticket, len(ops))
	for i, o := range ops {
		tickets[i] = s.writer.submit(ctx, o)
	}
	done := 0
	for _, t := range tickets {
		switch o := s.writer.await(t); {
		case o.err == nil:
			done++
		case !errors.Is(o.err, errSkipped):
			err = o.err
		}
	}
	return len(ops) == sweepLimit && done > 0, err
}

// Vouch says that this instance holds the jobs of these attempts and is waiting for its turn to call.
func (s *Store) Vouch(ctx context.Context, tenantIDs []int32, ids []string) error {
	_, err := s.Pool.Exec(ctx, `UPDATE attempts SET job_at = now() WHERE ctid = ANY (array(
		SELECT a.ctid FROM unnest($1::int4[], $2::text[]) k (tenant_id, id),
		LATERAL (SELECT ctid, job_at FROM attempts a `+byID+`FOR UPDATE SKIP LOCKED) a WHERE job_at IS NOT NULL))`, tenantIDs, ids)
	return err
}

// DropDeadJobs deletes the step jobs of crashed processes. River leaves them running, since they have no timeout.
// Deleting one that still waits at a gate does no harm.
func (s *Store) DropDeadJobs(ctx context.Context) error {
	_, err := s.Pool.Exec(ctx, `DELETE FROM river_job WHERE state = 'running' AND kind = $1 AND attempted_at < now() - interval '1 hour'`,
		jobs.Step{}.Kind())
	return err
}

// WaitingQueues names the River queues that have jobs to start.
func (s *Store) WaitingQueues(ctx context.Context) ([]string, error) {
	rows, err := s.Pool.Query(ctx, `WITH RECURSIVE queues (name) AS (
			SELECT ''::text UNION ALL
			SELECT (SELECT queue FROM river_job WHERE state = 'available' AND queue > name ORDER BY queue LIMIT 1)
			FROM queues WHERE name IS NOT NULL)
		SELECT name FROM queues WHERE name <> ''`)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowTo[string])
}
