package store

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgtype"
)

// column ties a column of attempts to its field, once for reading and writing.
type column struct {
	name, sqlType string
	target        func(*Row) any // for Scan
	// gather gives an array of the rows' values or, where they are all alike, as most are, only that value.
	gather func([]*Row) (each, all any)
}

func newColumn[T any](name, sqlType string, field func(*Row) *T, equal func(a, b T) bool) column {
	return column{name, sqlType, func(r *Row) any { return field(r) }, func(rows []*Row) (each, all any) {
		first := *field(rows[0])
		if !slices.ContainsFunc(rows[1:], func(r *Row) bool { return !equal(*field(r), first) }) {
			return nil, first
		}
		values := make(pgtype.FlatArray[T], len(rows))
		for i, r := range rows {
			values[i] = *field(r)
		}
		return values, nil
	}}
}

func col[T comparable](name, sqlType string, field func(*Row) *T) column {
	return newColumn(name, sqlType, field, func(a, b T) bool { return a == b })
}

func bytesCol(name, sqlType string, field func(*Row) *[]byte) column {
	return newColumn(name, sqlType, field, func(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) })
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

// spell lists columns by a format that may use their name, their type, and the numbers of their two arguments.
func spell(columns []column, format string) string {
	parts := make([]string, len(columns))
	for i, c := range columns {
		parts[i] = fmt.Sprintf(format, c.name, c.sqlType, 2*i+2, 2*i+3)
	}
	return strings.Join(parts, ", ")
}

// gatheredSQL selects the rows that gather has made arguments of. Each column's name gains an underscore.
func gatheredSQL(columns []column) string {
	return `SELECT ` + spell(columns, "coalesce(_%[1]s, $%[4]d::%[2]s) AS _%[1]s") +
		` FROM (SELECT generate_series(1, $1::int4), ` + spell(columns, "unnest($%[3]d::%[2]s[]) AS _%[1]s") + `) arrays`
}

func gather(columns []column, rows []*Row) []any {
	args := append(make([]any, 0, 1+2*len(columns)), len(rows))
	for _, c := range columns {
		each, all := c.gather(rows)
		args = append(args, each, all)
	}
	return args
}
