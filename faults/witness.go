package main

import (
	"context"
	"fmt"
	"sync"

	"payonce/faults/check"
)

// witness notes what clients were told while the faults ran.
type witness struct {
	mu       sync.Mutex
	run      check.Run
	accepted map[string]bool
}

func (w *witness) note(write func(run *check.Run)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	write(&w.run)
}

func (w *witness) complain(promise, format string, args ...any) {
	w.note(func(run *check.Run) {
		run.Complaints = append(run.Complaints, check.Violation{Promise: promise, Detail: fmt.Sprintf(format, args...)})
	})
}

func (w *witness) accept(a check.Acceptance) {
	w.note(func(run *check.Run) {
		run.Accepted = append(run.Accepted, a)
		w.accepted[a.ID] = true
	})
}

// attempts counts those that got a 202.
func (w *witness) attempts() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.accepted)
}

// follow reads the feed by its cursor, from any instance, until it has caught up after finish is closed.
func (w *world) follow(ctx context.Context, finish <-chan struct{}) error {
	for cursor := ""; ; {
		c := pageCall(w.clientToken, "/events", "", cursor)
		select {
		case <-finish:
		default:
			c.wait = 1
		}
		p, err := fetch[page[check.Event]](ctx, w.fleet, c)
		if err != nil {
			return err
		}
		w.witness.note(func(run *check.Run) { run.Followed = append(run.Followed, p.Data...) })
		if cursor = p.Next; c.wait == 0 && !p.HasMore {
			return nil
		}
	}
}
