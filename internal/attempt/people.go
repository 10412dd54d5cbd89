package attempt

import (
	"slices"
	"time"
)

// resendTimeout is the deadline that an operator's resend gets.
const resendTimeout = 15 * time.Minute

func (c Cancel) apply(m *machine) error {
	a := &m.a
	switch {
	case a.Status == Failed:
		return nil
	case !a.maySend() || a.Ambiguous || a.leased():
		return &Refusal{Code: CodeNotCancellable, AttemptID: a.ID,
			Detail: "A send has or may have executed, so it cannot be cancelled. Refund it if it succeeds."}
	}
	m.actor = c.Actor
	m.move(Failed, Cancelled, FromClient, "Cancelled before any send could execute.")
	return nil
}

func (r Recheck) apply(m *machine) error {
	a := &m.a
	switch {
	case a.maySend():
		a.StepAt = m.Now
		if !a.hasOpenCase(CaseProviderMissing) {
			return m.forbid("It is still being sent. Lookups start when sending stops.")
		}
	case !m.canLookUp():
		return m.forbid("The provider cannot look this up. A webhook, a report or an operator must resolve it.")
	default:
		a.LookFirst, a.Step, a.StepAt, a.Tries = true, Lookup, m.Now, 0
	}
	m.actor = r.Actor
	m.record(EntryNote, FromOperator, "A recheck was asked for.")
	m.actor = ""
	return nil
}

func (v Verdict) apply(m *machine) error {
	a := &m.a
	at := slices.IndexFunc(a.Cases, func(c Case) bool { return c.ID == v.Case && !c.Closed })
	if v.Basis != a.Basis || at < 0 {
		return &Refusal{Code: CodeEvidenceChanged, AttemptID: a.ID,
			Detail: "The attempt has changed since this was proposed. Read it again."}
	}
	m.actor = v.Actor
	switch {
	case v.Action == Dismiss && a.Open():
		return m.forbid("A case cannot be dismissed while its attempt is unresolved.")
	case v.Action == Dismiss:
		a.Disputed = a.Disputed && a.Cases[at].Cause != disputeCause
	case a.leased():
		return m.forbid("A send is in flight. Wait for its result.")
	case a.Reason == Processing:
		return m.forbid("The provider is processing it and will decide.")
	case !a.Open():
		return m.forbid("It is already resolved. The case can be dismissed.")
	case v.Action == Resend:
		return m.resend(v.Reason)
	case v.Action == MarkSucceeded:
		a.DoubtSince = m.Now
		m.move(Succeeded, ByOperator, FromOperator, "Marked succeeded: "+v.Reason)
	case v.Action == MarkFailed:
		a.DoubtSince = m.Now
		m.move(Failed, ByOperator, FromOperator, "Marked failed: "+v.Reason)
	default:
		return m.forbid("There is no such action.")
	}
	m.closeCase(at, FromOperator, v.Reason)
	return nil
}

func (m *machine) resend(reason string) error {
	a := &m.a
	switch {
	case a.Reason != NoAnswer || m.Policy == nil:
		return m.forbid("Only an attempt that got no answer from a provider still in the config can be resent.")
	case m.Now.After(m.lastResend()):
		return m.forbid("The provider may no longer remember the key, so a resend could move the money twice.")
	case m.superseder() != nil:
		return m.forbid("An earlier attempt for this reference has moved the money.")
	}
	a.Deadline = m.Now.Add(max(resendTimeout, 2*m.Policy.MinBudget))
	a.Stopped, a.SendLimit, a.Step, a.StepAt = false, a.Sends+1, Send, m.Now
	m.move(Pending, Retrying, FromOperator, "One more send is allowed, until "+a.Deadline.UTC().Format(time.RFC3339)+": "+reason)
	return nil
}

func (m *machine) forbid(why string) error {
	return &Refusal{Code: CodeActionNotAllowed, AttemptID: m.a.ID, Detail: why}
}
