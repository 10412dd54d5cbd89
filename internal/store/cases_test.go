package store_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/provider"
	"payonce/internal/store"
)

func (d *desk) caseIDs(f store.CaseFilter) []attempt.CaseID {
	d.t.Helper()
	var ids []attempt.CaseID
	for _, c := range walk(d.t, func(p store.Paging) (store.Page[store.Case], error) { return d.ListCases(d.t.Context(), d.acme, f, p) }) {
		ids = append(ids, c.ID)
	}
	return ids
}

func TestBulkWorkAnswersForEachCase(t *testing.T) {
	d, ctx := newDesk(t), t.Context()
	_, a := d.doubt("a")
	overtaken, b := d.doubt("b")
	_, c := d.doubt("c")
	_, untouched := d.doubt("d")

	results, err := d.RecheckAll(ctx, d.first, []attempt.CaseID{a, "case_\x00", a})
	require.NoError(t, err)
	require.NoError(t, results[0].Err)
	require.ErrorIs(t, results[1].Err, store.ErrNotFound)
	d.refused(store.CodeInvalid, results[2].Err)
	_, err = d.RecheckAll(ctx, d.first, make([]attempt.CaseID, store.MaxBulk+1))
	d.refused(store.CodeInvalid, err)

	results, err = d.ProposeAll(ctx, d.first, []attempt.CaseID{a, b, c}, attempt.MarkFailed, "the outage")
	require.NoError(t, err)
	var approvals []store.Approval
	for _, r := range results {
		require.NoError(t, r.Err)
		approvals = append(approvals, store.Approval{CaseID: r.CaseID, ProposalID: r.ProposalID})
	}
	d.succeed(overtaken)
	require.Equal(t, []attempt.CaseID{c, a}, d.caseIDs(store.CaseFilter{Proposed: true}))

	results, err = d.ApproveAll(ctx, d.second, approvals)
	require.NoError(t, err)
	require.NoError(t, results[0].Err)
	d.refused(attempt.CodeEvidenceChanged, results[1].Err)
	require.NoError(t, results[2].Err)
	require.Equal(t, attempt.Failed, d.readCase(c).Attempt.Status)
	require.Equal(t, []string{"first rechecked", "first proposed", "second approved"}, d.audited(string(a)))

	require.Equal(t, []attempt.CaseID{untouched}, d.caseIDs(store.CaseFilter{Status: store.CaseOpen, Kind: attempt.CaseUnknown, Provider: "bank"}))
	require.Equal(t, []attempt.CaseID{c, b, a}, d.caseIDs(store.CaseFilter{Status: store.CaseClosed}))
	require.Equal(t, []attempt.CaseID{b}, d.caseIDs(store.CaseFilter{AttemptID: overtaken}))
}

func TestCaseWithoutAnAttemptCanOnlyBeDismissed(t *testing.T) {
	d, ctx := newDesk(t), t.Context()
	stray := provider.Notice{AttemptID: d.request("lost").ID, Evidence: attempt.Evidence{Finding: attempt.FoundSucceeded, ProviderRef: "ch_1"}}
	require.NoError(t, d.Notice(ctx, d.acme, "bank", attempt.FromWebhook, []provider.Notice{stray}))
	id := d.caseIDs(store.CaseFilter{Kind: attempt.CaseUnmatchedCharge})[0]

	_, err := d.Propose(ctx, d.first, id, attempt.MarkSucceeded, "it was charged")
	d.refused(attempt.CodeActionNotAllowed, err)
	d.refused(attempt.CodeActionNotAllowed, d.Recheck(ctx, d.first, id))
	require.NoError(t, d.Approve(ctx, d.second, id, d.propose(id, attempt.Dismiss)))
	require.NoError(t, d.AddNote(ctx, d.first, id, "booked by hand"))
	require.NoError(t, d.AddNote(ctx, d.second, id, "<b>seen</b>"))

	c := d.readCase(id)
	require.Equal(t, store.CaseClosed, c.Status)
	require.Nil(t, c.Attempt)
	require.Equal(t, []string{"booked by hand", "<b>seen</b>"}, []string{c.Notes[0].Detail, c.Notes[1].Detail})
	_, err = d.GetCase(ctx, d.stranger.Tenant, id)
	require.ErrorIs(t, err, store.ErrNotFound)
}

func TestPauseIsAuditedAndTheLogIsAppendOnly(t *testing.T) {
	d, ctx := newDesk(t), t.Context()
	d.refused(store.CodeForbidden, d.SetPaused(ctx, d.erp, "bank", true, ""))
	require.ErrorIs(t, d.SetPaused(ctx, d.first, "gone", true, ""), store.ErrNotFound)
	require.NoError(t, d.SetPaused(ctx, d.first, "bank", true, "maintenance"))
	require.NoError(t, d.SetPaused(ctx, d.first, "bank", true, ""))
	providers, err := d.ListProviders(ctx, d.acme)
	require.NoError(t, err)
	require.Equal(t, []store.ProviderState{{Name: "bank", Type: "http", Default: true, Paused: true}, {Name: "rare", Type: "http"}, {Name: "twin", Type: "http"}}, providers)
	providers, err = d.ListProviders(ctx, d.stranger.Tenant)
	require.NoError(t, err)
	require.False(t, providers[0].Paused)
	require.NoError(t, d.SetPaused(ctx, d.second, "bank", false, ""))

	for _, sql := range []string{"UPDATE audit SET actor = 'nobody'", "DELETE FROM audit", "TRUNCATE audit"} {
		_, err := d.Pool.Exec(ctx, sql)
		require.ErrorContains(t, err, "append-only")
	}
	require.Equal(t, []string{"first paused", "second resumed"}, d.audited("bank"))
}
