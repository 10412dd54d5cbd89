package console

import (
	"net/http"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/store"
)

const proposalField = `name="proposal_id" value="(\w+)"`

func TestCasePageShowsWhatAnOperatorNeeds(t *testing.T) {
	r := newRig(t)
	a := r.unknown("INV-1", eur(1042))
	for range 3 {
		r.apply(a.ID, attempt.Return{Call: attempt.Call{Step: attempt.Lookup}, Result: answer(attempt.FoundNothing, "")})
	}
	v, path := r.signedIn("kim", store.RoleOperator), "/cases/"+string(a.CaseID)
	page := v.get(path).ok("10.42 EUR", "key-INV-1", string(a.ID), "Last error the connection closed", "Send 1: ambiguous", "2 more like it")
	require.Contains(t, page.body, `value="dismiss" required disabled`)
	require.Contains(t, page.body, `value="resend" required>`)

	v.post(path+"/notes", "text", "Rang the bank").ok("Note added", "Rang the bank kim")
	v.post(path + "/recheck").ok("A recheck was asked for")
	v.post(path+"/proposal", "action", "dismiss", "reason", "long text").is(http.StatusConflict, "cannot be dismissed", "long text")
	v.post(path+"/proposal", "action", "mark_failed", "reason", " ").is(http.StatusUnprocessableEntity, "Reason is required")
	id := v.post(path+"/proposal", "action", "mark_failed", "reason", "not there").ok().find(proposalField)
	v.post(path+"/rejection", "proposal_id", id, "objection", "too hasty").ok("Rejected by kim", "too hasty", "Propose a decision")
}

func TestApprovalAfterNewEvidenceShowsWhatChanged(t *testing.T) {
	r := newRig(t)
	a := r.unknown("INV-1", eur(100))
	kim, sam, path := r.signedIn("kim", store.RoleOperator), r.signedIn("sam", store.RoleOperator), "/cases/"+string(a.CaseID)
	id := kim.post(path+"/proposal", "action", "mark_failed", "reason", "not there").ok().find(proposalField)
	r.apply(a.ID, attempt.Observe{Source: attempt.FromWebhook, Evidence: attempt.Evidence{Finding: attempt.FoundSucceeded}})

	sam.post(path+"/approval", "proposal_id", id).is(http.StatusConflict, "evidence has changed", "Closed by webhook", "Mark failed Void")
	require.Equal(t, attempt.Succeeded, r.status(a.ID))
}

// all ticks every case on a page.
func (r reply) all(pairs ...string) []string {
	for _, box := range regexp.MustCompile(`name="case" value="([^"]+)"`).FindAllStringSubmatch(r.body, -1) {
		pairs = append(pairs, "case", box[1])
	}
	return pairs
}

func TestBulkApprovalAppliesOnlyProposalsThatWereShown(t *testing.T) {
	r := newRig(t)
	kept, changed := r.unknown("INV-1", eur(100)), r.unknown("INV-2", eur(100))
	kim, sam := r.signedIn("kim", store.RoleOperator), r.signedIn("sam", store.RoleOperator)
	kim.post("/cases/rechecks").is(http.StatusUnprocessableEntity, "No case was selected")
	kim.post("/cases/rechecks", kim.get("/cases").all()...).ok("2 of 2 cases")
	kim.post("/cases/proposals", kim.get("/cases").all("action", "mark_failed", "reason", "outage")...).ok("Proposed for 2 of 2")
	kim.post("/cases/approvals", kim.get("/cases").all()...).ok("Approved 0 of 2", "Another operator must approve")

	late := r.unknown("INV-3", eur(100))
	seen := sam.get("/cases").ok("Mark failed , proposed by kim: outage").all()
	kim.post("/cases/"+string(changed.CaseID)+"/proposal", "action", "mark_succeeded", "reason", "found it").ok()
	sam.post("/cases/approvals", seen...).ok("Approved 1 of 3", "superseded by kim", "no proposal to approve")
	require.Equal(t, attempt.Failed, r.status(kept.ID))
	require.Equal(t, attempt.Unknown, r.status(changed.ID))
	require.Equal(t, attempt.Unknown, r.status(late.ID))
}

func TestRecoveryCaseCanOnlyBeDismissed(t *testing.T) {
	r := newRig(t)
	require.NoError(t, store.Recover(t.Context(), r.store.Pool))
	kim, sam := r.signedIn("kim", store.RoleOperator), r.signedIn("sam", store.RoleOperator)
	path := kim.get("/cases").ok("Database restored").find(`href="/console(/cases/\w+)"`)
	require.NotContains(t, kim.get(path).ok("ends recovery mode", "Dismiss").body, "mark_failed")
	id := kim.post(path+"/proposal", "action", "dismiss", "reason", "gap reconciled").ok().find(proposalField)
	sam.post(path+"/approval", "proposal_id", id).ok("Closed by kim, approved by sam")
}

func TestEveryKindOfCaseHasAdviceHereAndInTheGuide(t *testing.T) {
	source, err := os.ReadFile("../attempt/record.go")
	require.NoError(t, err)
	manual, err := os.ReadFile("../../docs/operators.md")
	require.NoError(t, err)
	kinds := regexp.MustCompile(`CaseKind = "(\w+)"`).FindAllStringSubmatch(string(source), -1)
	require.Len(t, guides, len(kinds))
	for _, kind := range kinds {
		require.NotEmpty(t, guideTo(attempt.CaseKind(kind[1])).Advice)
		require.Contains(t, string(manual), "| `"+kind[1]+"` |")
	}
}
