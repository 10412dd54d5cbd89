package adyen

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"payonce/internal/attempt"
	"payonce/internal/provider"
)

const (
	// returnURL is required by Adyen, though no shopper is there to be sent back.
	returnURL = "https://payonce.invalid/return"

	maxTokenLength   = 64
	minShopperLength = 3
	maxShopperLength = 256
)

// stored is what an attempt keeps. A refund names its payment in the path, so the path is kept too.
type stored struct {
	Path string         `json:"path"`
	Body jsontext.Value `json:"body"`
}

// request is a whole refund request, and the start of a payment's.
type request struct {
	MerchantAccount string `json:"merchantAccount"`
	Reference       string `json:"reference"`
	Amount          amount `json:"amount"`
}

type paymentRequest struct {
	request
	PaymentMethod            paymentMethod `json:"paymentMethod"`
	ShopperReference         string        `json:"shopperReference"`
	ShopperInteraction       string        `json:"shopperInteraction"`
	RecurringProcessingModel string        `json:"recurringProcessingModel"`
	ReturnURL                string        `json:"returnUrl"`
	// CaptureDelayHours is sent as zero: an authorisation that is never captured moves no money.
	CaptureDelayHours int `json:"captureDelayHours"`
}

type paymentMethod struct {
	Type  string `json:"type"`
	Token string `json:"storedPaymentMethodId"`
}

// Encode gives the path and JSON of the request.
func (a *Adapter) Encode(order provider.Order) ([]byte, error) {
	currency := order.Amount.Currency
	value, exact := order.Amount.InExponent(exponent(currency))
	if !exact {
		return nil, &provider.OrderError{Field: "amount", Detail: fmt.Sprintf(
			"Adyen takes %s with %d decimal places and at most 15 digits, and nothing is rounded", currency, exponent(currency))}
	}
	common := request{
		MerchantAccount: a.account,
		Reference:       merchantReference(order.ID, order.Kind),
		Amount:          amount{Currency: string(currency), Value: value},
	}
	if order.Kind == attempt.Refund {
		if !word.MatchString(order.PaymentRef) {
			return nil, &provider.OrderError{Field: "payment_id", Detail: "the payment's PSP reference is not known, and Adyen needs it for a refund"}
		}
		return store("/payments/"+order.PaymentRef+"/refunds", common)
	}

	method, err := parseMethod(order.PaymentMethod)
	if err != nil {
		return nil, err
	}
	if n := utf8.RuneCountInString(order.Customer); n < minShopperLength || n > maxShopperLength {
		return nil, &provider.OrderError{Field: "customer", Detail: fmt.Sprintf(
			"Adyen needs the token's shopperReference, of %d to %d characters", minShopperLength, maxShopperLength)}
	}
	return store("/payments", paymentRequest{
		request:                  common,
		PaymentMethod:            method,
		ShopperReference:         order.Customer,
		ShopperInteraction:       "ContAuth",
		RecurringProcessingModel: "UnscheduledCardOnFile",
		ReturnURL:                returnURL,
	})
}

// parseMethod reads "TOKEN", a card, or "TYPE:TOKEN".
func parseMethod(s string) (paymentMethod, error) {
	method := paymentMethod{Type: "scheme", Token: s}
	if kind, token, typed := strings.Cut(s, ":"); typed {
		method = paymentMethod{Type: kind, Token: token}
	}
	if n := utf8.RuneCountInString(method.Token); n == 0 || n > maxTokenLength || !word.MatchString(method.Type) {
		return paymentMethod{}, &provider.OrderError{Field: "payment_method", Detail: fmt.Sprintf(
			`Adyen needs a storedPaymentMethodId of 1 to %d characters, after its type if that is not a card, as in "ach:TOKEN"`, maxTokenLength)}
	}
	return method, nil
}

func store[R request | paymentRequest](path string, r R) ([]byte, error) {
	body, err := json.Marshal(r)
	if err != nil {
		return nil, fmt.Errorf("encode the Adyen request: %w", err)
	}
	return json.Marshal(stored{Path: path, Body: body})
}
