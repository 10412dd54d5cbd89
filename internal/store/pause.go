package store

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"payonce/internal/config"
)

// ProviderState is what all instances share about a configured provider.
type ProviderState struct {
	Name           string
	Type           config.ProviderType `db:"-"`
	Default        bool                `db:"-"`
	Paused         bool
	ThrottledUntil *time.Time // while a 429 holds back every call
}

// ListProviders lists a tenant's providers by name.
func (s *Store) ListProviders(ctx context.Context, t *Tenant) ([]ProviderState, error) {
	states, err := collect(ctx, s.Pool, pgx.RowToStructByPos[ProviderState], `SELECT provider, paused, CASE WHEN blocked_until > now() THEN blocked_until END
		FROM provider_states WHERE tenant_id = $1 AND provider = ANY ($2) ORDER BY provider`, t.ID, slices.Collect(maps.Keys(t.Providers)))
	for i := range states {
		p := &states[i]
		p.Type, p.Default = t.Providers[p.Name].Config.Type, p.Name == t.Config.DefaultProvider
	}
	return states, err
}

// SetPaused stops or restarts new sends to a provider. The reason is optional. A repeat changes nothing.
func (s *Store) SetPaused(ctx context.Context, by Principal, name string, paused bool, reason string) error {
	if err := by.mustOperate(); err != nil {
		return err
	}
	if by.Tenant.Providers[name] == nil {
		return ErrNotFound
	}
	if err := checkOptionalReason(reason); err != nil {
		return err
	}
	action := AuditResumed
	if paused {
		action = AuditPaused
	}
	return s.Transact(ctx, by.Tenant, func(tx *Tx) error {
		tag, err := tx.Exec(ctx, "UPDATE provider_states SET paused = $3 WHERE tenant_id = $1 AND provider = $2 AND paused <> $3", by.Tenant.ID, name, paused)
		if err != nil || tag.RowsAffected() == 0 {
			return err
		}
		return Audit(ctx, tx, by, action, reason, name)
	})
}
