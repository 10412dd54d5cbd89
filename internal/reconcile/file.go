package reconcile

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5/pgtype"

	"payonce/internal/store"
)

type storedFile struct {
	upload pgtype.UUID
	sha256 string
	size   int64
}

// storeFile commits chunk by chunk, so that a slow client holds no connection.
func (s *Service) storeFile(ctx context.Context, t *store.Tenant, file *storedFile, body io.Reader) error {
	hash := sha256.New()
	var chunk bytes.Buffer
	for n := 0; ; n++ {
		chunk.Reset()
		size, err := io.CopyN(&chunk, body, chunkBytes)
		file.size += size
		switch {
		case file.size > s.maxBytes:
			return ErrTooLarge
		case err != nil && !errors.Is(err, io.EOF):
			return fmt.Errorf("%w: %w", &InputError{"body", "the upload broke off; nothing of it was used"}, err)
		case file.size == 0:
			return &InputError{"body", "the report is empty"}
		case size == 0:
			file.sha256 = hex.EncodeToString(hash.Sum(nil))
			return nil
		}
		hash.Write(chunk.Bytes())
		_, err = s.store.Pool.Exec(ctx, "INSERT INTO report_chunks (tenant_id, upload, n, data) VALUES ($1, $2, $3, $4)", t.ID, file.upload, n, chunk.Bytes())
		if err != nil {
			return fmt.Errorf("store the report: %w", err)
		}
	}
}

func (j *job) file(ctx context.Context) io.Reader {
	return &fileReader{left: j.SizeBytes, fetch: func(n int) (data []byte, err error) {
		err = j.store.Pool.QueryRow(ctx, "SELECT data FROM report_chunks WHERE tenant_id = $1 AND upload = $2 AND n = $3", j.tenant.ID, j.upload, n).Scan(&data)
		return data, err
	}}
}

// fileReader reads a stored file back, one chunk at a time.
type fileReader struct {
	fetch func(n int) ([]byte, error)
	next  int
	left  int64
	chunk []byte
}

func (f *fileReader) Read(p []byte) (n int, err error) {
	if f.left == 0 {
		return 0, io.EOF
	}
	if len(f.chunk) == 0 {
		if f.chunk, err = f.fetch(f.next); err != nil {
			return 0, fmt.Errorf("read the stored report: %w", err)
		}
		f.next++
	}
	n = copy(p, f.chunk)
	f.chunk, f.left = f.chunk[n:], f.left-int64(n)
	return n, nil
}
