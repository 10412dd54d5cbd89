package reconcile

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"payonce/internal/attempt"
	"payonce/internal/store"
)

// MaxBytes is the size limit of a report.
const MaxBytes = 512 << 20

const (
	chunkBytes    = 1 << 20
	maxUploading  = 16  // at once, on one instance
	maxRunning    = 100 // for one tenant
	uploadTimeout = time.Hour
)

// AuditUploaded is the audit log's name for an upload. Its subject is the reconciliation's id.
const AuditUploaded store.AuditAction = "report_uploaded"

// ErrTooLarge marks a report of more than MaxBytes.
var ErrTooLarge = fmt.Errorf("a report may have at most %d MiB; split it", MaxBytes>>20)

// Upload is a report on its way in.
type Upload struct {
	Provider string // may be empty where the tenant has only one
	FileName string // optional, and only for display
	Actor    string // the operator token's name
	Options  Options
	Body     io.Reader
}

// Upload stores a report and starts its reconciliation. The same bytes, provider and options
// again are a replay, which gives the existing reconciliation; if that had failed, it is tried again.
// It refuses with an *InputError, ErrTooLarge or store.ErrOverloaded.
func (s *Service) Upload(ctx context.Context, t *store.Tenant, u Upload) (r Reconciliation, replayed bool, err error) {
	if err := u.check(t); err != nil {
		return r, false, err
	}
	select {
	case s.uploading <- struct{}{}:
		defer func() { <-s.uploading }()
	default:
		return r, false, store.ErrOverloaded
	}
	ctx, cancel := context.WithTimeout(ctx, uploadTimeout)
	defer cancel()
	var running int
	err = s.store.Pool.QueryRow(ctx, "SELECT count(*) FROM reconciliations WHERE tenant_id = $1 AND status = 'running'", t.ID).Scan(&running)
	if err != nil {
		return r, false, fmt.Errorf("count running reconciliations: %w", err)
	}
	if running >= maxRunning {
		return r, false, store.ErrOverloaded
	}

	file := storedFile{upload: pgtype.UUID{Valid: true}}
	_, _ = rand.Read(file.upload.Bytes[:]) // never fails
	if err = s.storeFile(ctx, t, &file, u.Body); err == nil {
		r, replayed, err = s.start(ctx, t, &u, &file)
	}
	if err != nil || replayed {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		// If this fails, Sweep removes them.
		_, _ = s.store.Pool.Exec(ctx, deleteIdleChunks+" AND c.tenant_id = $1 AND c.upload = $2", t.ID, file.upload)
	}
	return r, replayed, err
}

const deleteIdleChunks = `DELETE FROM report_chunks c
	WHERE NOT EXISTS (SELECT FROM reconciliations r WHERE r.status = 'running' AND r.upload = c.upload)`

func (u *Upload) check(t *store.Tenant) error {
	if u.Provider == "" && len(t.Config.Providers) == 1 {
		u.Provider = t.Config.DefaultProvider
	}
	if _, ok := t.Config.Providers[u.Provider]; !ok {
		return &InputError{"provider", "must name one of the tenant's providers"}
	}
	if !isText(u.FileName) {
		return &InputError{"file_name", "must be at most 255 bytes of text"}
	}
	return u.Options.check()
}

func (s *Service) start(ctx context.Context, t *store.Tenant, u *Upload, file *storedFile) (r Reconciliation, replayed bool, err error) {
	o := &u.Options
	id := attempt.Digest("rec_", string(t.Salt), u.Provider, file.sha256,
		o.From.UTC().Format(time.RFC3339Nano), o.To.UTC().Format(time.RFC3339Nano), string(o.Decimal), string(o.DateOrder), o.TimeZone)
	err = s.store.Transact(ctx, t, func(tx *store.Tx) error {
		stored, err := scanRecord(tx.QueryRow(ctx, `INSERT INTO reconciliations AS r
				(tenant_id, id, provider, file_name, sha256, size_bytes, upload, uploaded_by, options, checkpoint, status, job_at, created_at)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, 'running', now(), now())
			ON CONFLICT (tenant_id, id) DO UPDATE
			SET status = 'running', error = '', finished_at = NULL, upload = excluded.upload, stalls = 0, lease_until = 'epoch', job_at = now()
			WHERE r.status = 'failed'
			RETURNING `+recordColumns,
			t.ID, id, u.Provider, u.FileName, file.sha256, file.size, file.upload, u.Actor, o,
			checkpoint{Progress: Progress{Phase: Checking, Counts: map[Class]int{}}}))
		if replayed = errors.Is(err, store.ErrNotFound); replayed {
			stored, err = scanRecord(tx.QueryRow(ctx, selectRecord, t.ID, id))
		}
		if r = stored.Reconciliation; err != nil || replayed {
			return err
		}
		tx.Enqueue(jobArgs{TenantID: t.ID, ID: id}, Queue)
		detail := fmt.Sprintf("A report of %s: %d bytes, SHA-256 %s.", u.Provider, file.size, file.sha256)
		return store.Audit(ctx, tx, store.Principal{Tenant: t, Name: u.Actor}, AuditUploaded, detail, id)
	})
	return r, replayed, err
}
