package stripe_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/provider/stripe/stripetest"
)

// storm picks seeded faults for a while, and then heals.
type storm struct {
	mu     sync.Mutex
	random *rand.Rand
	left   int
	giveUp context.CancelFunc // ends the current call, as its timeout would
}

var stormFaults = []stripetest.Fault{
	stripetest.LoseRequest, stripetest.LoseRequest, stripetest.LoseResponse, stripetest.LoseResponse,
	stripetest.Hang, stripetest.Stall, stripetest.Crash, stripetest.CrashAfter,
	stripetest.KeyInUse, stripetest.Unauthorized, stripetest.RateLimited, stripetest.Invalid, stripetest.NoFault,
}

func (s *storm) plan(req stripetest.Request) stripetest.Fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.left == 0 || (req.Call == stripetest.Create && s.random.IntN(4) > 0) {
		return stripetest.NoFault
	}
	s.left--
	fault := stormFaults[s.random.IntN(len(stormFaults))]
	if fault == stripetest.Hang || fault == stripetest.Stall {
		s.giveUp()
	}
	return fault
}

func (s *storm) callContext(parent context.Context) (context.Context, context.CancelFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx, cancel := context.WithCancel(parent)
	s.giveUp = cancel
	return ctx, cancel
}

// The real rules and adapter, on a clock that jumps, with no webhook and no operator.
func TestEveryPaymentReachesItsTrueEndThroughAnyFaults(t *testing.T) {
	t.Parallel()
	methods := []string{card, stripetest.Declined, stripetest.NeedsAction, stripetest.DebitSlowPay}
	ends := map[attempt.Reason]int{}
	for seed := range uint64(400) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			ends[weather(t, seed, methods[seed%4]).Reason]++
		})
	}
	for _, reason := range []attempt.Reason{attempt.Confirmed, attempt.Declined, attempt.ActionRequired, attempt.Fenced, attempt.NotExecuted, attempt.Rejected} {
		require.Positive(t, ends[reason], "no payment ended as %s: %v", reason, ends)
	}
}

func weather(t *testing.T, seed uint64, method string) attempt.Attempt {
	random := rand.New(rand.NewPCG(seed, 0))
	faults := &storm{random: random, left: 1 + random.IntN(8)}
	maxSends := 1 + random.IntN(3)
	fake := stripetest.New(stripetest.Options{Plan: faults.plan})
	server := httptest.NewServer(fake)
	defer server.Close()
	r := rigAt(t, server.URL)
	op := r.payment(method, eur)

	world := attempt.World{Now: time.Unix(1_800_000_000, 0), Policy: &attempt.Policy{
		Abilities: r.Traits().Payment, KeyWindow: r.Traits().KeyWindow, MaxSends: maxSends,
		CallTimeout: 30 * time.Second, MinBudget: 5 * time.Second, CaseAfter: 15 * time.Minute, ProcessingLimit: 336 * time.Hour,
	}}
	request := attempt.Request{Timeout: 15 * time.Minute}
	request.ID, request.Kind, request.Amount = op.ID, op.Kind, op.Amount
	out, err := attempt.Admit(&request, world)
	require.NoError(t, err)
	apply := func(input attempt.Input) {
		out, err = attempt.Apply(out.Attempt, input, world)
		require.NoError(t, err)
	}
	for turns := 0; out.Attempt.Open(); turns++ {
		require.Less(t, turns, 100, "no end in sight: %+v", out.Attempt.Visible)
		if !out.Due {
			world.Now = out.Timer
			apply(attempt.Tick{})
			continue
		}
		apply(attempt.Claim{Sending: out.Attempt.Step.Sends()})
		op.ProviderRef = out.Attempt.ProviderRef
		ctx, cancel := faults.callContext(t.Context())
		apply(attempt.Return{Call: out.Call, Result: r.Call(ctx, out.Call.Step, op)})
		cancel()
	}

	server.Close() // waits for stalled requests, which may still try to charge
	charges := 0
	if out.Attempt.Status == attempt.Succeeded {
		charges = 1
	}
	require.Len(t, fake.Ledger(), charges, "%+v", out.Attempt.Visible)
	require.Error(t, fake.Settle(fake.Ref(string(op.ID)), true), "an attempt ended while Stripe could still charge")
	require.Empty(t, out.Attempt.Cases)
	return out.Attempt
}
