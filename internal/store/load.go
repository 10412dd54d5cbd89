package store

import (
	"cmp"
	"context"

	"github.com/jackc/pgx/v5"

	"payonce/internal/attempt"
)

// byID is a range with an order, where an equality would do, because only the primary key
// serves that. On a table that looks empty, the planner would take any index led by the tenant.
// The limit keeps it from expecting a large range.
const byID = `WHERE a.tenant_id = k.tenant_id AND a.id BETWEEN k.id AND k.id ORDER BY a.id LIMIT 1 `

var (
	readByID = `SELECT a.* FROM unnest($1::int4[], $2::text[]) k (tenant_id, id), LATERAL (` + selectAttempts + byID
	readSQL  = readByID + `) a`
	lockSQL  = readByID + `FOR UPDATE) a`
	// A group commit leaves a locked attempt to its caller, so that the group does not wait.
	tryLockSQL = readByID + `FOR UPDATE SKIP LOCKED) a`
	familySQL  = `SELECT a.* FROM unnest($1::int4[], $2::bytea[]) k (tenant_id, key), LATERAL (` + selectAttempts +
		`WHERE a.tenant_id = k.tenant_id AND a.reference_key = k.key ORDER BY a.turn) a`
)

// workingSet is what a transaction has read. Ids and reference keys are salted per tenant.
type workingSet struct {
	rows     map[attempt.ID]*workingRow
	families map[string][]*attempt.Attempt // by reference key; present once loaded
	strays   map[strayKey][]stray
	numbers  []int64
}

type workingRow struct {
	Row
	locked, fresh, dirty bool
}

func (w *workingSet) locked(t *Tenant, id attempt.ID) *workingRow {
	if row := w.rows[id]; row != nil && row.locked && row.TenantID == t.ID {
		return row
	}
	return nil
}

// keep adds a row, or refreshes one that was read without a lock.
func (w *workingSet) keep(r *Row, locked bool) *workingRow {
	row := w.rows[r.ID]
	if row == nil {
		row = &workingRow{}
		w.rows[r.ID] = row
	}
	if !row.locked {
		row.Row, row.locked = *r, locked
	}
	return row
}

// keys are the two arrays of a lookup by tenant and key.
type keys[T any] struct {
	tenants []int32
	values  []T
}

func (k *keys[T]) add(tenantID int32, value T) {
	k.tenants, k.values = append(k.tenants, tenantID), append(k.values, value)
}

func (k *keys[T]) queue(batch *pgx.Batch, sql string, read func(pgx.Rows) error) {
	if len(k.values) > 0 {
		batch.Queue(sql, k.tenants, k.values).Query(read)
	}
}

// wants is one round trip's reading.
type wants struct {
	lock, read, subjects keys[string]
	families             keys[[]byte]
	numbers              int
}

// load reads all that the ops need: their own rows first, then what those rows point to.
func (tx *Tx) load(ctx context.Context, ops []*op) error {
	w := &tx.working
	if w.rows == nil {
		w.rows, w.families = make(map[attempt.ID]*workingRow, len(ops)), map[string][]*attempt.Attempt{}
	}
	var own, related wants
	for _, o := range ops {
		if o.request != nil {
			own.read.add(o.tenant.ID, string(o.request.ID))
			own.subjects.add(o.tenant.ID, string(o.request.ID))
			o.referenceKey = referenceKey(o.tenant, o.request.Reference)
			w.wantFamily(&own, o.tenant.ID, o.referenceKey)
			own.numbers++
			continue
		}
		own.lock.add(o.tenant.ID, string(o.change.ID))
		if subject := cmp.Or(o.stray, providerRefIn(o.change.Input)); subject != "" {
			own.subjects.add(o.tenant.ID, subject)
		}
	}
	if err := tx.fetch(ctx, &own); err != nil {
		return err
	}
	for _, o := range ops {
		if w.awaitsPayment(o) {
			related.lock.add(o.tenant.ID, string(o.request.PaymentID))
		}
		row := w.locked(o.tenant, o.change.ID)
		if row == nil {
			continue
		}
		if row.Kind == attempt.Refund {
			related.lock.add(row.TenantID, string(row.PaymentID))
		}
		if row.Replaces() {
			w.wantFamily(&related, row.TenantID, row.referenceKey)
		}
	}
	return tx.fetch(ctx, &related)
}

// awaitsPayment reports a new refund with stored evidence, which cannot be applied until its payment is locked.
func (w *workingSet) awaitsPayment(o *op) bool {
	req := o.request
	return req != nil && req.Kind == attempt.Refund &&
		len(w.strays[strayKey{o.tenant.ID, string(req.ID)}]) > 0 && w.locked(o.tenant, req.PaymentID) == nil
}

func (w *workingSet) wantFamily(into *wants, tenantID int32, key []byte) {
	if _, loaded := w.families[string(key)]; !loaded {
		w.families[string(key)] = nil
		into.families.add(tenantID, key)
	}
}

func (tx *Tx) fetch(ctx context.Context, want *wants) error {
	w, batch := &tx.working, &tx.unsent
	lock := lockSQL
	if tx.tenant == nil {
		lock = tryLockSQL
	}
	want.lock.queue(batch, lock, func(rows pgx.Rows) error {
		return eachRow(rows, func(r *Row) { w.keep(r, true) })
	})
	want.read.queue(batch, readSQL, func(rows pgx.Rows) error {
		return eachRow(rows, func(r *Row) { w.keep(r, false) })
	})
	want.families.queue(batch, familySQL, func(rows pgx.Rows) error {
		return eachRow(rows, func(r *Row) { w.join(w.keep(r, false)) })
	})
	want.subjects.queue(batch, straysSQL, w.keepStrays)
	if want.numbers > 0 {
		batch.Queue(`SELECT array(SELECT nextval('attempt_numbers') FROM generate_series(1, $1::int4))`, want.numbers).
			QueryRow(func(row pgx.Row) error { return row.Scan(&w.numbers) })
	}
	return tx.send(ctx)
}

func (w *workingSet) join(row *workingRow) {
	key := string(row.referenceKey)
	w.families[key] = append(w.families[key], &row.Attempt)
}
