package store

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"payonce/internal/attempt"
	"payonce/internal/config"
)

// appendHistorySQL numbers the events from the tenant's counter. Its row stays locked
// until commit, so events become visible in the order of their numbers.
const appendHistorySQL = `
WITH head AS (UPDATE feeds SET seq = seq + $2::int8 WHERE tenant_id = $1 AND $2 > 0 RETURNING seq - $2 AS base),
written AS (
	INSERT INTO history (tenant_id, at, seq, attempt_no, n, type, source, actor, status, reason, detail,
		event, attempt_id, seen, dns_us, connect_us, tls_us, total_us, provider)
	SELECT $1, $3, (SELECT base FROM head) + nullif(unnest($4::int4[]), 0), unnest($5::int8[]), unnest($6::int4[]),
		unnest($7::text[]), unnest($8::text[]), unnest($9::text[]), unnest($10::text[]), unnest($11::text[]),
		unnest($12::text[]), nullif(unnest($13::text[]), ''), nullif(unnest($14::text[]), ''), unnest($15::bytea[]),
		nullif(unnest($16::int4[]), 0), nullif(unnest($17::int4[]), 0), nullif(unnest($18::int4[]), 0), nullif(unnest($19::int4[]), 0),
		nullif(unnest($22::text[]), '')
	RETURNING seq, event),
notified AS (
	INSERT INTO deliveries (tenant_id, endpoint, seq, created_at, queued_at, next_try_at)
	SELECT $1, e.name, w.seq, $3, $3, $3
	FROM unnest($20::text[], $21::text[]) e (name, event) JOIN written w ON w.seq IS NOT NULL AND e.event IN ('', w.event)
	ON CONFLICT DO NOTHING)
SELECT coalesce((SELECT base FROM head), 0)`

// feedAppend is one tenant's share of a commit.
type feedAppend struct {
	outcomes    []outcome
	base, count int64 // its events follow base
}

// queueHistory writes the history, events and notifications of one tenant's outcomes.
func queueHistory(batch *pgx.Batch, outcomes []outcome) (*feedAppend, error) {
	part, rows := &feedAppend{outcomes: outcomes}, 0
	for _, o := range outcomes {
		rows += len(o.History)
	}
	if rows == 0 {
		return part, nil
	}
	ints := func() []int32 { return make([]int32, rows) }
	texts := func() []string { return make([]string, rows) }
	order, n, dns, connect, tls, total := ints(), ints(), ints(), ints(), ints(), ints()
	typ, source, actor, status, reason, detail, event, id := texts(), texts(), texts(), texts(), texts(), texts(), texts(), texts()
	no, seen, provider := make([]int64, rows), make([][]byte, rows), texts()

	var at time.Time
	i := 0
	for _, o := range outcomes {
		for _, e := range o.History {
			at, no[i], n[i] = e.At, o.no, int32(e.N)
			typ[i], source[i], actor[i] = string(e.Type), string(e.Source), e.Actor
			status[i], reason[i], detail[i] = string(e.Status), string(e.Reason), e.Detail
			dns[i], connect[i], tls[i], total[i] = micros(e.Timing.DNS), micros(e.Timing.Connect), micros(e.Timing.TLS), micros(e.Timing.Total)
			if e.Event != "" {
				part.count++
				order[i], event[i], id[i], provider[i] = int32(part.count), string(e.Event), string(o.Attempt.ID), o.Attempt.Provider
				var err error
				if seen[i], err = json.Marshal(e.Seen); err != nil {
					return nil, err
				}
			}
			i++
		}
	}
	t := outcomes[0].tenant
	endpoints, filters := subscriptions(t.Config.Notify)
	batch.Queue(appendHistorySQL, t.ID, part.count, at, order, no, n, typ, source, actor, status, reason, detail,
		event, id, seen, dns, connect, tls, total, endpoints, filters, provider).
		QueryRow(func(row pgx.Row) error { return row.Scan(&part.base) })
	return part, nil
}

func micros(d time.Duration) int32 { return int32(min(d, 30*time.Minute).Microseconds()) }

// subscriptions pairs each endpoint with each event type it takes, or with "" for all.
func subscriptions(endpoints []config.Endpoint) (names, events []string) {
	for _, e := range endpoints {
		if len(e.Events) == 0 {
			names, events = append(names, e.Name), append(events, "")
		}
		for _, event := range e.Events {
			names, events = append(names, e.Name), append(events, string(event))
		}
	}
	return names, events
}

// History lists an attempt's rows after the nth, oldest first.
func (s *Store) History(ctx context.Context, t *Tenant, id attempt.ID, afterN, limit int) ([]attempt.Entry, error) {
	row, err := s.row(ctx, t, id)
	if err != nil {
		return nil, err
	}
	rows, err := s.Pool.Query(ctx, `SELECT n, at, type, source, actor, status, reason, detail, coalesce(event, ''),
			1000::int8 * coalesce(dns_us, 0), 1000::int8 * coalesce(connect_us, 0),
			1000::int8 * coalesce(tls_us, 0), 1000::int8 * coalesce(total_us, 0)
		FROM history WHERE tenant_id = $1 AND attempt_no = $2 AND n > $3::int8 ORDER BY n LIMIT $4`, t.ID, row.No, afterN, limit)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, func(r pgx.CollectableRow) (e attempt.Entry, err error) {
		err = r.Scan(&e.N, (*nullTime)(&e.At), &e.Type, &e.Source, &e.Actor, &e.Status, &e.Reason, &e.Detail, &e.Event,
			(*int64)(&e.Timing.DNS), (*int64)(&e.Timing.Connect), (*int64)(&e.Timing.TLS), (*int64)(&e.Timing.Total))
		return e, err
	})
}
