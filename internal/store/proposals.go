package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"payonce/internal/attempt"
)

// ProposalStatus is what became of a proposal.
type ProposalStatus string

// The statuses of a proposal.
const (
	ProposalOpen       ProposalStatus = "open"
	ProposalApproved   ProposalStatus = "approved"
	ProposalRejected   ProposalStatus = "rejected"
	ProposalSuperseded ProposalStatus = "superseded" // by a later one on its case
	ProposalVoid       ProposalStatus = "void"       // by a send, new evidence or the closing of its case
)

// Proposal is one operator's wish, which takes effect when another approves it.
type Proposal struct {
	ID             string
	CaseID         attempt.CaseID
	Action         attempt.Action
	Reason         string
	Status         ProposalStatus
	ProposedBy     string
	ProposedAt     time.Time
	DecidedBy      string
	DecidedAt      *time.Time
	DecisionReason string // of a rejection, if one was given
}

// Approval names a proposal to approve.
type Approval struct {
	CaseID     attempt.CaseID
	ProposalID string
}

// Void is never stored, so the write path need know nothing of proposals.
const (
	proposalStands  = "p.status = 'open' AND c.closed_at IS NULL AND p.basis = coalesce(a.basis, 0)"
	selectProposals = `SELECT p.id, p.case_id, p.action, p.reason,
		CASE WHEN p.status <> 'open' OR ` + proposalStands + ` THEN p.status ELSE 'void' END,
		p.proposed_by, p.proposed_at, p.decided_by, p.decided_at, p.decision_reason FROM proposals p
		CROSS JOIN LATERAL (SELECT * FROM cases WHERE tenant_id = p.tenant_id AND id = p.case_id OFFSET 0) c ` + attemptOfCase
)

// Propose records a proposal that the rules would allow now, in place of any open one, and returns its id.
func (s *Store) Propose(ctx context.Context, by Principal, id attempt.CaseID, action attempt.Action, reason string) (string, error) {
	results, err := s.ProposeAll(ctx, by, []attempt.CaseID{id}, action, reason)
	if err != nil {
		return "", err
	}
	return results[0].ProposalID, results[0].Err
}

// ProposeAll is Propose for up to MaxBulk cases.
func (s *Store) ProposeAll(ctx context.Context, by Principal, ids []attempt.CaseID, action attempt.Action, reason string) ([]CaseResult, error) {
	switch action {
	case attempt.MarkSucceeded, attempt.MarkFailed, attempt.Resend, attempt.Dismiss:
	default:
		return nil, invalid("action", "must be mark_succeeded, mark_failed, resend or dismiss")
	}
	if err := checkText("reason", reason, MaxNoteLength); err != nil {
		return nil, err
	}
	return s.workCases(ctx, by, ids, func(tx *Tx, _ int, c lockedCase) (CaseResult, error) {
		switch {
		case c.Closed:
			return refusedCase(CodeCaseClosed, "this case is closed"), nil
		case c.AttemptID == "" && action != attempt.Dismiss:
			return refusedCase(attempt.CodeActionNotAllowed, "this case has no attempt, so it can only be dismissed"), nil
		case c.AttemptID != "":
			verdict := attempt.Verdict{Action: action, Case: c.ID, Basis: c.Basis, Actor: by.Name, Reason: reason}
			_, err := tx.Try(ctx, Change{ID: c.AttemptID, Input: verdict})
			if _, refused := errors.AsType[*attempt.Refusal](err); refused {
				return CaseResult{Err: err}, nil
			} else if err != nil {
				return CaseResult{}, err
			}
		}
		id := randomID("prop_")
		var batch pgx.Batch
		batch.Queue(`UPDATE proposals SET status = 'superseded', decided_by = $3, decided_at = $4
			WHERE tenant_id = $1 AND case_id = $2 AND status = 'open'`, by.Tenant.ID, c.ID, by.Name, tx.Now)
		batch.Queue(`INSERT INTO proposals (tenant_id, id, case_id, action, reason, basis, proposed_by, proposed_at)
			VALUES ($1, $2, $3, $4, $5, $6, $7, clock_timestamp())`, by.Tenant.ID, id, c.ID, action, reason, c.Basis, by.Name)
		if err := tx.SendBatch(ctx, &batch).Close(); err != nil {
			return CaseResult{}, err
		}
		return CaseResult{ProposalID: id}, Audit(ctx, tx, by, AuditProposed, fmt.Sprintf("%s (%s): %s", action, id, reason), string(c.ID))
	})
}

