package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// AuditAction is what a person did.
type AuditAction string

// The actions that the store records.
const (
	AuditProposed     AuditAction = "proposed"
	AuditApproved     AuditAction = "approved"
	AuditRejected     AuditAction = "rejected"
	AuditNoted        AuditAction = "noted"
	AuditRechecked    AuditAction = "rechecked"
	AuditPaused       AuditAction = "paused"
	AuditResumed      AuditAction = "resumed"
	AuditRedelivered  AuditAction = "redelivered"
	AuditTokenCreated AuditAction = "token_created"
	AuditTokenRevoked AuditAction = "token_revoked"
)

// AuditEntry is one row of the log, which the database keeps append-only.
type AuditEntry struct {
	No      int64
	At      time.Time
	Actor   string
	Action  AuditAction
	Subject string // a case, token or delivery id, or a provider's or endpoint's name
	Detail  string
}

// AuditFilter narrows the log. Empty fields match everything.
type AuditFilter struct {
	Subject string
	Action  AuditAction
}

// Audit records an action on each subject, in the transaction that takes it.
func Audit(ctx context.Context, tx pgx.Tx, by Principal, action AuditAction, detail string, subjects ...string) error {
	_, err := tx.Exec(ctx, `INSERT INTO audit (tenant_id, actor, action, detail, subject)
		SELECT $1::integer, $2::text, $3::text, $4::text, unnest($5::text[])`, by.Tenant.ID, by.Name, action, detail, subjects)
	return err
}

// AuditLog lists what people did.
func (s *Store) AuditLog(ctx context.Context, t *Tenant, f AuditFilter, p Paging) (Page[AuditEntry], error) {
	after, err := p.after()
	if err != nil {
		return Page[AuditEntry]{}, err
	}
	var where conditions
	where.add("tenant_id = ?", t.ID)
	where.equal("subject", f.Subject)
	where.equal("action", string(f.Action))
	if after != nil {
		where.add("no < ?", after.n)
	}
	rows, err := collect(ctx, s.Pool, pgx.RowToStructByPos[AuditEntry],
		"SELECT no, at, actor, action, subject, detail FROM audit"+where.sql()+" ORDER BY no DESC"+p.limitSQL(), where.queryArgs()...)
	return pageOf(rows, p, func(e *AuditEntry) position { return position{n: e.No} }), err
}
