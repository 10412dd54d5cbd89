package stripetest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
)

type refund struct {
	object
	Status        string            `json:"status"`
	Amount        int64             `json:"amount"`
	Currency      string            `json:"currency"`
	Intent        string            `json:"payment_intent"`
	Metadata      map[string]string `json:"metadata"`
	FailureReason string            `json:"failure_reason,omitzero"`
}

// createRefund pays a card's refund at once. A Debit's is pending until SettleRefund.
func (s *Server) createRefund(req Request) reply {
	in := s.intents[req.form.Get("payment_intent")]
	amount, err := strconv.ParseInt(req.form.Get("amount"), 10, 64)
	switch {
	case err != nil || amount < 1:
		return invalid("parameter_invalid_integer")
	case in == nil:
		return invalid("resource_missing")
	case in.Status != "succeeded":
		return invalid("charge_not_refundable")
	}
	left := in.Amount
	for _, earlier := range in.refunds {
		if earlier.Status != "failed" {
			left -= earlier.Amount
		}
	}
	if amount > left {
		return invalid("amount_too_large")
	}
	r := &refund{
		object: object{ID: s.newID("re"), Object: "refund"},
		Status: "pending", Amount: amount, Currency: in.Currency, Intent: in.ID, Metadata: metadata(req.form),
	}
	s.refunds[r.ID] = r
	s.refs[attemptOf(r.Metadata)] = r.ID
	in.refunds = append(in.refunds, r)
	if in.method != Debit {
		s.payRefund(r)
	}
	s.emit("refund.created", r.Metadata, encode(r))
	return ok(r)
}

func (s *Server) payRefund(r *refund) {
	r.Status = "succeeded"
	s.book(Refund, r.ID, r.Metadata, r.Amount, r.Currency)
}

// SettleRefund pays a pending refund, or fails one that is pending or was paid.
func (s *Server) SettleRefund(refundID string, paid bool) (err error) {
	s.change(func() {
		switch r := s.refunds[refundID]; {
		case r == nil || r.Status == "failed" || (paid && r.Status == "succeeded"):
			err = fmt.Errorf("no refund %q that can still change so", refundID)
		case paid:
			s.payRefund(r)
			s.emit("refund.updated", r.Metadata, encode(r))
		default:
			if r.Status == "succeeded" {
				s.book(Bounce, r.ID, r.Metadata, r.Amount, r.Currency)
			}
			r.Status, r.FailureReason = "failed", "expired_or_canceled_card"
			s.emit("refund.failed", r.Metadata, encode(r))
		}
	})
	return err
}

func (s *Server) getRefund(req Request) reply {
	if r := s.refunds[req.id]; r != nil {
		return ok(r)
	}
	return missing()
}

func (s *Server) listRefunds(req Request) reply {
	if in := s.intents[req.form.Get("payment_intent")]; in != nil {
		return page(req, in.refunds)
	}
	return invalid("resource_missing")
}

func (o object) id() string { return o.ID }

type list[T any] struct {
	Object  string `json:"object"`
	Data    []T    `json:"data"`
	HasMore bool   `json:"has_more"`
}

// page lists newest first, as Stripe does.
func page[T interface{ id() string }](req Request, oldestFirst []T) reply {
	limit, err := strconv.Atoi(cmp.Or(req.form.Get("limit"), "10"))
	if err != nil || limit < 1 || limit > 100 {
		return invalid("parameter_invalid_integer")
	}
	items := slices.Clone(oldestFirst)
	slices.Reverse(items)
	if after := req.form.Get("starting_after"); after != "" {
		at := slices.IndexFunc(items, func(item T) bool { return item.id() == after })
		if at < 0 {
			return invalid("resource_missing")
		}
		items = items[at+1:]
	}
	return ok(list[T]{Object: "list", Data: items[:min(limit, len(items))], HasMore: len(items) > limit})
}
