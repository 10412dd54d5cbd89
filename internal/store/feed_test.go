package store_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"payonce/internal/attempt"
	"payonce/internal/store"
	"payonce/internal/store/storetest"
)

func TestWaitsAreWokenFromAnotherInstance(t *testing.T) {
	d := newDesk(t)
	far := storetest.OpenAt(t, d.Pool.Config().ConnString(), deskConfig)
	acme, _ := far.Tenant("acme")
	id := d.pay("key")
	start, err := far.Events(t.Context(), acme, "", 10, 0)
	require.NoError(t, err)

	// The context ends long before the waits would, so only being woken passes.
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var waits errgroup.Group
	var settled attempt.Attempt
	var next store.Page[store.Event]
	waits.Go(func() (err error) { settled, err = far.Wait(ctx, acme, id, time.Hour); return err })
	waits.Go(func() (err error) { next, err = far.Events(ctx, acme, start.Next, 10, time.Hour); return err })
	timedOut, err := far.Wait(ctx, acme, id, 200*time.Millisecond)
	require.NoError(t, err)
	require.Equal(t, attempt.Pending, timedOut.Status)

	d.succeed(id)
	require.NoError(t, waits.Wait())
	require.Equal(t, attempt.Succeeded, settled.Status)
	require.Len(t, next.Items, 1)
	require.Equal(t, attempt.Succeeded.Event(), next.Items[0].Type)
}

func TestAnEventThatCommitsLateIsNotSkipped(t *testing.T) {
	d := newDesk(t)
	var early store.Page[store.Event]
	require.NoError(t, d.Transact(t.Context(), d.acme, func(tx *store.Tx) (err error) {
		if _, err = tx.Accept(t.Context(), []attempt.Request{d.request("slow")}); err != nil {
			return err
		}
		d.pay("quick")
		early, err = d.Events(t.Context(), d.acme, "", 10, 0)
		return err
	}))
	late, err := d.Events(t.Context(), d.acme, early.Next, 10, 0)
	require.NoError(t, err)
	require.Len(t, early.Items, 1)
	require.Len(t, late.Items, 1)
	require.Equal(t, "slow", late.Items[0].Attempt.Key)
}

func TestEventsKeepTheAttemptAsItWasAndStayWithTheirTenant(t *testing.T) {
	d := newDesk(t)
	d.succeed(d.pay("key"), attempt.Reversal{ID: "re_1", Minor: 42})
	feed, err := d.Events(t.Context(), d.acme, "", 10, 0)
	require.NoError(t, err)
	var held []int64
	for _, event := range feed.Items {
		held = append(held, event.Attempt.HeldMinor())
	}
	require.Equal(t, []int64{0, 1042, 1000}, held)

	others, err := d.Events(t.Context(), d.stranger.Tenant, "", 10, 0)
	require.NoError(t, err)
	require.Empty(t, others.Items)
	_, err = d.Events(t.Context(), d.acme, feed.Next+"x", 10, 0)
	require.ErrorIs(t, err, store.ErrBadCursor)
}
