package attempt_test

import (
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/money"
)

var (
	price = money.Money{Minor: 1042, Currency: "EUR"}
	start = time.Date(2026, 3, 28, 9, 0, 0, 0, time.UTC)

	ambiguous   = attempt.Result{Class: attempt.Ambiguous, Detail: "timed out"}
	undelivered = attempt.Result{Class: attempt.Undelivered, Detail: "connection refused"}
	refused     = attempt.Result{Class: attempt.Refused, Detail: "422"}
)

func answer(e attempt.Evidence) attempt.Result {
	return attempt.Result{Class: attempt.Answered, Evidence: e}
}

func found(finding attempt.Finding, reversals ...attempt.Reversal) attempt.Evidence {
	if finding == attempt.FoundNothing {
		return attempt.Evidence{Finding: finding}
	}
	return attempt.Evidence{Finding: finding, ProviderRef: "ch_1", Amount: price, Reversals: reversals}
}

func usualPolicy() *attempt.Policy {
	return &attempt.Policy{
		Abilities: attempt.Abilities{Lookup: true}, KeyWindow: 24 * time.Hour, CallTimeout: 30 * time.Second,
		MinBudget: 5 * time.Second, MaxSends: 3, CaseAfter: 15 * time.Minute, ProcessingLimit: 14 * 24 * time.Hour,
	}
}

func request(key string) *attempt.Request {
	return &attempt.Request{Timeout: 15 * time.Minute, Terms: attempt.Terms{
		ID: attempt.ID(key), Kind: attempt.Payment, Key: key, Reference: "INV-1", Amount: price, Provider: "bank", Account: "main",
	}}
}

// rig is one attempt, its latest outcome and its world.
type rig struct {
	attempt.Attempt
	t      require.TestingT
	world  attempt.World
	out    attempt.Outcome
	events []attempt.EventType
}

func admit(t require.TestingT, req *attempt.Request, world attempt.World) *rig {
	out, err := attempt.Admit(req, world)
	require.NoError(t, err)
	r := &rig{t: t, world: world}
	r.take(out)
	return r
}

func newRig(t require.TestingT) *rig {
	return admit(t, request("first"), attempt.World{Now: start, Policy: usualPolicy()})
}

func (r *rig) take(out attempt.Outcome) {
	r.Attempt, r.out = out.Attempt, out
	for _, entry := range out.History {
		if entry.Event != "" {
			r.events = append(r.events, entry.Event)
		}
	}
}

func (r *rig) try(input attempt.Input) error {
	out, err := attempt.Apply(r.Attempt, input, r.world)
	if err == nil {
		r.take(out)
	}
	return err
}

func (r *rig) apply(input attempt.Input) { require.NoError(r.t, r.try(input)) }

func (r *rig) pass(d time.Duration) {
	r.world.Now = r.world.Now.Add(d)
	r.apply(attempt.Tick{})
}

// claim waits until the step is due, and requires that it is granted.
func (r *rig) claim(step attempt.Step) attempt.Call {
	r.pass(max(0, r.StepAt.Sub(r.world.Now)))
	r.apply(attempt.Claim{Sending: step.Sends(), Account: "main"})
	require.Equal(r.t, step, r.out.Call.Step, r.state())
	return r.out.Call
}

func (r *rig) call(step attempt.Step, result attempt.Result) {
	r.apply(attempt.Return{Call: r.claim(step), Result: result})
}

func (r *rig) webhook(e attempt.Evidence) {
	r.apply(attempt.Observe{Source: attempt.FromWebhook, Evidence: e})
}

func (r *rig) verdict(action attempt.Action) attempt.Verdict {
	return attempt.Verdict{Action: action, Case: r.CaseID, Basis: r.Basis, Actor: "first, second", Reason: "the bank said so"}
}

// doubt leaves it unknown, with a case.
func (r *rig) doubt() {
	r.call(attempt.Send, ambiguous)
	r.pass(time.Hour)
	r.pass(time.Hour)
	r.expect("unknown/no_answer", attempt.CaseUnknown)
}

func (r *rig) state() string { return string(r.Status) + "/" + string(r.Reason) }

func (r *rig) openCases() (kinds []attempt.CaseKind) {
	for _, c := range r.Cases {
		if !c.Closed {
			kinds = append(kinds, c.Kind)
		}
	}
	return kinds
}

func (r *rig) expect(state string, open ...attempt.CaseKind) {
	require.Equal(r.t, state, r.state())
	require.Equal(r.t, open, r.openCases())
}

// beside is the world of a further attempt for the same invoice.
func (r *rig) beside() attempt.World {
	world := r.world
	world.Family = []*attempt.Attempt{&r.Attempt}
	return world
}

// guard is how a new key for the invoice is refused, if it is.
func (r *rig) guard() attempt.Code {
	_, err := attempt.Admit(request("next"), r.beside())
	return codeOf(r.t, err)
}

func codeOf(t require.TestingT, err error) attempt.Code {
	if err == nil {
		return ""
	}
	var refusal *attempt.Refusal
	require.ErrorAs(t, err, &refusal)
	return refusal.Code
}
