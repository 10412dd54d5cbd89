package store_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/store"
	"payonce/internal/store/storetest"
)

func TestWaitsAreWokenFromAnotherInstance(t *testing.T) {
	d := newDesk(t)
	far := storetest.OpenAt(t, d.Pool.Config().ConnString(), deskConfig)
	acme, _ := far.Tenant("acme")
	id := d.pay("key")
	start, err := far.Events(t.Context(), acme, "", 10)
	require.NoError(t, err)

	settled, leave, err := far.Watch(acme, id)
	require.NoError(t, err)
	defer leave()
	grown, leaveFeed, err := far.Watch(acme, "")
	require.NoError(t, err)
	defer leaveFeed()

	d.succeed(id)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for _, woken := range []<-chan *attempt.Attempt{settled, grown} {
		select {
		case <-woken:
		case <-ctx.Done():
			t.Fatal("a waiter was not woken")
		}
	}
	next, err := far.Events(ctx, acme, start.Next, 10)
	require.NoError(t, err)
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
		early, err = d.Events(t.Context(), d.acme, "", 10)
		return err
	}))
	late, err := d.Events(t.Context(), d.acme, early.Next, 10)
	require.NoError(t, err)
	require.Len(t, early.Items, 1)
	require.Len(t, late.Items, 1)
	require.Equal(t, "slow", late.Items[0].Attempt.Key)
}

func TestEventsKeepTheAttemptAsItWasAndStayWithTheirTenant(t *testing.T) {
	d := newDesk(t)
	d.succeed(d.pay("key"), attempt.Reversal{ID: "re_1", Minor: 42})
	feed, err := d.Events(t.Context(), d.acme, "", 10)
	require.NoError(t, err)
	var held []int64
	for _, event := range feed.Items {
		held = append(held, event.Attempt.HeldMinor())
	}
	require.Equal(t, []int64{0, 1042, 1000}, held)

	others, err := d.Events(t.Context(), d.stranger.Tenant, "", 10)
	require.NoError(t, err)
	require.Empty(t, others.Items)
	_, err = d.Events(t.Context(), d.acme, feed.Next+"x", 10)
	require.ErrorIs(t, err, store.ErrBadCursor)
}
