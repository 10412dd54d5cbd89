package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"payonce/internal/attempt"
	"payonce/internal/store"
)

const (
	day = 24 * time.Hour
	// searchBack is how long before its success an attempt may have been created
	// and still be found. Without a bound, each report would read all history.
	searchBack = 45 * day
	// maxMissing keeps a file with the wrong period from burying the case queue.
	maxMissing = 1000
)

// period is the one stated or else, in whole days, the one that the file seems to cover.
func (j *job) period() (from, to time.Time) {
	if !j.Options.From.IsZero() {
		return j.Options.From, j.Options.To
	}
	seen := cmp.Or(j.checkpoint.RowTimes, j.checkpoint.MatchTimes, span{j.CreatedAt, j.CreatedAt})
	return seen.First.Truncate(day), seen.Last.Truncate(day).Add(day)
}

// doubt says why the file's silence about a success means nothing, or is empty.
func (c *checkpoint) doubt() string {
	switch {
	case c.Summary.Blind != "":
		return "the file cannot name our payments"
	case c.Counts[Unreadable] > 0:
		return "the unreadable rows may be theirs"
	case c.Counts[Matched] == 0 && c.Counts[Mismatched] > 0:
		return "no row matched, so this may be another account's report"
	}
	return ""
}

// unlisted is a success that no report has listed.
type unlisted struct {
	finding     Finding
	no          int64
	createdAt   time.Time
	firstSendAt pgtype.Timestamptz
}

// search lists the period's successes that neither this report nor an earlier one holds.
func (j *job) search(ctx context.Context) error {
	from, to := j.period()
	if j.CreatedAt.Before(to) {
		to = j.CreatedAt // the file cannot know of anything later
	}
	if j.checkpoint.SearchedAt.IsZero() {
		j.checkpoint.SearchedAt = from.Add(-searchBack)
	}
	for {
		// The subquery probes the index once an attempt, whatever the statistics say of the new settlements.
		rows, _ := j.store.Pool.Query(ctx, `SELECT no, created_at, first_send_at, id, kind, provider_reference, amount_minor, currency, resolved_at
			FROM attempts a
			WHERE tenant_id = $1 AND (created_at, no) > ($2, $3) AND created_at < $5
				AND provider = $6 AND status = 'succeeded' AND resolved_at >= $4 AND resolved_at < $5
				AND (SELECT true FROM settlements s WHERE s.tenant_id = a.tenant_id AND s.attempt_no = a.no) IS NULL
			ORDER BY created_at, no LIMIT $7`,
			store.Replan, j.tenant.ID, j.checkpoint.SearchedAt, j.checkpoint.SearchedNo, from, to, j.Provider, j.batchRows)
		found, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (u unlisted, err error) {
			f := &u.finding
			f.Class, f.OurStatus = OursOnly, attempt.Succeeded
			err = row.Scan(&u.no, &u.createdAt, &u.firstSendAt, &f.AttemptID, &f.Type, &f.ProviderRef, &f.OurAmount.Minor, &f.OurAmount.Currency, &f.At)
			return u, err
		})
		if err != nil {
			return fmt.Errorf("search for unreported successes: %w", err)
		}
		if len(found) > 0 {
			if err := j.reportUnlisted(ctx, found, from, to); err != nil {
				return err
			}
		}
		if len(found) < j.batchRows {
			return nil
		}
	}
}

func (j *job) reportUnlisted(ctx context.Context, found []unlisted, from, to time.Time) error {
	s := &step{checkpoint: j.checkpoint.clone()}
	at := &s.checkpoint
	dueBy := to.AddDate(0, 0, -at.Summary.LagDays)
	summary := fmt.Sprintf("Report %s covers %s to %s, but neither it nor another report lists this success. That does not prove a failure.",
		j.ID, from.UTC().Format(time.RFC3339), to.UTC().Format(time.RFC3339))
	var changes []store.Change
	for _, u := range found {
		f := u.finding
		at.Counts[OursOnly]++
		f.Row, at.SearchedAt, at.SearchedNo = at.Counts[OursOnly], u.createdAt, u.no
		// The money moved between the first send and the resolution, so both must lie in the period.
		switch {
		case j.Options.From.IsZero():
			f.Detail = "No report lists it yet."
		case u.firstSendAt.Time.Before(from) || !f.At.Before(dueBy):
			f.Detail = "No report lists it yet. It may belong to the one before or after this."
		case at.doubt() != "":
			f.Detail = "The report should list it."
			at.warn("Missing successes opened no case: " + at.doubt() + ".")
		default:
			f.Detail = "The report should list it."
			if at.Missing++; at.Missing <= maxMissing {
				changes = append(changes, store.Change{ID: f.AttemptID, Input: attempt.Unreported{Detail: summary}})
			} else {
				at.warn(fmt.Sprintf("More than %d successes are missing; the rest opened no case. Is the period right?", maxMissing))
			}
		}
		s.findings = append(s.findings, f)
	}
	// The cases come first: opening one again changes nothing, but skipping one would lose it.
	for some := range slices.Chunk(changes, coreBatch) {
		err := j.store.Transact(ctx, j.tenant, func(tx *store.Tx) error {
			applied, err := tx.Apply(ctx, some)
			for _, a := range applied {
				err = cmp.Or(err, a.Err)
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("open cases for unreported successes: %w", err)
		}
	}
	return j.commit(ctx, s)
}
