package check

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var start = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

// pay adds a payment that is accepted, sent once and ends as status, with books to match.
func (r *Run) pay(id, reference, status string) {
	a := Attempt{ID: id, Kind: "payment", Key: "key-" + id, Reference: reference, Provider: "bank",
		AmountMinor: 120, Status: Pending, Version: 1, Deadline: start.Add(time.Minute)}
	r.Accepted, r.Seen = append(r.Accepted, Acceptance{id, a.Key, 120}), append(r.Seen, a)
	r.Feed = append(r.Feed, Event{ID: id + "-1", Data: a})
	a.Status, a.Version, a.Sends = status, 3, 1
	r.Feed = append(r.Feed, Event{ID: id + "-3", Data: a})
	r.Followed, r.Final[id] = slices.Clone(r.Feed), a
	r.History[id] = []Row{
		{1, start, "accepted", "client", Pending, "why"},
		{2, start, "send", "system", Pending, "why"},
		{3, start, "transition", "response", status, "why"},
	}
	r.Providers["bank"].Sends[id] = []Send{{Request: "bytes", Arrived: start}}
	if status == Succeeded {
		r.Providers["bank"].Ledger[id] = Booking{Charges: 1, AmountMinor: 120, Executed: true}
	}
}

func soundRun() *Run {
	r := &Run{
		MinBudget: time.Second, MaxSends: 4, Final: map[string]Attempt{}, History: map[string][]Row{},
		Providers: map[string]Provider{"bank": {Ledger: map[string]Booking{}, Sends: map[string][]Send{}, Told: map[string]News{}}},
	}
	r.pay("declined", "INV-1", Failed)
	r.pay("paid", "INV-1", Succeeded)
	r.pay("queued", "INV-2", Unknown)
	queued := r.Final["queued"]
	queued.CaseID = "case"
	r.Final["queued"] = queued
	return r
}

func TestASoundRunHasNoViolations(t *testing.T) { require.Empty(t, soundRun().Violations()) }

func TestEachBreakIsNamedByItsPromise(t *testing.T) {
	charged := Booking{Charges: 1, AmountMinor: 120, ReversedMinor: 120}
	for name, spoil := range map[string]func(r *Run, bank Provider){
		"P1 charged twice":      func(_ *Run, b Provider) { b.Ledger["paid"] = Booking{Charges: 2, AmountMinor: 120} },
		"P1 an unrecorded send": func(_ *Run, b Provider) { b.Sends["paid"] = append(b.Sends["paid"], b.Sends["paid"]...) },
		"P2 a lost 202":         func(r *Run, _ Provider) { r.Accepted = append(r.Accepted, Acceptance{ID: "lost"}) },
		"P2 a lost version":     func(r *Run, _ Provider) { r.Seen[0].Version = 9 },
		"P3 a false success":    func(_ *Run, b Provider) { delete(b.Ledger, "paid") },
		"P3 a false failure":    func(_ *Run, b Provider) { b.Ledger["declined"] = charged },
		"P3 a passing failure":  func(r *Run, _ Provider) { r.Seen[1].Status, r.Seen[1].Version = Failed, 2 },
		"P4 a late start":       func(r *Run, _ Provider) { r.History["paid"][1].At = start.Add(59500 * time.Millisecond) },
		"P4 a long call":        func(_ *Run, b Provider) { b.Sends["paid"][0].Expires = start.Add(time.Hour) },
		"P5 no next step":       func(r *Run, _ Provider) { r.pay("idle", "INV-3", Unknown) },
		"P6 past an unknown":    func(r *Run, _ Provider) { r.pay("again", " inv-2", Failed) },
		"P6 paid twice":         func(r *Run, _ Provider) { r.pay("again", "INV-1", Succeeded) },
		"P7 a gap":              func(r *Run, _ Provider) { r.History["paid"][2].Number = 4 },
		"P7 a rewritten row":    func(r *Run, _ Provider) { r.Glimpsed = map[string][]Row{"paid": {{Number: 1}}} },
		"P8 a skipped event":    func(r *Run, _ Provider) { r.Followed = r.Followed[:5] },
		"P8 a dropped webhook":  func(_ *Run, b Provider) { b.Told["queued"] = Outcome },
	} {
		r := soundRun()
		spoil(r, r.Providers["bank"])
		found := r.Violations()
		require.NotEmpty(t, found, name)
		for _, v := range found {
			require.Equal(t, name[:2], v.Promise, "%s: %s", name, v.Detail)
		}
	}
}
