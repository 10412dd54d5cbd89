package attempt

import (
	"fmt"
	"time"
)

// Sends reports whether the step is on the way to moving money, rather than finding out.
func (s Step) Sends() bool { return s == Prepare || s == Send }

func (c Claim) apply(m *machine) error {
	m.plan()
	a := &m.a
	if a.Step == NoStep || a.StepAt.After(m.Now) || a.Step.Sends() != c.Sending {
		return nil
	}
	if c.Account != a.Account {
		m.missProvider("The provider " + a.Provider + " now stands for another account than " + a.Account + ".")
		return nil
	}
	m.closeCases(FromSystem, "The provider's account is back in the config.", CaseProviderMissing)
	if a.Step == Send && m.awaitsDispute() {
		a.StepAt = m.Now.Add(time.Second)
		return nil
	}
	m.out.Call = Call{Step: a.Step, Timeout: m.Policy.CallTimeout, Basis: a.Basis}
	if a.Step != Send {
		// Should this worker die, the step comes due again.
		a.StepAt = m.Now.Add(m.Policy.CallTimeout + leaseGrace)
		return nil
	}

	m.out.Call.Timeout = min(m.Policy.CallTimeout, a.Deadline.Sub(m.Now))
	m.out.Call.Slack = m.lastStart().Sub(m.Now)
	a.Sends++
	a.Basis++
	a.Reason, a.LookFirst, a.LeaseUntil = Sending, false, m.Now.Add(m.out.Call.Timeout)
	if a.FirstSendAt.IsZero() {
		a.FirstSendAt = m.Now
	}
	m.out.Call.Send = a.Sends
	m.record(EntrySend, FromSystem, fmt.Sprintf("Send %d starts.", a.Sends))
	return nil
}

func (r Return) apply(m *machine) error {
	switch r.Call.Step {
	case Prepare:
		m.endPrepare(r.Result)
	case Send:
		if r.Call.Send == m.a.Sends && m.a.leased() {
			m.endSend(r.Result, FromResponse, r.Timing)
			return nil
		}
		// Its lease ran out, so it already counts as ambiguous. An answer is still evidence.
		m.record(EntrySendResult, FromResponse, fmt.Sprintf("Send %d, reported late: %s", r.Call.Send, r.Result.describe())).Timing = r.Timing
		if r.Result.Class == Answered {
			m.observe(FromResponse, r.Result.Evidence)
		}
	case Lookup, Fence:
		m.endCheck(r.Call, r.Result)
	case NoStep:
	}
	return nil
}

func (m *machine) endSend(r Result, source Source, timing Timing) {
	a := &m.a
	a.LeaseUntil = time.Time{}
	if a.Reason == Sending { // else evidence has overtaken this send
		m.noteError(r)
		if r.Class != Answered {
			a.Ambiguous = a.Ambiguous || r.Class != Refused && r.Class != Undelivered
			a.Reason = Retrying
		}
	}
	m.record(EntrySendResult, source, fmt.Sprintf("Send %d: %s", a.Sends, r.describe())).Timing = timing

	if r.Class == Answered {
		m.observe(FromResponse, r.Evidence)
	}
	if !a.maySend() {
		return
	}
	// An answer that settled nothing leaves open whether the send executed.
	a.Ambiguous = a.Ambiguous || r.Class == Answered
	switch {
	case r.Class == Refused:
		m.stop(Rejected, FromResponse, "The provider rejected the request.")
	case r.NoRetry:
		m.stop(NotExecuted, FromResponse, "The provider says that a resend would change nothing.")
	default:
		a.Reason, a.Step, a.Tries = Retrying, Send, a.Sends-1
		m.backOff(maxSendBackoff, r.RetryAfter)
	}
}

func (m *machine) endPrepare(r Result) {
	a := &m.a
	if a.Step != Prepare {
		return
	}
	m.noteError(r)
	if r.Class == Answered && r.Evidence.Finding == FoundNothing && r.Evidence.ProviderRef != "" {
		a.ProviderRef = r.Evidence.ProviderRef
		m.record(EntryPrepared, FromResponse, "Prepared at the provider as "+a.ProviderRef+". No money can move yet.")
		return
	}
	m.record(EntryNote, FromResponse, "Preparation: "+r.describe())
	m.backOff(maxSendBackoff, r.RetryAfter)
	switch {
	case r.Class == Answered:
		m.observe(FromResponse, r.Evidence)
	case !a.maySend():
	case r.Class == Refused:
		m.stop(Rejected, FromResponse, "The provider rejected the request.")
	case r.NoRetry || a.Tries >= m.policy().MaxSends:
		m.stop(NotExecuted, FromResponse, "The payment could not be prepared at the provider.")
	}
}

// owedLookupTries bounds a one-off lookup of a final attempt.
const owedLookupTries = 6

func (m *machine) endCheck(call Call, r Result) {
	a, step := &m.a, call.Step
	m.fresh = call.Basis == a.Basis
	source := FromLookup
	if step == Fence {
		source = FromFence
	}
	checking := a.Step == Lookup || a.Step == Fence
	askedAgain := checking && !a.StepAt.After(m.Now)
	if checking && !askedAgain {
		a.Step = Lookup
		m.backOff(maxLookupBackoff, min(r.RetryAfter, maxLookupBackoff))
		if m.fresh && r.Class == Answered || !a.Open() && a.Tries >= owedLookupTries {
			a.LookFirst = false
		}
	}

	if r.Class != Answered {
		if a.Open() && a.LastError == "" {
			m.noteError(r)
		}
		m.record(EntryEvidence, source, fmt.Sprintf("The %s failed, which proves nothing: %s.", step, r.Detail))
	} else {
		m.record(EntryEvidence, source, fmt.Sprintf("The %s says: %s", step, r.Evidence.describe()))
		m.observe(source, r.Evidence)
	}
	if a.Disputed && m.fresh {
		m.weighDispute(r)
	}
	if checking && step == Lookup && r.Class == Answered && r.Evidence.Finding == FoundNothing && m.mayFence() {
		a.Step, a.StepAt = Fence, m.Now
	}
}

func (m *machine) noteError(r Result) {
	if r.Class != Answered {
		m.a.LastError = r.Detail
		if r.Class == Refused {
			m.a.ProviderCode = r.Code
		}
	}
}

func (r Result) describe() string {
	switch r.Class {
	case Answered:
		return r.Evidence.describe()
	case Refused:
		return "rejected (" + r.Detail + ")."
	case Undelivered:
		return "not executed (" + r.Detail + ")."
	default:
		return "ambiguous (" + r.Detail + ")."
	}
}
