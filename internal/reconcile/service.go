package reconcile

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"payonce/internal/store"
)

// Service takes reports, reconciles them and shows the results. It is safe for concurrent use.
type Service struct {
	store     *store.Store
	uploading chan struct{}
	maxBytes  int64
	batchRows int
}

// New makes a Service. Reports are worked on only where Register and Sweep are wired up.
func New(s *store.Store) *Service {
	return &Service{store: s, uploading: make(chan struct{}, maxUploading), maxBytes: MaxBytes, batchRows: 5000}
}

// record is a reconciliation with what only its worker needs.
type record struct {
	Reconciliation
	no         int64
	upload     pgtype.UUID
	run        int
	stalls     int
	checkpoint checkpoint
}

const recordColumns = `id, no, provider, file_name, sha256, size_bytes, upload, uploaded_by, options,
	status, error, checkpoint, run, stalls, created_at, finished_at`

func scanRecord(row pgx.Row) (record, error) {
	var r record
	var finished pgtype.Timestamptz
	err := row.Scan(&r.ID, &r.no, &r.Provider, &r.FileName, &r.SHA256, &r.SizeBytes, &r.upload, &r.UploadedBy, &r.Options,
		&r.Status, &r.Error, &r.checkpoint, &r.run, &r.stalls, &r.CreatedAt, &finished)
	if errors.Is(err, pgx.ErrNoRows) {
		return r, store.ErrNotFound
	}
	r.Progress, r.CreatedAt, r.FinishedAt = r.checkpoint.Progress, r.CreatedAt.UTC(), finished.Time.UTC()
	return r, err
}

const selectRecord = "SELECT " + recordColumns + " FROM reconciliations WHERE tenant_id = $1 AND id = $2"

func (s *Service) get(ctx context.Context, t *store.Tenant, id string) (record, error) {
	if !isText(id) {
		return record{}, store.ErrNotFound
	}
	return scanRecord(s.store.Pool.QueryRow(ctx, selectRecord, t.ID, id))
}

// Get gives a reconciliation as it is now, or store.ErrNotFound.
func (s *Service) Get(ctx context.Context, t *store.Tenant, id string) (Reconciliation, error) {
	r, err := s.get(ctx, t, id)
	return r.Reconciliation, err
}

// List gives the tenant's reconciliations, newest first.
func (s *Service) List(ctx context.Context, t *store.Tenant, cursor string, limit int) (store.Page[Reconciliation], error) {
	var page store.Page[Reconciliation]
	before, err := parseCursor(cursor, 1<<62)
	if err != nil {
		return page, err
	}
	limit = pageSize(limit)
	rows, _ := s.store.Pool.Query(ctx, "SELECT "+recordColumns+` FROM reconciliations
		WHERE tenant_id = $1 AND no < $2 ORDER BY no DESC LIMIT $3`, t.ID, before, limit+1)
	records, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (record, error) { return scanRecord(row) })
	if err != nil {
		return page, fmt.Errorf("list reconciliations: %w", err)
	}
	if page.More = len(records) > limit; page.More {
		records, page.Next = records[:limit], strconv.FormatInt(records[limit-1].no, 36)
	}
	for _, r := range records {
		page.Items = append(page.Items, r.Reconciliation)
	}
	return page, nil
}

func parseCursor(cursor string, start int64) (int64, error) {
	if cursor == "" {
		return start, nil
	}
	n, err := strconv.ParseUint(cursor, 36, 40)
	if err != nil {
		return 0, store.ErrBadCursor
	}
	return int64(n), nil
}

func pageSize(limit int) int {
	if limit <= 0 {
		return store.DefaultPageSize
	}
	return min(limit, store.MaxPageSize)
}

func isText(s string) bool {
	return len(s) <= 255 && utf8.ValidString(s) && !strings.ContainsFunc(s, unicode.IsControl)
}
