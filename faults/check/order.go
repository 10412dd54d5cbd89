package check

import (
	"slices"
	"strings"
)

// family names the attempts that guard each other: an invoice's payments, or a payment's refunds.
func family(a *Attempt) string {
	if a.Kind == "refund" {
		return a.PaymentID
	}
	return strings.ToLower(strings.TrimSpace(a.Reference))
}

// invoices needs no timing: by the ledgers, an invoice holds one payment's money at most.
func (j *judge) invoices() {
	paidBy := map[string]string{}
	for id, a := range j.Final {
		if booked := j.booking(&a); a.Kind == "payment" && booked.Charges > 0 && booked.ReversedMinor < booked.AmountMinor {
			if other, paid := paidBy[family(&a)]; paid {
				j.broke("P6", max(id, other), "invoice %s was also paid by %s", family(&a), min(id, other))
			}
			paidBy[family(&a)] = id
		}
	}
}

// refunds judges by what payonce shows, since a provider would decline an excess and so hide it.
func (j *judge) refunds() {
	refunded := map[string]int64{}
	for _, a := range j.Final {
		refunded[a.PaymentID] += a.held()
	}
	for id, a := range j.Final {
		if refunded[id] > a.AmountMinor || refunded[id] != a.RefundedMinor {
			j.broke("P6", id, "its refunds total %d of %d, and it shows %d", refunded[id], a.AmountMinor, a.RefundedMinor)
		}
	}
}

// feed replays the events, as a client that only polls would.
func (j *judge) feed() {
	if !slices.EqualFunc(j.Followed, j.Feed, func(a, b Event) bool { return a.ID == b.ID && a.Data.Version == b.Data.Version }) {
		j.broke("P8", "", "the %d events that a reader followed are not the feed's %d, in its order", len(j.Followed), len(j.Feed))
	}
	ids := map[string]bool{}
	latest := map[string]*Attempt{}
	members := map[string][]string{}
	statuses := map[string][]string{}
	for i := range j.Followed {
		event := &j.Followed[i]
		a, before := &event.Data, latest[event.Data.ID]
		switch {
		case ids[event.ID]:
			j.broke("P8", a.ID, "event %s came twice", event.ID)
		case before != nil && before.Version >= a.Version:
			j.broke("P8", a.ID, "its events are out of version order")
		case before == nil && a.Status != Pending:
			j.broke("P8", a.ID, "it has no event for its acceptance")
		case before == nil:
			j.admission(a, members[family(a)], latest)
			members[family(a)] = append(members[family(a)], a.ID)
		}
		ids[event.ID], latest[a.ID] = true, a
		statuses[a.ID] = append(statuses[a.ID], a.Status)
	}
	for id, a := range j.Final {
		if last := latest[id]; last == nil || last.Status != a.Status || last.reversed() != a.reversed() {
			j.broke("P8", id, "the feed does not tell that it is %s with %d reversed", a.Status, a.reversed())
		}
		var recorded []string
		for _, row := range j.History[id] {
			recorded = append(recorded, row.Status)
		}
		if told := slices.Compact(statuses[id]); !slices.Equal(told, slices.Compact(recorded)) {
			j.broke("P8", id, "the feed's statuses %v are not those of its history", told)
		}
	}
}

// admission checks a new attempt against its family as the feed had them at that moment.
func (j *judge) admission(a *Attempt, earlier []string, latest map[string]*Attempt) {
	wanted := a.AmountMinor
	for _, id := range earlier {
		other := latest[id]
		if other.Open() || (a.Kind == "payment" && other.held() > 0) {
			j.broke("P6", a.ID, "it was accepted while %s was %s", id, other.Status)
		}
		wanted += other.held()
	}
	if payment := latest[a.PaymentID]; a.Kind == "refund" && (payment == nil || wanted > payment.held()) {
		j.broke("P6", a.ID, "it was accepted although refunds would total %d, more than the payment held", wanted)
	}
}
