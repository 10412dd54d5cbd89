package attempt

import (
	"cmp"

	"payonce/internal/money"
)

// The causes of the cases that contest a final state.
const (
	disputeCause    = "success claimed"
	processingCause = "processing"
)

func (o Observe) apply(m *machine) error {
	entries, basis := m.a.Entries, m.a.Basis
	m.record(EntryEvidence, o.Source, "A "+string(o.Source)+" says: "+o.Evidence.describe())
	m.observe(o.Source, o.Evidence)
	if o.Source == FromReport && o.Evidence.Finding == FoundSucceeded {
		m.closeCases(FromReport, "A report lists it.", CaseMissingFromReport)
	}
	// Reports overlap and are rerun, so a row that tells nothing new leaves no trace.
	if o.Source == FromReport && m.a.Basis == basis && m.a.Entries == entries+1 && !m.visiblyChanged() {
		m.a.Entries--
		m.out.History = m.out.History[:len(m.out.History)-1]
	}
	return nil
}

// observe is where evidence from every source takes effect.
func (m *machine) observe(source Source, e Evidence) {
	a := &m.a
	switch {
	case e.Finding == FoundNothing:
	case e.Amount != (money.Money{}) && e.Amount != a.Amount:
		m.conflict(source, e.Amount.String())
	case e.ReversalCurrency != "" && e.ReversalCurrency != a.Amount.Currency:
		m.conflict(source, "a reversal in "+string(e.ReversalCurrency))
	case e.Finding == FoundSucceeded:
		m.observeSuccess(source, e)
	case a.ProviderRef != "" && e.ProviderRef != "" && e.ProviderRef != a.ProviderRef:
		// Another operation's failure says nothing about the one we know of.
	case e.Finding == FoundProcessing:
		m.observeProcessing(source, e)
	default:
		m.observeFailure(source, e)
	}
}

func (m *machine) conflict(source Source, claim string) {
	a := &m.a
	why := "The provider speaks of " + claim + ", but the attempt is for " + a.Amount.String() + "."
	if a.Open() && a.Reason != ConflictingEvidence {
		a.Ambiguous, a.Stopped, a.DoubtSince = true, true, m.Now
		m.move(Unknown, ConflictingEvidence, source, why)
	}
	m.openCase(CaseConflict, claim, source, why)
}

func (m *machine) observeSuccess(source Source, e Evidence) {
	a := &m.a
	switch {
	case a.Open():
		m.adopt(e)
		m.move(Succeeded, Confirmed, source, "The provider confirms that the money moved.")
	case a.Status == Failed && !m.fresh && m.canLookUp():
		// The claim may be older than the failure, so the provider is asked first.
		a.Disputed = a.Disputed || !a.hasCase(CaseConflict, disputeCause)
		a.LookFirst, a.Step, a.StepAt, a.Tries = true, Lookup, m.Now, 0
		if source != FromLookup && source != FromFence { // or two lookups would make each other stale without end
			a.Basis++
		}
		return
	case a.Status == Failed:
		why := "It had failed as " + string(a.Reason) + ", but the provider proves that the money moved."
		m.adopt(e)
		m.move(Succeeded, Corrected, source, why)
		m.closeCase(a.findCase(CaseConflict, disputeCause), source, why)
		m.openCase(CaseCorrection, "succeeded", source, why+" Check that the invoice was not paid again.")
	case a.Reason == ByOperator:
		m.adopt(e)
		m.move(Succeeded, Confirmed, source, "The provider confirms the operator's verdict.")
	case a.ProviderRef != "" && e.ProviderRef != "" && e.ProviderRef != a.ProviderRef:
		m.openCase(CaseDuplicateCharge, e.ProviderRef, source,
			"The provider reports a second success, "+e.ProviderRef+", beside "+a.ProviderRef+".")
		return
	default:
		a.ProviderRef = cmp.Or(a.ProviderRef, e.ProviderRef)
	}
	m.observeReversals(source, e)
}

func (m *machine) observeProcessing(source Source, e Evidence) {
	a := &m.a
	switch {
	case a.Reason == Processing:
		a.ProviderRef = cmp.Or(a.ProviderRef, e.ProviderRef)
	case a.Open() && a.Reason != ConflictingEvidence:
		m.adopt(e)
		a.Ambiguous, a.Stopped, a.DoubtSince = true, true, m.Now
		m.move(Pending, Processing, source, "The provider has it and will decide.")
		m.closeCases(source, "The provider has it and will decide.", CaseUnknown)
	case a.Reason == ByOperator && source != FromWebhook:
		m.openCase(CaseConflict, processingCause, source, "An operator marked it "+string(a.Status)+", but the provider is still processing it.")
	}
}

func (m *machine) observeFailure(source Source, e Evidence) {
	a := &m.a
	reason, why := Declined, "The provider declined it."
	switch e.Finding {
	case FoundFenced:
		reason, why = Fenced, "The provider confirms that it was not executed and never will be."
	case FoundActionRequired:
		reason, why = ActionRequired, "The provider needs the customer to act, so it was not executed."
	default:
	}
	switch {
	case a.Open() || a.Reason == ByOperator:
		overruled := a.Status == Succeeded
		m.adopt(e)
		m.move(Failed, reason, source, why)
		if overruled {
			m.openCase(CaseCorrection, "failed", source, "An operator marked it succeeded. "+why+" Correct the books.")
		}
	case a.Status == Succeeded && e.Finding == FoundBounced:
		m.reverse(source, Reversal{ID: cmp.Or(e.ProviderRef, string(a.ID)), Minor: a.Amount.Minor})
	}
}

// weighDispute runs when a lookup has not confirmed a claim of success.
func (m *machine) weighDispute(r Result) {
	finding := FoundNothing
	if r.Class == Answered {
		finding = r.Evidence.Finding
	}
	m.a.Disputed = finding == FoundNothing || finding == FoundProcessing
	if finding != FoundBounced { // a bounce explains both the claim and the failure
		m.openCase(CaseConflict, disputeCause, FromLookup, "The provider reported a success for this failed attempt, and a lookup does not confirm it.")
	}
}

func (m *machine) adopt(e Evidence) {
	m.a.ProviderRef = cmp.Or(e.ProviderRef, m.a.ProviderRef)
	m.a.ProviderCode = e.Code
}

func (e Evidence) describe() string {
	text := string(e.Finding)
	if e.Finding == FoundNothing {
		text = "nothing executed so far"
	}
	if e.Code != "" {
		text += " (" + e.Code + ")"
	}
	if len(e.Reversals) > 0 {
		text += ", later reversed"
	}
	if len(e.Undone) > 0 {
		text += ", with a reversal undone"
	}
	if e.ProviderRef != "" {
		text += ", as " + e.ProviderRef
	}
	return text + "."
}
