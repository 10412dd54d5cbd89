package store

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"payonce/internal/attempt"
)

// errSkipped is an attempt that a group commit could not lock: it is busy or absent.
var errSkipped = errors.New("the attempt is not free")

// op is one request or change, and its result.
type op struct {
	tenant  *Tenant
	request *attempt.Request // else change is set
	change  Change
	from    string // the provider that is speaking, for a change that only it may make
	requeue bool   // its job is lost
	stray   string // the subject of stored evidence that it has missed

	referenceKey []byte
	out          *attempt.Outcome
	replayed     bool
	err          error
}

func (o *op) outcome() attempt.Outcome {
	if o.err != nil {
		return attempt.Outcome{}
	}
	return *o.out
}

func (o *op) accepted() Accepted {
	return Accepted{Attempt: o.outcome().Attempt, Replayed: o.replayed, Err: o.err}
}

func (tx *Tx) run(ctx context.Context, ops []*op) error {
	if err := tx.load(ctx, ops); err != nil {
		return err
	}
	for _, o := range ops {
		if o.request != nil {
			o.out, o.replayed, o.err = tx.admit(o)
		} else {
			o.out, o.err = tx.change(o)
		}
	}
	return nil
}

func (tx *Tx) world(t *Tenant, terms *attempt.Terms, referenceKey []byte) attempt.World {
	life := tx.header.life
	life.Recovering = slices.Contains(tx.header.recovering, t.ID)
	return attempt.World{
		Now: tx.Now, Policy: t.policy(terms), Jitter: rand.Float64(),
		Family: tx.working.families[string(referenceKey)], Life: life,
	}
}

func (tx *Tx) admit(o *op) (_ *attempt.Outcome, replayed bool, _ error) {
	w, req := &tx.working, o.request
	if existing := w.rows[req.ID]; existing != nil {
		err := attempt.Replay(&existing.Attempt, req)
		return &attempt.Outcome{Attempt: existing.Attempt}, err == nil, err
	}
	out, err := attempt.Admit(req, tx.world(o.tenant, &req.Terms, o.referenceKey))
	if err != nil {
		return nil, false, err
	}
	if w.awaitsPayment(o) {
		return nil, false, errSkipped
	}
	row := &workingRow{Row: Row{TenantID: o.tenant.ID, No: w.numbers[0], referenceKey: o.referenceKey}, locked: true, fresh: true}
	w.numbers, w.rows[req.ID] = w.numbers[1:], row
	w.join(row)
	tx.take(o.tenant, row, &out)
	tx.applyStrays(o.tenant, row, string(row.ID))
	return &out, false, nil
}

func (tx *Tx) change(o *op) (*attempt.Outcome, error) {
	row := tx.working.locked(o.tenant, o.change.ID)
	if row == nil || row.Kind == attempt.Refund && tx.working.locked(o.tenant, row.PaymentID) == nil {
		if tx.tenant == nil {
			return nil, errSkipped
		}
		return nil, ErrNotFound
	}
	if o.from != "" && !o.tenant.SpeaksFor(o.from, &row.Terms) {
		return nil, ErrNotFound
	}
	if claim, ok := o.change.Input.(attempt.Claim); ok && claim.Sending && tx.header.isPaused(row.TenantID, row.Provider) {
		return nil, ErrPaused
	}
	if o.requeue {
		row.jobQueue = ""
	}
	out, err := tx.apply(o.tenant, row, o.change.Input)
	if err == nil {
		tx.applyStrays(o.tenant, row, cmp.Or(o.stray, row.ProviderRef))
	}
	return out, err
}

// apply runs the rules on a locked row, and on the payment of a refund whose money has moved.
func (tx *Tx) apply(t *Tenant, row *workingRow, input attempt.Input) (*attempt.Outcome, error) {
	held := row.HeldMinor()
	out, err := attempt.Apply(row.Attempt, input, tx.world(t, &row.Terms, row.referenceKey))
	if err != nil {
		return nil, err
	}
	if out.Attempt.Reason == attempt.Corrected && row.Reason != attempt.Corrected {
		tx.effects.corrected.add(t.ID, row.referenceKey)
	}
	tx.take(t, row, &out)
	if moved := row.HeldMinor() - held; moved != 0 && row.Kind == attempt.Refund {
		payment := tx.working.locked(t, row.PaymentID)
		_, err = tx.apply(t, payment, attempt.Refunded{Minor: payment.RefundedMinor + moved})
	}
	return &out, err
}

// take makes an outcome part of the transaction.
func (tx *Tx) take(t *Tenant, row *workingRow, out *attempt.Outcome) {
	a := &out.Attempt
	jobAt, queue := time.Time{}, ""
	if out.Due {
		jobAt, queue = row.jobAt, t.queue(a)
		if jobAt.IsZero() || queue != row.jobQueue {
			jobAt = tx.Now
			tx.effects.due = append(tx.effects.due, dueRow{t, row})
		}
	}
	if a.Version == row.Version && a.Entries == row.Entries && a.Step == row.Step && a.StepAt.Equal(row.StepAt) &&
		out.Timer.Equal(row.timerAt) && jobAt.Equal(row.jobAt) && queue == row.jobQueue && a.Basis == row.Basis {
		return
	}
	row.Attempt, row.timerAt, row.jobAt, row.jobQueue = *a, out.Timer, jobAt, queue
	if !row.dirty {
		row.dirty = true
		tx.effects.rows = append(tx.effects.rows, row)
	}
	tx.effects.outcomes = append(tx.effects.outcomes, outcome{t, row.No, out})
}
