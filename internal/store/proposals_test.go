package store_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"payonce/internal/attempt"
	"payonce/internal/store"
)

func (d *desk) propose(id attempt.CaseID, action attempt.Action) string {
	d.t.Helper()
	proposal, err := d.Propose(d.t.Context(), d.first, id, action, "the bank's statement")
	require.NoError(d.t, err)
	return proposal
}

func (d *desk) readCase(id attempt.CaseID) store.CaseDetail {
	d.t.Helper()
	c, err := d.GetCase(d.t.Context(), d.acme, id)
	require.NoError(d.t, err)
	return c
}

func TestManualOutcomeNeedsFourEyes(t *testing.T) {
	d, ctx := newDesk(t), t.Context()
	id, caseID := d.doubt("a")
	proposal := d.propose(caseID, attempt.MarkSucceeded)
	require.Equal(t, attempt.Unknown, d.get(id).Status)
	require.Equal(t, proposal, d.readCase(caseID).Proposal.ID)

	sameName := store.Principal{Tenant: d.acme, Name: "FIRST", Role: store.RoleOperator, TokenID: "tok_another"}
	d.refused(store.CodeFourEyes, d.Approve(ctx, sameName, caseID, proposal))
	d.refused(store.CodeForbidden, d.Approve(ctx, d.erp, caseID, proposal))
	require.ErrorIs(t, d.Approve(ctx, d.stranger, caseID, proposal), store.ErrNotFound)
	require.ErrorIs(t, d.Approve(ctx, d.second, caseID, "prop_\x00"), store.ErrNotFound)
	require.NoError(t, d.Approve(ctx, d.second, caseID, proposal))
	require.NoError(t, d.Approve(ctx, d.second, caseID, proposal))

	c := d.readCase(caseID)
	require.Equal(t, attempt.Succeeded, c.Attempt.Status)
	require.Equal(t, attempt.FromOperator, c.Attempt.ResolvedBy)
	require.Equal(t, store.CaseClosed, c.Status)
	require.Equal(t, "first, approved by second", c.ClosedBy)
	require.Nil(t, c.Proposal)
	require.Equal(t, store.ProposalApproved, c.Proposals[0].Status)
	require.Equal(t, []string{"first proposed", "second approved"}, d.audited(string(caseID)))
	_, err := d.Propose(ctx, d.first, caseID, attempt.Dismiss, "again")
	d.refused(store.CodeCaseClosed, err)
}

func TestProposalIsCheckedWhenMade(t *testing.T) {
	d, ctx := newDesk(t), t.Context()
	_, caseID := d.doubt("a", func(r *attempt.Request) { r.Provider = "rare" })
	for _, reason := range []string{"", " \n", "\x00", strings.Repeat("é", store.MaxNoteLength+1)} {
		_, err := d.Propose(ctx, d.first, caseID, attempt.MarkFailed, reason)
		d.refused(store.CodeInvalid, err)
	}
	for action, code := range map[attempt.Action]attempt.Code{
		"refund": store.CodeInvalid, attempt.Dismiss: attempt.CodeActionNotAllowed,
		attempt.Resend: attempt.CodeActionNotAllowed, // this provider does not remember keys
	} {
		_, err := d.Propose(ctx, d.first, caseID, action, "why not")
		d.refused(code, err)
	}
	require.Empty(t, d.readCase(caseID).Proposals)
}

func TestProposalEndsByRejectionReplacementOrEvidence(t *testing.T) {
	d, ctx := newDesk(t), t.Context()
	id, caseID := d.doubt("a")
	rejected := d.propose(caseID, attempt.MarkFailed)
	require.NoError(t, d.Reject(ctx, d.first, caseID, rejected, "wrong statement"))
	replaced := d.propose(caseID, attempt.MarkFailed)
	overtaken := d.propose(caseID, attempt.MarkFailed)
	d.succeed(id)

	d.refused(store.CodeProposalClosed, d.Approve(ctx, d.second, caseID, rejected))
	d.refused(store.CodeProposalClosed, d.Approve(ctx, d.second, caseID, replaced))
	d.refused(attempt.CodeEvidenceChanged, d.Approve(ctx, d.second, caseID, overtaken))
	c := d.readCase(caseID)
	require.Equal(t, []store.ProposalStatus{store.ProposalRejected, store.ProposalSuperseded, store.ProposalVoid},
		[]store.ProposalStatus{c.Proposals[0].Status, c.Proposals[1].Status, c.Proposals[2].Status})
	require.Equal(t, attempt.Confirmed, c.Attempt.Reason)
}

func TestChangedEvidenceVoidsAProposalOnAnOpenCase(t *testing.T) {
	d := newDesk(t)
	id, caseID := d.doubt("a")
	proposal := d.propose(caseID, attempt.MarkFailed)
	other := d.request("a").Amount
	other.Minor++
	d.apply(id, attempt.Observe{Source: attempt.FromWebhook, Evidence: attempt.Evidence{Finding: attempt.FoundSucceeded, ProviderRef: "ch_1", Amount: other}})

	d.refused(attempt.CodeEvidenceChanged, d.Approve(t.Context(), d.second, caseID, proposal))
	c := d.readCase(caseID)
	require.Equal(t, store.CaseOpen, c.Status)
	require.Nil(t, c.Proposal)
}

func TestApprovedResendAllowsASend(t *testing.T) {
	d := newDesk(t)
	id, caseID := d.doubt("a")
	require.NoError(t, d.Approve(t.Context(), d.second, caseID, d.propose(caseID, attempt.Resend)))
	require.Equal(t, 2, d.claim(id).Send)
}

func TestApprovalRacingAWebhookLeavesOneTruthfulOutcome(t *testing.T) {
	d, ctx := newDesk(t), t.Context()
	for i := range 20 {
		id, caseID := d.doubt(strconv.Itoa(i))
		proposal := d.propose(caseID, attempt.MarkFailed)
		success := attempt.Evidence{Finding: attempt.FoundSucceeded, ProviderRef: "ch_" + string(id)}
		var approval error
		var race errgroup.Group
		approve := func() error { approval = d.Approve(ctx, d.second, caseID, proposal); return nil }
		notify := func() error {
			_, err := d.Apply(ctx, d.acme, id, attempt.Observe{Source: attempt.FromWebhook, Evidence: success})
			return err
		}
		for n, racer := range []func() error{approve, notify} {
			race.Go(racer)
			if n == 0 && i == 0 { // so that this order is certain to be covered
				require.NoError(t, race.Wait())
			}
		}
		require.NoError(t, race.Wait())

		want := []attempt.Status{attempt.Pending, attempt.Unknown, attempt.Succeeded}
		if approval == nil {
			// A lookup must confirm what overrules a failure.
			call := d.apply(id, attempt.Claim{Account: "main"}).Call
			d.apply(id, attempt.Return{Call: call, Result: attempt.Result{Class: attempt.Answered, Evidence: success}})
			want = slices.Insert(want, 2, attempt.Failed)
		} else {
			d.refused(attempt.CodeEvidenceChanged, approval)
		}
		require.Equal(t, attempt.Succeeded, d.get(id).Status)
		require.Equal(t, approval == nil, slices.Contains(d.audited(string(caseID)), "second approved"))
		history, err := d.History(ctx, d.acme, id, 0, 100)
		require.NoError(t, err)
		var statuses []attempt.Status
		for n, entry := range history {
			require.Equal(t, n+1, entry.N)
			statuses = append(statuses, entry.Status)
		}
		require.Equal(t, want, slices.Compact(statuses))
	}
}
