package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"payonce/internal/attempt"
)

// errUnstorable is a value that cannot be encoded for the database.
var errUnstorable = errors.New("cannot be stored")

// effects is what a transaction will write.
type effects struct {
	rows      []*workingRow
	outcomes  []outcome
	due       []dueRow // each needs a job
	jobs      []job
	corrected keys[[]byte] // references whose replacements must stop
	extra     pgx.Batch
}

type outcome struct {
	tenant *Tenant
	no     int64
	*attempt.Outcome
}

var (
	insertSQL = `INSERT INTO attempts (` + spell(storedColumns, "%[1]s") + `) ` + gatheredSQL(storedColumns)
	updateSQL = `UPDATE attempts a SET ` + spell(changingColumns, "%[1]s = u._%[1]s") +
		` FROM (` + gatheredSQL(updateColumns) + `) u WHERE a.ctid = u._ctid`
)

// tickReplacementsSQL only hastens: a claim checks the same thing before any send.
const tickReplacementsSQL = `UPDATE attempts SET timer_at = now() WHERE ctid = ANY (array(
	SELECT a.ctid FROM unnest($1::int4[], $2::bytea[]) k (tenant_id, key)
	JOIN attempts a ON a.tenant_id = k.tenant_id AND a.reference_key = k.key
	WHERE a.resolved_at IS NULL FOR UPDATE OF a SKIP LOCKED))`

// commit writes the effects. COMMIT travels with them, so that the feeds'
// counters are never held while this process is slow or frozen.
func (tx *Tx) commit(ctx context.Context) error {
	e := &tx.effects
	batch := &tx.unsent
	if err := tx.queueJobs(); err != nil {
		return errors.Join(errUnstorable, err)
	}
	if err := queueRows(batch, e.rows); err != nil {
		return errors.Join(errUnstorable, err)
	}
	e.corrected.queue(batch, tickReplacementsSQL, func(pgx.Rows) error { return nil })
	tx.queueCases(batch)
	batch.QueuedQueries = append(batch.QueuedQueries, e.extra.QueuedQueries...)

	// Counters are taken last and in one order, so they are held briefly and cannot deadlock.
	slices.SortStableFunc(e.outcomes, func(a, b outcome) int { return cmp.Compare(a.tenant.ID, b.tenant.ID) })
	var appended []*feedAppend
	for rest := e.outcomes; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].tenant == rest[0].tenant {
			n++
		}
		part, err := queueHistory(batch, rest[:n])
		if err != nil {
			return errors.Join(errUnstorable, err)
		}
		appended, rest = append(appended, part), rest[n:]
	}
	batch.Queue(`COMMIT`)
	if err := tx.send(ctx); err != nil {
		return err
	}
	tx.dispatch()
	tx.store.announce(e, appended)
	return nil
}

func queueRows(batch *pgx.Batch, rows []*workingRow) error {
	var fresh, changed []*Row
	for _, row := range rows {
		if err := row.encodeLists(); err != nil {
			return err
		}
		if row.fresh {
			fresh = append(fresh, &row.Row)
		} else {
			changed = append(changed, &row.Row)
		}
	}
	if len(changed) > 0 {
		batch.Queue(updateSQL, gather(updateColumns, changed)...)
	}
	if len(fresh) > 0 {
		// One order on all instances keeps racing groups from deadlocking on the guard.
		slices.SortStableFunc(fresh, func(a, b *Row) int { return bytes.Compare(a.referenceKey, b.referenceKey) })
		batch.Queue(insertSQL, gather(storedColumns, fresh)...)
	}
	return nil
}

const (
	openCaseSQL = `INSERT INTO cases (tenant_id, id, kind, attempt_id, provider, summary, opened_at)
		VALUES ($1, $2, $3, nullif($4, ''), $5, $6, $7) ON CONFLICT DO NOTHING`
	closeCaseSQL = `UPDATE cases SET closed_at = $3, closed_by = $4, resolution = $5
		WHERE tenant_id = $1 AND id = $2 AND closed_at IS NULL`
)

func (tx *Tx) queueCases(batch *pgx.Batch) {
	for _, o := range tx.effects.outcomes {
		for _, c := range o.Cases {
			if c.Closed {
				batch.Queue(closeCaseSQL, o.tenant.ID, c.ID, tx.Now, c.By, c.Detail)
			} else {
				batch.Queue(openCaseSQL, o.tenant.ID, c.ID, c.Kind, o.Attempt.ID, o.Attempt.Provider, c.Detail, tx.Now)
			}
		}
	}
}

// announce tells the rest of the process about a commit.
func (s *Store) announce(e *effects, appended []*feedAppend) {
	for _, part := range appended {
		s.hub.publish(part)
	}
	if s.committed != nil {
		for _, o := range e.outcomes {
			s.committed(o.tenant, o.Outcome)
		}
	}
}
