package sandbox

import "time"

// schedule starts what the entry's behaviour leaves for later. A step fails only where
// a control call has got there first, and that call sent the webhook. The caller holds s.mu.
func (s *Sandbox) schedule(e *entry) {
	b, key := behaviours[e.Method], e.Key
	switch {
	case e.Status == Processing:
		outcome := Succeeded
		if b.decline {
			outcome = Declined
		}
		s.later(func() {
			if s.Settle(key, outcome) == nil && (!b.late || s.sleep(s.opts.Delay)) {
				s.announce(key, b.webhooks)
			}
		})
	case b.returned && e.heldMinor() > 0:
		s.later(func() {
			if s.Reverse(key, 0) == nil {
				s.announce(key, b.webhooks)
			}
		})
	}
}

// wake starts the wait for a silent key's webhook at its first lookup. That is when the
// caller has stopped sending, so the attempt is seen as unknown whatever the retry settings.
func (s *Sandbox) wake(e *entry) {
	copies, key := behaviours[e.Method].webhooks, e.Key
	if !e.Silent || e.waking || copies == 0 {
		return
	}
	e.waking = true
	s.later(func() {
		s.announce(key, copies)
		s.Answer(key)
	})
}

// later runs fn after the delay. The caller holds s.mu.
func (s *Sandbox) later(fn func()) {
	if s.opts.Manual || s.life.Err() != nil {
		return
	}
	s.running.Go(func() {
		if s.sleep(s.opts.Delay) {
			fn()
		}
	})
}

// sleep reports false if the sandbox closed first.
func (s *Sandbox) sleep(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-s.life.Done():
		return false
	}
}
