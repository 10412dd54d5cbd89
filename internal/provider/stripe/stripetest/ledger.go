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

// Executions counts the charges and refunds made for one attempt.
func (s *Server) Executions(attemptID string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	n := 0
	for _, m := range s.ledger {
		if m.Attempt == attemptID && (m.Kind == Charge || m.Kind == Refund) {
			n++
		}
	}
	return n
}

func (s *Server) book(kind Kind, id string, metadata map[string]string, amount int64, currency string) {
	s.ledger = append(s.ledger, Movement{Kind: kind, ID: id, Attempt: metadata["payonce_attempt"], Amount: amount, Currency: currency})
}
