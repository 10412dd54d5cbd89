package stripe

import (
	"bytes"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"payonce/internal/attempt"
	"payonce/internal/provider"
)

const maxDescription = 1000 // characters

// The confirm names no payment method. Stripe detaches the method of a declined
// intent, so even a confirm whose key has expired cannot try the charge again.
// It lacks error_on_requires_action, which Stripe refuses with automatic payment methods.
const confirmBody = "off_session=true"

// Encode gives a refund's form, or a payment's two forms, create and confirm, a line each.
func (a *Adapter) Encode(order provider.Order) ([]byte, error) {
	units, err := toUnits(order.Amount)
	if err != nil {
		return nil, err
	}
	form := url.Values{
		"amount":                        {strconv.FormatInt(units, 10)},
		"metadata[" + MetadataKey + "]": {string(order.ID)},
	}
	if order.Kind == attempt.Refund {
		if order.PaymentRef == "" {
			return nil, &provider.OrderError{Field: "payment_id", Detail: "the payment has no PaymentIntent to refund"}
		}
		form.Set("payment_intent", order.PaymentRef)
		return []byte(form.Encode()), nil
	}
	switch {
	case order.PaymentMethod == "":
		return nil, &provider.OrderError{Field: "payment_method", Detail: "Stripe needs a stored payment method"}
	case utf8.RuneCountInString(order.Description) > maxDescription:
		return nil, &provider.OrderError{Field: "description", Detail: "Stripe takes at most 1,000 characters"}
	}
	form.Set("currency", strings.ToLower(string(order.Amount.Currency)))
	form.Set("payment_method", order.PaymentMethod)
	// Allows whichever types the account has turned on, so the caller need not name the method's.
	form.Set("automatic_payment_methods[enabled]", "true")
	if order.Customer != "" {
		form.Set("customer", order.Customer)
	}
	if order.Description != "" {
		form.Set("description", order.Description)
	}
	return []byte(form.Encode() + "\n" + confirmBody), nil
}

// paymentForms undoes Encode's join. A form has its own line breaks escaped.
func paymentForms(stored []byte) (create, confirm []byte) {
	create, confirm, _ = bytes.Cut(stored, []byte("\n"))
	return create, confirm
}
