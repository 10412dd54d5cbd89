package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"payonce/internal/attempt"
	"payonce/internal/provider"
	"payonce/internal/reconcile/report"
	"payonce/internal/store"
)

const (
	// coreBatch keeps each transaction on attempts short, as payments queue behind it for the feed.
	coreBatch = 200
	// maxLacking keeps another tenant's file from burying the case queue.
	maxLacking = 10_000
)

// match applies a batch of rows and moves the checkpoint past it. Applying a row
// twice changes nothing, so a batch whose step is never committed can be matched again.
func (j *job) match(ctx context.Context, rows []report.Row, at *checkpoint) (*step, error) {
	x, err := j.lookUp(ctx, rows)
	if err != nil {
		return nil, err
	}
	if err := j.apply(ctx, rows, x, at); err != nil {
		return nil, err
	}
	s := &step{findings: make([]Finding, len(rows)), settlements: make([]settlement, 0, len(rows))}
	for i := range rows {
		row := &rows[i]
		f := &s.findings[i]
		*f = Finding{Row: row.Line, Type: row.Type, AttemptID: row.AttemptID, ProviderRef: cmp.Or(row.ProviderRef, row.Alias), Amount: row.Amount, At: row.At}
		a, lacking := x.find(row)
		if a != nil {
			f.AttemptID, f.OurAmount, f.OurStatus = a.id, a.amount, a.status
		}
		if a == nil || row.Finding == "" {
			f.Class, f.Detail = classifyAlone(row, lacking)
		} else {
			f.Class, f.Detail = j.judge(row, a)
			s.note(row, a, f.Class)
			if !a.elsewhere {
				at.MatchTimes.cover(a.resolvedAt)
			}
		}
		if row.Finding != "" && row.Sequel == report.NoSequel {
			at.RowTimes.cover(row.At)
		}
		if at.Counts[f.Class]++; f.Detail == detailResolved || f.Detail == detailCorrected {
			at.Resolved++
		}
	}
	at.RowsDone += len(rows)
	s.checkpoint = at.clone()
	return s, nil
}

// note records that the report lists the attempt. Only a row that agrees gives its figures.
func (s *step) note(row *report.Row, a *ours, class Class) {
	switch books := row.Finding == attempt.FoundSucceeded && row.Sequel == report.NoSequel; {
	case a.elsewhere:
	case books && class != Other && a.status != attempt.Failed && a.agreesWith(row):
		s.settlements = append(s.settlements, settlement{a.no, settled(row, a)})
	case class == Mismatched && row.Sequel == report.NoSequel:
		s.settlements = append(s.settlements, settlement{attemptNo: a.no})
	}
}

func classifyAlone(row *report.Row, lacking bool) (Class, string) {
	switch {
	case row.Problem != "":
		return Unreadable, row.Problem
	case row.Subject == report.Fee:
		return Fee, ""
	case row.Subject == report.Payout:
		return Payout, ""
	case row.Finding == "":
		return Other, ""
	case lacking:
		return ProviderOnly, "The id has payonce's form, but there is no such attempt."
	case row.AttemptID != "" && row.Subject == report.Refund:
		return ProviderOnly, "A refund of this payment that payonce did not make."
	}
	return ProviderOnly, ""
}

// apply sends to the core the rows that could change an attempt, and brings x up to date.
// It goes round again because one row can teach us the provider's id that another row names.
func (j *job) apply(ctx context.Context, rows []report.Row, x *index, at *checkpoint) error {
	sent := make([]bool, len(rows))
	for {
		var notices []provider.Notice
		var ids []string
		for i := range rows {
			if sent[i] || rows[i].Finding == "" {
				continue
			}
			var notice provider.Notice
			switch a, lacking := x.find(&rows[i]); {
			case lacking:
				if sent[i], at.Lacking = true, at.Lacking+1; at.Lacking > maxLacking {
					at.warn(fmt.Sprintf("More than %d rows name attempts that do not exist; the rest opened no case. Is this another tenant's report?", maxLacking))
					continue
				}
				notice = strayNotice(&rows[i])
			case a != nil && j.mayChange(&rows[i], a):
				notice = provider.Notice{AttemptID: a.id, Evidence: a.evidence(&rows[i])}
			}
			if notice.Evidence.Finding != "" {
				sent[i], notices, ids = true, append(notices, notice), append(ids, string(notice.AttemptID))
			}
		}
		if len(notices) == 0 {
			return nil
		}
		for some := range slices.Chunk(notices, coreBatch) {
			err := j.store.Transact(ctx, j.tenant, func(tx *store.Tx) error { return tx.Notice(ctx, j.Provider, attempt.FromReport, some) })
			if err != nil {
				return fmt.Errorf("apply the report's evidence: %w", err)
			}
		}
		if err := j.load(ctx, x, byID, ids); err != nil {
			return err
		}
	}
}

// mayChange is false only for a row that repeats what the provider has already told us.
func (j *job) mayChange(row *report.Row, a *ours) bool {
	if a.elsewhere {
		return false
	}
	if a.open() || a.inCase || a.reason == attempt.ByOperator || a.ref == "" && row.ProviderRef != "" {
		return true
	}
	class, _ := j.judge(row, a)
	return class == Mismatched
}

// strayNotice is kept by the core, and applied if the attempt appears later.
func strayNotice(row *report.Row) provider.Notice {
	stranger := ours{status: attempt.Unknown}
	if !row.Converted {
		stranger.amount = row.Amount
	}
	return provider.Notice{AttemptID: row.AttemptID, Evidence: stranger.evidence(row)}
}
