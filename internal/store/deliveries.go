package store

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"payonce/internal/attempt"
)

// DeliveryStatus is how far a notification has got.
type DeliveryStatus string

// The statuses of a delivery.
const (
	DeliveryPending   DeliveryStatus = "pending"
	DeliveryDelivered DeliveryStatus = "delivered"
	DeliveryExhausted DeliveryStatus = "exhausted"
)

// Delivery is one event on its way to one endpoint.
type Delivery struct {
	Seq         int64
	Endpoint    string
	Status      DeliveryStatus
	Tries       int // since it was last queued
	CreatedAt   time.Time
	NextTryAt   *time.Time // while pending: no sooner than this
	LastTriedAt *time.Time
	LastError   string

	ID        string            `db:"-"`
	EventID   string            `db:"-"`
	EventType attempt.EventType `db:"-"`
	AttemptID attempt.ID        `db:"-"`
}

// DeliveryFilter narrows a list of deliveries. Zero fields match everything.
type DeliveryFilter struct {
	Endpoint string
	Status   DeliveryStatus
}

const (
	deliveryPrefix = "dl_"
	redeliverChunk = 5000 // events
	requeue        = "UPDATE deliveries SET status = 'pending', tries = 0, queued_at = now(), next_try_at = now()"
)

// ListDeliveries lists notifications.
func (s *Store) ListDeliveries(ctx context.Context, t *Tenant, f DeliveryFilter, p Paging) (Page[Delivery], error) {
	after, err := p.after()
	if err != nil {
		return Page[Delivery]{}, err
	}
	where := f.conditions(t)
	if after != nil {
		where.add("(seq, endpoint) < (?, ?)", after.n, after.tie)
	}
	rows, err := collect(ctx, s.Pool, pgx.RowToStructByPos[Delivery], `SELECT seq, endpoint, status, tries, created_at,
		CASE WHEN status = 'pending' THEN greatest(next_try_at,
			(SELECT retry_at FROM endpoint_states e WHERE e.tenant_id = d.tenant_id AND e.endpoint = d.endpoint)) END,
		last_tried_at, last_error FROM deliveries d`+where.sql()+" ORDER BY seq DESC, endpoint DESC"+p.limitSQL(), where.queryArgs()...)
	if err != nil {
		return Page[Delivery]{}, err
	}
	page := pageOf(rows, p, func(d *Delivery) position { return position{d.Seq, d.Endpoint} })
	seqs := make([]int64, len(page.Items))
	for i := range page.Items {
		seqs[i] = page.Items[i].Seq
	}
	events, err := s.EventsBySeq(ctx, t, slices.Compact(seqs))
	bySeq := make(map[int64]*Event, len(events))
	for i := range events {
		bySeq[events[i].Seq] = &events[i]
	}
	for i := range page.Items {
		d := &page.Items[i]
		d.ID = deliveryPrefix + strconv.FormatInt(d.Seq, 10) + "_" + d.Endpoint
		if e := bySeq[d.Seq]; e != nil {
			d.EventID, d.EventType, d.AttemptID = e.ID, e.Type, e.Attempt.ID
		}
	}
	return page, err
}

func (f DeliveryFilter) conditions(t *Tenant) conditions {
	var where conditions
	where.add("tenant_id = ?", t.ID)
	where.equal("endpoint", f.Endpoint)
	where.equal("status", string(f.Status))
	return where
}

// Redeliver queues one delivery again, whatever became of it.
func (s *Store) Redeliver(ctx context.Context, by Principal, id string) error {
	if err := by.mustOperate(); err != nil {
		return err
	}
	rest, prefixed := strings.CutPrefix(id, deliveryPrefix)
	digits, endpoint, _ := strings.Cut(rest, "_")
	seq, err := strconv.ParseInt(digits, 10, 64)
	if !prefixed || err != nil || !slices.Contains(endpointNames(by.Tenant), endpoint) {
		return ErrNotFound
	}
	return pgx.BeginFunc(ctx, s.Pool, func(tx pgx.Tx) error {
		tag, err := tx.Exec(ctx, requeue+" WHERE tenant_id = $1 AND seq = $2 AND endpoint = $3", by.Tenant.ID, seq, endpoint)
		if err != nil {
			return err
		}
		if tag.RowsAffected() == 0 {
			return ErrNotFound
		}
		if err := probeNow(ctx, tx, by.Tenant, []string{endpoint}); err != nil {
			return err
		}
		return Audit(ctx, tx, by, AuditRedelivered, "", id)
	})
}