// Approve carries out another operator's proposal. A repeat by the same approver changes nothing.
func (s *Store) Approve(ctx context.Context, by Principal, id attempt.CaseID, proposalID string) error {
	return soleError(s.ApproveAll(ctx, by, []Approval{{id, proposalID}}))
}

// ApproveAll is Approve for up to MaxBulk cases.
func (s *Store) ApproveAll(ctx context.Context, by Principal, approvals []Approval) ([]CaseResult, error) {
	return s.decideAll(ctx, by, approvals, ProposalApproved, func(tx *Tx, c lockedCase, p *Proposal) (CaseResult, error) {
		if strings.EqualFold(p.ProposedBy, by.Name) {
			return refusedCase(CodeFourEyes, "another operator must approve what you proposed"), nil
		}
		verdict := attempt.Verdict{Action: p.Action, Case: c.ID, Basis: c.Basis, Actor: p.ProposedBy + ", approved by " + by.Name, Reason: p.Reason}
		var result CaseResult
		var err error
		if c.AttemptID != "" {
			result, err = applyToCase(ctx, tx, c, verdict)
		} else {
			_, err = tx.Exec(ctx, "UPDATE cases SET closed_at = $3, closed_by = $4, resolution = $5 WHERE tenant_id = $1 AND id = $2",
				by.Tenant.ID, c.ID, tx.Now, verdict.Actor, "dismissed: "+p.Reason)
		}
		if err != nil || result.Err != nil {
			return result, err
		}
		return result, p.decide(ctx, tx, by, ProposalApproved, "")
	})
}

// Reject ends a proposal, which may be the operator's own. The reason is optional.
func (s *Store) Reject(ctx context.Context, by Principal, id attempt.CaseID, proposalID, reason string) error {
	if err := checkOptionalReason(reason); err != nil {
		return err
	}
	return soleError(s.decideAll(ctx, by, []Approval{{id, proposalID}}, ProposalRejected, func(tx *Tx, _ lockedCase, p *Proposal) (CaseResult, error) {
		return CaseResult{}, p.decide(ctx, tx, by, ProposalRejected, reason)
	}))
}

// decideAll calls decide for each proposal that still stands.
func (s *Store) decideAll(ctx context.Context, by Principal, named []Approval, goal ProposalStatus, decide func(*Tx, lockedCase, *Proposal) (CaseResult, error)) ([]CaseResult, error) {
	ids := make([]attempt.CaseID, len(named))
	for i := range named {
		ids[i] = named[i].CaseID
	}
	results, err := s.workCases(ctx, by, ids, func(tx *Tx, i int, c lockedCase) (CaseResult, error) {
		if !Storable(named[i].ProposalID) {
			return CaseResult{Err: ErrNotFound}, nil
		}
		p, err := one(ctx, tx, pgx.RowToAddrOfStructByPos[Proposal],
			selectProposals+" WHERE p.tenant_id = $1 AND p.case_id = $2 AND p.id = $3", Replan, by.Tenant.ID, c.ID, named[i].ProposalID)
		switch {
		case errors.Is(err, ErrNotFound):
			return CaseResult{Err: err}, nil
		case err != nil:
			return CaseResult{}, err
		case p.Status == ProposalOpen:
			return decide(tx, c, p)
		case p.Status == goal && p.DecidedBy == by.Name:
			return CaseResult{}, nil
		case p.Status == ProposalVoid:
			return refusedCase(attempt.CodeEvidenceChanged, "the evidence has changed since this was proposed; look at the case again"), nil
		}
		return refusedCase(CodeProposalClosed, fmt.Sprintf("this proposal was %s by %s", p.Status, p.DecidedBy)), nil
	})
	for i := range results {
		results[i].ProposalID = named[i].ProposalID
	}
	return results, err
}

func (p *Proposal) decide(ctx context.Context, tx *Tx, by Principal, status ProposalStatus, reason string) error {
	_, err := tx.Exec(ctx, "UPDATE proposals SET status = $3, decided_by = $4, decided_at = $5, decision_reason = $6 WHERE tenant_id = $1 AND id = $2",
		by.Tenant.ID, p.ID, status, by.Name, tx.Now, reason)
	if err != nil {
		return err
	}
	action, detail := AuditApproved, fmt.Sprintf("%s (%s), proposed by %s", p.Action, p.ID, p.ProposedBy)
	if status == ProposalRejected {
		action = AuditRejected
	}
	if reason != "" {
		detail += ": " + reason
	}
	return Audit(ctx, tx, by, action, detail, string(p.CaseID))
}
