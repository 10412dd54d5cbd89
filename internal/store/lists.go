package store

import (
	"context"
	"strconv"
	"strings"
	"time"

	"payonce/internal/attempt"
)

// AttemptFilter narrows a list of attempts. Zero fields match everything.
type AttemptFilter struct {
	Key         string
	Reference   string // letter case and outer spaces are ignored
	Status      attempt.Status
	Provider    string
	ProviderRef string
	RunID       string    // attempts that this run created
	CreatedFrom time.Time // inclusive
	CreatedTo   time.Time // exclusive
}

const newestAttemptsFirst = " ORDER BY a.created_at DESC, a.no DESC"

// ListAttempts lists payments and refunds.
func (s *Store) ListAttempts(ctx context.Context, t *Tenant, f AttemptFilter, p Paging) (Page[attempt.Attempt], error) {
	where := f.conditions(t)
	switch {
	case f.Key != "" || f.Reference != "" || f.ProviderRef != "":
		return s.pageAttempts(ctx, where, p, fewAttempts)
	case f.Provider != "" && f.RunID == "":
		return s.pageAttempts(ctx, where, p, attemptsOfProvider)
	}
	return s.pageAttempts(ctx, where, p, func(where, limit string) string { return where + newestAttemptsFirst + limit })
}

// SearchAttempts finds the attempts whose id, key, reference or id at the provider is the text.
func (s *Store) SearchAttempts(ctx context.Context, t *Tenant, text string, p Paging) (Page[attempt.Attempt], error) {
	trimmed := strings.TrimSpace(text)
	if trimmed == "" || !Storable(text) {
		return Page[attempt.Attempt]{}, nil
	}
	id, _ := attempt.ParseID(trimmed)
	var where conditions
	where.add("a.tenant_id = ?", t.ID)
	where.add("(a.id IN (?, ?, ?) OR a.reference_key = ? OR a.provider_reference = ?)",
		id, attempt.NewID(t.Salt, text), attempt.NewID(t.Salt, trimmed), referenceKey(t, text), trimmed)
	return s.pageAttempts(ctx, where, p, fewAttempts)
}

func (f *AttemptFilter) conditions(t *Tenant) conditions {
	var where conditions
	where.add("a.tenant_id = ?", t.ID)
	if f.Key != "" {
		where.add("a.id = ?", attempt.NewID(t.Salt, f.Key))
	}
	if f.Reference != "" {
		where.add("a.reference_key = ?", referenceKey(t, f.Reference))
	}
	where.equal("a.status", string(f.Status))
	where.equal("a.provider", f.Provider)
	where.equal("a.provider_reference", f.ProviderRef)
	where.equal("a.run_id", f.RunID)
	if f.RunID != "" && Storable(f.RunID) {
		where.add("a.created_at = (SELECT created_at FROM runs WHERE tenant_id = $1 AND id = ?)", f.RunID)
	}
	if !f.CreatedFrom.IsZero() {
		where.add("a.created_at >= ?", f.CreatedFrom)
	}
	if !f.CreatedTo.IsZero() {
		where.add("a.created_at < ?", f.CreatedTo)
	}
	return where
}

// fewAttempts is for a filter that leaves a handful of rows. No index gives this
// order, so the planner cannot gamble on meeting them early in a scan by date.
func fewAttempts(where, limit string) string {
	return where + " ORDER BY a.created_at + interval '0' DESC, a.no DESC" + limit
}

// attemptsOfProvider merges the provider's index, which has only resolved attempts, with the open ones.
func attemptsOfProvider(where, limit string) string {
	var parts []string
	for _, part := range []string{"a.resolved_at IS NOT NULL", "a.status = 'pending'", "a.status = 'unknown'"} {
		parts = append(parts, "(SELECT a.id, a.created_at, a.no FROM attempts a"+where+" AND "+part+newestAttemptsFirst+limit+")")
	}
	ids := "SELECT a.id FROM (" + strings.Join(parts, " UNION ALL ") + ") a" + newestAttemptsFirst + limit
	return fewAttempts(" WHERE a.tenant_id = $1 AND a.id = ANY (ARRAY("+ids+"))", "")
}

func (s *Store) pageAttempts(ctx context.Context, where conditions, p Paging, tail func(where, limit string) string) (Page[attempt.Attempt], error) {
	after, err := p.after()
	if err != nil {
		return Page[attempt.Attempt]{}, err
	}
	if after != nil {
		no, err := strconv.ParseInt(after.tie, 10, 64)
		if err != nil {
			return Page[attempt.Attempt]{}, ErrBadCursor
		}
		where.add("(a.created_at, a.no) < (?, ?)", after.time(), no)
	}
	rows, err := s.QueryAttempts(ctx, tail(where.sql(), p.limitSQL()), where.queryArgs()...)
	if err != nil {
		return Page[attempt.Attempt]{}, err
	}
	found := pageOf(rows, p, func(r *Row) position { return position{r.CreatedAt.UnixMicro(), strconv.FormatInt(r.No, 10)} })
	page := Page[attempt.Attempt]{Items: make([]attempt.Attempt, len(found.Items)), Next: found.Next, More: found.More}
	for i := range found.Items {
		page.Items[i] = found.Items[i].Attempt
	}
	return page, nil
}
