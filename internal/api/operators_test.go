package api_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"payonce/internal/api/wire"
)

// stuck makes an unknown attempt, and returns its case.
func (r *rig) stuck(reference string) wire.Case {
	a := r.pay(reference, "pm_stuck")
	var cases []wire.Case
	r.until(func() bool {
		cases = all[wire.Case](r.viewer, "/cases?status=open&kind=unknown&attempt_id="+a.ID)
		return len(cases) > 0
	})
	return cases[0]
}

func TestOneOperatorProposesAndAnotherApproves(t *testing.T) {
	r := start(t)
	c := r.stuck("INV-1")
	at := "POST /cases/" + c.ID
	require.Equal(t, "INV-1", c.Attempt.Reference)
	propose := func() string {
		return `{"proposal_id": "` + expect[wire.CaseResult](r.first.do(at+"/proposal", `{"action": "mark_succeeded", "reason": "On the statement."}`), 200).ProposalID + `"}`
	}
	require.Equal(t, []string{"/reason"}, pointers(r.first.do(at+"/proposal", `{"action": "mark_failed", "reason": " "}`).problem(422, "invalid_request")))
	require.Equal(t, []string{"/action"}, pointers(r.first.do(at+"/proposal", `{"action": "pay", "reason": "x"}`).problem(422, "invalid_request")))
	r.first.do(at+"/proposal", `{"action": "dismiss", "reason": "x"}`).problem(409, "action_not_allowed")
	expect[wire.Case](r.first.do(at+"/recheck", ""), 202)
	require.Equal(t, "<b>Called</b>", expect[wire.Case](r.first.do(at+"/notes", `{"text": "<b>Called</b>"}`), 200).Notes[0].Text)

	rejected := propose()
	require.Equal(t, wire.ProposalStatusRejected, expect[wire.Case](r.second.do(at+"/rejection", rejected), 200).Proposals[0].Status)
	r.second.do(at+"/approval", rejected).problem(409, "proposal_closed")

	proposal := propose()
	require.Equal(t, "first", all[wire.Case](r.viewer, "/cases?proposed=true")[0].Proposal.ProposedBy)
	r.first.do(at+"/approval", proposal).problem(403, "same_operator")
	closed := expect[wire.Case](r.second.do(at+"/approval", proposal), 200)
	require.Equal(t, wire.CaseStatusClosed, closed.Status)
	require.Equal(t, wire.ReasonOperator, closed.Attempt.Reason)
	require.NotEmpty(t, closed.History)

	events := expect[wire.EventList](r.client.do("GET /events", ""), 200).Data
	require.Equal(t, wire.EventTypePaymentAttemptSucceeded, events[len(events)-1].Type)
	var log []string
	for _, entry := range all[wire.AuditEntry](r.viewer, "/audit-log?limit=2&subject="+c.ID) {
		log = append(log, entry.Actor+" "+entry.Action)
	}
	require.Equal(t, []string{"second approved", "first proposed", "second rejected", "first proposed", "first noted", "first rechecked"}, log)
}

func TestBulkWorkAnswersEachCase(t *testing.T) {
	r := start(t)
	a, b := r.stuck("INV-1"), r.stuck("INV-2")
	ids := fmt.Sprintf(`"case_ids": [%q, %q, "case_none"]`, a.ID, b.ID)
	codes := func(res response) (codes []string) {
		for _, result := range expect[wire.CaseResults](res, 200).Items {
			codes = append(codes, result.Problem.Code)
		}
		return codes
	}
	require.Equal(t, []string{"", "", "not_found"}, codes(r.first.do("POST /bulk/rechecks", "{"+ids+"}")))
	require.Equal(t, []string{"/case_ids/0"}, pointers(r.first.do("POST /bulk/rechecks", `{"case_ids": [null]}`).problem(422, "invalid_request")))
	require.Equal(t, []string{"/items/0/proposal_id", "/items/1"}, pointers(r.second.do("POST /bulk/approvals", `{"items": [{"case_id": "x"}, 1]}`).problem(422, "invalid_request")))

	proposed := expect[wire.CaseResults](r.first.do("POST /bulk/proposals", "{"+ids+`, "action": "mark_succeeded", "reason": "On the statement."}`), 200).Items
	require.NoError(t, r.sandbox.Deliver(t.Context(), b.AttemptID))
	approvals := fmt.Sprintf(`{"items": [{"case_id": %q, "proposal_id": %q}, {"case_id": %q, "proposal_id": %q}]}`, a.ID, proposed[0].ProposalID, b.ID, proposed[1].ProposalID)
	require.Equal(t, []string{"", "evidence_changed"}, codes(r.second.do("POST /bulk/approvals", approvals)))
	require.Equal(t, wire.SourceOperator, r.outcome(a.AttemptID).ResolvedBy)
	require.Equal(t, wire.SourceWebhook, r.outcome(b.AttemptID).ResolvedBy)
}

