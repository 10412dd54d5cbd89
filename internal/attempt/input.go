package attempt

// Input is something that happens to an attempt.
type Input interface {
	apply(m *machine) error
}

// Tick is time passing.
type Tick struct{}

// Claim is a worker asking for leave to make the call that is due.
type Claim struct {
	Sending bool   // it may Prepare or Send; otherwise it may Lookup or Fence
	Account string // the account that the provider's name stands for now
}

// Return is the result of a granted Call.
type Return struct {
	Call   Call
	Result Result
	Timing Timing
}

// Observe is evidence that came unasked, by webhook or report.
type Observe struct {
	Source   Source
	Evidence Evidence
}

// Cancel is a client withdrawing its request.
type Cancel struct{ Actor string }

// Action is what an operator proposes.
type Action string

// The actions.
const (
	MarkSucceeded Action = "mark_succeeded"
	MarkFailed    Action = "mark_failed"
	Resend        Action = "resend"
	Dismiss       Action = "dismiss"
)

// Verdict is an approved proposal. Applying one and discarding the outcome checks a proposal.
type Verdict struct {
	Action Action
	Case   CaseID
	Basis  int    // the attempt's Basis when it was proposed
	Actor  string // proposer and approver
	Reason string
}

// Recheck is an operator asking for a lookup now.
type Recheck struct{ Actor string }

// Unreported says that a report which should list this success does not.
type Unreported struct{ Detail string }

// Refunded tells a payment how much of it now stands refunded.
type Refunded struct{ Minor int64 }
