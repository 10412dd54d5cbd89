package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// ReserveTurns books span of an account's rate limit, which all instances share,
// and says how long it is until the booking starts.
func (s *Store) ReserveTurns(ctx context.Context, t *Tenant, provider string, span time.Duration) (wait time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	err = s.Pool.QueryRow(ctx, `UPDATE provider_states SET next_call_at = greatest(next_call_at, clock_timestamp()) + $3::interval
		WHERE tenant_id = $1 AND provider = $2 RETURNING next_call_at - $3::interval - clock_timestamp()`,
		t.ID, provider, span).Scan(&wait)
	return wait, err
}

// Block tells all instances to leave an account alone for d.
func (s *Store) Block(ctx context.Context, t *Tenant, provider string, d time.Duration) error {
	_, err := s.Pool.Exec(ctx, `UPDATE provider_states SET blocked_until = now() + $3::interval
		WHERE tenant_id = $1 AND provider = $2 AND blocked_until < now() + $3::interval`, t.ID, provider, d)
	return err
}

// Hold is an account that is paused, or blocked after a 429.
type Hold struct {
	TenantID   int32
	Provider   string
	Paused     bool
	BlockedFor time.Duration
}

// Holds lists the accounts that are held.
func (s *Store) Holds(ctx context.Context) ([]Hold, error) {
	rows, err := s.Pool.Query(ctx, `SELECT tenant_id, provider, paused, greatest(blocked_until, now()) - now()
		FROM provider_states WHERE paused OR blocked_until > now()`)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Hold])
}
