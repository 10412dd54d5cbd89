package demo_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"payonce/internal/api/wire"
	"payonce/internal/app/apptest"
	"payonce/internal/attempt"
	"payonce/internal/demo"
	"payonce/internal/postgres/pgtest"
	"payonce/internal/store"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const settings = "max_sends: 1, min_budget: 1s, case_after: 1ms, breaker_failures: 0"

func TestFillLeavesWorkForOperatorsAndCanBeRepeated(t *testing.T) {
	rig := apptest.NewRig(t, settings)
	tenant, _ := rig.Store.Tenant("acme")
	operator := rig.Token("acme", store.RoleOperator, "kim")
	for range 2 {
		require.NoError(t, demo.Fill(t.Context(), rig.URL, rig.ERP.Token, operator))
	}
	open := func(filter store.CaseFilter) int {
		filter.Status = store.CaseOpen
		cases, err := rig.Store.ListCases(t.Context(), tenant, filter, store.Paging{})
		require.NoError(t, err)
		return len(cases.Items)
	}
	for _, kind := range []attempt.CaseKind{attempt.CaseConflict, attempt.CaseDuplicateCharge, attempt.CaseUnmatchedCharge} {
		require.Equal(t, 2, open(store.CaseFilter{Kind: kind}), kind)
	}
	require.Equal(t, 2, open(store.CaseFilter{Proposed: true}))
	apptest.Until(t, func() (bool, string) { return open(store.CaseFilter{Kind: attempt.CaseUnknown}) > 0, "no unknown case" })

	runs, err := rig.Store.ListRuns(t.Context(), tenant, store.Paging{})
	require.NoError(t, err)
	require.Len(t, runs.Items, 4)
	attempts, err := rig.Store.ListAttempts(t.Context(), tenant, store.AttemptFilter{}, store.Paging{Limit: store.MaxPageSize})
	require.NoError(t, err)
	require.True(t, slices.ContainsFunc(attempts.Items, func(a attempt.Attempt) bool { return a.Kind == attempt.Refund }))
}

func TestFlowPaysUntilItIsStopped(t *testing.T) {
	rig := apptest.NewRig(t, settings)
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- demo.Flow(ctx, rig.URL, rig.ERP.Token) }()
	feed := apptest.Expect[wire.EventList](rig.ERP.Do("GET /events", "", "Prefer: wait=60"), http.StatusOK)
	stop()
	require.NotEmpty(t, feed.Data)
	require.NoError(t, <-ended)

	require.ErrorContains(t, demo.Flow(t.Context(), rig.URL, "po_wrong"), fmt.Sprint(http.StatusUnauthorized))
}
