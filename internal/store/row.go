package store

import (
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"payonce/internal/attempt"
)

// Row is an attempt as stored.
type Row struct {
	attempt.Attempt
	TenantID int32
	No       int64

	place            pgtype.TID // stable while the row is locked
	referenceKey     []byte
	timerAt, jobAt   time.Time
	jobQueue         string
	reversals, cases []byte
}

// fixedColumns are written once.
var fixedColumns = []column{
	col("tenant_id", "int4", func(r *Row) *int32 { return &r.TenantID }),
	col("no", "int8", func(r *Row) *int64 { return &r.No }),
	textCol("id", func(r *Row) *string { return (*string)(&r.ID) }),
	textCol("kind", func(r *Row) *string { return (*string)(&r.Kind) }),
	textCol("key", func(r *Row) *string { return &r.Key }),
	bytesCol("fingerprint", "bytea", func(r *Row) *[]byte { return (*[]byte)(&r.Fingerprint) }),
	textCol("reference", func(r *Row) *string { return &r.Reference }),
	bytesCol("reference_key", "bytea", func(r *Row) *[]byte { return &r.referenceKey }),
	col("turn", "int4", func(r *Row) *int { return &r.Turn }),
	col("amount_minor", "int8", func(r *Row) *int64 { return &r.Amount.Minor }),
	textCol("currency", func(r *Row) *string { return (*string)(&r.Amount.Currency) }),
	textCol("payment_id", func(r *Row) *string { return (*string)(&r.PaymentID) }),
	textCol("run_id", func(r *Row) *string { return &r.RunID }),
	textCol("provider", func(r *Row) *string { return &r.Provider }),
	textCol("account", func(r *Row) *string { return &r.Account }),
	textCol("description", func(r *Row) *string { return &r.Description }),
	bytesCol("metadata", "bytea", func(r *Row) *[]byte { return &r.Metadata }),
	bytesCol("body", "bytea", func(r *Row) *[]byte { return &r.Body }),
	textCol("trace", func(r *Row) *string { return &r.Trace }),
	timeCol("not_before", func(r *Row) *time.Time { return &r.NotBefore }),
	timeCol("created_at", func(r *Row) *time.Time { return &r.CreatedAt }),
	timeCol("erased_at", func(r *Row) *time.Time { return &r.ErasedAt }),
}

// changingColumns are written by every transition.
var changingColumns = []column{
	textCol("status", func(r *Row) *string { return (*string)(&r.Status) }),
	textCol("reason", func(r *Row) *string { return (*string)(&r.Reason) }),
	col("version", "int4", func(r *Row) *int { return &r.Version }),
	col("sends", "int4", func(r *Row) *int { return &r.Sends }),
	timeCol("deadline", func(r *Row) *time.Time { return &r.Deadline }),
	timeCol("updated_at", func(r *Row) *time.Time { return &r.UpdatedAt }),
	timeCol("resolved_at", func(r *Row) *time.Time { return &r.ResolvedAt }),
	textCol("resolved_by", func(r *Row) *string { return (*string)(&r.ResolvedBy) }),
	textCol("provider_reference", func(r *Row) *string { return &r.ProviderRef }),
	textCol("provider_code", func(r *Row) *string { return &r.ProviderCode }),
	textCol("last_error", func(r *Row) *string { return &r.LastError }),
	col("refunded_minor", "int8", func(r *Row) *int64 { return &r.RefundedMinor }),
	bytesCol("reversals", "jsonb", func(r *Row) *[]byte { return &r.reversals }),
	textCol("case_id", func(r *Row) *string { return (*string)(&r.CaseID) }),
	bytesCol("cases", "jsonb", func(r *Row) *[]byte { return &r.cases }),
	col("ambiguous", "bool", func(r *Row) *bool { return &r.Ambiguous }),
	col("stopped", "bool", func(r *Row) *bool { return &r.Stopped }),
	col("look_first", "bool", func(r *Row) *bool { return &r.LookFirst }),
	col("disputed", "bool", func(r *Row) *bool { return &r.Disputed }),
	col("send_limit", "int4", func(r *Row) *int { return &r.SendLimit }),
	col("tries", "int4", func(r *Row) *int { return &r.Tries }),
	timeCol("first_send_at", func(r *Row) *time.Time { return &r.FirstSendAt }),
	timeCol("lease_until", func(r *Row) *time.Time { return &r.LeaseUntil }),
	timeCol("doubt_since", func(r *Row) *time.Time { return &r.DoubtSince }),
	textCol("step", func(r *Row) *string { return (*string)(&r.Step) }),
	timeCol("step_at", func(r *Row) *time.Time { return &r.StepAt }),
	col("basis", "int4", func(r *Row) *int { return &r.Basis }),
	col("entries", "int4", func(r *Row) *int { return &r.Entries }),
	col("epoch", "int8", func(r *Row) *int64 { return &r.Epoch }),
	timeCol("timer_at", func(r *Row) *time.Time { return &r.timerAt }),
	timeCol("job_at", func(r *Row) *time.Time { return &r.jobAt }),
	textCol("job_queue", func(r *Row) *string { return &r.jobQueue }),
}

var (
	placeColumn   = []column{col("ctid", "tid", func(r *Row) *pgtype.TID { return &r.place })}
	storedColumns = append(fixedColumns[:len(fixedColumns):len(fixedColumns)], changingColumns...)
	readColumns   = append(placeColumn[:1:1], storedColumns...)
	updateColumns = append(placeColumn[:1:1], changingColumns...)

	selectAttempts = "SELECT " + spell(readColumns, "a.%[1]s") + " FROM attempts a "
)

// eachRow scans readColumns. The row it passes is reused, so keep a copy.
func eachRow(rows pgx.Rows, fn func(*Row)) error {
	var r Row
	targets := make([]any, len(readColumns))
	for i, c := range readColumns {
		targets[i] = c.target(&r)
	}
	_, err := pgx.ForEachRow(rows, targets, func() (err error) {
		if r.Reversals, err = decodeList[attempt.Reversal](r.reversals); err != nil {
			return err
		}
		if r.Cases, err = decodeList[attempt.Case](r.cases); err != nil {
			return err
		}
		fn(&r)
		return nil
	})
	return err
}

func (r *Row) encodeLists() (err error) {
	if r.reversals, err = encodeList(r.Reversals); err != nil {
		return err
	}
	r.cases, err = encodeList(r.Cases)
	return err
}

func encodeList[T any](list []T) ([]byte, error) {
	if len(list) == 0 {
		return nil, nil
	}
	return json.Marshal(list)
}

func decodeList[T any](stored []byte) ([]T, error) {
	if stored == nil {
		return nil, nil
	}
	var list []T
	err := json.Unmarshal(stored, &list)
	return list, err
}
