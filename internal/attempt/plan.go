package attempt

import (
	"fmt"
	"time"
)

const (
	// leaseGrace lets the result of a call that used all its time be recorded.
	leaseGrace = time.Second
	// missingProviderRetry is how often an attempt checks whether its provider is back in the config.
	missingProviderRetry = 30 * time.Second
	firstBackoff         = 500 * time.Millisecond
	maxSendBackoff       = 5 * time.Minute
	maxLookupBackoff     = time.Hour
)

// catchUp accounts for what happened while nobody was looking.
func (m *machine) catchUp() {
	a := &m.a
	if a.Epoch < m.Life.Epoch && a.Open() {
		wasDue := !a.NotBefore.After(time.UnixMicro(m.Life.Epoch))
		m.nextVersion()
		if wasDue {
			m.assumeSent(later(a.CreatedAt, a.NotBefore))
		}
	}
	if a.leased() && !m.Now.Before(a.LeaseUntil.Add(leaseGrace)) {
		m.endSend(Result{Class: Ambiguous, Detail: "no result was recorded before its lease ended"}, FromSystem, Timing{})
	}
	if a.Reason == Scheduled && !a.NotBefore.After(m.Now) {
		m.move(Pending, Queued, FromSystem, "Its not_before time has come.")
	}
	m.stopIfSpent()
}

// assumeSent treats a send that a restored database may have forgotten as made.
func (m *machine) assumeSent(earliest time.Time) {
	m.a.Ambiguous, m.a.LookFirst = true, true
	m.a.Basis++
	if m.a.FirstSendAt.IsZero() {
		m.a.FirstSendAt = earliest
	}
	m.record(EntryNote, FromSystem, "The database was restored and may have forgotten a send, so one is assumed.")
}

func (a *Attempt) leased() bool { return !a.LeaseUntil.IsZero() }

func (a *Attempt) maySend() bool { return a.Status == Pending && !a.Stopped }

func (m *machine) policy() *Policy {
	if m.Policy == nil {
		return &Policy{}
	}
	return m.Policy
}

// lastResend is the latest start that ends well inside the provider's memory of the key.
func (m *machine) lastResend() time.Time {
	p := m.policy()
	return m.a.FirstSendAt.Add(p.KeyWindow - p.KeyWindow/10 - p.CallTimeout)
}

// lastStart is the latest that a send may start.
func (m *machine) lastStart() time.Time {
	last := m.a.Deadline.Add(-m.policy().MinBudget)
	if m.a.Ambiguous && m.Policy != nil && m.lastResend().Before(last) {
		return m.lastResend()
	}
	return last
}

// stopIfSpent concludes as soon as no further send is possible.
func (m *machine) stopIfSpent() {
	a := &m.a
	if !a.maySend() || a.leased() {
		return
	}
	limit := m.policy().MaxSends
	if a.SendLimit > 0 {
		limit = a.SendLimit
	}
	next := m.Now
	if a.Step == Send {
		next = later(next, a.StepAt)
	}
	switch earlier := m.superseder(); {
	case earlier != nil:
		m.stop(Cancelled, earlier.ResolvedBy, "The earlier attempt "+string(earlier.ID)+" has moved the money.")
	case m.Policy != nil && a.Sends >= limit:
		m.stop(NotExecuted, FromResponse, fmt.Sprintf("All %d sends are used.", limit))
	case m.Policy == nil && !m.Now.After(a.Deadline):
	case next.After(a.Deadline.Add(-m.policy().MinBudget)):
		m.stop(NotExecuted, FromDeadline, "No further send can finish before the deadline.")
	case next.After(m.lastStart()):
		m.stop(NotExecuted, FromDeadline, "The provider may no longer remember the key, so a resend could move the money twice.")
	}
}

// stop ends sending. It is a failure, for the reason given, only if no send can have executed.
func (m *machine) stop(reason Reason, source Source, why string) {
	if !m.a.Ambiguous {
		m.move(Failed, reason, source, why+" Nothing was executed.")
		return
	}
	m.a.Stopped, m.a.DoubtSince = true, m.Now
	m.move(Unknown, NoAnswer, source, why+" An earlier send may have executed.")
}

