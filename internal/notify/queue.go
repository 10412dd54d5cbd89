package notify

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"payonce/internal/store"
)

const expiryChunk = 5000

// claimSQL leases a batch for a healthy endpoint. For a failing one it leases
// a single probe, to the instance that first moves the endpoint's retry_at on.
const claimSQL = `
	WITH state AS (
		SELECT failures FROM endpoint_states WHERE tenant_id = $1 AND endpoint = $2
	), probe AS (
		UPDATE endpoint_states SET retry_at = now() + $3::interval
		WHERE tenant_id = $1 AND endpoint = $2 AND retry_at <= now() AND now() >= (
			SELECT min(next_try_at) FROM deliveries WHERE tenant_id = $1 AND endpoint = $2 AND status = 'pending')
		RETURNING 1
	)
	UPDATE deliveries SET next_try_at = now() + $3::interval
	WHERE tenant_id = $1 AND endpoint = $2 AND seq = ANY (ARRAY(
		SELECT seq FROM deliveries
		WHERE tenant_id = $1 AND endpoint = $2 AND status = 'pending' AND next_try_at <= now()
		ORDER BY next_try_at, seq
		LIMIT CASE WHEN EXISTS (SELECT FROM state) THEN (SELECT count(*) FROM probe) ELSE $4 END
		FOR UPDATE SKIP LOCKED))
	RETURNING seq, tries, next_try_at, coalesce((SELECT failures FROM state), 0)`

func (s *Sender) claim(ctx context.Context, e *endpoint) (*batch, error) {
	rows, err := s.store.Pool.Query(ctx, claimSQL, store.Replan, e.tenant.ID, e.name, lease, batchSize)
	if err != nil {
		return nil, err
	}
	b := &batch{}
	b.items, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (it item, err error) {
		err = row.Scan(&it.seq, &it.tries, &b.until, &b.failures)
		return it, err
	})
	slices.SortFunc(b.items, func(x, y item) int { return cmp.Compare(x.seq, y.seq) })
	return b, err
}

// recordSQL leaves alone a row that has been leased or redelivered since. One that was not tried keeps its turn.
const recordSQL = `
	UPDATE deliveries d SET
		status        = CASE WHEN r.tried AND r.failure = '' THEN 'delivered' ELSE d.status END,
		tries         = d.tries + r.tried::integer,
		next_try_at   = CASE WHEN r.tried THEN now() + r.wait ELSE d.queued_at END,
		last_tried_at = CASE WHEN r.tried THEN now() ELSE d.last_tried_at END,
		last_error    = CASE WHEN r.tried THEN r.failure ELSE d.last_error END
	FROM unnest($4::bigint[], $5::boolean[], $6::text[], $7::interval[]) r (seq, tried, failure, wait)
	WHERE d.tenant_id = $1 AND d.endpoint = $2 AND d.next_try_at = $3 AND d.seq = ANY ($4) AND d.seq = r.seq`

// A probe's result replaces its lease. Any other round may only lengthen the wait.
const holdSQL = `
	INSERT INTO endpoint_states AS s (tenant_id, endpoint, failures, failing_since, retry_at, last_error)
	VALUES ($1, $2, $3, now(), now() + $4::interval, $5)
	ON CONFLICT (tenant_id, endpoint) DO UPDATE SET
		failures = greatest(s.failures, excluded.failures), last_error = excluded.last_error,
		retry_at = CASE WHEN s.retry_at = $6 THEN excluded.retry_at ELSE greatest(s.retry_at, excluded.retry_at) END`

func (s *Sender) record(ctx context.Context, e *endpoint, b *batch, h health) error {
	n := len(b.items)
	seqs, tried, failures, waits := make([]int64, n), make([]bool, n), make([]string, n), make([]time.Duration, n)
	for i, it := range b.items {
		seqs[i], tried[i], failures[i] = it.seq, it.tried, it.failure
		waits[i] = max(it.retryAfter, backoff(firstRetry, longestRetry, it.tries))
	}
	return pgx.BeginFunc(ctx, s.store.Pool, func(tx pgx.Tx) error {
		if err := s.recordHealth(ctx, tx, e, b, h); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, recordSQL, store.Replan, e.tenant.ID, e.name, b.until, seqs, tried, failures, waits)
		return err
	})
}

