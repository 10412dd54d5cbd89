package attempt_test

import (
	"slices"
	"time"

	"pgregory.net/rapid"

	"payonce/internal/attempt"
)

// simulation runs one attempt against the model bank, with a network, workers and a database that misbehave.
type simulation struct {
	*rig
	t       *rapid.T
	bank    bank
	flights []*flight
	backups []backup
}

// flight is a granted call. It may reach the bank until its time is up, and its result may come any time later.
type flight struct {
	call    attempt.Call
	ref     string
	expires time.Time
	arrived bool
	answer  *attempt.Result
	crashed bool // or it has returned already
}

type backup struct {
	attempt attempt.Attempt
	at      time.Time
}

func pick[T any](t *rapid.T, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, label)
}

func newSimulation(t *rapid.T) *simulation {
	p := usualPolicy()
	p.KeyWindow = pick(t, "key window", 0, 2*time.Minute, 24*time.Hour)
	p.MaxSends = pick(t, "max sends", 3, 1, 6)
	p.Abilities = pick(t, "abilities", attempt.Abilities{}, attempt.Abilities{Lookup: true},
		attempt.Abilities{Lookup: true, Fence: true}, attempt.Abilities{Prepare: true, Lookup: true, Fence: true})
	req := request("key")
	req.Timeout = pick(t, "timeout", 48*time.Hour, 15*time.Minute, 40*time.Second)
	req.NotBefore = pick(t, "not before", time.Time{}, time.Time{}, start.Add(time.Minute))
	world := attempt.World{Now: start, Policy: p, Jitter: pick(t, "jitter", 0, 0.99), Life: attempt.Life{Epoch: 1}}
	s := &simulation{t: t, rig: admit(t, req, world), bank: bank{prepares: p.Prepare, keyWindow: p.KeyWindow}}
	s.backups = []backup{{s.Attempt, start}}
	return s
}

// do applies an input and checks what must hold of every transition.
func (s *simulation) do(input attempt.Input) {
	before := s.Attempt
	if s.try(input) != nil {
		return
	}
	now, policy, call := s.world.Now, s.world.Policy, s.out.Call
	changed := s.Status != before.Status || s.Reason != before.Reason
	announced := slices.ContainsFunc(s.out.History, func(e attempt.Entry) bool { return e.Event == s.Status.Event() })
	s.must(!s.Open() || s.out.Due || s.out.Timer.After(now) || s.CaseID != "", "P5: it has a next step")
	s.must(s.Entries == before.Entries+len(s.out.History), "P7: history has no gaps")
	s.must(!changed || len(s.out.History) > 0 && s.Version > before.Version, "P7: a change has a history row and a version")
	s.must(s.Status == before.Status || announced, "P8: a change of status is an event")
	s.must(s.Ambiguous || !before.Ambiguous, "ambiguity is sticky")
	s.must(s.Status == before.Status || before.Open() || before.Reason == attempt.ByOperator, "only an operator is ever overruled")
	if call.Step == attempt.Send {
		s.must(call.Timeout >= policy.MinBudget && !now.Add(call.Timeout).After(s.Deadline), "P4: a send has time to finish")
		s.must(!now.Add(call.Slack+policy.MinBudget).After(s.Deadline), "P4: so has one that starts late")
		s.must(!now.Before(s.NotBefore), "nothing is sent before not_before")
		s.must(s.Sends <= max(policy.MaxSends, s.SendLimit), "sends are limited")
	}
	if call.Step != attempt.NoStep {
		s.flights = append(s.flights, &flight{call: call, ref: s.ProviderRef, expires: now.Add(call.Timeout)})
	}
	s.backups = append(s.backups, backup{s.Attempt, now})
}

// check compares the attempt with the bank's truth.
func (s *simulation) check() {
	s.must(len(s.bank.operations) <= 1, "P1: it is executed at most once")
	if s.Reason != attempt.ByOperator {
		s.must(s.Status != attempt.Succeeded || s.bank.has(attempt.FoundSucceeded), "P3: succeeded means that money moved")
		s.must(s.Status != attempt.Failed || s.bank.last() == nil || s.bank.has(attempt.FoundDeclined), "P3: failed means that none did or will")
	}
}

func (s *simulation) must(holds bool, promise string) {
	if !holds {
		s.t.Fatalf("broken at %s: %s", s.state(), promise)
	}
}

func (s *simulation) claimDue() {
	s.do(attempt.Claim{Sending: true, Account: "main"})
	s.do(attempt.Claim{Account: "main"})
}

func (s *simulation) arrive(f *flight, decision attempt.Finding) {
	now := s.world.Now
	if f.arrived || now.After(f.expires) {
		return
	}
	var e attempt.Evidence
	switch f.call.Step {
	case attempt.Prepare:
		e = s.bank.prepare(now)
	case attempt.Send:
		e = s.bank.send(now, f.ref, decision)
	case attempt.Fence:
		e = s.bank.fence()
	default:
		e = s.bank.lookup()
	}
	result := answer(e)
	f.arrived, f.answer = true, &result
}

