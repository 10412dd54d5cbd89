package store_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/store"
)

// acceptAtOnce gives the write path every chance to put the requests in one group.
func (d *desk) acceptAtOnce(contextOf func(i int) context.Context, reqs []attempt.Request) []error {
	errs := make([]error, len(reqs))
	var calls sync.WaitGroup
	for i, req := range reqs {
		calls.Go(func() { _, errs[i] = d.Accept(contextOf(i), d.acme, req) })
	}
	calls.Wait()
	return errs
}

func TestABadOrAbandonedRequestDoesNotFailItsGroup(t *testing.T) {
	d := newDesk(t)
	const bad, abandoned = 7, 8
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	reqs := make([]attempt.Request, 60)
	for i := range reqs {
		reqs[i] = d.request(fmt.Sprint(i))
		if i%10 == bad {
			reqs[i].Amount.Minor = -1 // only a constraint refuses this
		}
	}
	errs := d.acceptAtOnce(func(i int) context.Context {
		if i%10 == abandoned {
			return gone
		}
		return t.Context()
	}, reqs)

	for i, err := range errs {
		_, stored := d.Get(t.Context(), d.acme, reqs[i].ID)
		switch i % 10 {
		case bad:
			require.Error(t, err)
			require.ErrorIs(t, stored, store.ErrNotFound)
		case abandoned:
			require.ErrorIs(t, err, context.Canceled)
		default:
			require.NoError(t, err)
			require.NoError(t, stored)
		}
	}
	feed, err := d.Events(t.Context(), d.acme, "", 1000)
	require.NoError(t, err)
	require.Len(t, feed.Items, 48)
}

func TestALockedAttemptDoesNotStallItsGroup(t *testing.T) {
	d := newDesk(t)
	locked := d.pay("locked")
	cancelled := make(chan error, 1)
	require.NoError(t, d.Transact(t.Context(), d.acme, func(tx *store.Tx) error {
		if _, err := tx.Try(t.Context(), store.Change{ID: locked, Input: attempt.Tick{}}); err != nil {
			return err
		}
		go func() {
			_, err := d.Apply(t.Context(), d.acme, locked, attempt.Cancel{Actor: "erp"})
			cancelled <- err
		}()
		for i := range 10 {
			d.succeed(d.pay(fmt.Sprint(i)))
		}
		require.Empty(t, cancelled, "the change did not wait for the lock")
		return nil
	}))
	require.NoError(t, <-cancelled)
	require.Equal(t, attempt.Cancelled, d.get(locked).Reason)
}

func TestAnAttemptIsReadBackAsTheRulesLeftIt(t *testing.T) {
	d := newDesk(t)
	id, _ := d.doubt("key", func(r *attempt.Request) { r.Description, r.Metadata = "März", []byte(`{"a":1}`) })
	out := d.apply(id, attempt.Observe{Source: attempt.FromWebhook, Evidence: attempt.Evidence{
		Finding: attempt.FoundSucceeded, ProviderRef: "ch_1", Code: "00", Reversals: []attempt.Reversal{{ID: "re_1", Minor: 42}},
	}})
	require.Equal(t, out.Attempt, d.get(id))

	history, err := d.History(t.Context(), d.acme, id, 0, 100)
	require.NoError(t, err)
	require.Len(t, history, out.Attempt.Entries)
	_, err = d.Pool.Exec(t.Context(), `DELETE FROM history`)
	require.ErrorContains(t, err, "append-only")
}

func TestOnlyLongDeadJobsAreDropped(t *testing.T) {
	d := newDesk(t)
	for _, key := range []string{"waiting", "running", "dead"} {
		d.pay(key)
	}
	d.exec(`UPDATE river_job SET state = 'running', attempted_at = now() - (id - 2) * interval '2 hours' WHERE id > 1`)
	require.NoError(t, d.DropDeadJobs(t.Context()))
	var left []int
	require.NoError(t, d.Pool.QueryRow(t.Context(), `SELECT array_agg(id ORDER BY id) FROM river_job`).Scan(&left))
	require.Equal(t, []int{1, 2}, left)
}
