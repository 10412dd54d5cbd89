package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	eraseBatch = 1000
	// eraseShift bounds one call, so that a first pass over years of attempts leaves room for payments.
	eraseShift = 2 * time.Second
	// eraseRetry is the longest wait before an attempt that was still open, or had a case, is tried again.
	eraseRetry = time.Hour
	// commitLag exceeds any transaction, after which no attempt can still appear behind the cursor.
	commitLag = 10 * time.Minute
)

// The statements take the tenant and the cutoff first.
const (
	expiredSQL = `SELECT id, created_at FROM attempts a
		WHERE tenant_id = $1 AND created_at < $2 AND created_at >= $3 AND erased_at IS NULL
			AND NOT EXISTS (SELECT FROM retention_deferrals d WHERE d.tenant_id = $1 AND d.id = a.id OFFSET 0)
		ORDER BY created_at, no LIMIT $4`

	takeDeferredSQL = `DELETE FROM retention_deferrals WHERE tenant_id = $1 AND id = ANY (array(
		SELECT id FROM retention_deferrals WHERE tenant_id = $1 AND since < $2 ORDER BY since LIMIT $3)) RETURNING id`

	namedSQL = `FROM (SELECT $1::int4 AS tenant_id, unnest($3::text[]) AS id) k, LATERAL (SELECT ctid, * FROM attempts a ` + byID

	erasableSQL = `a.resolved_at < $2 AND a.case_id = '' AND a.step = '' AND NOT a.disputed`

	// The id and the two hashes stay, and they are all that the guards against a second charge read.
	eraseSQL = `UPDATE attempts SET erased_at = now(), key = '', reference = '', description = '', trace = '',
			last_error = '', metadata = NULL, body = NULL
		WHERE ctid = ANY (array(SELECT a.ctid ` + namedSQL + `FOR UPDATE SKIP LOCKED) a
			WHERE ` + erasableSQL + ` AND a.erased_at IS NULL))`

	// One that was only locked is due again at once.
	deferSQL = `INSERT INTO retention_deferrals (tenant_id, id, since)
		SELECT $1, a.id, CASE WHEN ` + erasableSQL + ` THEN $2
			WHEN a.resolved_at >= $2 THEN a.resolved_at ELSE $2 + $4::interval END ` + namedSQL + `) a
		WHERE a.erased_at IS NULL`
)

// EraseExpired removes the personal fields of attempts and runs that are past their tenant's retention period.
// It does a bounded share of the work, and the next call, on any instance, goes on from there.
func (s *Store) EraseExpired(ctx context.Context) (err error) {
	tenants := slices.DeleteFunc(slices.Clone(s.Tenants()), func(t *Tenant) bool { return t.Config.Retention == 0 })
	for end := time.Now().Add(eraseShift); len(tenants) > 0 && time.Now().Before(end); {
		tenants = slices.DeleteFunc(tenants, func(t *Tenant) bool {
			var more bool
			failure := pgx.BeginFunc(ctx, s.Pool, func(tx pgx.Tx) (err error) {
				more, err = eraseSome(ctx, tx, t)
				return err
			})
			if failure != nil {
				err = errors.Join(err, fmt.Errorf("tenant %s: %w", t.Name, failure))
			}
			return failure != nil || !more
		})
	}
	return err
}

func eraseSome(ctx context.Context, tx pgx.Tx, t *Tenant) (more bool, err error) {
	var now, from time.Time
	start := &pgx.Batch{}
	// A frozen instance must not keep its locks, and a table that looks small must not be scanned.
	start.Queue(`SELECT set_config('idle_in_transaction_session_timeout', '10s', true),
		set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true)`)
	start.Queue(`INSERT INTO retention_cursors (tenant_id) SELECT $1
		WHERE NOT EXISTS (SELECT FROM retention_cursors WHERE tenant_id = $1) ON CONFLICT DO NOTHING`, t.ID)
	start.Queue(`SELECT now(), scanned_to FROM retention_cursors WHERE tenant_id = $1 FOR UPDATE SKIP LOCKED`, t.ID).
		Query(func(rows pgx.Rows) error {
			_, err := pgx.ForEachRow(rows, []any{&now, &from}, func() error { return nil })
			return err
		})
	if err := tx.SendBatch(ctx, start).Close(); err != nil || now.IsZero() { // another instance is at it
		return false, err
	}

	cutoff := now.Add(-t.Config.Retention)
	var to time.Time
	ids, err := collect(ctx, tx, func(row pgx.CollectableRow) (id string, err error) {
		err = row.Scan(&id, &to)
		return id, err
	}, expiredSQL, t.ID, cutoff, from, eraseBatch)
	if err != nil {
		return false, err
	}
	if more = len(ids) == eraseBatch; !more {
		to = cutoff
	}
	deferred, err := collect(ctx, tx, pgx.RowTo[string], takeDeferredSQL, t.ID, cutoff, eraseBatch)
	if err != nil {
		return false, err
	}

	batch := &pgx.Batch{}
	if ids = append(ids, deferred...); len(ids) > 0 {
		batch.Queue(eraseSQL, t.ID, cutoff, ids)
		batch.Queue(deferSQL, t.ID, cutoff, ids, min(eraseRetry, t.Config.Retention))
	}
	batch.Queue(`UPDATE runs SET key = '' WHERE tenant_id = $1 AND created_at >= $2 AND created_at < $3 AND key <> ''`, t.ID, from, to)
	batch.Queue(`UPDATE retention_cursors SET scanned_to = greatest(scanned_to, least($2, now() - $3::interval)) WHERE tenant_id = $1`,
		t.ID, to, commitLag)
	return more || len(deferred) == eraseBatch, tx.SendBatch(ctx, batch).Close()
}
