package sandbox

import (
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"payonce/internal/money"
)

type order struct {
	Key           string `json:"key"`
	AmountMinor   int64  `json:"amount_minor"`
	Currency      string `json:"currency"`
	PaymentMethod string `json:"payment_method"`
	Payment       string `json:"payment"`

	currency money.Currency
}

// read gives what is wrong with the order, if anything.
func (o *order) read(c *call) (problem string) {
	if json.Unmarshal(c.body, o) != nil {
		return "the body is not a JSON order"
	}
	var err error
	o.currency, err = money.ParseCurrency(o.Currency)
	switch {
	case o.Key != c.key:
		return "key differs from the Idempotency-Key header"
	case o.AmountMinor <= 0 || o.AmountMinor > money.MaxMinor:
		return "amount_minor must be a positive integer of at most 15 digits"
	case err != nil:
		return "currency must be an ISO 4217 code"
	case c.kind == Payment && (o.PaymentMethod == "" || len(o.PaymentMethod) > 255 || o.Payment != ""):
		return "a payment has a payment_method of 1 to 255 bytes, and no payment"
	}
	return ""
}

// admission is the decision on a send that has just arrived.
type admission struct {
	status  int // of a refusal; zero if there is none
	refusal failure
	first   mishap
	execute *entry // whose key this send now holds
	replay  entry  // with neither a refusal nor execute
}

func (s *Sandbox) send(c *call) {
	var o order
	if problem := o.read(c); problem != "" {
		c.fail(http.StatusBadRequest, "bad_order", problem)
		return
	}
	a := s.admit(c, &o)
	switch {
	case a.status != 0:
		c.fail(a.status, a.refusal.Code, a.refusal.Message)
		return
	case a.first == hangBefore:
		s.hang(c)
	}
	seen, status := a.replay, http.StatusOK
	if a.execute != nil {
		s.pass(BeforeCommit, c.key)
		seen, status = s.execute(a.execute, &o), http.StatusCreated
		if behaviours[seen.Method].early {
			s.announce(c.key, 1)
		}
		s.pass(AfterCommit, c.key)
	}
	switch {
	case seen.Silent, a.first == loseResponse:
		drop()
	case a.first == errorAfter:
		c.fail(http.StatusInternalServerError, "internal_error", "something went wrong")
	default:
		writeJSON(c.w, status, seen.Record)
	}
}

func refuse(status int, code, message string) admission {
	return admission{status: status, refusal: failure{code, message}}
}

func (s *Sandbox) admit(c *call, o *order) admission {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.totals.Sends++
	e := s.entryFor(c.key, c.kind)
	if e == nil {
		return refuse(http.StatusUnprocessableEntity, "ledger_full", "the ledger holds 2,000,000 keys")
	}
	e.Sends++
	payment, method := s.byID[o.Payment], o.PaymentMethod
	if c.kind == Refund && payment != nil {
		method = refundMethod(payment.Method)
	}
	b := behaviours[method]
	if e.Sends > 1 {
		b.first = noMishap
	}
	known := e.Status != "" && !s.opts.ForgetKeys
	deadline, noDeadline := time.Parse(time.RFC3339, c.r.Header.Get("Request-Deadline"))
	switch {
	case e.Kind != c.kind:
		return refuse(http.StatusConflict, "key_conflict", "the key belongs to another kind of operation")
	case e.inFlight && !s.opts.ForgetKeys:
		return refuse(http.StatusConflict, "key_in_use", "a request with this key is being executed")
	case e.Status == Fenced:
		return admission{replay: *e}
	case known && (e.AmountMinor != o.AmountMinor || e.Currency != o.currency || e.Method != method || e.Payment != o.Payment):
		return refuse(http.StatusConflict, "key_conflict", "the key was used for another order")
	case known:
		return admission{replay: *e}
	case noDeadline == nil && time.Now().After(deadline):
		return refuse(http.StatusUnprocessableEntity, "deadline_passed", "the request arrived after its Request-Deadline")
	case c.kind == Refund && (payment == nil || payment.Kind != Payment || payment.Status != Succeeded || payment.Currency != o.currency):
		return refuse(http.StatusUnprocessableEntity, "no_such_payment", "no succeeded payment has this id and currency")
	case b.reject:
		return refuse(http.StatusUnprocessableEntity, "no_such_payment_method", "the payment method is not known")
	case b.first == errorBefore:
		return refuse(http.StatusInternalServerError, "internal_error", "something went wrong")
	case b.first == throttle:
		return refuse(http.StatusTooManyRequests, "rate_limited", "too many requests")
	case b.first == hangBefore:
		return admission{first: hangBefore}
	}
	e.inFlight, e.Method = true, method
	return admission{first: b.first, execute: e}
}

func (s *Sandbox) execute(e *entry, o *order) entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	b := behaviours[e.Method]
	e.inFlight, e.Silent = false, b.silent
	e.Record = Record{ID: newID("ch_"), Key: e.Key, AmountMinor: o.AmountMinor, Currency: o.currency}
	e.Payment, e.At = o.Payment, now()
	s.index(e)
	switch {
	case e.Kind == Refund && s.byID[e.Payment].refundedMinor()+e.AmountMinor > s.byID[e.Payment].AmountMinor:
		e.Status, e.Code = Declined, "exceeds_payment"
	case b.slow:
		e.Status = Processing
	case b.decline:
		s.decide(e, Declined)
	default:
		s.decide(e, Succeeded)
	}
	s.changed(e)
	s.schedule(e)
	return *e
}

// index makes an executed entry findable by its id, and from its payment.
func (s *Sandbox) index(e *entry) {
	if s.byID[e.ID] == nil {
		s.byID[e.ID] = e
		if payment := s.byID[e.Payment]; payment != nil {
			payment.refunds = append(payment.refunds, e)
		}
	}
}

func (e *entry) refundedMinor() (sum int64) {
	for _, refund := range e.refunds {
		sum += refund.heldMinor()
	}
	return sum
}
