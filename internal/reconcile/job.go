package reconcile

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"payonce/internal/config"
	"payonce/internal/reconcile/report"
)

// checkpoint is all that a job needs to go on from where another stopped.
type checkpoint struct {
	Progress
	Summary    report.Summary `json:"summary,omitzero"`
	RowTimes   span           `json:"row_times,omitzero"`
	MatchTimes span           `json:"match_times,omitzero"` // when the matched attempts were resolved
	Lacking    int            `json:"lacking,omitzero"`     // rows that name an id of ours that we lack
	Missing    int            `json:"missing,omitzero"`     // successes that the report should hold
	SearchedAt time.Time      `json:"searched_at,omitzero"` // with SearchedNo, the last attempt found to be ours only
	SearchedNo int64          `json:"searched_no,omitzero"`
}

func (c checkpoint) clone() checkpoint {
	c.Counts, c.Warnings = maps.Clone(c.Counts), slices.Clone(c.Warnings)
	return c
}

func (c *checkpoint) warn(text string) {
	if !slices.Contains(c.Warnings, text) {
		c.Warnings = append(c.Warnings, text)
	}
}

type span struct {
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
}

func (s *span) cover(t time.Time) {
	if t.IsZero() {
		return
	}
	if s.First.IsZero() || t.Before(s.First) {
		s.First = t
	}
	if t.After(s.Last) {
		s.Last = t
	}
}

// A step is what one transaction adds, with the checkpoint after it.
type step struct {
	checkpoint  checkpoint
	findings    []Finding
	settlements []settlement
}

func (j *job) reconcile(ctx context.Context) error {
	provider, ok := j.tenant.Config.Providers[j.Provider]
	switch {
	case !ok:
		return &report.Error{Detail: "the config no longer has the provider " + j.Provider}
	case j.stalls > maxStalls:
		return &report.Error{Detail: "it was interrupted too often without progress; see the server's log, then upload the file again to go on"}
	}
	if j.checkpoint.Phase == Checking {
		if err := j.survey(ctx, provider.Type); err != nil {
			return err
		}
	}
	if j.checkpoint.Phase == Matching {
		if err := j.matchAll(ctx, provider.Type); err != nil {
			return err
		}
	}
	if err := j.search(ctx); err != nil {
		return err
	}
	if j.checkpoint.Resolved == 0 {
		return nil
	}
	// So far this counted rows, and an attempt may have several.
	return j.store.Pool.QueryRow(ctx, `SELECT count(DISTINCT attempt_id) FROM report_findings
		WHERE tenant_id = $1 AND reconciliation_no = $2 AND detail IN ($3, $4)`,
		j.tenant.ID, j.no, detailResolved, detailCorrected).Scan(&j.checkpoint.Resolved)
}

func (j *job) survey(ctx context.Context, provider config.ProviderType) error {
	summary, err := report.Survey(j.file(ctx), provider, j.Options.Hints)
	if err != nil {
		return err
	}
	next := j.checkpoint.clone()
	next.Phase, next.Summary, next.Format, next.RowsTotal = Matching, summary, summary.Format, summary.Rows
	if summary.Blind != "" {
		next.warn(summary.Blind)
	}
	return j.commit(ctx, &step{checkpoint: next})
}

// matchAll matches one batch while the one before it is being written.
func (j *job) matchAll(ctx context.Context, provider config.ProviderType) error {
	group, ctx := errgroup.WithContext(ctx)
	steps := make(chan *step)
	at := j.checkpoint.clone()
	group.Go(func() error {
		defer close(steps)
		reader, err := report.NewReader(j.file(ctx), provider, at.Summary.Hints)
		if err != nil {
			return err
		}
		rows := make([]report.Row, 0, j.batchRows)
		for skip := at.RowsDone; at.Phase == Matching; skip = 0 {
			if rows, err = readBatch(reader, rows, skip); errors.Is(err, io.EOF) {
				at.Phase = Searching
			} else if err != nil {
				return err
			}
			next, err := j.match(ctx, rows, &at)
			if err != nil {
				return err
			}
			select {
			case steps <- next:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	group.Go(func() error {
		for next := range steps {
			if err := j.commit(ctx, next); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

// readBatch fills rows to its capacity.
func readBatch(reader *report.Reader, rows []report.Row, skip int) ([]report.Row, error) {
	for rows = rows[:0]; len(rows) < cap(rows); skip-- {
		row, err := reader.Next()
		if err != nil {
			return rows, err
		}
		if skip <= 0 {
			rows = append(rows, row)
		}
	}
	return rows, nil
}

func (j *job) commit(ctx context.Context, s *step) error {
	err := pgx.BeginFunc(ctx, j.store.Pool, func(tx pgx.Tx) error {
		if err := j.update(ctx, tx, "checkpoint = $4, stalls = 0", s.checkpoint); err != nil {
			return err
		}
		if err := insertFindings(ctx, tx, j.tenant.ID, j.no, s.findings); err != nil {
			return err
		}
		return saveSettlements(ctx, tx, j.tenant.ID, s.settlements)
	})
	if err == nil {
		j.checkpoint = s.checkpoint
	}
	return err
}
