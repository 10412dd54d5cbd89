package attempt

import (
	"time"

	"payonce/internal/money"
)

// Step is a call to the provider.
type Step string

// The steps. Only Send can move money.
const (
	NoStep  Step = ""
	Prepare Step = "prepare"
	Send    Step = "send"
	Lookup  Step = "lookup"
	Fence   Step = "fence"
)

// Finding is what the provider says of an operation.
type Finding string

// The findings.
const (
	FoundNothing        Finding = "nothing" // not executed so far, which proves nothing; also a good Prepare
	FoundProcessing     Finding = "processing"
	FoundSucceeded      Finding = "succeeded"
	FoundDeclined       Finding = "declined"
	FoundActionRequired Finding = "action_required"
	FoundFenced         Finding = "fenced"
	// FoundBounced is a failed refund at a provider that does not say whether it
	// had succeeded first: a decline of an open attempt, a full reversal of a succeeded one.
	FoundBounced Finding = "bounced"
)

// Evidence is one authenticated statement by the provider.
type Evidence struct {
	Finding     Finding     `json:"finding"`
	ProviderRef string      `json:"provider_reference,omitzero"`
	Code        string      `json:"code,omitzero"`
	Amount      money.Money `json:"amount,omitzero"`     // of the operation; zero when not stated
	Reversals   []Reversal  `json:"reversals,omitempty"` // with FoundSucceeded; a zero At means now
	// Undone are reversals whose money was given back, as after a won dispute. Each implies
	// the reversal, and so the success, before it. A zero UndoneAt means now.
	Undone []Reversal `json:"undone,omitempty"`
	// ReversalCurrency is the currency of Reversals and Undone where Amount is not stated.
	ReversalCurrency money.Currency `json:"reversal_currency,omitzero"`
}

// Class is what one call proves.
type Class string

// The classes.
const (
	Answered    Class = "answered"     // Evidence is set
	Refused     Class = "rejected"     // this request was not executed, and never will be
	Undelivered Class = "not_executed" // this request was not executed; another may be
	Ambiguous   Class = "ambiguous"    // everything else, a lookup or fence that failed included
)

// Result is an adapter's classification of one call.
type Result struct {
	Class        Class
	Evidence     Evidence
	Detail       string        // short and free of secrets and tokens: it is stored and shown
	Code         string        // the provider's error code, if any
	RetryAfter   time.Duration // from a valid Retry-After
	NoRetry      bool          // the provider says that a resend would change nothing
	Throttled    bool          // a 429: the whole account should slow down
	Unauthorized bool          // our credentials were refused
}

// Timing splits the time of one call. The first three are zero on a reused connection.
type Timing struct {
	DNS, Connect, TLS, Total time.Duration
}

// Policy is how attempts of one kind are run at one provider account.
type Policy struct {
	Abilities
	KeyWindow       time.Duration
	CallTimeout     time.Duration
	MinBudget       time.Duration
	MaxSends        int
	CaseAfter       time.Duration
	ProcessingLimit time.Duration
}

// Abilities are the steps that a provider has beside Send.
type Abilities struct {
	Prepare bool // its lookup and fence then need the prepared ProviderRef
	Lookup  bool
	Fence   bool
}
