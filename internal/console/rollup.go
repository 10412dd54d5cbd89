package console

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

const (
	sweepEvents  = 10_000 // in one statement, which keeps its transaction short
	sweepBatches = 20     // for one tenant in one Sweep
	pageEvents   = 2_000  // a page adds these itself, to show the last few seconds too
)

// Sweep adds new events to the totals behind the overview's charts. Call it every few
// seconds, on any number of instances. With nothing new it costs one small query.
func (c *Console) Sweep(ctx context.Context) error {
	rows, _ := c.store.Pool.Query(ctx, `
		SELECT f.tenant_id FROM feeds f LEFT JOIN outcome_cursors c USING (tenant_id) WHERE f.seq > coalesce(c.seq, 0)`)
	tenants, err := pgx.CollectRows(rows, pgx.RowTo[int32])
	if err != nil {
		return fmt.Errorf("find uncounted events: %w", err)
	}
	for _, tenant := range tenants {
		for range sweepBatches {
			counted, err := c.countEvents(ctx, tenant, sweepEvents)
			if err != nil {
				return err
			}
			if counted < sweepEvents {
				break
			}
		}
	}
	return nil
}

// The cursor's lock makes each event count once. Events commit in the order of seq, so none
// appears behind the cursor.
const countEventsSQL = `
WITH position AS (
	SELECT seq FROM outcome_cursors WHERE tenant_id = $1 FOR UPDATE SKIP LOCKED
), events AS (
	SELECT seq, at, event, provider FROM history
	WHERE tenant_id = $1 AND seq > (SELECT seq FROM position) ORDER BY seq LIMIT $2
), minutes AS (
	SELECT date_bin('1 minute', at, 'epoch') AS minute, provider,
		count(*) FILTER (WHERE event = 'payment_attempt.succeeded') AS succeeded,
		count(*) FILTER (WHERE event = 'payment_attempt.failed') AS failed,
		count(*) FILTER (WHERE event = 'payment_attempt.unknown') AS unknown,
		count(*) FILTER (WHERE event = 'payment_attempt.reversed') AS reversed
	FROM events WHERE event <> 'payment_attempt.pending' GROUP BY 1, 2
), grains (grain, kept) AS (
	VALUES (interval '1 minute', interval '2 hours'), (interval '1 hour', interval '32 days')
), added AS (
	INSERT INTO outcome_totals AS t (tenant_id, grain, start, provider, succeeded, failed, unknown, reversed)
	SELECT $1, grain, date_bin(grain, minute, 'epoch'), provider, sum(succeeded), sum(failed), sum(unknown), sum(reversed)
	FROM minutes, grains WHERE date_bin(grain, minute, 'epoch') >= now() - kept GROUP BY 2, 3, 4
	ON CONFLICT (tenant_id, grain, start, provider) DO UPDATE SET
		succeeded = t.succeeded + excluded.succeeded, failed = t.failed + excluded.failed,
		unknown = t.unknown + excluded.unknown, reversed = t.reversed + excluded.reversed
), expired AS (
	DELETE FROM outcome_totals t USING grains g
	WHERE t.tenant_id = $1 AND t.grain = g.grain AND t.start < now() - g.kept AND EXISTS (SELECT FROM events)
), moved AS (
	UPDATE outcome_cursors SET seq = (SELECT max(seq) FROM events) WHERE tenant_id = $1 AND EXISTS (SELECT FROM events)
)
SELECT count(*) FROM events`

// countEvents adds up to limit events to the totals, or none while another caller is at it.
func (c *Console) countEvents(ctx context.Context, tenant int32, limit int) (int, error) {
	// ON CONFLICT alone would wait for a sweep that has moved the cursor and not yet committed.
	_, err := c.store.Pool.Exec(ctx, `
		INSERT INTO outcome_cursors (tenant_id) SELECT $1::integer
		WHERE NOT EXISTS (SELECT FROM outcome_cursors WHERE tenant_id = $1) ON CONFLICT DO NOTHING`, tenant)
	var counted struct{ Events int }
	if err == nil {
		counted, err = queryRow[struct{ Events int }](ctx, c, countEventsSQL, tenant, limit)
	}
	if err != nil {
		return 0, fmt.Errorf("count events: %w", err)
	}
	return counted.Events, nil
}
