package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	preloadSeed   = 2000
	preloadPeriod = 90 * 24 * time.Hour
)

// preload brings the database to at least total settled attempts. It pays a few for real and then
// copies their rows and history, under new ids and spread over the last 90 days.
func (r *rig) preload(ctx context.Context, total int) error {
	if total <= 0 {
		return nil
	}
	begin := time.Now()
	load, err := forCount(ctx, r.lab.clients, min(total, preloadSeed), func(int) error { return r.pay() })
	if err != nil {
		return err
	}
	if err := r.settle(ctx, len(load.took)); err != nil {
		return err
	}
	if err := r.stop(); err != nil {
		return err
	}
	var seed, lastNo, lastSeq int
	err = r.db.QueryRow(ctx, `SELECT count(*), max(no), (SELECT max(seq) FROM history) FROM attempts`).Scan(&seed, &lastNo, &lastSeq)
	if err != nil {
		return err
	}
	copies := (total - 1) / seed
	// In these expressions c is the number of the copy, from 1.
	age := fmt.Sprintf(" - (%d - c) * %d * interval '1 second'", copies+1, int(preloadPeriod.Seconds())/(copies+1))
	newID := func(column string) string { return "'pa_' || md5(" + column + " || c)" }
	attempts, err := r.copySQL(ctx, "attempts", "no", copies, map[string]string{
		"no": fmt.Sprintf("no + c * %d", lastNo), "id": newID("id"), "provider_reference": "'ch_' || " + newID("id"),
		"key": "key || '-' || c", "reference": "reference || '-' || c",
		"reference_key": "substr(sha256(reference_key || int8send(c)), 1, length(reference_key))",
		"created_at":    "created_at" + age, "updated_at": "updated_at" + age, "resolved_at": "resolved_at" + age,
		"deadline": "deadline" + age, "first_send_at": "first_send_at" + age,
	})
	if err != nil {
		return err
	}
	history, err := r.copySQL(ctx, "history", "attempt_no, n", copies, map[string]string{
		"attempt_no": fmt.Sprintf("attempt_no + c * %d", lastNo), "seq": fmt.Sprintf("seq + c * %d", lastSeq),
		"attempt_id": newID("attempt_id"), "at": "at" + age,
	})
	if err != nil {
		return err
	}
	for _, sql := range []string{
		attempts, history,
		`SELECT setval('attempt_numbers', max(no)) FROM attempts`,
		fmt.Sprintf(`UPDATE feeds SET seq = %d`, lastSeq*(copies+1)),
		`VACUUM ANALYZE attempts, history`, `CHECKPOINT`,
	} {
		if _, err := r.db.Exec(ctx, sql); err != nil {
			return fmt.Errorf("preload: %w", err)
		}
	}
	bytes, err := r.count(ctx, `SELECT pg_database_size(current_database())`)
	if err != nil {
		return err
	}
	fmt.Printf("preloaded %d attempts, %.0f MB, in %v\n", seed*(copies+1), float64(bytes)/1e6, time.Since(begin).Round(time.Second))
	return r.start(ctx)
}

// copySQL makes a statement that copies a table's rows, with some columns replaced by expressions.
func (r *rig) copySQL(ctx context.Context, table, order string, copies int, changed map[string]string) (string, error) {
	rows, err := r.db.Query(ctx, `SELECT attname FROM pg_attribute
		WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum`, table)
	if err != nil {
		return "", err
	}
	columns, err := pgx.CollectRows(rows, pgx.RowTo[string])
	for i, column := range columns {
		columns[i] = cmp.Or(changed[column], pgx.Identifier{column}.Sanitize())
	}
	// The lateral reference to c keeps each copy together on disk, as real traffic would be.
	return fmt.Sprintf(`WITH seed AS MATERIALIZED (SELECT * FROM %[1]s ORDER BY %[2]s)
		INSERT INTO %[1]s SELECT copied.* FROM generate_series(1, %[3]d::bigint) c, LATERAL (SELECT %[4]s FROM seed OFFSET 0) copied`,
		table, order, copies, strings.Join(columns, ", ")), err
}
