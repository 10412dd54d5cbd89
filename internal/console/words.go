package console

import (
	"fmt"
	"strings"

	"payonce/internal/attempt"
)

// wording holds the codes that need more than a capital letter to read well.
var wording = map[string]string{
	"action_required": "Needs the customer",
	"fenced":          "Barred at the provider",
	"ours_only":       "Only ours",
	"provider_only":   "Only the provider’s",
	"exhausted":       "Given up",
}

// words spells any of the service's codes, such as a status or an action, for people.
func words(code any) string {
	text := fmt.Sprint(code)
	if better, ok := wording[text]; ok || text == "" {
		return better
	}
	return strings.ToUpper(text[:1]) + strings.NewReplacer("_", " ", ".", " ").Replace(text[1:])
}

// toneOf colours a code.
func toneOf(code any) tone {
	switch fmt.Sprint(code) {
	case "succeeded", "delivered", "done", "matched", "approved", "healthy":
		return good
	case "failed", "exhausted", "mismatched", "unreadable":
		return bad
	case "unknown", "open", "ours_only", "paused", "throttled", "degraded":
		return doubt
	case "pending", "running":
		return busy
	}
	return idle
}

// meaning says what an attempt's state means for the money.
func meaning(a attempt.Attempt) string {
	switch {
	case a.Status == attempt.Succeeded && a.ReversedMinor() > 0:
		return "The money moved, and " + amountOf(a.ReversedMinor(), a.Amount.Currency) + " came back afterwards."
	case a.Status == attempt.Succeeded && a.Reason == attempt.ByOperator:
		return "Operators ruled that the money moved. The provider’s final word can overrule them."
	case a.Status == attempt.Succeeded:
		return "The money moved."
	case a.Status == attempt.Failed && a.Disputed:
		return "It failed, but a claim that the money moved is still unsettled. Do not pay it again yet."
	case a.Status == attempt.Failed && a.Reason == attempt.ByOperator:
		return "Operators ruled that no money moved. The provider’s final word can overrule them."
	case a.Status == attempt.Failed:
		return "No money moved and none will. A new attempt is safe."
	case a.Status == attempt.Unknown:
		return "The money may or may not have moved. Sending has stopped. Do not pay it again until this is resolved."
	case a.Reason == attempt.Processing:
		return "The provider has it and will decide, which can take days."
	case a.Reason == attempt.Scheduled:
		return "It will be sent from " + stamp(a.NotBefore) + "."
	}
	return "It is being sent, or waiting to be."
}

// headline names a history row. Its detail follows beneath.
func headline(e attempt.Entry) string {
	switch e.Type {
	case attempt.EntryAccepted:
		return "Request accepted"
	case attempt.EntryPrepared:
		return "Prepared at the provider"
	case attempt.EntrySend:
		return "Sent to the provider"
	case attempt.EntrySendResult:
		return "Result of the send"
	case attempt.EntryEvidence:
		return "Evidence from a " + string(e.Source)
	case attempt.EntryTransition:
		return "Now " + string(e.Status) + ": " + strings.ToLower(words(e.Reason))
	case attempt.EntryReversal:
		return "Money came back"
	default:
		return words(e.Type)
	}
}

func entryTone(e attempt.Entry) tone {
	switch e.Type {
	case attempt.EntryTransition:
		return toneOf(e.Status)
	case attempt.EntryReversal, attempt.EntryCaseOpened:
		return doubt
	default:
		return idle
	}
}

// A guide tells an operator what a kind of case is and what to do. docs/operators.md has the long form.
type guide struct{ Title, Advice string }

var guides = map[attempt.CaseKind]guide{
	attempt.CaseUnknown: {"Outcome unknown",
		"Look for the attempt id in the provider’s own records. Mark it succeeded if the money moved. Mark it failed only if the provider confirms that it did not and will not: finding nothing is no proof."},
	attempt.CaseProcessing: {"Processing for too long",
		"Ask the provider why it has not decided, then recheck. It cannot be marked while the provider has it; the case closes when the provider decides."},
	attempt.CaseConflict: {"Conflicting evidence",
		"Compare the timeline with the provider’s own records, and put any difference right there. Then mark the attempt if it is unknown, or dismiss the case if it is resolved."},
	attempt.CaseCorrection: {"Outcome corrected",
		"The provider overturned the outcome that was reported. Check that the books follow and that the invoice was paid exactly once, then dismiss the case."},
	attempt.CaseDuplicateCharge: {"Duplicate charge",
		"The provider holds two successes for one attempt. Refund the second at the provider, then dismiss the case."},
	attempt.CaseProviderMissing: {"Provider not configured",
		"Nothing is called for this attempt, because its provider account has left the config. Have the account put back, and the case closes by itself."},
	attempt.CaseMissingFromReport: {"Missing from a report",
		"A report that should list this success does not. Upload the next report, or find the payment at the provider and dismiss the case. A missing row does not mean that it failed."},
	attempt.CaseUnmatchedCharge: {"Charge with no attempt",
		"The provider has a charge under one of our ids that this database lacks. Find its invoice, and book or refund it before anyone pays that invoice again. Then dismiss the case."},
	attempt.CaseRecovery: {"Database restored",
		"Recent sends may be forgotten, so every attempt is looked up before it is sent. Have clients repeat their recent requests under the same keys and upload reports for the gap. Dismissing this case ends recovery mode."},
}

func guideTo(kind attempt.CaseKind) guide {
	if g, ok := guides[kind]; ok {
		return g
	}
	return guide{Title: words(kind)}
}