// RedeliverSince queues again the matching deliveries of events from a time on, and counts them.
// It commits in chunks, after the audit entry: repeat it after an error.
func (s *Store) RedeliverSince(ctx context.Context, by Principal, f DeliveryFilter, since time.Time) (int64, error) {
	if err := by.mustOperate(); err != nil {
		return 0, err
	}
	endpoints := endpointNames(by.Tenant)
	if f.Endpoint != "" {
		if !slices.Contains(endpoints, f.Endpoint) {
			return 0, invalid("endpoint", "is not in this tenant's notify list")
		}
		endpoints = []string{f.Endpoint}
	}
	detail := "deliveries since " + since.UTC().Format(time.RFC3339)
	switch f.Status {
	case "":
	case DeliveryPending, DeliveryDelivered, DeliveryExhausted:
		detail = fmt.Sprintf("%s %s", f.Status, detail)
	default:
		return 0, invalid("status", "must be pending, delivered or exhausted")
	}
	var first, last, count int64
	err := pgx.BeginFunc(ctx, s.Pool, func(tx pgx.Tx) error {
		err := tx.QueryRow(ctx, "SELECT coalesce(min(seq), 1), coalesce(max(seq), 0) FROM deliveries WHERE tenant_id = $1 AND created_at >= $2",
			Replan, by.Tenant.ID, since).Scan(&first, &last)
		if err != nil {
			return err
		}
		return Audit(ctx, tx, by, AuditRedelivered, detail, endpoints...)
	})
	if err != nil {
		return 0, err
	}
	for ; first <= last; first += redeliverChunk {
		where := f.conditions(by.Tenant)
		where.add("endpoint = ANY (?) AND created_at >= ? AND seq BETWEEN ? AND ?", endpoints, since, first, min(last, first+redeliverChunk-1))
		tag, err := s.Pool.Exec(ctx, requeue+where.sql(), where.queryArgs()...)
		if err != nil {
			return count, err
		}
		count += tag.RowsAffected()
	}
	return count, pgx.BeginFunc(ctx, s.Pool, func(tx pgx.Tx) error { return probeNow(ctx, tx, by.Tenant, endpoints) })
}

// probeNow ends the wait of failing endpoints: an operator who redelivers believes them mended.
func probeNow(ctx context.Context, tx pgx.Tx, t *Tenant, endpoints []string) error {
	_, err := tx.Exec(ctx, "UPDATE endpoint_states SET retry_at = now() WHERE tenant_id = $1 AND endpoint = ANY ($2)", t.ID, endpoints)
	return err
}

func endpointNames(t *Tenant) []string {
	names := make([]string, len(t.Config.Notify))
	for i, endpoint := range t.Config.Notify {
		names[i] = endpoint.Name
	}
	return names
}

// FailingEndpoint is a notification endpoint that is only being probed.
type FailingEndpoint struct {
	Name      string
	Since     time.Time
	RetryAt   time.Time
	LastError string
}

// FailingEndpoints lists by name the endpoints whose latest calls all failed.
func (s *Store) FailingEndpoints(ctx context.Context, t *Tenant) ([]FailingEndpoint, error) {
	return collect(ctx, s.Pool, pgx.RowToStructByPos[FailingEndpoint], `SELECT endpoint, failing_since, retry_at, last_error
		FROM endpoint_states WHERE tenant_id = $1 AND endpoint = ANY ($2) ORDER BY endpoint`, t.ID, endpointNames(t))
}