// finish reports a call. A timeout can come before the request arrives; any other failure means it never will.
func (s *simulation) finish(f *flight, failure attempt.Result, loseAnswer bool) {
	if f.crashed {
		return
	}
	result := failure
	switch {
	case f.answer != nil && !loseAnswer:
		result = *f.answer
	case f.answer != nil || !f.call.Step.Sends():
		result = ambiguous
	case failure.Class != attempt.Ambiguous:
		f.arrived = true
	}
	f.crashed = true
	s.do(attempt.Return{Call: f.call, Result: result})
}

func (s *simulation) drawDecision() attempt.Finding {
	return pick(s.t, "decision", attempt.FoundSucceeded, attempt.FoundProcessing, attempt.FoundDeclined)
}

func (s *simulation) drawFailure() attempt.Result {
	throttled, final := undelivered, ambiguous
	throttled.RetryAfter, final.NoRetry = time.Minute, true
	return pick(s.t, "failure", ambiguous, undelivered, refused, throttled, final)
}

// recent prefers the newest items, which is where rapid's draws are densest.
func recent[T any](t *rapid.T, label string, items []T) T {
	return items[len(items)-1-rapid.IntRange(0, len(items)-1).Draw(t, label)]
}

func (s *simulation) step() {
	t := s.t
	switch action := pick(t, "action", "call", "claim", "next", "arrive", "finish", "wait", "call", "next", "crash", "webhook",
		"decide", "restore", "verdict", "cancel", "recheck"); {
	case action == "claim":
		s.claimDue()
	case action == "call": // a whole call at once, so that runs get far
		granted := len(s.flights)
		s.claimDue()
		for _, f := range s.flights[granted:] {
			if rapid.Bool().Draw(t, "arrives") {
				s.arrive(f, s.drawDecision())
			}
			s.finish(f, s.drawFailure(), f.call.Step == attempt.Send && rapid.Bool().Draw(t, "answer lost"))
		}
	case action == "next":
		s.wake()
	case action == "wait": // with no tick: every worker is down
		s.world.Now = s.world.Now.Add(pick(t, "delay", time.Second, 29*time.Second, 32*time.Second, 70*time.Second, 16*time.Minute, 30*time.Hour))
	case action == "decide":
		s.bank.decide(pick(t, "outcome", attempt.FoundSucceeded, attempt.FoundDeclined))
	case action == "webhook" && len(s.bank.told) > 0:
		s.do(attempt.Observe{Source: pick(t, "source", attempt.FromWebhook, attempt.FromReport), Evidence: recent(t, "told", s.bank.told)})
	case action == "restore":
		s.restore(rapid.IntRange(0, len(s.backups)-1).Draw(t, "transitions lost"))
	case action == "verdict":
		s.do(s.verdict(pick(t, "verdict", attempt.Resend, attempt.MarkFailed, attempt.MarkSucceeded, attempt.Dismiss)))
	case action == "cancel":
		s.do(attempt.Cancel{})
	case action == "recheck":
		s.do(attempt.Recheck{})
	case len(s.flights) == 0:
	case action == "arrive":
		s.arrive(recent(t, "flight", s.flights), s.drawDecision())
	case action == "finish":
		s.finish(recent(t, "flight", s.flights), s.drawFailure(), rapid.Bool().Draw(t, "answer lost"))
	case action == "crash":
		recent(t, "flight", s.flights).crashed = true
	}
	s.check()
}

// wake is the sweep: it ticks the attempt when its timer runs out.
func (s *simulation) wake() {
	if !s.out.Due && s.out.Timer.After(s.world.Now) {
		s.world.Now = s.out.Timer
	}
	s.do(attempt.Tick{})
}

func (s *simulation) restore(lost int) {
	s.backups = s.backups[:len(s.backups)-lost]
	b := s.backups[len(s.backups)-1]
	s.world.Now = s.world.Now.Add(time.Millisecond)
	s.world.Life = attempt.Life{Epoch: s.world.Now.UnixMicro(), LostSince: b.at}
	s.Attempt = b.attempt
	s.do(attempt.Tick{})
}

// heal ends the faults: old calls are over, the bank decides, and new calls are answered. No webhook comes.
func (s *simulation) heal() {
	s.world.Now, s.flights = s.world.Now.Add(time.Minute), nil
	s.bank.decide(attempt.FoundSucceeded)
	s.do(attempt.Tick{})
	for round := 0; round < 24 && (s.out.Due || !s.out.Timer.IsZero()); round++ {
		s.wake()
		s.claimDue()
		for _, f := range s.flights {
			s.arrive(f, attempt.FoundSucceeded)
			s.finish(f, ambiguous, false)
		}
		s.flights = nil
		s.check()
	}
}
