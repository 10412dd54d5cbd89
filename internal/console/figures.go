package console

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"payonce/internal/attempt"
	"payonce/internal/money"
)

// Every query here reads a bounded number of rows, however many attempts there are.
const (
	openLimit    = 20_000 // attempts of one status, or cases
	recentSample = 300    // attempts whose sends are timed
)

// followIndexes makes a query walk the index that gives its order, and so stop at its limit,
// even when the statistics date from before a table filled. It lasts for one batch.
const followIndexes = `SELECT set_config('enable_seqscan', 'off', true), set_config('enable_sort', 'off', true),
	set_config('jit', 'off', true), set_config('plan_cache_mode', 'force_custom_plan', true)`

func query[T any](ctx context.Context, c *Console, sql string, args ...any) (found []T, err error) {
	var batch pgx.Batch
	batch.Queue(followIndexes)
	batch.Queue(sql, args...).Query(func(rows pgx.Rows) (err error) {
		found, err = pgx.CollectRows(rows, pgx.RowToStructByPos[T])
		return err
	})
	err = c.store.Pool.SendBatch(ctx, &batch).Close()
	return found, err
}

// queryRow is for a statement that always gives one row.
func queryRow[T any](ctx context.Context, c *Console, sql string, args ...any) (row T, err error) {
	rows, err := query[T](ctx, c, sql, args...)
	if err != nil {
		return row, err
	}
	return rows[0], nil
}

// outcomes counts events: an attempt that was unknown and then succeeded is in both.
type outcomes struct{ Succeeded, Failed, Unknown, Reversed int64 }

// All leaves out reversals, which follow an outcome.
func (o outcomes) All() int64 { return o.Succeeded + o.Failed + o.Unknown }

func (o *outcomes) add(more outcomes) {
	o.Succeeded += more.Succeeded
	o.Failed += more.Failed
	o.Unknown += more.Unknown
	o.Reversed += more.Reversed
}

func (o outcomes) parts() []part {
	return []part{{good, float64(o.Succeeded)}, {bad, float64(o.Failed)}, {doubt, float64(o.Unknown)}}
}

// Meter shows the outcomes in proportion.
func (o outcomes) Meter() []span { return meter(o.parts()...) }

type periodTotal struct {
	Start    time.Time
	Provider string
	outcomes
}

func (c *Console) totals(ctx context.Context, tenant int32, w window, from time.Time) ([]periodTotal, error) {
	return query[periodTotal](ctx, c, `
		SELECT date_bin($3, start, 'epoch'), provider,
			sum(succeeded)::bigint, sum(failed)::bigint, sum(unknown)::bigint, sum(reversed)::bigint
		FROM outcome_totals WHERE tenant_id = $1 AND grain = $2 AND start >= $4 GROUP BY 1, 2`,
		tenant, min(w.step, time.Hour), w.step, from)
}

type feedState struct {
	Now       time.Time
	Young     bool  // nothing happened before the last hour
	Uncounted int64 // events that the totals still lack
}

func (c *Console) feedState(ctx context.Context, tenant int32) (feedState, error) {
	return queryRow[feedState](ctx, c, `
		SELECT now(),
			coalesce((SELECT at > now() - interval '59 minutes' FROM history WHERE tenant_id = $1 AND seq > 0 ORDER BY seq LIMIT 1), true),
			coalesce((SELECT f.seq - c.seq FROM feeds f JOIN outcome_cursors c USING (tenant_id) WHERE tenant_id = $1), 0)`,
		tenant)
}

type openGroup struct {
	Provider string
	Reason   attempt.Reason
	Currency money.Currency
	Count    int64
	Minor    string // numeric, since a sum can pass int64
	Oldest   time.Time
}

// openWork sums the oldest openLimit attempts of an open status. It asks for
// an ordered range of statuses, which attempts_unsettled serves and attempts_created cannot.
func (c *Console) openWork(ctx context.Context, tenant int32, status attempt.Status) ([]openGroup, error) {
	return query[openGroup](ctx, c, `
		SELECT provider, reason, currency, count(*), sum(amount_minor)::text, min(created_at) FROM (
			SELECT provider, reason, currency, amount_minor, created_at FROM attempts
			WHERE tenant_id = $1 AND status BETWEEN $2 AND $2 AND status <> 'succeeded' ORDER BY status, created_at, no LIMIT $3
		) a GROUP BY 1, 2, 3 ORDER BY 3, 2`, tenant, string(status), openLimit)
}

type sendTime struct {
	Provider string
	MedianUS int64
}

func (c *Console) sendTimes(ctx context.Context, tenant int32) ([]sendTime, error) {
	return query[sendTime](ctx, c, `
		SELECT provider, percentile_disc(0.5) WITHIN GROUP (ORDER BY total_us)
		FROM (SELECT no, provider FROM attempts WHERE tenant_id = $1 ORDER BY created_at DESC, no DESC LIMIT $2) a,
		LATERAL (SELECT total_us FROM history WHERE tenant_id = $1 AND attempt_no = a.no AND total_us > 0 ORDER BY n LIMIT 10) h
		GROUP BY 1`, tenant, recentSample)
}

// A tally is a count that stopped at openLimit.
type tally int64

// Capped reports that there may be more.
func (t tally) Capped() bool { return t >= openLimit }

func (t tally) String() string {
	if t.Capped() {
		return count(openLimit) + "+"
	}
	return count(int64(t))
}

func (c *Console) openCases(ctx context.Context, tenant int32) (tally, error) {
	open, err := queryRow[struct{ Count tally }](ctx, c, `
		SELECT count(*) FROM (SELECT FROM cases WHERE tenant_id = $1 AND closed_at IS NULL ORDER BY opened_at LIMIT $2) c`,
		tenant, openLimit)
	return open.Count, err
}
