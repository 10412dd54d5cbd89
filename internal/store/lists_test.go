package store_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/store"
)

func keysOf(attempts []attempt.Attempt) string {
	keys := make([]string, len(attempts))
	for i := range attempts {
		keys[i] = attempts[i].Key
	}
	return strings.Join(keys, " ")
}

func TestAttemptFiltersAndCursors(t *testing.T) {
	d, ctx := newDesk(t), t.Context()
	rare := func(r *attempt.Request) { r.Provider = "rare" }
	a := d.pay("a", rare)
	d.succeed(a)
	b := d.pay("b")
	d.apply(b, attempt.Cancel{})
	d.doubt("c", rare)
	last := d.pay("d", rare, func(r *attempt.Request) { r.Reference = "inv-B" })
	// One transaction, so these share a time and only the tie-breaker orders them.
	run, err := d.AcceptRun(ctx, d.erp, "run", []store.RunItem{{Request: d.request("e")}, {Request: d.request("f", rare)}, {Request: d.request("g")}})
	require.NoError(t, err)

	for _, c := range []struct {
		filter store.AttemptFilter
		want   string
	}{
		{store.AttemptFilter{}, "g f e d c b a"},
		{store.AttemptFilter{Key: "b"}, "b"},
		{store.AttemptFilter{Key: "b", Status: attempt.Pending}, ""},
		{store.AttemptFilter{Reference: " Inv-b "}, "d b"},
		{store.AttemptFilter{Status: attempt.Pending}, "g f e d"},
		{store.AttemptFilter{Status: attempt.Succeeded}, "a"},
		{store.AttemptFilter{Provider: "rare"}, "f d c a"},
		{store.AttemptFilter{Provider: "rare", Status: attempt.Unknown}, "c"},
		{store.AttemptFilter{Provider: "bank", RunID: run.ID}, "g e"},
		{store.AttemptFilter{ProviderRef: "ch_" + string(a)}, "a"},
		{store.AttemptFilter{CreatedFrom: d.get(b).CreatedAt, CreatedTo: d.get(last).CreatedAt}, "c b"},
		{store.AttemptFilter{Provider: "' OR true --?"}, ""},
		{store.AttemptFilter{Provider: "\x00", RunID: "\xff", Reference: "\x00"}, ""},
	} {
		got := walk(t, func(p store.Paging) (store.Page[attempt.Attempt], error) {
			return d.ListAttempts(ctx, d.acme, c.filter, p)
		})
		require.Equal(t, c.want, keysOf(got), "%+v", c.filter)
	}
	for text, want := range map[string]string{
		strings.ToUpper(string(a)): "a", " c ": "c", "inv-b": "d b", "ch_" + string(a): "a", "%": "", "": "", "\x00": "",
	} {
		got := walk(t, func(p store.Paging) (store.Page[attempt.Attempt], error) {
			return d.SearchAttempts(ctx, d.acme, text, p)
		})
		require.Equal(t, want, keysOf(got), "%q", text)
	}

	page, err := d.ListAttempts(ctx, d.stranger.Tenant, store.AttemptFilter{Provider: "bank"}, store.Paging{})
	require.NoError(t, err)
	require.Empty(t, page.Items)
	for _, cursor := range []string{"!", "MQ", "MSB4", "OTIyMzM3MjAzNjg1NDc3NTgwNyAx"} {
		_, err = d.ListAttempts(ctx, d.acme, store.AttemptFilter{}, store.Paging{Cursor: cursor})
		require.ErrorIs(t, err, store.ErrBadCursor, cursor)
	}
}
