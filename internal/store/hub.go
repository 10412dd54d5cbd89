package store

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"payonce/internal/attempt"
)

const (
	maxWaiters          = 12_000 // under the default limit on connections
	maxWaitersPerTenant = 10_000
	// hubPoll is how soon a waiter learns of another instance's commit.
	hubPoll = 50 * time.Millisecond
	// maxCatchUp is the most events read to find whom to wake. Past it, everyone reads again.
	maxCatchUp = 20_000
)

// hub wakes long polls: at once for this instance's commits, and by one shared poll for the others'.
type hub struct {
	store  *Store
	needed chan struct{}

	mu      sync.Mutex
	total   int
	tenants map[int32]*tenantWaiters
}

type tenantWaiters struct {
	count  int
	seen   int64                               // the feed position that waiters have been woken for
	byID   map[attempt.ID]map[*waiter]struct{} // feed readers wait under the empty id
	signal chan struct{}
}

type waiter struct {
	tenant *tenantWaiters
	id     attempt.ID
	woken  chan *attempt.Attempt // nil means "read again"
}

func newHub(s *Store) *hub {
	h := &hub{store: s, needed: make(chan struct{}, 1), tenants: map[int32]*tenantWaiters{}}
	for _, id := range s.tenants.ids {
		h.tenants[id] = &tenantWaiters{byID: map[attempt.ID]map[*waiter]struct{}{}}
	}
	return h
}

// FeedSignal closes when this instance next commits an event of the tenant.
func (s *Store) FeedSignal(t *Tenant) <-chan struct{} {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	tw := s.hub.tenants[t.ID]
	if tw.signal == nil {
		tw.signal = make(chan struct{})
	}
	return tw.signal
}

// Watch signals when an attempt may have left pending or, for the empty id, when the feed has
// grown. It gives the attempt where it has it; nil means "read again". Start it before the
// first read, and call leave when done. Past the limit on waiters it returns ErrOverloaded.
func (s *Store) Watch(t *Tenant, id attempt.ID) (woken <-chan *attempt.Attempt, leave func(), err error) {
	h := s.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	tw := h.tenants[t.ID]
	if h.total >= maxWaiters || tw.count >= maxWaitersPerTenant {
		return nil, nil, ErrOverloaded
	}
	w := &waiter{tenant: tw, id: id, woken: make(chan *attempt.Attempt, 1)}
	if tw.byID[id] == nil {
		tw.byID[id] = map[*waiter]struct{}{}
	}
	tw.byID[id][w] = struct{}{}
	tw.count++
	h.total++
	select {
	case h.needed <- struct{}{}:
	default:
	}
	return w.woken, func() { h.leave(w) }, nil
}

func (h *hub) leave(w *waiter) {
	h.mu.Lock()
	defer h.mu.Unlock()
	tw := w.tenant
	if delete(tw.byID[w.id], w); len(tw.byID[w.id]) == 0 {
		delete(tw.byID, w.id)
	}
	tw.count--
	h.total--
}

func (tw *tenantWaiters) wake(id attempt.ID, settled *attempt.Attempt) {
	for w := range tw.byID[id] {
		select {
		case w.woken <- settled:
		default:
		}
	}
}

func (h *hub) publish(part *feedAppend) {
	if part.count == 0 {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	tw := h.tenants[part.outcomes[0].tenant.ID]
	if tw.seen == part.base || tw.count == 0 {
		tw.seen = part.base + part.count
	}
	for i := len(part.outcomes) - 1; i >= 0; i-- { // newest first: a waiter takes only one
		if a := &part.outcomes[i].Attempt; a.Status != attempt.Pending {
			tw.wake(a.ID, a)
		}
	}
	tw.wake("", nil)
	if tw.signal != nil {
		close(tw.signal)
		tw.signal = nil
	}
}

func (h *hub) poll(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-h.needed:
		}
		for waiting := true; waiting; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(hubPoll):
			}
			positions := h.positions()
			// A failed poll is made good by the next, and waiters time out by themselves.
			if waiting = len(positions.values) > 0; waiting {
				_ = h.catchUp(ctx, positions)
			}
		}
	}
}

func (h *hub) positions() (positions keys[int64]) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for id, tw := range h.tenants {
		if tw.count > 0 {
			positions.add(id, tw.seen)
		}
	}
	return positions
}

func (h *hub) catchUp(ctx context.Context, positions keys[int64]) error {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	rows, err := h.store.Pool.Query(ctx, `SELECT tenant_id, f.seq, CASE WHEN f.seq - k.seen BETWEEN 0 AND $3 THEN array(
			SELECT attempt_id FROM history h
			WHERE h.tenant_id = f.tenant_id AND h.seq > k.seen AND h.seq <= f.seq AND h.status <> 'pending' ORDER BY h.seq) END
		FROM unnest($1::int4[], $2::int8[]) k (tenant_id, seen) JOIN feeds f USING (tenant_id) WHERE f.seq <> k.seen`,
		positions.tenants, positions.values, maxCatchUp)
	if err != nil {
		return err
	}
	var tenantID int32
	var head int64
	var settled []string
	_, err = pgx.ForEachRow(rows, []any{&tenantID, &head, &settled}, func() error {
		h.mu.Lock()
		defer h.mu.Unlock()
		tw := h.tenants[tenantID]
		tw.seen = head
		tw.wake("", nil)
		for _, id := range settled {
			tw.wake(attempt.ID(id), nil)
		}
		if settled == nil {
			for id := range tw.byID {
				tw.wake(id, nil)
			}
		}
		return nil
	})
	return err
}
