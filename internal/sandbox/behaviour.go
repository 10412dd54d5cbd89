package sandbox

import "strings"

// mishap is what goes wrong with the first send of a key. Later sends are served.
type mishap int

const (
	noMishap mishap = iota
	hangBefore
	errorBefore
	throttle
	errorAfter
	loseResponse
)

// behaviour is how the sandbox treats an operation. The zero value succeeds at once.
type behaviour struct {
	first    mishap
	reject   bool
	decline  bool
	slow     bool // processing for Delay
	silent   bool // executes, but answers nothing about the key
	returned bool // reversed after Delay

	webhooks int  // copies of the webhook that tells the outcome
	early    bool // that webhook is acknowledged before the send is answered
	late     bool // it comes a further Delay after the outcome
}

var behaviours = map[string]behaviour{
	"pm_decline":          {decline: true},
	"pm_reject":           {reject: true},
	"pm_slow":             {slow: true, webhooks: 1},
	"pm_slow_decline":     {slow: true, decline: true, webhooks: 1},
	"pm_lose_response":    {first: loseResponse},
	"pm_hang":             {first: hangBefore},
	"pm_500_before":       {first: errorBefore},
	"pm_500_after":        {first: errorAfter},
	"pm_429":              {first: throttle},
	"pm_webhook_early":    {early: true, webhooks: 1},
	"pm_webhook_late":     {slow: true, late: true, webhooks: 1},
	"pm_webhook_repeated": {slow: true, webhooks: 3},
	"pm_webhook_missing":  {slow: true},
	"pm_unknown":          {silent: true, webhooks: 1},
	"pm_stuck":            {silent: true},
	"pm_returned":         {returned: true, webhooks: 1},
	"pm_bounce":           {returned: true, webhooks: 1},
}

// refundMethod gives the refunds of a payment made with pm_refund_X the behaviour of pm_X.
func refundMethod(paymentMethod string) string {
	if rest, ok := strings.CutPrefix(paymentMethod, "pm_refund_"); ok {
		return "pm_" + rest
	}
	return ""
}
