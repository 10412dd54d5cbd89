package store

import (
	"context"
	"crypto/sha256"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"payonce/internal/attempt"
	"payonce/internal/config"
	"payonce/internal/jobs"
	"payonce/internal/provider"
)

// Tenant is a configured tenant with its stored identity.
type Tenant struct {
	ID        int32
	Name      string
	Salt      []byte
	Config    config.Tenant
	Providers map[string]*provider.Account

	queues       map[queueKey]string // computed once, since each name is a hash
	transactions chan struct{}       // holds a token for each of its own
	accepting    atomic.Int32        // requests that wait for a group
}

type tenantSet struct {
	all    []*Tenant
	ids    []int32
	byName map[string]*Tenant
	byID   map[int32]*Tenant
}

// Tenant finds a configured tenant by name.
func (s *Store) Tenant(name string) (*Tenant, bool) {
	t, ok := s.tenants.byName[name]
	return t, ok
}

// TenantByID finds a configured tenant by its stored id.
func (s *Store) TenantByID(id int32) (*Tenant, bool) {
	t, ok := s.tenants.byID[id]
	return t, ok
}

// Tenants lists the configured tenants.
func (s *Store) Tenants() []*Tenant { return s.tenants.all }

func registerTenants(ctx context.Context, pool *pgxpool.Pool, tenants []*Tenant) (tenantSet, error) {
	set := tenantSet{all: tenants, byName: map[string]*Tenant{}, byID: map[int32]*Tenant{}}
	for _, t := range tenants {
		// NOT EXISTS comes first so that a start never waits for a row that a commit is updating.
		batch := &pgx.Batch{}
		batch.Queue(`INSERT INTO tenants (name) SELECT $1 WHERE NOT EXISTS (SELECT FROM tenants WHERE name = $1)
			ON CONFLICT DO NOTHING`, t.Name)
		batch.Queue(`INSERT INTO feeds (tenant_id) SELECT id FROM tenants
			WHERE name = $1 AND NOT EXISTS (SELECT FROM feeds WHERE tenant_id = id) ON CONFLICT DO NOTHING`, t.Name)
		batch.Queue(`INSERT INTO provider_states (tenant_id, provider) SELECT id, p FROM tenants, unnest($2::text[]) p
			WHERE name = $1 AND NOT EXISTS (SELECT FROM provider_states WHERE tenant_id = id AND provider = p)
			ON CONFLICT DO NOTHING`, t.Name, slices.Sorted(maps.Keys(t.Providers)))
		batch.Queue(`SELECT id, uuid_send(salt) FROM tenants WHERE name = $1`, t.Name).
			QueryRow(func(row pgx.Row) error { return row.Scan(&t.ID, &t.Salt) })
		if err := pool.SendBatch(ctx, batch).Close(); err != nil {
			return set, err
		}
		t.queues, t.transactions = map[queueKey]string{}, make(chan struct{}, maxTransactions)
		for name := range t.Providers {
			for _, lane := range jobs.Lanes {
				t.queues[queueKey{name, lane}] = jobs.Queue(t.ID, name, lane)
			}
		}
		set.byName[t.Name], set.byID[t.ID], set.ids = t, t, append(set.ids, t.ID)
	}
	return set, nil
}

type queueKey struct {
	provider string
	lane     jobs.Lane
}

// queue is where the attempt's next step runs. A step is due only while its provider is configured.
func (t *Tenant) queue(a *attempt.Attempt) string {
	return t.queues[queueKey{a.Provider, jobs.LaneOf(a)}]
}

// policy is nil for a provider that the config no longer has.
func (t *Tenant) policy(terms *attempt.Terms) *attempt.Policy {
	if account, ok := t.Providers[terms.Provider]; ok {
		return account.Policy(terms.Kind)
	}
	return nil
}

// referenceKey is stored format: the guard finds an invoice's attempts by it.
func referenceKey(t *Tenant, reference string) []byte {
	sum := sha256.Sum256([]byte(string(t.Salt) + attempt.ReferenceKey(reference)))
	return sum[:16]
}
