package attempt_test

import (
	"flag"
	"log"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"payonce/internal/attempt"
)

// TestMain makes the property tests repeatable. -rapid.seed=0 draws a new seed, and -rapid.checks runs more.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1042", "rapid.checks": "3000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			log.Fatal(err)
		}
	}
	m.Run()
}

func TestAnyOrderOfFaultsKeepsThePromisesAndThenConverges(t *testing.T) {
	t.Parallel()
	reached := map[string]int{}
	rapid.Check(t, func(t *rapid.T) {
		s := newSimulation(t)
		for range rapid.IntRange(5, 60).Draw(t, "steps") {
			s.step()
		}
		reached[s.state()]++
		s.heal()

		p := s.world.Policy
		switch {
		case !s.Open():
		case p.Prepare && s.ProviderRef == "", !p.Lookup, !p.Fence && s.bank.last() == nil:
			require.NotEmpty(t, s.CaseID, "P5: %s cannot be resolved by asking, so it needs a case", s.state())
		default:
			t.Fatalf("P5: still %s, though the provider answers", s.state())
		}

		for _, told := range s.bank.told {
			s.do(attempt.Observe{Source: attempt.FromWebhook, Evidence: told})
		}
		s.heal()
		if s.bank.last() != nil {
			require.False(t, s.Open(), "the provider's word resolves it")
			require.Equal(t, s.bank.has(attempt.FoundSucceeded), s.Status == attempt.Succeeded, s.state())
		}
	})
	t.Log(reached)
	for _, state := range []string{
		"pending/retrying", "pending/processing", "unknown/no_answer", "succeeded/confirmed", "succeeded/operator",
		"failed/declined", "failed/rejected", "failed/not_executed", "failed/cancelled", "failed/fenced", "failed/operator",
	} {
		require.Positive(t, reached[state], "no run reached %s, so the test says nothing about it", state)
	}
}

func TestTheSameEvidenceInAnyOrderGivesTheSameMoneyState(t *testing.T) {
	t.Parallel()
	first, second := attempt.Reversal{ID: "dp_1", Minor: 600}, attempt.Reversal{ID: "dp_2", Minor: 442}
	undone, otherSum := found(attempt.FoundSucceeded), found(attempt.FoundSucceeded)
	undone.Undone, otherSum.Amount.Minor = []attempt.Reversal{first}, 1
	const paid, declined, bounced, reversed, reversedTwice, won = 0, 1, 2, 3, 4, 5
	statements := []attempt.Evidence{
		paid: found(attempt.FoundSucceeded), declined: found(attempt.FoundDeclined), bounced: found(attempt.FoundBounced),
		reversed: found(attempt.FoundSucceeded, first), reversedTwice: found(attempt.FoundSucceeded, second), won: undone,
		found(attempt.FoundProcessing), found(attempt.FoundNothing), otherSum,
	}
	rapid.Check(t, func(t *rapid.T) {
		told := rapid.SliceOfN(rapid.IntRange(0, len(statements)-1), 1, 8).Draw(t, "told")
		has := func(i int) bool { return slices.Contains(told, i) }
		if has(bounced) { // only a refund bounces, and a refund has no disputes
			told = slices.DeleteFunc(told, func(i int) bool { return i == reversed || i == reversedTwice || i == won })
		}

		// The truth follows from the set alone. It is also what a lookup says.
		truth, held := found(attempt.FoundNothing), int64(0)
		switch {
		case has(bounced):
			truth = statements[bounced]
		case has(paid) || has(reversed) || has(reversedTwice) || has(won):
			truth, held = found(attempt.FoundSucceeded), price.Minor
			if has(won) {
				truth.Undone = undone.Undone
			} else if has(reversed) {
				truth.Reversals, held = append(truth.Reversals, first), held-first.Minor
			}
			if has(reversedTwice) {
				truth.Reversals, held = append(truth.Reversals, second), held-second.Minor
			}
		case has(declined):
			truth = statements[declined]
		}

		r := newRig(t)
		r.world.Policy.Lookup = has(bounced) || rapid.Bool().Draw(t, "lookup")
		r.doubt()
		verdict := pick(t, "verdict", "", attempt.MarkFailed, attempt.MarkSucceeded)
		if verdict != "" && truth.Finding != attempt.FoundNothing {
			r.apply(r.verdict(verdict))
		}
		for _, i := range told {
			source := pick(t, "source", attempt.FromWebhook, attempt.FromReport, attempt.FromResponse)
			if source == attempt.FromResponse {
				r.apply(attempt.Return{Call: attempt.Call{Step: attempt.Send, Send: 1}, Result: answer(statements[i])})
			} else {
				r.apply(attempt.Observe{Source: source, Evidence: statements[i]})
			}
			r.pass(time.Second)
		}
		if r.Step == attempt.Lookup {
			r.call(attempt.Lookup, answer(truth))
		}
		require.Equal(t, held, r.HeldMinor(), r.state())
		require.Equal(t, truth.Finding == attempt.FoundNothing, r.Open(), r.state())
		require.Equal(t, held > 0, r.guard() == attempt.CodeReferencePaid)
	})
}
