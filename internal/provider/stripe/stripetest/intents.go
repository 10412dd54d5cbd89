package stripetest

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Payment methods with a behaviour. Any other is a card that pays.
const (
	Declined       = "pm_card_declined"       // 402, insufficient_funds
	NeedsAuth      = "pm_card_authentication" // 402, authentication_required
	NeedsAction    = "pm_bank_unverified"     // 200, and the intent waits in requires_action
	Debit          = "pm_bank_debit"          // processing until Settle
	DebitSlowPay   = "pm_bank_debit_pays"     // processing until the first read, then paid
	ChargesThen500 = "pm_card_500"            // pays, and the confirm's stored reply is a 500
	Missing        = "pm_missing"             // the create is refused
)

type intent struct {
	object
	Status             string            `json:"status"`
	Amount             int64             `json:"amount"`
	Currency           string            `json:"currency"`
	Metadata           map[string]string `json:"metadata"`
	LastError          *apiError         `json:"last_payment_error"`
	CancellationReason *string           `json:"cancellation_reason"`
	LatestCharge       any               `json:"latest_charge"` // null, an id or a charge

	method   string
	refunds  []*refund // oldest first
	disputes []*dispute
}

type charge struct {
	object
	Disputed bool `json:"disputed"`
}

func (s *Server) create(req Request) reply {
	amount, err := strconv.ParseInt(req.form.Get("amount"), 10, 64)
	currency, method := req.form.Get("currency"), req.form.Get("payment_method")
	switch {
	case err != nil || amount < 1:
		return invalid("parameter_invalid_integer")
	case currency == "isk" && amount%100 != 0:
		return invalid("invalid_charge_amount_no_decimal_compatible")
	case len(currency) != 3 || currency != strings.ToLower(currency) || method == "":
		return invalid("parameter_missing")
	case req.form.Has("confirm"):
		return invalid("parameter_unknown") // Stripe takes it, but payonce must never send it
	case method == Missing:
		return fail(http.StatusBadRequest, apiError{Type: "invalid_request_error", Code: "resource_missing", Message: "No such PaymentMethod: " + method})
	}
	in := &intent{
		object: object{ID: s.newID("pi"), Object: "payment_intent"},
		Amount: amount, Currency: currency, Metadata: metadata(req.form), method: method,
	}
	s.intents[in.ID] = in
	s.refs[attemptOf(in.Metadata)] = in.ID
	s.move(in, "requires_confirmation", "created")
	return ok(in)
}

func (s *Server) onIntent(run func(*intent, Request) reply) endpoint {
	return func(req Request) reply {
		if in := s.intents[req.id]; in != nil {
			return run(in, req)
		}
		return missing()
	}
}

func (s *Server) retrieve(in *intent, req Request) reply {
	shown := *in
	if id, charged := in.LatestCharge.(string); charged && slices.Contains(req.form["expand[]"], "latest_charge") {
		shown.LatestCharge = charge{object: object{ID: id, Object: "charge"}, Disputed: len(in.disputes) > 0}
	}
	if in.Status == "processing" && in.method == DebitSlowPay {
		s.pay(in)
	}
	return ok(shown)
}

func (s *Server) confirm(in *intent, req Request) reply {
	switch {
	case req.form.Get("off_session") != "true":
		return invalid("parameter_missing")
	case req.form.Has("error_on_requires_action"):
		return invalid("payment_intent_invalid_parameter") // it needs explicit payment_method_types
	case in.Status != "requires_confirmation":
		return unexpectedState(in)
	}
	in.LatestCharge = s.newID("ch")
	switch in.method {
	case Declined:
		return s.decline(in, "card_declined", "insufficient_funds")
	case NeedsAuth:
		return s.decline(in, "authentication_required", "authentication_required")
	case NeedsAction:
		s.move(in, "requires_action", "requires_action")
	case Debit, DebitSlowPay:
		s.move(in, "processing", "processing")
	case ChargesThen500:
		s.pay(in)
		return serverError()
	default:
		s.pay(in)
	}
	return ok(in)
}

func (s *Server) cancel(in *intent, req Request) reply {
	if !strings.HasPrefix(in.Status, "requires_") {
		return unexpectedState(in)
	}
	if reason := req.form.Get("cancellation_reason"); reason != "" {
		in.CancellationReason = &reason
	}
	in.LastError = nil
	s.move(in, "canceled", "canceled")
	return ok(in)
}

// Settle ends an intent that is processing or waits for its customer.
func (s *Server) Settle(intentID string, paid bool) (err error) {
	s.change(func() {
		switch in := s.intents[intentID]; {
		case in == nil || (in.Status != "processing" && in.Status != "requires_action"):
			err = fmt.Errorf("no open intent %q", intentID)
		case paid:
			s.pay(in)
		default:
			s.decline(in, "payment_intent_payment_attempt_failed", "")
		}
	})
	return err
}

func (s *Server) pay(in *intent) {
	s.book(Charge, in.ID, in.Metadata, in.Amount, in.Currency)
	s.move(in, "succeeded", "succeeded")
}

func (s *Server) decline(in *intent, code, declineCode string) reply {
	in.LastError = &apiError{Type: "card_error", Code: code, DeclineCode: declineCode}
	s.move(in, "requires_payment_method", "payment_failed")
	e := *in.LastError
	e.Intent = in
	return fail(http.StatusPaymentRequired, e)
}

func (s *Server) move(in *intent, status, event string) {
	in.Status = status
	s.emit("payment_intent."+event, in.Metadata, encode(in))
}

func unexpectedState(in *intent) reply {
	return fail(http.StatusBadRequest, apiError{Type: "invalid_request_error", Code: "payment_intent_unexpected_state", Intent: in})
}

func attemptOf(metadata map[string]string) string { return metadata["payonce_attempt"] }

func metadata(form url.Values) map[string]string {
	pairs := map[string]string{}
	for field := range form {
		if name, found := strings.CutPrefix(field, "metadata["); found {
			pairs[strings.TrimSuffix(name, "]")] = form.Get(field)
		}
	}
	return pairs
}
