package store

import (
	"context"

	"payonce/internal/attempt"
)

// QueryAttempts reads the rows that tail selects from "attempts a".
func (s *Store) QueryAttempts(ctx context.Context, tail string, args ...any) ([]Row, error) {
	return s.queryRows(ctx, selectAttempts+tail, args...)
}

func (s *Store) queryRows(ctx context.Context, sql string, args ...any) ([]Row, error) {
	rows, err := s.Pool.Query(ctx, sql, args...)
	if err != nil {
		return nil, err
	}
	var found []Row
	err = eachRow(rows, func(r *Row) { found = append(found, *r) })
	return found, err
}

func (s *Store) row(ctx context.Context, t *Tenant, id attempt.ID) (Row, error) {
	rows, err := s.QueryAttempts(ctx, `, (SELECT $1::int4 AS tenant_id, $2::text AS id) k `+byID, t.ID, string(id))
	if err != nil {
		return Row{}, err
	}
	if len(rows) == 0 {
		return Row{}, ErrNotFound
	}
	return rows[0], nil
}

// Get reads an attempt.
func (s *Store) Get(ctx context.Context, t *Tenant, id attempt.ID) (attempt.Attempt, error) {
	row, err := s.row(ctx, t, id)
	return row.Attempt, err
}
