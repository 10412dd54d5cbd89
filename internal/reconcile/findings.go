package reconcile

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"payonce/internal/store"
)

// Findings gives one class of findings in the file's order or, with an empty class,
// all of them in the order of Classes. The list is complete once the reconciliation is done.
func (s *Service) Findings(ctx context.Context, t *store.Tenant, id string, class Class, cursor string, limit int) (store.Page[Finding], error) {
	var page store.Page[Finding]
	first, last := 0, len(Classes)-1
	if class != "" {
		if first = slices.Index(Classes[:], class); first < 0 {
			return page, &InputError{"class", fmt.Sprintf("must be one of %v", Classes)}
		}
		last = first
	}
	const rowBits = 31 // a cursor is a class above a row number
	after, err := parseCursor(cursor, int64(first)<<rowBits)
	if err != nil || after>>rowBits < int64(first) || after>>rowBits > int64(last) {
		return page, store.ErrBadCursor
	}
	r, err := s.get(ctx, t, id)
	if err != nil {
		return page, err
	}
	limit = pageSize(limit)
	// Fresh findings have no statistics, and PostgreSQL would then sort them all for each page.
	var batch pgx.Batch
	batch.Queue("SELECT set_config('enable_sort', 'off', true), set_config('jit', 'off', true)")
	batch.Queue("SELECT "+strings.Join(findingColumns[2:], ", ")+` FROM report_findings
		WHERE tenant_id = $1 AND reconciliation_no = $2 AND (class, n) > ($3, $4) AND class BETWEEN $3 AND $5
		ORDER BY class, n LIMIT $6`, t.ID, r.no, after>>rowBits, after&(1<<rowBits-1), last, limit+1,
	).Query(func(rows pgx.Rows) (err error) {
		page.Items, err = pgx.CollectRows(rows, scanFinding)
		return err
	})
	if err := s.store.Pool.SendBatch(ctx, &batch).Close(); err != nil {
		return page, fmt.Errorf("list findings: %w", err)
	}
	if page.More = len(page.Items) > limit; page.More {
		end := page.Items[limit-1]
		page.Items, page.Next = page.Items[:limit], strconv.FormatInt(int64(end.Class.rank())<<rowBits|int64(end.Row), 36)
	}
	for i := range page.Items {
		if page.Items[i].Class == OursOnly {
			page.Items[i].Row = 0
		}
	}
	return page, nil
}

func (c Class) rank() int16 { return int16(slices.Index(Classes[:], c)) }

var findingColumns = []string{
	"tenant_id", "reconciliation_no", "class", "n", "type", "attempt_id", "provider_reference",
	"amount_minor", "currency", "at", "our_amount_minor", "our_currency", "our_status", "detail",
}

func scanFinding(row pgx.CollectableRow) (Finding, error) {
	var f Finding
	var rank int
	var at pgtype.Timestamptz
	err := row.Scan(&rank, &f.Row, &f.Type, &f.AttemptID, &f.ProviderRef,
		&f.Amount.Minor, &f.Amount.Currency, &at, &f.OurAmount.Minor, &f.OurAmount.Currency, &f.OurStatus, &f.Detail)
	f.Class, f.At = Classes[rank], at.Time.UTC()
	return f, err
}

func insertFindings(ctx context.Context, tx pgx.Tx, tenantID int32, no int64, findings []Finding) error {
	_, err := tx.CopyFrom(ctx, pgx.Identifier{"report_findings"}, findingColumns, pgx.CopyFromSlice(len(findings), func(i int) ([]any, error) {
		f := &findings[i]
		return []any{
			tenantID, no, f.Class.rank(), int32(f.Row), f.Type, string(f.AttemptID), f.ProviderRef,
			f.Amount.Minor, string(f.Amount.Currency), orNull(f.At),
			f.OurAmount.Minor, string(f.OurAmount.Currency), string(f.OurStatus), f.Detail,
		}, nil
	}))
	return err
}

func orNull(t time.Time) pgtype.Timestamptz { return pgtype.Timestamptz{Time: t, Valid: !t.IsZero()} }
