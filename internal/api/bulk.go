package api

import (
	"fmt"
	"net/http"

	"github.com/labstack/echo/v4"

	"payonce/internal/api/wire"
	"payonce/internal/attempt"
	"payonce/internal/store"
)

func (s *server) RecheckAll(c echo.Context) error {
	return workCases(c, "BulkRecheckRequest", func(k *call, f *fields) ([]store.CaseResult, error) {
		return s.Store.RecheckAll(k.ctx, k.Principal, f.caseIDs())
	})
}

func (s *server) ProposeAll(c echo.Context) error {
	return workCases(c, "BulkProposalRequest", func(k *call, f *fields) ([]store.CaseResult, error) {
		return s.Store.ProposeAll(k.ctx, k.Principal, f.caseIDs(), attempt.Action(f.text("action")), f.text("reason"))
	})
}

func (s *server) ApproveAll(c echo.Context) error {
	return workCases(c, "BulkApprovalRequest", func(k *call, f *fields) ([]store.CaseResult, error) {
		approvals := make([]store.Approval, len(f.items))
		for i, raw := range f.items {
			item, err := parseFields(raw, schemas()["BulkApproval"])
			if err != nil {
				f.fail(fmt.Sprintf("items/%d", i), "must be a JSON object")
				continue
			}
			for _, x := range item.faults {
				f.fail(fmt.Sprintf("items/%d/%s", i, x.field), x.detail)
			}
			approvals[i] = store.Approval{CaseID: attempt.CaseID(item.text("case_id")), ProposalID: item.text("proposal_id")}
		}
		if err := f.err(); err != nil {
			return nil, err
		}
		return s.Store.ApproveAll(k.ctx, k.Principal, approvals)
	})
}

func (f *fields) caseIDs() []attempt.CaseID {
	values, _ := f.values["case_ids"].([]any)
	return each(values, func(id *any) attempt.CaseID { return attempt.CaseID(fmt.Sprint(*id)) })
}

func workCases(c echo.Context, schema string, work func(*call, *fields) ([]store.CaseResult, error)) error {
	f, err := readValid(c, schema)
	if err != nil {
		return err
	}
	results, err := work(callOf(c), f)
	if err != nil {
		return err
	}
	out := wire.CaseResults{Items: make([]wire.CaseResult, len(results))}
	for i, result := range results {
		out.Items[i] = wire.CaseResult{CaseID: string(result.CaseID), ProposalID: result.ProposalID}
		if result.Err != nil {
			p := problemOf(result.Err)
			if p == nil {
				return result.Err
			}
			out.Items[i].Problem = p.Problem
		}
	}
	return reply(c, http.StatusOK, &out)
}