func (s *Sender) recordHealth(ctx context.Context, tx pgx.Tx, e *endpoint, b *batch, h health) (err error) {
	switch {
	case h.wait > 0:
		s.log.Warn("notification endpoint is failing", "tenant", e.tenant.Name, "endpoint", e.name, "error", h.failure, "wait", h.wait.Round(time.Millisecond))
		_, err = tx.Exec(ctx, holdSQL, e.tenant.ID, e.name, h.failures, h.wait, h.failure, b.until)
	case b.failures > 0 && h.answered:
		s.log.Info("notification endpoint is back", "tenant", e.tenant.Name, "endpoint", e.name)
		_, err = tx.Exec(ctx, "DELETE FROM endpoint_states WHERE tenant_id = $1 AND endpoint = $2", e.tenant.ID, e.name)
	case b.failures > 0: // the probe was not made
		_, err = tx.Exec(ctx, "UPDATE endpoint_states SET retry_at = now() WHERE tenant_id = $1 AND endpoint = $2 AND retry_at = $3", e.tenant.ID, e.name, b.until)
	}
	return err
}

// wakeDue asks about every endpoint at once, so an idle instance makes one query a second.
func (s *Sender) wakeDue(ctx context.Context) error {
	tenants, names := s.endpointKeys()
	rows, err := s.store.Pool.Query(ctx, `SELECT e.i FROM unnest($1::integer[], $2::text[]) WITH ORDINALITY e (tenant_id, endpoint, i)
		WHERE now() >= (SELECT min(next_try_at) FROM deliveries d WHERE d.tenant_id = e.tenant_id AND d.endpoint = e.endpoint AND status = 'pending')
		AND NOT EXISTS (SELECT FROM endpoint_states s WHERE s.tenant_id = e.tenant_id AND s.endpoint = e.endpoint AND retry_at > now())`,
		store.Replan, tenants, names)
	if err != nil {
		return err
	}
	var i int
	_, err = pgx.ForEachRow(rows, []any{&i}, func() error {
		select {
		case s.endpoints[i-1].wake <- struct{}{}:
		default:
		}
		return nil
	})
	return err
}

// expireSQL spares an untried delivery to a healthy endpoint: it is old only because no sender ran.
const expireSQL = `
	UPDATE deliveries SET status = 'exhausted',
		last_error = CASE WHEN tries = 0 THEN 'never tried: the endpoint was failing or no longer in the config' ELSE last_error END
	WHERE (tenant_id, seq, endpoint) IN (
		SELECT tenant_id, seq, endpoint FROM deliveries
		WHERE status = 'pending' AND queued_at < now() - $3::interval AND (tries > 0
			OR (tenant_id, endpoint) IN (SELECT tenant_id, endpoint FROM endpoint_states)
			OR (tenant_id, endpoint) NOT IN (SELECT * FROM unnest($1::integer[], $2::text[])))
		LIMIT $4 FOR UPDATE SKIP LOCKED)`

func (s *Sender) expire(ctx context.Context) error {
	tenants, names := s.endpointKeys()
	for {
		tag, err := s.store.Pool.Exec(ctx, expireSQL, store.Replan, tenants, names, giveUpAfter, expiryChunk)
		if err != nil || tag.RowsAffected() == 0 {
			return err
		}
		s.log.Error("gave up on notifications; an operator can redeliver them", "count", tag.RowsAffected())
	}
}

func (s *Sender) endpointKeys() (tenants []int32, names []string) {
	for _, e := range s.endpoints {
		tenants, names = append(tenants, e.tenant.ID), append(names, e.name)
	}
	return tenants, names
}
