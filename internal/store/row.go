package store

import (
	"fmt"
	"strings"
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

// column ties a column to its field, once for reading and writing.
type column struct {
	name, sqlType string
	target        func(*Row) any   // for Scan
	gather        func([]*Row) any // an array, for unnest
}

func col[T any](name, sqlType string, field func(*Row) *T) column {
	return column{name, sqlType, func(r *Row) any { return field(r) }, func(rows []*Row) any {
		values := make(pgtype.FlatArray[T], len(rows))
		for i, r := range rows {
			values[i] = *field(r)
		}
		return values
	}}
}

func textCol(name string, field func(*Row) *string) column { return col(name, "text", field) }

func timeCol(name string, field func(*Row) *time.Time) column {
	return col(name, "timestamptz", func(r *Row) *nullTime { return (*nullTime)(field(r)) })
}

// nullTime stores the zero time as NULL.
type nullTime time.Time

func (t *nullTime) ScanTimestamptz(v pgtype.Timestamptz) error {
	*t = nullTime(v.Time.UTC())
	return nil
}

func (t nullTime) TimestamptzValue() (pgtype.Timestamptz, error) {
	return pgtype.Timestamptz{Time: time.Time(t), Valid: !time.Time(t).IsZero()}, nil
}

// fixedColumns are written once.
var fixedColumns = []column{
	col("tenant_id", "int4", func(r *Row) *int32 { return &r.TenantID }),
	col("no", "int8", func(r *Row) *int64 { return &r.No }),
	textCol("id", func(r *Row) *string { return (*string)(&r.ID) }),
	textCol("kind", func(r *Row) *string { return (*string)(&r.Kind) }),
	textCol("key", func(r *Row) *string { return &r.Key }),
	col("fingerprint", "bytea", func(r *Row) *[]byte { return (*[]byte)(&r.Fingerprint) }),
	textCol("reference", func(r *Row) *string { return &r.Reference }),
	col("reference_key", "bytea", func(r *Row) *[]byte { return &r.referenceKey }),
	col("turn", "int4", func(r *Row) *int { return &r.Turn }),
	col("amount_minor", "int8", func(r *Row) *int64 { return &r.Amount.Minor }),
	textCol("currency", func(r *Row) *string { return (*string)(&r.Amount.Currency) }),
	textCol("payment_id", func(r *Row) *string { return (*string)(&r.PaymentID) }),
	textCol("run_id", func(r *Row) *string { return &r.RunID }),
	textCol("provider", func(r *Row) *string { return &r.Provider }),
	textCol("account", func(r *Row) *string { return &r.Account }),
	textCol("description", func(r *Row) *string { return &r.Description }),
	col("metadata", "bytea", func(r *Row) *[]byte { return &r.Metadata }),
	col("body", "bytea", func(r *Row) *[]byte { return &r.Body }),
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
	col("reversals", "jsonb", func(r *Row) *[]byte { return &r.reversals }),
	textCol("case_id", func(r *Row) *string { return (*string)(&r.CaseID) }),
	col("cases", "jsonb", func(r *Row) *[]byte { return &r.cases }),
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

// spell lists columns by a format that may use their name, position and type.
func spell(columns []column, format string) string {
	parts := make([]string, len(columns))
	for i, c := range columns {
		parts[i] = fmt.Sprintf(format, c.name, i+1, c.sqlType)
	}
	return strings.Join(parts, ", ")
}

func gather(columns []column, rows []*Row) []any {
	arrays := make([]any, len(columns))
	for i, c := range columns {
		arrays[i] = c.gather(rows)
	}
	return arrays
}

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
