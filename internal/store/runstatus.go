package store

import (
	"context"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"payonce/internal/attempt"
	"payonce/internal/money"
)

// cancelChunk keeps each transaction of a run's cancellation short.
const cancelChunk = 500

// runAttempts selects the attempts of run $2: those that it created, and those that its items replayed.
const runAttempts = `(
	SELECT id, no, status, reason, currency, amount_minor FROM attempts
	WHERE tenant_id = $1 AND run_id = $2 AND created_at = (SELECT created_at FROM runs WHERE tenant_id = $1 AND id = $2)
	UNION ALL
	SELECT id, no, status, reason, currency, amount_minor FROM attempts
	WHERE tenant_id = $1 AND id = ANY ((SELECT earlier FROM runs WHERE tenant_id = $1 AND id = $2)::text[])
) a`

// RunStatus is how far a run has got.
type RunStatus struct {
	Run
	Counts map[attempt.Status]int // has all four statuses
	Sums   []RunSum               // by status, then currency
}

// RunSum totals a run's attempts of one status and currency.
type RunSum struct {
	Status attempt.Status
	Count  int
	Amount money.Money
}

// GetRun totals a run's attempts as they are now.
func (s *Store) GetRun(ctx context.Context, t *Tenant, id string) (RunStatus, error) {
	if !Storable(id) {
		return RunStatus{}, ErrNotFound
	}
	run, err := one(ctx, s.Pool, pgx.RowToStructByPos[Run], "SELECT "+runColumns+" FROM runs WHERE tenant_id = $1 AND id = $2", t.ID, id)
	if err != nil {
		return RunStatus{}, err
	}
	sums, err := collect(ctx, s.Pool, func(row pgx.CollectableRow) (sum RunSum, err error) {
		err = row.Scan(&sum.Status, &sum.Amount.Currency, &sum.Count, &sum.Amount.Minor)
		return sum, err
	}, "SELECT status, currency, count(*), sum(amount_minor)::bigint FROM "+runAttempts+" GROUP BY 1, 2 ORDER BY 1, 2", Replan, t.ID, id)
	counts := map[attempt.Status]int{attempt.Pending: 0, attempt.Succeeded: 0, attempt.Failed: 0, attempt.Unknown: 0}
	for _, sum := range sums {
		counts[sum.Status] += sum.Count
	}
	return RunStatus{Run: run, Counts: counts, Sums: sums}, err
}

// RunResults gives what became of each item when the run was accepted.
func (s *Store) RunResults(ctx context.Context, t *Tenant, id string) ([]RunResult, error) {
	if !Storable(id) {
		return nil, ErrNotFound
	}
	stored, err := one(ctx, s.Pool, pgx.RowTo[[]byte], "SELECT results FROM runs WHERE tenant_id = $1 AND id = $2", t.ID, id)
	if err != nil {
		return nil, err
	}
	var results []RunResult
	err = json.Unmarshal(stored, &results)
	return results, err
}

// ListRuns lists runs, without their totals.
func (s *Store) ListRuns(ctx context.Context, t *Tenant, p Paging) (Page[Run], error) {
	after, err := p.after()
	if err != nil {
		return Page[Run]{}, err
	}
	var where conditions
	where.add("tenant_id = ?", t.ID)
	if after != nil {
		where.add("(created_at, id) < (?, ?)", after.time(), after.tie)
	}
	rows, err := collect(ctx, s.Pool, pgx.RowToStructByPos[Run],
		"SELECT "+runColumns+" FROM runs"+where.sql()+" ORDER BY created_at DESC, id DESC"+p.limitSQL(), where.queryArgs()...)
	return pageOf(rows, p, func(r *Run) position { return position{r.CreatedAt.UnixMicro(), r.ID} }), err
}

// CancelRun cancels each of a run's attempts for which no send can have executed, and leaves
// the rest. It returns the run afterwards, and how many attempts this call cancelled.
func (s *Store) CancelRun(ctx context.Context, by Principal, id string) (RunStatus, int, error) {
	if !Storable(id) {
		return RunStatus{}, 0, ErrNotFound
	}
	// In the order of sending, so that the cancellation overtakes the workers at once.
	changes, err := collect(ctx, s.Pool, func(row pgx.CollectableRow) (Change, error) {
		change := Change{Input: attempt.Cancel{Actor: by.Name}}
		err := row.Scan(&change.ID)
		return change, err
	}, "SELECT id FROM "+runAttempts+" WHERE status = 'pending' AND reason <> 'processing' ORDER BY no", Replan, by.Tenant.ID, id)
	if err != nil {
		return RunStatus{}, 0, err
	}
	var cancelled int
	for chunk := range slices.Chunk(changes, cancelChunk) {
		var answers []Applied
		err := s.Transact(ctx, by.Tenant, func(tx *Tx) (err error) {
			answers, err = tx.Apply(ctx, chunk)
			return err
		})
		if err != nil {
			return RunStatus{}, cancelled, err
		}
		for i := range answers {
			answer := &answers[i]
			if _, refused := errors.AsType[*attempt.Refusal](answer.Err); answer.Err != nil && !refused {
				return RunStatus{}, cancelled, answer.Err
			}
			if answer.Err == nil && answer.Outcome.Attempt.Reason == attempt.Cancelled && len(answer.Outcome.History) > 0 {
				cancelled++
			}
		}
	}
	status, err := s.GetRun(ctx, by.Tenant, id)
	return status, cancelled, err
}
