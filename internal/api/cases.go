package api

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"payonce/internal/api/wire"
	"payonce/internal/attempt"
	"payonce/internal/store"
)

func (s *server) ListCases(c echo.Context, params wire.ListCasesParams) error {
	k := callOf(c)
	page, err := s.Store.ListCases(k.ctx, k.Tenant, store.CaseFilter{
		Status: store.CaseStatus(params.Status), Kind: attempt.CaseKind(params.Kind),
		Provider: params.Provider, AttemptID: attempt.ID(params.AttemptID), Proposed: params.Proposed,
	}, store.Paging{Cursor: params.Cursor, Limit: params.Limit})
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, &wire.CaseList{Data: each(page.Items, fromCase), NextCursor: page.Next, HasMore: page.More})
}

func (s *server) GetCase(c echo.Context, id string) error { return s.sendCase(c, http.StatusOK, id) }

func (s *server) Propose(c echo.Context, id string) error {
	f, err := readValid(c, "ProposalRequest")
	if err != nil {
		return err
	}
	k := callOf(c)
	proposalID, err := s.Store.Propose(k.ctx, k.Principal, attempt.CaseID(id), attempt.Action(f.text("action")), f.text("reason"))
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, &wire.CaseResult{CaseID: id, ProposalID: proposalID})
}

func (s *server) Approve(c echo.Context, id string) error {
	return s.workCase(c, id, "ApprovalRequest", func(k *call, f *fields) error {
		return s.Store.Approve(k.ctx, k.Principal, attempt.CaseID(id), f.text("proposal_id"))
	})
}

func (s *server) Reject(c echo.Context, id string) error {
	return s.workCase(c, id, "RejectionRequest", func(k *call, f *fields) error {
		return s.Store.Reject(k.ctx, k.Principal, attempt.CaseID(id), f.text("proposal_id"), f.text("reason"))
	})
}

func (s *server) AddNote(c echo.Context, id string) error {
	return s.workCase(c, id, "NoteRequest", func(k *call, f *fields) error {
		return s.Store.AddNote(k.ctx, k.Principal, attempt.CaseID(id), f.text("text"))
	})
}

func (s *server) Recheck(c echo.Context, id string) error {
	k := callOf(c)
	if err := s.Store.Recheck(k.ctx, k.Principal, attempt.CaseID(id)); err != nil {
		return err
	}
	return s.sendCase(c, http.StatusAccepted, id)
}

func (s *server) workCase(c echo.Context, id, schema string, work func(*call, *fields) error) error {
	f, err := readValid(c, schema)
	if err != nil {
		return err
	}
	if err := work(callOf(c), f); err != nil {
		return err
	}
	return s.sendCase(c, http.StatusOK, id)
}

func (s *server) sendCase(c echo.Context, status int, id string) error {
	k := callOf(c)
	detail, err := s.Store.GetCase(k.ctx, k.Tenant, attempt.CaseID(id))
	if err != nil {
		return err
	}
	out := fromCase(&detail.Case)
	out.Proposals = each(detail.Proposals, fromProposal)
	out.Notes = each(detail.Notes, func(n *store.AuditEntry) wire.Note { return wire.Note{At: n.At.UTC(), Actor: n.Actor, Text: n.Detail} })
	if detail.Attempt != nil {
		entries, err := s.Store.History(k.ctx, k.Tenant, detail.AttemptID, 0, store.MaxPageSize)
		if err != nil {
			return err
		}
		out.History = each(entries, wire.FromEntry)
	}
	return reply(c, status, &out)
}

func (s *server) ListAudit(c echo.Context, params wire.ListAuditParams) error {
	k := callOf(c)
	page, err := s.Store.AuditLog(k.ctx, k.Tenant, store.AuditFilter{Subject: params.Subject, Action: store.AuditAction(params.Action)},
		store.Paging{Cursor: params.Cursor, Limit: params.Limit})
	if err != nil {
		return err
	}
	data := each(page.Items, func(e *store.AuditEntry) wire.AuditEntry {
		return wire.AuditEntry{Number: e.No, At: e.At.UTC(), Actor: e.Actor, Action: string(e.Action), Subject: e.Subject, Detail: e.Detail}
	})
	return reply(c, http.StatusOK, &wire.AuditList{Data: data, NextCursor: page.Next, HasMore: page.More})
}

func fromCase(c *store.Case) wire.Case {
	out := wire.Case{
		ID: string(c.ID), Kind: string(c.Kind), Status: wire.CaseStatus(c.Status), Summary: c.Summary,
		Provider: c.Provider, AttemptID: string(c.AttemptID),
		OpenedAt: c.OpenedAt.UTC(), ClosedAt: utc(c.ClosedAt), ClosedBy: c.ClosedBy, Resolution: c.Resolution,
	}
	if c.Attempt != nil {
		out.Attempt = wire.FromAttempt(c.Attempt)
	}
	if c.Proposal != nil {
		out.Proposal = fromProposal(c.Proposal)
	}
	return out
}

func fromProposal(p *store.Proposal) wire.Proposal {
	return wire.Proposal{
		ID: p.ID, Action: wire.Action(p.Action), Reason: p.Reason, Status: wire.ProposalStatus(p.Status),
		ProposedBy: p.ProposedBy, ProposedAt: p.ProposedAt.UTC(),
		DecidedBy: p.DecidedBy, DecidedAt: utc(p.DecidedAt), DecisionReason: p.DecisionReason,
	}
}
