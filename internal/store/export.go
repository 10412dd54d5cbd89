package store

import (
	"context"
	"encoding/csv"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/jackc/pgx/v5"

	"payonce/internal/money"
)

const exportPageSize = 2000

// No column shows a later reversal or refund, so that a closed period's export stays as it was.
var exportHeader = []string{
	"type", "date", "time", "attempt_id", "reversal_id", "idempotency_key", "reference", "status", "reason",
	"amount", "amount_minor", "currency", "provider", "provider_reference", "payment_id", "run_id", "resolved_at",
	"fee", "net", "settlement_currency", "payout_id", "description",
}

// Each query selects a page of exportRow that starts after the last row written.
const (
	exportAttempts = `SELECT a.no, a.kind, a.created_at, a.id, '', a.key, a.reference, a.status, a.reason, a.amount_minor, a.currency,
			a.provider, a.provider_reference, a.payment_id, a.run_id, a.resolved_at,
			s.fee_minor, s.net_minor, coalesce(s.currency, ''), coalesce(s.payout_id, ''), a.description
		FROM attempts a LEFT JOIN LATERAL (
			SELECT * FROM settlements s WHERE s.tenant_id = a.tenant_id AND s.attempt_no = a.no LIMIT 1) s ON true
		WHERE a.tenant_id = $1 AND a.created_at < $2 AND (a.created_at, a.no) > ($3, $4)
		ORDER BY a.created_at, a.no LIMIT $5`
	exportReversals = `SELECT a.no, a.kind || '_reversal' || e.suffix, e.at, a.id, r.id || e.suffix, a.key, a.reference, e.status, '', r.amount_minor, a.currency,
			a.provider, a.provider_reference, a.payment_id, a.run_id, NULL::timestamptz,
			NULL::bigint, NULL::bigint, '', '', a.description
		FROM attempts a, jsonb_to_recordset(a.reversals) r (id text, amount_minor bigint, at timestamptz, undone_at timestamptz),
			LATERAL (VALUES ('', r.at, 'reversed'), ('_undone', r.undone_at, 'undone')) e (suffix, at, status)
		WHERE a.tenant_id = $1 AND a.reversals IS NOT NULL AND e.at >= $2 AND e.at < $3 AND a.no >= $4 AND (a.no, r.id || e.suffix) > ($4, $5)
		ORDER BY a.no, r.id || e.suffix LIMIT $6`
)

type exportRow struct {
	No                                      int64
	Type                                    string
	At                                      time.Time
	AttemptID, ReversalID, Key, Reference   string
	Status, Reason                          string
	Minor                                   int64
	Currency                                money.Currency
	Provider, ProviderRef, PaymentID, RunID string
	ResolvedAt                              *time.Time
	Fee, Net                                *int64
	SettlementCurrency                      money.Currency
	PayoutID, Description                   string
}

// Export writes CSV of the attempts created in a period, then of the reversals dated in it.
// It holds no connection while it writes, and writes nothing until its first query has succeeded.
func (s *Store) Export(ctx context.Context, t *Tenant, period Period, w io.Writer) error {
	out := csv.NewWriter(w)
	out.UseCRLF = true
	if err := out.Write(exportHeader); err != nil {
		return err
	}
	for _, part := range []func(last *exportRow) (string, []any){
		func(last *exportRow) (string, []any) {
			return exportAttempts, []any{Replan, t.ID, period.To, last.At, last.No, exportPageSize}
		},
		func(last *exportRow) (string, []any) {
			return exportReversals, []any{Replan, t.ID, period.From, period.To, last.No, last.ReversalID, exportPageSize}
		},
	} {
		for last := (&exportRow{At: period.From, No: -1}); ; {
			sql, args := part(last)
			rows, err := collect(ctx, s.Pool, pgx.RowToStructByPos[exportRow], sql, args...)
			if err != nil {
				return err
			}
			for i := range rows {
				last = &rows[i]
				if err := out.Write(last.cells(period.Zone)); err != nil {
					return err
				}
			}
			if len(rows) < exportPageSize {
				break
			}
		}
	}
	out.Flush()
	return out.Error()
}

func (r *exportRow) cells(zone *time.Location) []string {
	at := r.At.In(zone)
	var resolvedAt string
	if r.ResolvedAt != nil {
		resolvedAt = r.ResolvedAt.In(zone).Format(time.RFC3339)
	}
	settled := func(minor *int64) string {
		if minor == nil {
			return ""
		}
		return money.Money{Minor: *minor, Currency: r.SettlementCurrency}.Decimal()
	}
	return []string{
		r.Type, at.Format(time.DateOnly), at.Format(time.RFC3339), r.AttemptID, SafeCell(r.ReversalID), SafeCell(r.Key), SafeCell(r.Reference),
		r.Status, r.Reason, money.Money{Minor: r.Minor, Currency: r.Currency}.Decimal(), strconv.FormatInt(r.Minor, 10), string(r.Currency),
		SafeCell(r.Provider), SafeCell(r.ProviderRef), r.PaymentID, r.RunID, resolvedAt,
		settled(r.Fee), settled(r.Net), string(r.SettlementCurrency), SafeCell(r.PayoutID), SafeCell(r.Description),
	}
}

// SafeCell puts an apostrophe before whatever a spreadsheet could take for a formula. One that
// expects semicolons or tabs ignores our quoting, so a cell may also start after those or a line break.
func SafeCell(text string) string {
	var safe []byte
	copied, start := 0, 0 // start is where a cell may have begun, or -1 once it is plainly text
	for i, r := range text {
		switch {
		case r == ';' || r == '\t' || r == '\r' || r == '\n':
			start = i + 1
		case start < 0 || r == '"' || unicode.IsSpace(r):
		case strings.ContainsRune("=+-@＝＋－＠", r):
			safe = append(append(safe, text[copied:start]...), '\'')
			copied, start = start, -1
		default:
			start = -1
		}
	}
	if safe != nil {
		text = string(safe) + text[copied:]
	}
	if text != "" && (text[0] == '\t' || text[0] == '\r') {
		return "'" + text
	}
	return text
}
