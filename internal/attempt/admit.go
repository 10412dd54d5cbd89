package attempt

import (
	"fmt"
	"strings"
	"time"
)

// MaxTurns bounds the attempts, refunds included, for one reference.
const MaxTurns = 1000

// Replay checks a request against the attempt that already has its key.
func Replay(existing *Attempt, req *Request) error {
	fields := existing.Fingerprint.Differences(req.Fingerprint)
	if len(fields) == 0 {
		return nil
	}
	return &Refusal{
		Code: CodeKeyReused, AttemptID: existing.ID, Fields: fields,
		Detail: "This key belongs to a request with a different " + strings.Join(fields, ", ") + ".",
	}
}

// Admit makes an attempt of a request with a new key, or refuses it.
func Admit(req *Request, w World) (Outcome, error) {
	start := later(w.Now, req.NotBefore)
	deadline := req.Deadline
	if deadline.IsZero() {
		deadline = start.Add(req.Timeout)
	}
	guard := guardPayment
	if req.Kind == Refund {
		guard = guardRefund
	}
	if err := guard(req, w.Family); err != nil {
		return Outcome{}, err
	}
	if w.Policy != nil && deadline.Sub(start) < w.Policy.MinBudget {
		return Outcome{}, &Refusal{Code: CodeDeadlineTooSoon,
			Detail: fmt.Sprintf("The deadline must leave at least %s, the provider's min_budget.", w.Policy.MinBudget)}
	}
	turn := 1
	for _, other := range w.Family {
		turn = max(turn, other.Turn+1)
	}
	if turn > MaxTurns {
		return Outcome{}, &Refusal{Code: CodeReferenceExhausted,
			Detail: fmt.Sprintf("This reference already has %d attempts, which is the limit.", MaxTurns)}
	}

	m := &machine{World: w, actor: req.Actor, a: Attempt{Terms: req.Terms, Turn: turn, CreatedAt: w.Now}}
	m.a.Epoch, m.a.Deadline = w.Life.Epoch, deadline.Truncate(time.Microsecond)
	m.a.Status, m.a.Reason = Pending, Queued
	if start.After(w.Now) {
		m.a.Reason = Scheduled
	}
	m.announce(m.record(EntryAccepted, FromClient, "Accepted."), Pending.Event())
	m.actor = ""
	if w.Life.Recovering {
		m.assumeSent(later(w.Life.LostSince, req.NotBefore))
	}
	return m.finish(), nil
}

// blocks reports whether money may yet move, or may have moved unknown to us.
func (a *Attempt) blocks() bool { return a.Open() || a.contested() }

// contested reports whether the provider has cast doubt on a failure.
func (a *Attempt) contested() bool {
	processing := a.findCase(CaseConflict, processingCause)
	return a.Disputed || a.Status == Failed && a.Reason == ByOperator && processing >= 0 && !a.Cases[processing].Closed
}

func guardPayment(req *Request, family []*Attempt) error {
	var paid *Attempt
	for _, other := range family {
		switch {
		case other.Kind != Payment:
		case other.blocks():
			return &Refusal{Code: CodeReferenceInUse, AttemptID: other.ID,
				Detail: "An attempt for this reference is unresolved. Wait for its outcome."}
		case other.HeldMinor() > 0:
			paid = other
		}
	}
	if paid != nil && !req.Additional {
		return &Refusal{Code: CodeReferencePaid, AttemptID: paid.ID,
			Detail: "This reference is paid. To collect more on purpose, set additional_payment."}
	}
	return nil
}

func guardRefund(req *Request, family []*Attempt) error {
	var payment *Attempt
	var refunded int64
	for _, other := range family {
		switch {
		case other.ID == req.PaymentID:
			payment = other
		case other.PaymentID != req.PaymentID:
		case other.blocks():
			return &Refusal{Code: CodeRefundInProgress, AttemptID: other.ID,
				Detail: "Another refund of this payment is unresolved. Wait for its outcome."}
		default:
			refunded += other.HeldMinor()
		}
	}
	if payment == nil || payment.Kind != Payment || payment.Status != Succeeded {
		return &Refusal{Code: CodeNotRefundable, AttemptID: req.PaymentID, Detail: "Only a succeeded payment can be refunded."}
	}
	left := payment.Amount
	left.Minor = max(0, payment.HeldMinor()-refunded)
	if req.Amount.Currency != left.Currency || req.Amount.Minor > left.Minor {
		return &Refusal{Code: CodeRefundExceedsPayment, AttemptID: payment.ID,
			Detail: "After its refunds and reversals, this payment has " + left.String() + " left to refund."}
	}
	return nil
}

// Replaces reports whether an earlier attempt's fate can still stop this one's sends.
func (a *Attempt) Replaces() bool { return a.Turn > 1 && a.Open() }

// superseder is the earlier attempt that turned out to have moved the money after all.
func (m *machine) superseder() *Attempt {
	onPurpose := m.a.Kind == Refund || m.a.Fingerprint.additional()
	for _, other := range m.Family {
		if m.follows(other) && other.HeldMinor() > 0 &&
			(!onPurpose || other.Reason == Corrected && !other.ResolvedAt.Before(m.a.CreatedAt)) {
			return other
		}
	}
	return nil
}

// awaitsDispute reports whether an earlier attempt may be about to be corrected.
func (m *machine) awaitsDispute() bool {
	for _, other := range m.Family {
		if m.follows(other) && other.contested() {
			return true
		}
	}
	return false
}

func (m *machine) follows(other *Attempt) bool {
	return other.Turn < m.a.Turn && other.Kind == m.a.Kind && other.PaymentID == m.a.PaymentID
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
