package attempt

import (
	"slices"
	"time"
)

// World is all that the rules may know beside the attempt.
type World struct {
	Now    time.Time
	Policy *Policy    // nil when the config no longer has the attempt's provider
	Jitter float64    // in [0, 1)
	Family []*Attempt // attempts for the same reference; needed by Admit, and where Replaces says so
	Life   Life
}

// Life is the span since the database was created or last restored.
type Life struct {
	Epoch      int64
	LostSince  time.Time // the earliest that a forgotten send can have been made
	Recovering bool      // the tenant's recovery case is open
}

// versionLeap lifts an attempt's version over any that a restore has forgotten,
// so that a client which keeps the highest version still takes the news.
const versionLeap = 1000

// Apply is the one transition function. After an error, which is a *Refusal, nothing has changed.
func Apply(a Attempt, input Input, w World) (Outcome, error) {
	a.Reversals, a.Cases = slices.Clone(a.Reversals), slices.Clone(a.Cases)
	m := &machine{World: w, a: a, shown: a.Visible}
	m.catchUp()
	if err := input.apply(m); err != nil {
		return Outcome{}, err
	}
	return m.finish(), nil
}

type machine struct {
	World
	a     Attempt
	shown Visible // as of the current version
	actor string
	fresh bool // the input is a lookup or fence, and nothing was learnt while it ran
	out   Outcome
}

func (Tick) apply(*machine) error { return nil }

func (r Refunded) apply(m *machine) error {
	m.a.RefundedMinor = r.Minor
	m.record(EntryNote, FromSystem, "Refunds now total "+m.sum(r.Minor)+".")
	return nil
}

func (m *machine) finish() Outcome {
	m.plan()
	if m.visiblyChanged() {
		if last := m.lastEvent(); last != nil {
			*last.Seen = m.a.Visible // the rest of this change belongs to the same version
		} else {
			m.nextVersion()
		}
	}
	m.out.Attempt = m.a
	m.out.Due = m.a.Step != NoStep && !m.a.StepAt.After(m.Now)
	m.out.Timer = m.timer()
	return m.out
}

// move changes the state. A change of status is an event.
func (m *machine) move(status Status, reason Reason, source Source, why string) {
	changed := status != m.a.Status
	m.a.Status, m.a.Reason = status, reason
	m.a.Basis++
	if !m.a.Open() {
		m.a.ResolvedBy, m.a.Stopped = source, true
		if changed { // a failure that only gains a reason still owes its lookup
			m.a.ResolvedAt, m.a.Disputed, m.a.LookFirst = m.Now, false, false
		}
	}
	entry := m.record(EntryTransition, source, why)
	if changed {
		m.announce(entry, status.Event())
	}
	if !m.a.Open() {
		m.closeCases(source, why, CaseUnknown, CaseProcessing, CaseProviderMissing)
	}
}

// record adds a history row. The pointer holds until the next one is added.
func (m *machine) record(typ EntryType, source Source, detail string) *Entry {
	m.a.Entries++
	m.out.History = append(m.out.History, Entry{
		N: m.a.Entries, At: m.Now, Type: typ, Source: source, Actor: m.actor,
		Status: m.a.Status, Reason: m.a.Reason, Detail: detail,
	})
	return &m.out.History[len(m.out.History)-1]
}

func (m *machine) announce(entry *Entry, event EventType) {
	m.nextVersion()
	seen := m.a.Visible
	entry.Event, entry.Seen = event, &seen
}

func (m *machine) nextVersion() {
	if m.a.Epoch < m.Life.Epoch {
		m.a.Epoch = m.Life.Epoch
		m.a.Version += versionLeap
	}
	m.a.Version++
	m.a.UpdatedAt = m.Now
	m.shown = m.a.Visible
}

func (m *machine) lastEvent() *Entry {
	for i := len(m.out.History) - 1; i >= 0; i-- {
		if m.out.History[i].Seen != nil {
			return &m.out.History[i]
		}
	}
	return nil
}

// visiblyChanged leaves out what only changes along with an event.
func (m *machine) visiblyChanged() bool {
	now, was := &m.a.Visible, &m.shown
	return now.Reason != was.Reason || now.Sends != was.Sends || now.ResolvedBy != was.ResolvedBy ||
		now.ProviderRef != was.ProviderRef || now.ProviderCode != was.ProviderCode ||
		now.LastError != was.LastError || now.RefundedMinor != was.RefundedMinor ||
		now.CaseID != was.CaseID || !now.Deadline.Equal(was.Deadline)
}

func (m *machine) sum(minor int64) string {
	amount := m.a.Amount
	amount.Minor = minor
	return amount.String()
}
