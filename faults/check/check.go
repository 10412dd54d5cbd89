package check

import (
	"cmp"
	"fmt"
	"slices"
)

type judge struct {
	*Run
	found []Violation
}

// Violations lists every broken promise, in order.
func (r *Run) Violations() []Violation {
	j := &judge{Run: r, found: slices.Clone(r.Complaints)}
	j.ledgers()
	j.acceptances()
	j.sightings()
	j.invoices()
	j.refunds()
	j.feed()
	for _, a := range r.Final {
		j.money(&a)
		j.sends(&a)
		j.history(&a)
		if v, stuck := r.Providers[a.Provider].Stuck(&a); stuck {
			j.found = append(j.found, v)
		}
	}
	slices.SortFunc(j.found, func(a, b Violation) int {
		return cmp.Or(cmp.Compare(a.Promise, b.Promise), cmp.Compare(a.AttemptID, b.AttemptID), cmp.Compare(a.Detail, b.Detail))
	})
	return slices.Compact(j.found)
}

func (j *judge) broke(promise, id, format string, args ...any) {
	j.found = append(j.found, Violation{promise, id, fmt.Sprintf(format, args...)})
}

func (j *judge) booking(a *Attempt) Booking { return j.Providers[a.Provider].Ledger[a.ID] }

// Stuck says why an attempt may not stay as it is once the faults have ended.
func (p Provider) Stuck(a *Attempt) (Violation, bool) {
	booked := p.Ledger[a.ID]
	promise, why := "P8", ""
	switch {
	case !a.Open():
		return Violation{}, false
	case a.CaseID == "":
		promise, why = "P5", "it has no case"
	case a.Kind == "payment" && p.FencesPayments, a.Kind == "refund" && p.FencesRefunds:
		promise, why = "P5", "its provider can fence"
	case booked.Executed && p.LooksUp:
		why = "a lookup would resolve it"
	case p.Told[a.ID]&Outcome != 0:
		why = "a webhook with its outcome was acknowledged"
	case booked.Charges > 0 && p.Reported:
		why = "the report lists it"
	default:
		return Violation{}, false
	}
	return Violation{promise, a.ID, fmt.Sprintf("still %s (%s), and %s", a.Status, a.Reason, why)}, true
}

func (j *judge) ledgers() {
	for name, p := range j.Providers {
		for id, booked := range p.Ledger {
			if booked.Charges > 1 {
				j.broke("P1", id, "%s moved the money %d times", name, booked.Charges)
			}
		}
		for id := range p.Sends {
			if j.Final[id].Provider != name {
				j.broke("P2", id, "it was sent to %s, but payonce has no such attempt there", name)
			}
		}
	}
}

func (j *judge) acceptances() {
	for _, accepted := range j.Accepted {
		switch a, kept := j.Final[accepted.ID]; {
		case !kept:
			j.broke("P2", accepted.ID, "it got a 202 and is gone")
		case a.Key != accepted.Key || a.AmountMinor != accepted.AmountMinor:
			j.broke("P2", a.ID, "accepted as %s for %d, kept as %s for %d", accepted.Key, accepted.AmountMinor, a.Key, a.AmountMinor)
		}
	}
	byKey := map[string]string{}
	for id, a := range j.Final {
		if other, taken := byKey[a.Key]; taken {
			j.broke("P1", max(id, other), "its key also made %s", min(id, other))
		}
		byKey[a.Key] = id
	}
}

