package store

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"payonce/internal/attempt"
)

// MaxBulk bounds the cases in one bulk operation.
const MaxBulk = 1000

// CaseResult is what a bulk operation did with one case. Err is nil, ErrNotFound or an *attempt.Refusal.
type CaseResult struct {
	CaseID     attempt.CaseID
	ProposalID string
	Err        error
}

// lockedCase is a case that cannot change, nor its attempt, until the transaction ends.
type lockedCase struct {
	ID        attempt.CaseID
	AttemptID attempt.ID // empty where we have no such attempt
	Closed    bool
	Basis     int
}

// lockCases locks attempts before their cases, as the write path does. Each row is found by
// its own key: asked to sort, a Tx's planner would walk the tenant's whole index instead.
func lockCases(ctx context.Context, tx *Tx, t *Tenant, ids []attempt.CaseID) (map[attempt.CaseID]lockedCase, error) {
	ids = slices.DeleteFunc(slices.Sorted(slices.Values(ids)), func(id attempt.CaseID) bool { return !Storable(string(id)) })
	_, err := tx.Exec(ctx, `SELECT FROM (
			SELECT (SELECT attempt_id FROM cases WHERE tenant_id = $1 AND id = k.id) AS id FROM unnest($2::text[]) k (id) ORDER BY 1
		) k, LATERAL (SELECT FROM attempts WHERE tenant_id = $1 AND id = k.id FOR UPDATE) a`, Replan, t.ID, ids)
	if err != nil {
		return nil, err
	}
	rows, err := collect(ctx, tx, pgx.RowToStructByPos[lockedCase], `SELECT c.id, coalesce(a.id, ''), c.closed_at IS NOT NULL, coalesce(a.basis, 0)
		FROM unnest($2::text[]) k (id) CROSS JOIN LATERAL (SELECT * FROM cases WHERE tenant_id = $1 AND id = k.id FOR UPDATE) c `+attemptOfCase, Replan, t.ID, ids)
	cases := make(map[attempt.CaseID]lockedCase, len(rows))
	for _, c := range rows {
		cases[c.ID] = c
	}
	return cases, err
}

// attemptOfCase joins a case c to its attempt a. OFFSET keeps it a lookup by key, whatever the table's statistics.
const attemptOfCase = "LEFT JOIN LATERAL (SELECT id, basis FROM attempts WHERE tenant_id = c.tenant_id AND id = c.attempt_id OFFSET 0) a ON true"

// workCases runs an operator's work on each case in one transaction. What work
// returns as an error undoes it all; a refusal of one case goes in its result.
func (s *Store) workCases(ctx context.Context, by Principal, ids []attempt.CaseID, work func(tx *Tx, i int, c lockedCase) (CaseResult, error)) ([]CaseResult, error) {
	if err := by.mustOperate(); err != nil {
		return nil, err
	}
	if len(ids) == 0 || len(ids) > MaxBulk {
		return nil, invalid("cases", "must number 1 to %d", MaxBulk)
	}
	results := make([]CaseResult, len(ids))
	err := s.Transact(ctx, by.Tenant, func(tx *Tx) error {
		cases, err := lockCases(ctx, tx, by.Tenant, ids)
		if err != nil {
			return err
		}
		seen := make(map[attempt.CaseID]bool, len(ids))
		for i, id := range ids {
			c, found := cases[id]
			switch {
			case !found:
				results[i] = CaseResult{Err: ErrNotFound}
			case seen[id]:
				results[i] = CaseResult{Err: invalid("cases", "names this case twice")}
			default:
				if results[i], err = work(tx, i, c); err != nil {
					return err
				}
			}
			results[i].CaseID, seen[id] = id, true
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

// soleError is the error of a bulk operation on one case.
func soleError(results []CaseResult, err error) error {
	if err != nil {
		return err
	}
	return results[0].Err
}

func refusedCase(code attempt.Code, detail string) CaseResult {
	return CaseResult{Err: &attempt.Refusal{Code: code, Detail: detail}}
}

// applyToCase gives an input to the case's attempt.
func applyToCase(ctx context.Context, tx *Tx, c lockedCase, in attempt.Input) (CaseResult, error) {
	answers, err := tx.Apply(ctx, []Change{{ID: c.AttemptID, Input: in}})
	if err != nil {
		return CaseResult{}, err
	}
	return CaseResult{Err: answers[0].Err}, nil
}

// AddNote writes on a case, open or closed.
func (s *Store) AddNote(ctx context.Context, by Principal, id attempt.CaseID, text string) error {
	if err := checkText("text", text, MaxNoteLength); err != nil {
		return err
	}
	return soleError(s.workCases(ctx, by, []attempt.CaseID{id}, func(tx *Tx, _ int, _ lockedCase) (CaseResult, error) {
		return CaseResult{}, Audit(ctx, tx, by, AuditNoted, text, string(id))
	}))
}

// Recheck asks for a lookup of the case's attempt now.
func (s *Store) Recheck(ctx context.Context, by Principal, id attempt.CaseID) error {
	return soleError(s.RecheckAll(ctx, by, []attempt.CaseID{id}))
}

// RecheckAll is Recheck for up to MaxBulk cases.
func (s *Store) RecheckAll(ctx context.Context, by Principal, ids []attempt.CaseID) ([]CaseResult, error) {
	return s.workCases(ctx, by, ids, func(tx *Tx, _ int, c lockedCase) (CaseResult, error) {
		if c.AttemptID == "" {
			return refusedCase(attempt.CodeActionNotAllowed, "this case has no attempt to look up"), nil
		}
		result, err := applyToCase(ctx, tx, c, attempt.Recheck{Actor: by.Name})
		if err != nil || result.Err != nil {
			return result, err
		}
		return result, Audit(ctx, tx, by, AuditRechecked, "", string(c.ID))
	})
}
