package attempt_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
)

func TestWhatANewKeyMayDoBesideEachState(t *testing.T) {
	half, whole := attempt.Reversal{ID: "r", Minor: 521}, attempt.Reversal{ID: "r", Minor: 9999}
	for name, c := range map[string]struct {
		first                       attempt.Result
		payment, additional, refund attempt.Code
	}{
		"pending":         {ambiguous, attempt.CodeReferenceInUse, attempt.CodeReferenceInUse, attempt.CodeNotRefundable},
		"failed":          {refused, "", "", attempt.CodeNotRefundable},
		"paid":            {answer(found(attempt.FoundSucceeded)), attempt.CodeReferencePaid, "", ""},
		"partly reversed": {answer(found(attempt.FoundSucceeded, half)), attempt.CodeReferencePaid, "", attempt.CodeRefundExceedsPayment},
		"reversed":        {answer(found(attempt.FoundSucceeded, whole)), "", "", attempt.CodeRefundExceedsPayment},
	} {
		r := newRig(t)
		r.call(attempt.Send, c.first)
		additional := request("more")
		additional.Additional = true
		for req, want := range map[*attempt.Request]attempt.Code{request("next"): c.payment, additional: c.additional, refundOf(r, "back", price.Minor): c.refund} {
			_, err := attempt.Admit(req, r.beside())
			require.Equal(t, want, codeOf(t, err), "%s beside %s", req.Key, name)
		}
	}
}

func refundOf(payment *rig, key string, minor int64) *attempt.Request {
	req := request(key)
	req.Kind, req.PaymentID, req.Amount.Minor = attempt.Refund, payment.ID, minor
	return req
}

func TestARefundHoldsItsSumUntilItBounces(t *testing.T) {
	payment := newRig(t)
	payment.webhook(found(attempt.FoundSucceeded))
	refund := admit(t, refundOf(payment, "back", price.Minor), payment.beside())
	another := func() attempt.Code {
		world := payment.beside()
		world.Family = append(world.Family, &refund.Attempt)
		_, err := attempt.Admit(refundOf(payment, "more", 1), world)
		return codeOf(t, err)
	}
	require.Equal(t, attempt.CodeRefundInProgress, another())
	refund.call(attempt.Send, answer(found(attempt.FoundSucceeded)))
	require.Equal(t, attempt.CodeRefundExceedsPayment, another())
	refund.webhook(found(attempt.FoundBounced))
	refund.expect("succeeded/confirmed")
	require.Empty(t, another())
}

func TestAnAdditionalPaymentIsSentBesideTheFirst(t *testing.T) {
	first := newRig(t)
	first.webhook(found(attempt.FoundSucceeded))
	req := request("more")
	req.Additional, req.Fingerprint = true, (&attempt.Meaning{Additional: true}).Fingerprint(req.ID)
	require.Equal(t, 1, admit(t, req, first.beside()).claim(attempt.Send).Send)
}

func TestTheDeadlineCountsFromNotBeforeAndMustFitOneCall(t *testing.T) {
	world, req := attempt.World{Now: start, Policy: usualPolicy()}, request("key")
	req.NotBefore = start.Add(time.Hour)
	r := admit(t, req, world)
	r.expect("pending/scheduled")
	require.Equal(t, req.NotBefore, r.out.Timer)
	require.Equal(t, start.Add(75*time.Minute), r.Deadline)

	req.Deadline = req.NotBefore.Add(4 * time.Second)
	_, err := attempt.Admit(req, world)
	require.Equal(t, attempt.CodeDeadlineTooSoon, codeOf(t, err))
}

func TestAReferenceHasALimitedNumberOfAttempts(t *testing.T) {
	r := newRig(t)
	r.apply(attempt.Cancel{})
	r.Turn = attempt.MaxTurns
	require.Equal(t, attempt.CodeReferenceExhausted, r.guard())
}
