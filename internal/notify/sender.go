// Package notify posts each tenant's events to its endpoints, at least once each.
//
// The write path inserts a row of deliveries with each event, and those rows are
// the queue. Any number of instances may run a Sender on it.
package notify

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"payonce/internal/store"
)

const (
	pollInterval   = time.Second // finds retries, and events that other instances committed
	expiryInterval = time.Minute
	gatherPause    = 20 * time.Millisecond // after a round, so that a busy tenant's events share the next
)

// Sender delivers notifications.
type Sender struct {
	store     *store.Store
	log       *slog.Logger
	endpoints []*endpoint
}

// New prepares a sender for every endpoint in the store's config.
func New(st *store.Store, logger *slog.Logger) (*Sender, error) {
	s := &Sender{store: st, log: logger}
	for _, tenant := range st.Tenants() {
		for _, cfg := range tenant.Config.Notify {
			e, err := newEndpoint(tenant, cfg)
			if err != nil {
				return nil, fmt.Errorf("tenant %s, notify %s: %w", tenant.Name, cfg.Name, err)
			}
			s.endpoints = append(s.endpoints, e)
		}
	}
	return s, nil
}

// Run delivers until ctx ends, then records the calls in flight and returns.
// It logs database errors and carries on.
func (s *Sender) Run(ctx context.Context) {
	var group sync.WaitGroup
	for _, e := range s.endpoints {
		group.Go(func() { s.serve(ctx, e) })
	}
	if len(s.endpoints) > 0 {
		group.Go(func() { s.repeat(ctx, pollInterval, "look for due notifications", s.wakeDue) })
	}
	s.repeat(ctx, expiryInterval, "expire notifications", s.expire)
	group.Wait()
}

func (s *Sender) repeat(ctx context.Context, interval time.Duration, what string, do func(context.Context) error) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		if err := do(ctx); err != nil && ctx.Err() == nil {
			s.log.Warn("could not "+what, "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// serve is one endpoint's own goroutine, so that no endpoint waits for another.
func (s *Sender) serve(ctx context.Context, e *endpoint) {
	defer e.client.CloseIdleConnections()
	committed := s.store.FeedSignal(e.tenant)
	for {
		select {
		case <-ctx.Done():
			return
		case <-e.wake:
		case <-committed:
		}
		committed = s.store.FeedSignal(e.tenant) // before the claim, so that no commit falls between
		if err := s.drain(ctx, e); err != nil && ctx.Err() == nil {
			s.log.Warn("could not deliver notifications", "tenant", e.tenant.Name, "endpoint", e.name, "error", err)
			committed = nil // leave it to the poll
		}
		time.Sleep(gatherPause)
	}
}

// drain runs rounds while more may be due.
func (s *Sender) drain(ctx context.Context, e *endpoint) error {
	for ctx.Err() == nil {
		if more, err := s.round(ctx, e); err != nil || !more {
			return err
		}
	}
	return nil
}
