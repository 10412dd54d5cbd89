package attempt

import (
	"slices"
	"time"
)

// observeReversals allows for a provider that names an undoing only by its payment's
// id. That pairs with a reversal of the same sum, whichever of the two comes first.
func (m *machine) observeReversals(source Source, e Evidence) {
	a := &m.a
	for _, r := range e.Undone {
		sameSum := slices.IndexFunc(a.Reversals, func(known Reversal) bool { return known.Minor == r.Minor })
		if r.ID == a.ProviderRef && a.findReversal(r.ID) < 0 && sameSum >= 0 {
			r.ID = a.Reversals[sameSum].ID
		}
		m.undo(source, r)
	}
	for _, r := range e.Reversals {
		unnamed := a.findReversal(a.ProviderRef)
		paired := unnamed >= 0 && !a.Reversals[unnamed].UndoneAt.IsZero() && a.Reversals[unnamed].Minor == r.Minor
		if !paired || len(e.Undone) > 0 { // one that is stated beside an undoing comes after it
			m.reverse(source, r)
		}
	}
}

// reverse counts a reversal once, and never for more than is still held.
func (m *machine) reverse(source Source, r Reversal) {
	a := &m.a
	r.Minor, r.At = min(r.Minor, a.HeldMinor()), m.dated(r.At)
	if r.Minor <= 0 || a.findReversal(r.ID) >= 0 {
		return
	}
	a.Reversals = append(a.Reversals, r)
	a.Basis++
	m.announce(m.record(EntryReversal, source, m.sum(r.Minor)+" came back as "+r.ID+"."), EventReversed)
}

// undo keeps a reversal that it has not met yet too, so that late news of it changes nothing.
func (m *machine) undo(source Source, r Reversal) {
	a := &m.a
	i := a.findReversal(r.ID)
	switch {
	case i < 0 && r.Minor <= 0, i >= 0 && !a.Reversals[i].UndoneAt.IsZero():
		return
	case i < 0:
		i = len(a.Reversals)
		a.Reversals = append(a.Reversals, Reversal{ID: r.ID, Minor: min(r.Minor, a.Amount.Minor), At: m.dated(r.At)})
	}
	a.Reversals[i].UndoneAt = m.dated(r.UndoneAt)
	a.Basis++
	why := "The reversal " + r.ID + " was undone, and " + m.sum(a.Reversals[i].Minor) + " given back."
	m.announce(m.record(EntryReversal, source, why), EventReversed)
	m.openCase(CaseCorrection, "undone "+r.ID, source, why+" Book it, and check that the invoice was not paid again.")
}

// dated takes now for a date that is absent or absurd. One that JSON cannot hold would block the feed for good.
func (m *machine) dated(t time.Time) time.Time {
	if t.Year() < 1970 || t.Year() >= 9999 {
		return m.Now
	}
	return t
}

func (a *Attempt) findReversal(id string) int {
	return slices.IndexFunc(a.Reversals, func(r Reversal) bool { return r.ID == id })
}