func TestPauseAndResumeAreShownAndAudited(t *testing.T) {
	r := start(t)
	r.first.do("POST /providers/other/pause", "").problem(404, "not_found")
	require.True(t, expect[wire.Provider](r.first.do("POST /providers/bank/pause", `{"reason": "Maintenance"}`), 200).Paused)
	require.Equal(t, []wire.Provider{{Name: "bank", Type: "http", Default: true, Paused: true}}, all[wire.Provider](r.client, "/providers?"))
	require.False(t, expect[wire.Provider](r.second.do("POST /providers/bank/resume", ""), 200).Paused)
	require.Equal(t, "Maintenance", all[wire.AuditEntry](r.viewer, "/audit-log?action=paused")[0].Detail)
	require.Equal(t, wire.StatusSucceeded, r.pay("INV-1", "pm_1").Status)
}

func TestANotificationIsTheFeedsEventAndCanBeDeliveredAgain(t *testing.T) {
	r := start(t)
	paid := r.pay("INV-1", "pm_decline")
	body := <-r.notified
	require.Contains(t, r.client.do("GET /events", "").body, body)

	delivered := func() (list []wire.Delivery) {
		r.until(func() bool {
			list = all[wire.Delivery](r.viewer, "/deliveries?endpoint=erp&status=delivered")
			return len(list) == 1
		})
		return list
	}
	d := delivered()[0]
	require.Equal(t, paid.ID, d.AttemptID)
	expect[wire.Redelivery](r.first.do("POST /deliveries/"+d.ID+"/redelivery", ""), 202)
	require.Equal(t, body, <-r.notified)

	delivered()
	r.first.do("POST /redeliveries", `{"since": "2001-01-01T00:00:00Z", "endpoint": "other"}`).problem(422, "invalid_request")
	require.EqualValues(t, 1, expect[wire.Redelivery](r.first.do("POST /redeliveries", `{"since": "2001-01-01T00:00:00Z"}`), 202).Queued)
	require.Equal(t, body, <-r.notified)
}

func TestAnUploadedReportResolvesAnUnknownAttempt(t *testing.T) {
	r := start(t)
	a := r.pay("INV-1", "pm_stuck")
	file := "key,id,status,amount,currency\n" + a.ID + ",ch_1,succeeded,120.00,EUR\nother,ch_2,succeeded,5.00,EUR\n"
	const upload = "POST /reconciliations?provider=bank&file_name=march.csv"
	r.first.do("POST /reconciliations", file).problem(400, "invalid_parameter")
	r.first.do("POST /reconciliations?provider=other", file).problem(400, "invalid_parameter")
	r.first.do(upload+"&from=2030-03-01", file).problem(400, "invalid_parameter")
	r.first.do(upload, file, "Content-Type: multipart/form-data; boundary=x").problem(415, "unsupported_media_type")
	r.first.do(upload, "").problem(422, "invalid_request")

	res := r.first.do(upload, file, "Content-Type: text/csv", chunked)
	report := expect[wire.Reconciliation](res, 202)
	r.until(func() bool {
		report = expect[wire.Reconciliation](r.viewer.do("GET "+res.header.Get("Location"), ""), 200)
		return report.Status != wire.ReconciliationStatusRunning
	})
	require.Equal(t, wire.ReconciliationStatusDone, report.Status, report.Error)
	require.Equal(t, wire.Progress{RowsDone: 2, RowsTotal: 2}, report.Progress)
	require.Equal(t, []int{1, 1, 1}, []int{report.Resolved, report.Counts["matched"], report.Counts["provider_only"]})
	require.Equal(t, wire.SourceReport, r.outcome(a.ID).ResolvedBy)
	require.Equal(t, report.Findings, all[wire.Finding](r.viewer, "/reconciliations/"+report.ID+"/findings?limit=1"))
	require.Equal(t, "120.00", all[wire.Finding](r.viewer, "/reconciliations/"+report.ID+"/findings?class=matched")[0].Amount)
	require.Equal(t, "march.csv", all[wire.Reconciliation](r.viewer, "/reconciliations?")[0].FileName)
	r.outsideOperator.do("GET /reconciliations/"+report.ID, "").problem(404, "not_found")
	r.outsideOperator.do("GET /reconciliations/"+report.ID+"/findings", "").problem(404, "not_found")
}
