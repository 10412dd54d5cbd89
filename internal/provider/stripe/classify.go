package stripe

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"payonce/internal/attempt"
	"payonce/internal/provider"
)

// apiError leaves out the message, which quotes payment methods and API keys.
type apiError struct {
	Type        string  `json:"type"`
	Code        string  `json:"code"`
	DeclineCode string  `json:"decline_code"`
	Param       string  `json:"param"`
	Intent      *intent `json:"payment_intent"`
}

// failure is a call that gave no object.
type failure struct {
	attempt.Result
	// verdict is set when Stripe ran the request and said no. An error about the
	// key, the rate or Stripe itself has none, whatever else its body holds.
	verdict *apiError
}

const unexpectedState = "payment_intent_unexpected_state"

// classify reads any reply but a 200.
func classify(res *http.Response, body []byte) *failure {
	var envelope struct {
		Error apiError `json:"error"`
	}
	if json.Unmarshal(body, &envelope) != nil {
		envelope.Error = apiError{} // a proxy's page, perhaps: only the status speaks
	}
	e, status, advice := &envelope.Error, res.StatusCode, res.Header.Get("Stripe-Should-Retry")
	f := &failure{Result: attempt.Result{
		Class:      attempt.Ambiguous,
		Code:       word(cmp.Or(e.Code, e.Type)),
		Detail:     e.describe(res),
		RetryAfter: provider.RetryAfter(res.Header, time.Now()),
		NoRetry:    advice == "false",
	}}
	switch {
	case e.Code == "idempotency_key_in_use":
		f.NoRetry = false // the twin's result is yet to be stored
	case e.Type == "idempotency_error":
		f.NoRetry = true // an earlier request holds the key, and may have executed
	case status == http.StatusTooManyRequests, status == http.StatusBadRequest && e.Code == "rate_limit":
		// Never stored under the key. A lock timeout concerns one object, not the account.
		f.Class, f.NoRetry, f.Throttled = attempt.Undelivered, false, e.Code != "lock_timeout"
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		f.Class, f.Unauthorized = attempt.Refused, true
	case advice == "true":
	case status == http.StatusPaymentRequired, status == http.StatusBadRequest && e.Code == unexpectedState:
		// Only the verdict can tell: the intent may well have been paid.
		f.verdict, f.NoRetry = e, true
	case status == http.StatusBadRequest, status == http.StatusNotFound:
		f.Class, f.verdict = attempt.Refused, e
	}
	return f
}

func (e *apiError) describe(res *http.Response) string {
	detail := "Stripe answered HTTP " + strconv.Itoa(res.StatusCode)
	for _, part := range [][2]string{{" ", e.Type}, {" ", e.Code}, {" for ", e.Param}, {", request ", res.Header.Get("Request-Id")}} {
		if word(part[1]) != "" {
			detail += part[0] + part[1]
		}
	}
	return detail
}

// decline reads the error of a payment that was tried and failed.
func (e *apiError) decline() (attempt.Finding, string) {
	code := word(cmp.Or(e.DeclineCode, e.Code))
	for _, c := range []string{e.Code, e.DeclineCode} {
		if c == "authentication_required" || c == "payment_intent_action_required" {
			return attempt.FoundActionRequired, code
		}
	}
	return attempt.FoundDeclined, code
}

const wordLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-[]"

// word passes an id or code that is safe to store and show, and drops any other text.
func word(s string) string {
	if len(s) > 255 || strings.Trim(s, wordLetters) != "" {
		return ""
	}
	return s
}

func unusable(why string) attempt.Result {
	return attempt.Result{Class: attempt.Ambiguous, Detail: "Stripe's reply is unusable: " + why}
}

func answer(evidence attempt.Evidence, err error) attempt.Result {
	if err != nil {
		return unusable(err.Error())
	}
	return attempt.Result{Class: attempt.Answered, Evidence: evidence}
}
