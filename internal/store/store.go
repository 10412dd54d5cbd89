// Package store keeps attempts in PostgreSQL. Every change to one goes through a
// Tx, which runs the rules of package attempt and writes all their effects at once.
package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgxpool"

	"payonce/internal/attempt"
)

// Errors beside *attempt.Refusal that callers act on.
var (
	ErrNotFound   = errors.New("not found")
	ErrOverloaded = errors.New("too much work is waiting")
	ErrBadCursor  = errors.New("the cursor is not one that this route gave")
	ErrPaused     = errors.New("the provider is paused")
)

// Page is part of a list, and the cursor that continues it.
type Page[T any] struct {
	Items []T
	Next  string
	More  bool
}

// Options are what Open needs.
type Options struct {
	URL     string
	Tenants []*Tenant // Open fills in their ID and Salt
	Log     *slog.Logger
	// Committed, if set, sees each committed change. It runs on the write path and must be quick.
	Committed func(t *Tenant, out *attempt.Outcome)
}

// Store is one instance's view of the database.
type Store struct {
	Pool *pgxpool.Pool
	// Pooled says that a pooler such as PgBouncer stands in front of PostgreSQL.
	Pooled bool

	log        *slog.Logger
	committed  func(*Tenant, *attempt.Outcome)
	dispatcher atomic.Pointer[Dispatcher]
	tenants    tenantSet
	hub        *hub
	tokens     tokenCache
	writer     *writer
	stop       context.CancelFunc
	running    sync.WaitGroup
}

// Open connects, migrates and starts the write path.
func Open(ctx context.Context, opts Options) (_ *Store, err error) {
	s := &Store{log: opts.Log, committed: opts.Committed}
	if s.Pool, s.Pooled, err = Connect(ctx, opts.URL); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.Pool.Close()
		}
	}()
	if err = Migrate(ctx, s.Pool); err != nil {
		return nil, err
	}
	if s.tenants, err = registerTenants(ctx, s.Pool, opts.Tenants); err != nil {
		return nil, fmt.Errorf("register tenants: %w", err)
	}
	if err = s.checkIdentity(ctx); err != nil {
		return nil, err
	}
	if s.writer, err = newWriter(s); err != nil {
		return nil, err
	}
	s.hub = newHub(s)

	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.stop = stop
	s.running.Go(func() { s.writer.run(background) })
	s.running.Go(func() { s.hub.poll(background) })
	return s, nil
}

// Close stops the write path and closes every connection.
func (s *Store) Close() {
	s.stop()
	s.running.Wait()
	s.writer.pool.Close()
	s.Pool.Close()
}

// Ready reports whether the database can take a write.
func (s *Store) Ready(ctx context.Context) error {
	var standby bool
	if err := s.Pool.QueryRow(ctx, `SELECT pg_is_in_recovery()`).Scan(&standby); err != nil {
		return err
	}
	if standby {
		return errors.New("the database is a read-only standby")
	}
	return nil
}
