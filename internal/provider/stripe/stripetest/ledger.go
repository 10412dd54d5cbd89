package stripetest

// Kind is why money moved.
type Kind string

// The kinds of movement.
const (
	Charge     Kind = "charge"
	Refund     Kind = "refund"
	Chargeback Kind = "chargeback"
	Bounce     Kind = "bounce" // a paid refund came back
)

// Movement is one line of the ledger.
type Movement struct {
	Kind     Kind
	ID       string // of the intent, refund or dispute
	Attempt  string // from the metadata; empty for other software's
	Amount   int64  // in Stripe's units
	Currency string // lower case
}

// Ledger lists all the money that moved, oldest first.
func (s *Server) Ledger() []Movement {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]Movement(nil), s.ledger...)
}

// Executions lists the charges or refunds paid for one attempt. More than one is a failure.
func (s *Server) Executions(attemptID string) []Movement {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]Movement(nil), s.executed[attemptID]...)
}

// Ref is the id of the latest intent or refund made for an attempt, if any.
func (s *Server) Ref(attemptID string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refs[attemptID]
}

func (s *Server) book(kind Kind, id string, metadata map[string]string, amount int64, currency string) {
	m := Movement{Kind: kind, ID: id, Attempt: attemptOf(metadata), Amount: amount, Currency: currency}
	s.ledger = append(s.ledger, m)
	if kind == Charge || kind == Refund {
		s.executed[m.Attempt] = append(s.executed[m.Attempt], m)
	}
}
