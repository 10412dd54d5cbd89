package doctor

import (
	"context"
	"slices"
	"time"

	"payonce/internal/attempt"
	"payonce/internal/config"
	"payonce/internal/provider"
	"payonce/internal/store"
)

const (
	// minSamples is the fewest from which a 99th percentile can be read.
	minSamples = 100
	// A sample ends at maxSamples sends, or after maxPages of attempts.
	maxSamples, maxPages = 1000, 20
	maxEntries           = 500
)

// sample is the recent sends to one provider. One that failed early says nothing of how long an answer takes, and is left out.
type sample struct {
	answered []attempt.Timing
	timedOut int
}

func (s *sample) take(e *attempt.Entry, callTimeout time.Duration) {
	switch {
	case e.Type != attempt.EntrySendResult || e.Timing.Total == 0:
	case e.Reason != attempt.Retrying:
		s.answered = append(s.answered, e.Timing)
	case e.Timing.Total >= callTimeout-callTimeout/10:
		s.timedOut++
	}
}

func recentSends(ctx context.Context, s *store.Store, t *store.Tenant, account *provider.Account) (found sample, _ error) {
	paging := store.Paging{Limit: store.MaxPageSize}
	for range maxPages {
		page, err := s.ListAttempts(ctx, t, store.AttemptFilter{Provider: account.Name}, paging)
		if err != nil {
			return found, err
		}
		for i := range page.Items {
			if page.Items[i].Sends == 0 {
				continue
			}
			entries, err := s.History(ctx, t, page.Items[i].ID, 0, maxEntries)
			if err != nil {
				return found, err
			}
			for j := range entries {
				found.take(&entries[j], account.Config.CallTimeout)
			}
			if len(found.answered)+found.timedOut >= maxSamples {
				return found, nil
			}
		}
		if paging.Cursor = page.Next; !page.More {
			break
		}
	}
	return found, nil
}

var phases = []struct {
	name string
	of   func(attempt.Timing) time.Duration
}{
	{"DNS", func(t attempt.Timing) time.Duration { return t.DNS }},
	{"connect", func(t attempt.Timing) time.Duration { return t.Connect }},
	{"TLS", func(t attempt.Timing) time.Duration { return t.TLS }},
	{"response", func(t attempt.Timing) time.Duration { return t.Total - t.DNS - t.Connect - t.TLS }},
}

func (r *Report) checkLatency(s sample, cfg config.Provider) {
	sends := len(s.answered) + s.timedOut
	cutOff := s.timedOut*100 > sends
	if cutOff {
		r.warn("%d of %d recent sends ran into call_timeout %s, and each became ambiguous; raise it unless that was an outage", s.timedOut, sends, cfg.CallTimeout)
	}
	if len(s.answered) < minSamples {
		r.warn("too few samples to judge latency: %d answered sends, and %d are needed", len(s.answered), minSamples)
		return
	}

	var slow, slowest time.Duration // of a call that must also open its connection
	r.note("%-9s %7s %10s %10s %10s", "", "samples", "median", "p99", "max")
	for _, phase := range phases {
		var times []time.Duration
		for _, timing := range s.answered {
			if d := phase.of(timing); d > 0 {
				times = append(times, d)
			}
		}
		if len(times) == 0 {
			r.note("%-9s %7d", phase.name, 0)
			continue
		}
		slices.Sort(times)
		rank := func(percent int) time.Duration {
			return times[(len(times)*percent+99)/100-1].Round(10 * time.Microsecond)
		}
		r.note("%-9s %7d %10s %10s %10s", phase.name, len(times), rank(50), rank(99), rank(100))
		slow, slowest = slow+rank(99), slowest+rank(100)
	}
	if cutOff {
		r.note("No timeouts are suggested: the slowest answers were never seen.")
		return
	}
	// A call that is cut short becomes a doubt, so both leave room.
	budget, timeout := wholeSeconds(slow*3/2), wholeSeconds(max(3*slow, slowest*3/2))
	verdict := r.ok
	if cfg.CallTimeout < timeout || cfg.MinBudget < budget {
		verdict = r.warn
	}
	verdict("these sends support call_timeout %s and min_budget %s, or more; the config has %s and %s", timeout, budget, cfg.CallTimeout, cfg.MinBudget)
}

func wholeSeconds(d time.Duration) time.Duration { return (d + time.Second - 1).Truncate(time.Second) }
