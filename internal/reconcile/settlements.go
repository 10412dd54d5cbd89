package reconcile

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"payonce/internal/attempt"
	"payonce/internal/money"
	"payonce/internal/reconcile/report"
)

// settlement records that a report lists an attempt, with what it says of fee and payout.
type settlement struct {
	attemptNo int64
	report.Settlement
}

// settled completes a row's figures where the report states a fee but no net.
func settled(row *report.Row, a *ours) report.Settlement {
	s := row.Settlement
	if s.Net.Currency == "" && s.Fee.Currency == a.amount.Currency && !row.Converted {
		s.Net = a.amount
		if a.kind == attempt.Refund {
			s.Net.Minor = -s.Net.Minor
		}
		s.Net.Minor -= s.Fee.Minor
	}
	return s
}

func (s *settlement) currency() money.Currency { return cmp.Or(s.Net.Currency, s.Fee.Currency) }

// saveSettlements lets later figures replace earlier ones, and never lets silence erase any.
func saveSettlements(ctx context.Context, tx pgx.Tx, tenantID int32, all []settlement) error {
	if len(all) == 0 {
		return nil
	}
	// The order also keeps two reports from deadlocking.
	slices.SortStableFunc(all, func(a, b settlement) int { return cmp.Compare(a.attemptNo, b.attemptNo) })
	nos, fees, nets := make([]int64, 0, len(all)), make([]pgtype.Int8, 0, len(all)), make([]pgtype.Int8, 0, len(all))
	currencies, payouts := make([]string, 0, len(all)), make([]string, 0, len(all))
	for i, s := range all {
		if i+1 < len(all) && all[i+1].attemptNo == s.attemptNo {
			next := &all[i+1]
			if next.PayoutID = cmp.Or(next.PayoutID, s.PayoutID); next.currency() == "" {
				next.Fee, next.Net = s.Fee, s.Net
			}
			continue
		}
		nos, currencies, payouts = append(nos, s.attemptNo), append(currencies, string(s.currency())), append(payouts, s.PayoutID)
		fees = append(fees, pgtype.Int8{Int64: s.Fee.Minor, Valid: s.Fee.Currency != ""})
		nets = append(nets, pgtype.Int8{Int64: s.Net.Minor, Valid: s.Net.Currency != ""})
	}
	_, err := tx.Exec(ctx, `INSERT INTO settlements AS s (tenant_id, attempt_no, fee_minor, net_minor, currency, payout_id)
		SELECT $1::integer, * FROM unnest($2::bigint[], $3::bigint[], $4::bigint[], $5::text[], $6::text[])
		ON CONFLICT (tenant_id, attempt_no) DO UPDATE SET
			fee_minor = CASE WHEN excluded.currency = '' THEN s.fee_minor ELSE excluded.fee_minor END,
			net_minor = CASE WHEN excluded.currency = '' THEN s.net_minor ELSE excluded.net_minor END,
			currency = coalesce(nullif(excluded.currency, ''), s.currency),
			payout_id = coalesce(nullif(excluded.payout_id, ''), s.payout_id)
		WHERE excluded.payout_id NOT IN ('', s.payout_id) OR excluded.currency <> ''
			AND (excluded.fee_minor, excluded.net_minor, excluded.currency) IS DISTINCT FROM (s.fee_minor, s.net_minor, s.currency)`,
		tenantID, nos, fees, nets, currencies, payouts)
	return err
}
