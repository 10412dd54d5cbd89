package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

// busySQL counts the connections that are in a statement or a transaction, apart from this one.
const busySQL = `SELECT count(*) FILTER (WHERE state <> 'idle'), count(*) FROM pg_stat_activity
	WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()`

// waiters holds a long-poll on each of many scheduled attempts, then cancels them all.
func (l *lab) waiters(ctx context.Context) error {
	count := cmp.Or(l.size, 5000)
	return l.with(ctx, setup{}, func(r *rig) error {
		run, err := r.payRun(count, fmt.Sprintf(`%s,"not_before":%q`, cardMethod, time.Now().Add(time.Hour).Format(time.RFC3339)))
		if err != nil {
			return err
		}
		var answered atomic.Int64
		results := make(chan error, count)
		for _, item := range run.Items {
			go func() {
				var reply attempt
				err := r.do(request{path: "/payment-attempts/" + item.AttemptID, headers: []header{preferWait}}, into(&reply))
				if err == nil && reply.Status != "failed" {
					err = fmt.Errorf("a long-poll ended with %s, not with the cancellation", reply.Status)
				}
				answered.Add(1)
				results <- err
			}()
			time.Sleep(200 * time.Microsecond) // so as not to overflow the listen queue
		}
		if err := pause(ctx, l.duration); err != nil {
			return err
		}
		used, err := r.usage(ctx)
		if err != nil {
			return err
		}
		var busy, open int
		if err := r.db.QueryRow(ctx, busySQL).Scan(&busy, &open); err != nil {
			return err
		}
		if early := answered.Load(); early > 0 {
			return errors.Join(fmt.Errorf("%d long-polls were not held", early), <-results)
		}
		fmt.Printf("%d waiting: %.0f MB, %d of %d database connections in use\n", count, used.megabytes, busy, open)

		begin := time.Now()
		if err := r.do(request{path: "/payment-runs/" + run.ID + "/cancel", body: []byte("{}")}, nil); err != nil {
			return err
		}
		for range count {
			if err := <-results; err != nil {
				return err
			}
		}
		fmt.Printf("all answered %.0f ms after the run's cancellation was sent\n", milliseconds(time.Since(begin)))
		return r.settle(ctx, 0)
	})
}

func (l *lab) idle(ctx context.Context) error {
	length := cmp.Or(l.long, 30*time.Second)
	return l.with(ctx, setup{tenants: 50}, func(r *rig) error {
		if err := pause(ctx, l.duration); err != nil { // for the start's own work to end
			return err
		}
		before, err := r.usage(ctx)
		if err != nil {
			return err
		}
		if err := pause(ctx, length); err != nil {
			return err
		}
		after, err := r.usage(ctx)
		if err != nil {
			return err
		}
		fmt.Printf("%.0f MB, %.2f%% of a core over %v\n", after.megabytes, 100*(after.cpu-before.cpu).Seconds()/length.Seconds(), length)
		return nil
	})
}
