package store

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"payonce/internal/attempt"
)

// Event is an entry of a tenant's feed, with the attempt as it was then.
type Event struct {
	ID      string
	Seq     int64
	Type    attempt.EventType
	At      time.Time
	Attempt attempt.Attempt
}

// feedCursor is a position in one life of the database, and where that life began.
type feedCursor struct{ epoch, start, seq int64 }

const feedCursorFormat = "%x.%x.%x"

func (c feedCursor) String() string { return fmt.Sprintf(feedCursorFormat, c.epoch, c.start, c.seq) }

func parseFeedCursor(text string) (c feedCursor, err error) {
	if text == "" {
		return c, nil
	}
	if _, err := fmt.Sscanf(text, feedCursorFormat, &c.epoch, &c.start, &c.seq); err != nil ||
		c.String() != text || min(c.epoch, c.start, c.seq) < 0 {
		return c, ErrBadCursor
	}
	return c, nil
}

// Events reads the feed after the cursor.
func (s *Store) Events(ctx context.Context, t *Tenant, cursor string, limit int) (Page[Event], error) {
	from, err := parseFeedCursor(cursor)
	if err != nil {
		return Page[Event]{}, err
	}
	// A reader from an earlier life may be ahead of what the database remembers. It is
	// replayed from where the next life began or, if its own life is forgotten too, from that one's start.
	var at feedCursor
	err = s.Pool.QueryRow(ctx, `WITH lives AS (SELECT epoch, coalesce((feed_heads ->> $1::int4::text)::int8, 0) AS start FROM epochs)
		SELECT epoch, start, least($4::int8, (SELECT min(start) FROM lives WHERE epoch > $2),
			(SELECT $3::int8 WHERE NOT EXISTS (SELECT FROM lives WHERE epoch = $2)))
		FROM lives ORDER BY epoch DESC LIMIT 1`, t.ID, from.epoch, from.start, from.seq).Scan(&at.epoch, &at.start, &at.seq)
	if err != nil {
		return Page[Event]{}, err
	}
	events, err := s.queryEvents(ctx, t, `seq > $2 ORDER BY seq LIMIT $3`, at.seq, limit+1)
	if err != nil {
		return Page[Event]{}, err
	}
	page := Page[Event]{Items: events[:min(limit, len(events))], More: len(events) > limit}
	if len(page.Items) > 0 {
		at.seq = page.Items[len(page.Items)-1].Seq
	}
	page.Next = at.String()
	return page, nil
}

// EventsBySeq reads the events at the given positions, in feed order.
func (s *Store) EventsBySeq(ctx context.Context, t *Tenant, seqs []int64) ([]Event, error) {
	return s.queryEvents(ctx, t, `seq = ANY ($2) ORDER BY seq`, seqs)
}

func (s *Store) queryEvents(ctx context.Context, t *Tenant, tail string, args ...any) ([]Event, error) {
	rows, err := s.Pool.Query(ctx, `SELECT seq, event, at, attempt_id, n, seen FROM history
		WHERE tenant_id = $1 AND seq IS NOT NULL AND `+tail, append([]any{t.ID}, args...)...)
	if err != nil {
		return nil, err
	}
	var wanted keys[string]
	asked := map[attempt.ID]bool{}
	events, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (e Event, err error) {
		var n int
		var seen []byte
		if err := row.Scan(&e.Seq, &e.Type, (*nullTime)(&e.At), &e.Attempt.ID, &n, &seen); err != nil {
			return e, err
		}
		// The time tells it from a forgotten event that had the same place before a restore.
		e.ID = attempt.Digest("evt_", string(e.Attempt.ID), strconv.Itoa(n), strconv.FormatInt(e.At.UnixMicro(), 10))
		if !asked[e.Attempt.ID] {
			asked[e.Attempt.ID] = true
			wanted.add(t.ID, string(e.Attempt.ID))
		}
		err = json.Unmarshal(seen, &e.Attempt.Visible)
		return e, err
	})
	if err != nil || len(events) == 0 {
		return nil, err
	}
	current, err := s.queryRows(ctx, readSQL, wanted.tenants, wanted.values)
	if err != nil {
		return nil, err
	}
	byID := make(map[attempt.ID]*Row, len(current))
	for i := range current {
		byID[current[i].ID] = &current[i]
	}
	for i := range events {
		a := &events[i].Attempt
		row := byID[a.ID]
		if row == nil {
			return nil, fmt.Errorf("event %d names %s, which is not stored", events[i].Seq, a.ID)
		}
		a.Terms, a.CreatedAt, a.ErasedAt, a.UpdatedAt = row.Terms, row.CreatedAt, row.ErasedAt, events[i].At
	}
	return events, nil
}