// sightings holds every copy of an attempt that anyone saw, at any time, against the end of the story.
func (j *judge) sightings() {
	type version struct {
		id string
		n  int
	}
	states := map[version]string{}
	saw := func(a *Attempt) {
		j.outcome(a)
		state := a.Status + " " + a.Reason
		if earlier, known := states[version{a.ID, a.Version}]; known && earlier != state {
			j.broke("P7", a.ID, "version %d was shown as both %s and %s", a.Version, earlier, state)
		}
		states[version{a.ID, a.Version}] = state
		switch final, kept := j.Final[a.ID]; {
		case !kept:
			j.broke("P2", a.ID, "it was shown and is gone")
		case a.Version > final.Version:
			j.broke("P2", a.ID, "a version was shown that is later than its last, %d", final.Version)
		case !a.Open() && a.Status != final.Status:
			j.broke("P3", a.ID, "it was shown as %s, and ended %s", a.Status, final.Status)
		}
	}
	for i := range j.Seen {
		saw(&j.Seen[i])
	}
	for i := range j.Followed {
		saw(&j.Followed[i].Data)
	}
	for _, a := range j.Final {
		saw(&a)
	}
}

func (j *judge) outcome(a *Attempt) {
	switch charges := j.booking(a).Charges; {
	case a.Status == Succeeded && charges == 0:
		j.broke("P3", a.ID, "shown as succeeded, but no money moved")
	case a.Status == Failed && charges > 0:
		j.broke("P3", a.ID, "shown as failed (%s), but money moved", a.Reason)
	}
}

func (j *judge) money(a *Attempt) {
	booked := j.booking(a)
	switch {
	case booked.Charges > 0 && booked.AmountMinor != a.AmountMinor:
		j.broke("P3", a.ID, "it is for %d, but %d moved", a.AmountMinor, booked.AmountMinor)
	case a.reversed() > booked.ReversedMinor:
		j.broke("P3", a.ID, "it shows %d reversed, but %d came back", a.reversed(), booked.ReversedMinor)
	case a.reversed() < booked.ReversedMinor && j.Providers[a.Provider].Told[a.ID]&Reversal != 0:
		j.broke("P8", a.ID, "a webhook with its reversal was acknowledged, but it shows %d reversed", a.reversed())
	}
}

func (j *judge) sends(a *Attempt) {
	sends := j.Providers[a.Provider].Sends[a.ID]
	if len(sends) > a.Sends || a.Sends > j.MaxSends {
		j.broke("P1", a.ID, "%d sends left payonce, %d are recorded and %d allowed", len(sends), a.Sends, j.MaxSends)
	}
	for _, send := range sends {
		switch {
		case send.Request != sends[0].Request:
			j.broke("P1", a.ID, "a resend had another key or other bytes")
		case send.Expires.After(a.Deadline):
			j.broke("P4", a.ID, "a send was given until %s after the deadline", send.Expires.Sub(a.Deadline))
		case send.Arrived.Before(a.NotBefore):
			j.broke("P4", a.ID, "it was sent before not_before")
		}
	}
}

func (j *judge) history(a *Attempt) {
	rows := j.History[a.ID]
	if len(rows) == 0 || rows[0].Type != "accepted" || rows[len(rows)-1].Status != a.Status {
		j.broke("P7", a.ID, "its history does not lead from acceptance to %s", a.Status)
	}
	sends := 0
	for i, row := range rows {
		if row.Number != i+1 || row.Source == "" || row.Detail == "" || row.At.IsZero() {
			j.broke("P7", a.ID, "history row %d is missing, or lacks its time, source or reason", i+1)
		}
		if row.Type == "send" {
			sends++
			if left := a.Deadline.Sub(row.At); left < j.MinBudget {
				j.broke("P4", a.ID, "a send started with %s left", left)
			}
		}
	}
	if sends != a.Sends {
		j.broke("P7", a.ID, "its history has %d of its %d sends", sends, a.Sends)
	}
	if glimpse := j.Glimpsed[a.ID]; len(glimpse) > len(rows) || !slices.EqualFunc(glimpse, rows[:len(glimpse)], sameRow) {
		j.broke("P7", a.ID, "history rows that were once shown have changed")
	}
}

func sameRow(a, b Row) bool {
	sameTime := a.At.Equal(b.At)
	a.At = b.At
	return sameTime && a == b
}
