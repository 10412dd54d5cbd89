package providertest

import (
	"testing"
)

// Run runs the suite, with a fresh fake for each situation.
func Run(t *testing.T, newFake func(t *testing.T) Fake) {
	for name, situation := range map[string]func(*rig){
		"a success is replayed under its key":        successIsReplayed,
		"a decline moves no money":                   declineMovesNoMoney,
		"processing ends by webhook and lookup":      processingEnds,
		"a lost response is ambiguous":               lostResponse,
		"a lost request is ambiguous":                lostRequest,
		"a stored 500 is never a decline":            stored500,
		"a key in use is ambiguous":                  keyInUse,
		"an expired key is never a decline":          expiredKey,
		"401 and 429 describe only their request":    refusalsAfterAmbiguity,
		"unusable replies are ambiguous":             unusableReplies,
		"a call ends with its context":               callEndsWithContext,
		"a refused connection is not executed":       refusedConnection,
		"a failed lookup or fence is no evidence":    failedLookups,
		"a fence bars a late send":                   fenceBarsLateSend,
		"a fence returns what was executed":          fenceReturnsExecuted,
		"an early webhook is matched by our id":      earlyWebhook,
		"webhooks read the same in any order":        reorderedWebhooks,
		"an altered webhook is refused":              alteredWebhook,
		"a refund with a lost response is made once": refundIsMadeOnce,
		"a bounced refund is reported":               refundBounces,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			situation(newRig(t, newFake(t)))
		})
	}
}
