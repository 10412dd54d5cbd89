package stripetest

import (
	"fmt"
	"time"
)

type dispute struct {
	object
	Status       string        `json:"status"`
	Amount       int64         `json:"amount"`
	Currency     string        `json:"currency"`
	Intent       string        `json:"payment_intent"`
	Reason       string        `json:"reason"`
	Created      int64         `json:"created"`
	Transactions []transaction `json:"balance_transactions"`
}

type transaction struct {
	Amount  int64 `json:"amount"`
	Created int64 `json:"created"`
}

// Dispute withdraws an amount, in Stripe's units, from a paid intent and returns the dispute's id.
func (s *Server) Dispute(intentID string, amount int64, at time.Time) (string, error) {
	return s.openDispute(intentID, &dispute{
		Status: "needs_response", Amount: amount, Created: at.Unix(),
		Transactions: []transaction{{Amount: -amount, Created: at.Unix()}},
	})
}

// Inquire opens a dispute that withdraws nothing and returns its id.
func (s *Server) Inquire(intentID string, amount int64, at time.Time) (string, error) {
	return s.openDispute(intentID, &dispute{Status: "warning_needs_response", Amount: amount, Created: at.Unix()})
}

func (s *Server) openDispute(intentID string, d *dispute) (id string, err error) {
	s.change(func() {
		in := s.intents[intentID]
		if in == nil || in.Status != "succeeded" {
			err = fmt.Errorf("no paid intent %q", intentID)
			return
		}
		id = s.newID("dp")
		d.object, d.Intent, d.Currency, d.Reason = object{ID: id, Object: "dispute"}, in.ID, in.Currency, "general"
		in.disputes = append(in.disputes, d)
		s.emit("charge.dispute.created", in.Metadata, encode(d))
		if len(d.Transactions) > 0 {
			s.book(Chargeback, id, in.Metadata, d.Amount, d.Currency)
			s.emit("charge.dispute.funds_withdrawn", in.Metadata, encode(d))
		}
	})
	return id, err
}

// WinDisputes closes an intent's open disputes in the merchant's favour. The ledger keeps only the withdrawals.
func (s *Server) WinDisputes(intentID string, at time.Time) (err error) {
	s.change(func() {
		in := s.intents[intentID]
		if in == nil || len(in.disputes) == 0 {
			err = fmt.Errorf("no disputed intent %q", intentID)
			return
		}
		for _, d := range in.disputes {
			if d.Status != "needs_response" {
				continue
			}
			d.Status, d.Transactions = "won", append(d.Transactions, transaction{Amount: d.Amount, Created: at.Unix()})
			s.emit("charge.dispute.closed", in.Metadata, encode(d))
			s.emit("charge.dispute.funds_reinstated", in.Metadata, encode(d))
		}
	})
	return err
}

func (s *Server) listDisputes(req Request) reply {
	if in := s.intents[req.form.Get("payment_intent")]; in != nil {
		return page(req, in.disputes)
	}
	return invalid("resource_missing")
}