// plan chooses the next step and opens the cases that time brings.
func (m *machine) plan() {
	a := &m.a
	m.stopIfSpent()
	if step := m.nextStep(); step != a.Step {
		a.Step, a.StepAt, a.Tries = step, time.Time{}, 0
		if step != NoStep {
			a.StepAt = m.Now
		}
		if a.Reason == Scheduled {
			a.StepAt = a.NotBefore
		}
	}
	if m.Policy == nil && a.Step != NoStep && !a.StepAt.After(m.Now) {
		m.missProvider("The config no longer has the provider " + a.Provider + ".")
	}
	if kind, at := m.caseDue(); kind != "" && !at.After(m.Now) {
		m.openCase(kind, "", FromSystem, fmt.Sprintf("Still %s after %s.", kind, m.Now.Sub(a.DoubtSince).Round(time.Second)))
	}
}

func (m *machine) nextStep() Step {
	a, p := &m.a, m.policy()
	watched := a.Reason == ByOperator && m.Now.Before(a.DoubtSince.Add(p.ProcessingLimit))
	switch {
	case a.leased():
		return NoStep
	case !a.blocks() && !a.LookFirst && !watched:
		return NoStep
	case m.Policy == nil && a.Step != NoStep:
		return a.Step
	case m.Policy == nil:
		return Lookup
	case a.Open() && p.Prepare && a.ProviderRef == "":
		// Repeating a preparation finds the same object only while the key is remembered.
		if a.Ambiguous && m.Now.After(m.lastResend()) {
			return NoStep
		}
		return Prepare
	case a.maySend() && (!a.LookFirst || !p.Lookup):
		return Send
	case !m.canLookUp():
		return NoStep
	case a.Step == Fence && m.mayFence():
		return Fence
	}
	return Lookup
}

func (m *machine) canLookUp() bool {
	p := m.policy()
	return p.Lookup && (!p.Prepare || m.a.ProviderRef != "") && m.a.ErasedAt.IsZero()
}

func (m *machine) mayFence() bool {
	return m.policy().Fence && !m.a.leased() && (m.a.Status == Unknown || m.a.Reason == ByOperator)
}

func (m *machine) missProvider(why string) {
	m.a.StepAt = m.Now.Add(missingProviderRetry)
	m.openCase(CaseProviderMissing, "", FromSystem, why+" Nothing is called for this attempt until it is back.")
}

// caseDue names the case that waiting will open, if any, and when.
func (m *machine) caseDue() (CaseKind, time.Time) {
	a := &m.a
	switch {
	case m.Policy == nil:
	case a.Reason == NoAnswer && !a.hasOpenCase(CaseUnknown):
		return CaseUnknown, a.DoubtSince.Add(m.Policy.CaseAfter)
	case a.Reason == Processing && !a.hasOpenCase(CaseProcessing):
		return CaseProcessing, a.DoubtSince.Add(m.Policy.ProcessingLimit)
	}
	return "", time.Time{}
}

// timer is the next moment at which time alone changes something.
func (m *machine) timer() time.Time {
	a := &m.a
	if a.leased() {
		return a.LeaseUntil.Add(leaseGrace)
	}
	var first time.Time
	consider := func(t time.Time) {
		if t.After(m.Now) && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	consider(a.StepAt)
	if a.maySend() {
		consider(m.lastStart().Add(time.Millisecond))
	}
	_, caseAt := m.caseDue()
	consider(caseAt)
	return first
}

// backOff puts the step off, by twice as long each time and never less than the provider asked.
func (m *machine) backOff(ceiling, retryAfter time.Duration) {
	wait := min(ceiling, firstBackoff<<min(m.a.Tries, 16))
	wait = min(ceiling, wait+time.Duration(m.Jitter*float64(wait)/2))
	m.a.Tries++
	m.a.StepAt = m.Now.Add(max(wait, retryAfter)).Truncate(time.Microsecond)
}
