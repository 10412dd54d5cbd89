package store

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"payonce/internal/attempt"
)

// CaseStatus tells the queue from the archive.
type CaseStatus string

// The statuses of a case.
const (
	CaseOpen   CaseStatus = "open"
	CaseClosed CaseStatus = "closed"
)

// Case is something that needs a person.
type Case struct {
	ID         attempt.CaseID
	Kind       attempt.CaseKind
	Status     CaseStatus
	AttemptID  attempt.ID // empty where there is none
	Provider   string
	Summary    string
	OpenedAt   time.Time
	ClosedAt   *time.Time
	ClosedBy   string
	Resolution string

	Attempt  *attempt.Attempt `db:"-"` // as it is now
	Proposal *Proposal        `db:"-"` // the one that awaits approval, if any
}

// CaseDetail is a case with what operators have done about it, oldest first.
// Store.History has its attempt's sends and evidence.
type CaseDetail struct {
	Case
	Proposals []Proposal   // the latest MaxPageSize
	Notes     []AuditEntry // likewise; Detail is the text
}

// CaseFilter narrows a list of cases. Zero fields match everything.
type CaseFilter struct {
	Status    CaseStatus
	Kind      attempt.CaseKind
	Provider  string
	AttemptID attempt.ID
	Proposed  bool // only cases with a proposal that awaits approval
}

const selectCases = `SELECT c.id, c.kind, CASE WHEN c.closed_at IS NULL THEN 'open' ELSE 'closed' END, coalesce(c.attempt_id, ''),
	c.provider, c.summary, c.opened_at, c.closed_at, coalesce(c.closed_by, ''), coalesce(c.resolution, '') FROM cases c`

// ListCases lists cases, each with its attempt and open proposal.
func (s *Store) ListCases(ctx context.Context, t *Tenant, f CaseFilter, p Paging) (Page[Case], error) {
	after, err := p.after()
	if err != nil {
		return Page[Case]{}, err
	}
	var where conditions
	where.add("c.tenant_id = ?", t.ID)
	switch f.Status {
	case "":
	case CaseOpen:
		where.add("c.closed_at IS NULL")
	case CaseClosed:
		where.add("c.closed_at IS NOT NULL")
	default:
		return Page[Case]{}, invalid("status", "must be open or closed")
	}
	where.equal("c.kind", string(f.Kind))
	where.equal("c.provider", f.Provider)
	where.equal("c.attempt_id", string(f.AttemptID))
	if f.Proposed {
		where.add("c.closed_at IS NULL AND (SELECT true FROM proposals p " + attemptOfCase +
			" WHERE p.tenant_id = c.tenant_id AND p.case_id = c.id AND " + proposalStands + ")")
	}
	if after != nil {
		where.add("(c.opened_at, c.id) < (?, ?)", after.time(), after.tie)
	}
	rows, err := collect(ctx, s.Pool, pgx.RowToStructByPos[Case],
		selectCases+where.sql()+" ORDER BY c.opened_at DESC, c.id DESC"+p.limitSQL(), where.queryArgs()...)
	if err != nil {
		return Page[Case]{}, err
	}
	page := pageOf(rows, p, func(c *Case) position { return position{c.OpenedAt.UnixMicro(), string(c.ID)} })
	return page, s.completeCases(ctx, t, page.Items)
}

// GetCase reads one case.
func (s *Store) GetCase(ctx context.Context, t *Tenant, id attempt.CaseID) (CaseDetail, error) {
	if !Storable(string(id)) {
		return CaseDetail{}, ErrNotFound
	}
	found, err := one(ctx, s.Pool, pgx.RowToStructByPos[Case], selectCases+" WHERE c.tenant_id = $1 AND c.id = $2", t.ID, id)
	if err != nil {
		return CaseDetail{}, err
	}
	cases := []Case{found}
	if err := s.completeCases(ctx, t, cases); err != nil {
		return CaseDetail{}, err
	}
	proposals, err := collect(ctx, s.Pool, pgx.RowToStructByPos[Proposal],
		selectProposals+" WHERE p.tenant_id = $1 AND p.case_id = $2 ORDER BY p.proposed_at DESC LIMIT $3", Replan, t.ID, id, MaxPageSize)
	if err != nil {
		return CaseDetail{}, err
	}
	notes, err := s.AuditLog(ctx, t, AuditFilter{Subject: string(id), Action: AuditNoted}, Paging{Limit: MaxPageSize})
	slices.Reverse(proposals)
	slices.Reverse(notes.Items)
	return CaseDetail{Case: cases[0], Proposals: proposals, Notes: notes.Items}, err
}

func (s *Store) completeCases(ctx context.Context, t *Tenant, cases []Case) error {
	if len(cases) == 0 {
		return nil
	}
	caseIDs, attemptIDs := make([]string, len(cases)), make([]string, len(cases))
	for i := range cases {
		caseIDs[i], attemptIDs[i] = string(cases[i].ID), string(cases[i].AttemptID)
	}
	rows, err := s.QueryAttempts(ctx, " WHERE a.tenant_id = $1 AND a.id = ANY ($2)", Replan, t.ID, attemptIDs)
	if err != nil {
		return err
	}
	attempts := make(map[attempt.ID]*attempt.Attempt, len(rows))
	for i := range rows {
		attempts[rows[i].ID] = &rows[i].Attempt
	}
	standing, err := collect(ctx, s.Pool, pgx.RowToAddrOfStructByPos[Proposal],
		selectProposals+" WHERE p.tenant_id = $1 AND p.case_id = ANY ($2) AND "+proposalStands, Replan, t.ID, caseIDs)
	if err != nil {
		return err
	}
	proposals := make(map[attempt.CaseID]*Proposal, len(standing))
	for _, p := range standing {
		proposals[p.CaseID] = p
	}
	for i := range cases {
		cases[i].Attempt, cases[i].Proposal = attempts[cases[i].AttemptID], proposals[cases[i].ID]
	}
	return nil
}
