package reconcile

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"payonce/internal/attempt"
	"payonce/internal/money"
	"payonce/internal/reconcile/report"
	"payonce/internal/store"
)

// ours is as much of an attempt as matching needs.
type ours struct {
	no         int64
	id         attempt.ID
	kind       attempt.Kind
	provider   string
	elsewhere  bool // made at an account for which the report does not speak
	ref        string
	amount     money.Money
	status     attempt.Status
	reason     attempt.Reason
	resolvedBy attempt.Source
	resolvedAt time.Time
	inCase     bool
	reversals  []attempt.Reversal
}

// index holds the attempts that one batch of rows names.
type index struct {
	byID  map[attempt.ID]*ours
	byRef map[string]*ours // none that is elsewhere
}

// find gives the row's attempt, and whether the row names an id of ours that we lack.
func (x *index) find(row *report.Row) (a *ours, lacking bool) {
	named := x.byID[row.AttemptID]
	if named != nil && named.fits(row) {
		return named, false
	}
	if row.AttemptID != "" && named == nil {
		return nil, true
	}
	// A refund's row may carry its payment's id.
	if a := x.byRef[row.ProviderRef]; a != nil && a.fits(row) {
		return a, false
	}
	return nil, false
}

func (a *ours) fits(row *report.Row) bool {
	return (row.Subject != report.Payment || a.kind == attempt.Payment) && (row.Subject != report.Refund || a.kind == attempt.Refund)
}

func (j *job) lookUp(ctx context.Context, rows []report.Row) (*index, error) {
	x := &index{byID: make(map[attempt.ID]*ours, len(rows)), byRef: make(map[string]*ours, len(rows))}
	var ids, refs []string
	for i := range rows {
		if id := rows[i].AttemptID; id != "" {
			ids = append(ids, string(id))
		}
	}
	if err := j.load(ctx, x, byID, ids); err != nil {
		return nil, err
	}
	for i := range rows {
		if row := &rows[i]; row.Finding != "" && row.ProviderRef != "" {
			if a, lacking := x.find(row); a == nil && !lacking {
				refs = append(refs, row.ProviderRef)
			}
		}
	}
	return x, j.load(ctx, x, byRef, refs)
}

// The ways to load attempts. Each limit makes PostgreSQL probe the index once a key,
// whatever its statistics say; the second allows for providers that use the same ids.
const (
	byID  = "id = k LIMIT 1"
	byRef = "provider_reference = k AND provider_reference <> '' LIMIT 10"
)

func (j *job) load(ctx context.Context, x *index, condition string, keys []string) error {
	if len(keys) == 0 {
		return nil
	}
	slices.Sort(keys) // neighbouring keys share index pages
	rows, _ := j.store.Pool.Query(ctx, `SELECT a.* FROM unnest($2::text[]) k, LATERAL (
		SELECT no, id, kind, provider, provider_reference, amount_minor, currency, status, reason, resolved_by, resolved_at, case_id <> '', reversals,
			CASE WHEN provider = $3 THEN '' ELSE account END
		FROM attempts WHERE tenant_id = $1 AND `+condition+") a", store.Replan, j.tenant.ID, slices.Compact(keys), j.Provider)
	var (
		a          ours
		resolvedAt pgtype.Timestamptz
		reversals  []byte
		account    string
	)
	_, err := pgx.ForEachRow(rows, []any{
		&a.no, (*string)(&a.id), (*string)(&a.kind), &a.provider, &a.ref, &a.amount.Minor, (*string)(&a.amount.Currency),
		(*string)(&a.status), (*string)(&a.reason), (*string)(&a.resolvedBy), &resolvedAt, &a.inCase, &reversals, &account,
	}, func() error {
		found := a
		found.resolvedAt = resolvedAt.Time
		found.elsewhere = !j.tenant.SpeaksFor(j.Provider, &attempt.Terms{Provider: a.provider, Account: account})
		if x.byID[found.id] = &found; found.ref != "" && !found.elsewhere {
			x.byRef[found.ref] = &found
		}
		if reversals == nil {
			return nil
		}
		return json.Unmarshal(reversals, &found.reversals)
	})
	if err != nil {
		return fmt.Errorf("look up the report's attempts: %w", err)
	}
	return nil
}
