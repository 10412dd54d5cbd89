package store_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"payonce/internal/attempt"
	"payonce/internal/money"
	"payonce/internal/store"
)

func (d *desk) runItems(n int) []store.RunItem {
	items := make([]store.RunItem, n)
	for i := range items {
		items[i].Request = d.request(strconv.Itoa(i))
	}
	return items
}

func TestRunKeepsEachItemsResultAndReplaysIt(t *testing.T) {
	d, ctx := newDesk(t), t.Context()
	earlier := d.pay("march")
	items := []store.RunItem{
		{Request: d.request("new")},
		{Problem: []byte(`{"code":"invalid_request"}`)},
		{Request: d.request("march")},
		{Request: d.request("twin", func(r *attempt.Request) { r.Reference = "INV-new" })},
		{Request: d.request("new")},
		{Request: d.request("yen", func(r *attempt.Request) { r.Amount = money.Money{Minor: 300, Currency: "JPY"} })},
	}
	run, err := d.AcceptRun(ctx, d.erp, "march", items) // an attempt has this key too
	require.NoError(t, err)
	fresh := items[0].Request.ID
	require.Equal(t, 2, run.Refused)
	require.Equal(t, []attempt.ID{fresh, earlier, fresh}, []attempt.ID{run.Results[0].AttemptID, run.Results[2].AttemptID, run.Results[4].AttemptID})
	require.Equal(t, items[1].Problem, run.Results[1].Problem)
	require.Equal(t, attempt.CodeReferenceInUse, run.Results[3].Refusal.Code)

	d.apply(fresh, attempt.Cancel{}) // item 3 would now be accepted
	again, err := d.AcceptRun(ctx, d.erp, "march", items)
	require.NoError(t, err)
	require.True(t, again.Replayed)
	require.Equal(t, run.Results, again.Results)
	stored, err := d.RunResults(ctx, d.acme, run.ID)
	require.NoError(t, err)
	require.Equal(t, run.Results, stored)

	status, err := d.GetRun(ctx, d.acme, run.ID)
	require.NoError(t, err)
	require.Equal(t, map[attempt.Status]int{"pending": 2, "failed": 1, "succeeded": 0, "unknown": 0}, status.Counts)
	require.Equal(t, []store.RunSum{
		{Status: attempt.Failed, Count: 1, Amount: money.Money{Minor: 1042, Currency: "EUR"}},
		{Status: attempt.Pending, Count: 1, Amount: money.Money{Minor: 1042, Currency: "EUR"}},
		{Status: attempt.Pending, Count: 1, Amount: money.Money{Minor: 300, Currency: "JPY"}},
	}, status.Sums)
	_, err = d.GetRun(ctx, d.stranger.Tenant, run.ID)
	require.ErrorIs(t, err, store.ErrNotFound)

	items[1] = store.RunItem{Request: d.request("mended")}
	_, err = d.AcceptRun(ctx, d.erp, "march", items)
	d.refused(attempt.CodeKeyReused, err)
	_, err = d.Get(ctx, d.acme, items[1].Request.ID)
	require.ErrorIs(t, err, store.ErrNotFound)
}

func TestConcurrentTwinsMakeOneRun(t *testing.T) {
	d, ctx := newDesk(t), t.Context()
	items, runs := d.runItems(50), make([]store.AcceptedRun, 8)
	var twins errgroup.Group
	for i := range runs {
		twins.Go(func() (err error) {
			runs[i], err = d.AcceptRun(ctx, d.erp, "run", items)
			return err
		})
	}
	require.NoError(t, twins.Wait())
	var firsts int
	for _, run := range runs {
		require.Equal(t, runs[0].Results, run.Results)
		if !run.Replayed {
			firsts++
		}
	}
	require.Equal(t, 1, firsts)
}

func TestRunLimitsAndList(t *testing.T) {
	d, ctx := newDesk(t), t.Context()
	huge := d.runItems(2)
	huge[0].Request.Amount.Minor = money.MaxMinor
	for _, items := range [][]store.RunItem{nil, make([]store.RunItem, store.MaxRunItems+1), huge} {
		_, err := d.AcceptRun(ctx, d.erp, "a", items)
		d.refused(store.CodeInvalid, err)
	}
	for _, key := range []string{"a", "b", "c"} {
		_, err := d.AcceptRun(ctx, d.erp, key, []store.RunItem{{Problem: []byte("{}")}})
		require.NoError(t, err)
	}
	runs := walk(t, func(p store.Paging) (store.Page[store.Run], error) { return d.ListRuns(ctx, d.acme, p) })
	require.Len(t, runs, 3)
	require.Equal(t, "cba", runs[0].Key+runs[1].Key+runs[2].Key)
}

func TestCancellingARunLeavesWhatMayHaveExecuted(t *testing.T) {
	d, ctx := newDesk(t), t.Context()
	run, err := d.AcceptRun(ctx, d.erp, "run", d.runItems(1100))
	require.NoError(t, err)
	d.claim(run.Results[0].AttemptID)
	d.succeed(run.Results[700].AttemptID)

	_, _, err = d.CancelRun(ctx, d.stranger, run.ID)
	require.ErrorIs(t, err, store.ErrNotFound)
	for _, want := range []int{1098, 0} {
		status, cancelled, err := d.CancelRun(ctx, d.erp, run.ID)
		require.NoError(t, err)
		require.Equal(t, want, cancelled)
		require.Equal(t, map[attempt.Status]int{"pending": 1, "failed": 1098, "succeeded": 1, "unknown": 0}, status.Counts)
	}
}
