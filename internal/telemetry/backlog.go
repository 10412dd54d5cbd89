package telemetry

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/client_golang/prometheus"

	"payonce/internal/jobs"
	"payonce/internal/store"
)

const scrapeTimeout = 5 * time.Second

// scopeSQL gives every reading what the config names. A count stops at 100,000, so that a scrape stays cheap in the worst backlog.
const (
	scopeSQL = `WITH t AS (SELECT * FROM unnest($1::int4[], $2::text[]) t (id, tenant)),
	q AS (SELECT * FROM t JOIN unnest($3::int4[], $4::text[], $5::text[], $6::text[]) q (id, provider, lane, queue) USING (id)),
	e AS (SELECT * FROM t JOIN unnest($7::int4[], $8::text[]) e (id, endpoint) USING (id)) `
	capped = ` LIMIT 100000`
)

// reading is a gauge that a query gives: each row has the labels, then the value.
type reading struct {
	desc *prometheus.Desc
	sql  string
}

func read(name, help string, labels []string, sql string) reading {
	return reading{prometheus.NewDesc(name, help, labels, nil), scopeSQL + sql}
}

// age is the seconds since a time, or zero without one.
func age(time string) string {
	return `greatest(extract(epoch FROM now() - (` + time + `)), 0)::float8`
}

// Each query walks a partial index that holds only unfinished work.
var readings = []reading{
	read("payonce_open_attempts", "Attempts that are pending or unknown.", []string{"tenant", "provider", "status"},
		`SELECT ARRAY[tenant, provider, s.status], sum(n)::float8 FROM t, (VALUES ('pending'), ('unknown')) s (status), LATERAL (
			SELECT provider COLLATE "default", 0 AS n FROM q WHERE q.id = t.id UNION ALL
			(SELECT provider COLLATE "default", 1 FROM attempts a WHERE tenant_id = t.id AND a.status = s.status AND a.status <> 'succeeded'
			ORDER BY created_at, no`+capped+`)) a GROUP BY tenant, provider, s.status`),
	read("payonce_step_wait_seconds", "How long the oldest due step has waited for a worker.", []string{"tenant", "provider", "lane"},
		`SELECT ARRAY[tenant, provider, lane], `+age(`SELECT job_at FROM attempts WHERE job_queue = queue AND job_at IS NOT NULL ORDER BY job_at LIMIT 1`)+` FROM q`),
	read("payonce_timer_lag_seconds", "How overdue the oldest retry, lease or deadline is.", nil,
		`SELECT '{}'::text[], `+age(`SELECT timer_at FROM attempts WHERE timer_at <= now() AND tenant_id + 0 = ANY ($1) ORDER BY timer_at LIMIT 1`)),
	read("payonce_worker_heartbeat_age_seconds", "Time since any worker last reached the database.", nil,
		`SELECT '{}'::text[], `+age(`SELECT alive_at FROM epochs ORDER BY epoch DESC LIMIT 1`)),
	read("payonce_provider_paused", "1 while an operator has paused sends.", []string{"tenant", "provider"},
		`SELECT DISTINCT ARRAY[tenant, provider], paused::int::float8 FROM q JOIN provider_states s USING (provider) WHERE s.tenant_id = q.id`),
	read("payonce_open_cases", "Cases that wait for an operator.", []string{"tenant", "kind"},
		`SELECT ARRAY[tenant, kind], sum(n)::float8 FROM t, LATERAL (
			SELECT 'recovery' AS kind, 0 AS n UNION ALL
			(SELECT kind, 1 FROM cases WHERE tenant_id = t.id AND closed_at IS NULL ORDER BY opened_at`+capped+`)) c GROUP BY tenant, kind`),
	read("payonce_oldest_case_age_seconds", "Age of the oldest open case.", []string{"tenant"},
		`SELECT ARRAY[tenant], `+age(`SELECT opened_at FROM cases WHERE tenant_id = t.id AND closed_at IS NULL ORDER BY opened_at LIMIT 1`)+` FROM t`),
	read("payonce_notifications_pending", "Notifications not yet delivered.", []string{"tenant", "endpoint"},
		`SELECT ARRAY[tenant, endpoint], (SELECT count(*)::float8 FROM (SELECT FROM deliveries d
			WHERE tenant_id = e.id AND d.endpoint = e.endpoint AND status = 'pending' ORDER BY next_try_at`+capped+`) d) FROM e`),
	read("payonce_notifications_exhausted", "Notifications given up, until an operator redelivers them.", []string{"tenant", "endpoint"},
		`SELECT ARRAY[tenant, endpoint], (SELECT count(*)::float8 FROM (SELECT endpoint FROM deliveries
			WHERE tenant_id = e.id AND status = 'exhausted' ORDER BY seq DESC`+capped+`) d WHERE d.endpoint = e.endpoint) FROM e`),
	read("payonce_notification_failing_seconds", "How long an endpoint has been failing.", []string{"tenant", "endpoint"},
		`SELECT ARRAY[tenant, endpoint], `+age(`SELECT failing_since FROM endpoint_states s WHERE tenant_id = e.id AND s.endpoint = e.endpoint`)+` FROM e`),
}

var databaseUp = prometheus.NewDesc("payonce_database_up", "1 if this scrape could read the database.", nil, nil)

// backlog reads the state that all instances share, so each of them reports the same values.
type backlog struct {
	store   *store.Store
	onError func(error)
}

func (*backlog) Describe(to chan<- *prometheus.Desc) {
	to <- databaseUp
	for _, r := range readings {
		to <- r.desc
	}
}

// Collect never fails the scrape: the counters matter most when the database is away.
func (b *backlog) Collect(to chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	batch, args := &pgx.Batch{}, scope(b.store.Tenants())
	batch.Queue(`SELECT set_config('jit', 'off', true)`)
	for _, r := range readings {
		batch.Queue(r.sql, args...).Query(func(rows pgx.Rows) error {
			var labels []string
			var value float64
			_, err := pgx.ForEachRow(rows, []any{&labels, &value}, func() error {
				to <- prometheus.MustNewConstMetric(r.desc, prometheus.GaugeValue, value, labels...)
				return nil
			})
			return err
		})
	}
	up := 1.0
	if err := b.store.Pool.SendBatch(ctx, batch).Close(); err != nil {
		b.onError(err)
		up = 0
	}
	to <- prometheus.MustNewConstMetric(databaseUp, prometheus.GaugeValue, up)
}

// scope is the arguments of scopeSQL.
func scope(tenants []*store.Tenant) []any {
	var ids, queueTenants, endpointTenants []int32
	var names, providers, lanes, queues, endpoints []string
	for _, t := range tenants {
		ids, names = append(ids, t.ID), append(names, t.Name)
		for _, provider := range slices.Sorted(maps.Keys(t.Providers)) {
			for _, lane := range jobs.Lanes {
				queueTenants, providers = append(queueTenants, t.ID), append(providers, provider)
				lanes, queues = append(lanes, string(lane)), append(queues, jobs.Queue(t.ID, provider, lane))
			}
		}
		for _, e := range t.Config.Notify {
			endpointTenants, endpoints = append(endpointTenants, t.ID), append(endpoints, e.Name)
		}
	}
	return []any{ids, names, queueTenants, providers, lanes, queues, endpointTenants, endpoints}
}
