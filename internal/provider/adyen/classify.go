package adyen

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"payonce/internal/attempt"
	"payonce/internal/provider"
)

const (
	keyInUse               = "704" // an errorCode
	authenticationRequired = "38"  // a refusalReasonCode
)

// findings maps a payment's resultCode. Any other proves nothing.
var findings = map[string]attempt.Finding{
	"Authorised":          attempt.FoundSucceeded,
	"PartiallyAuthorised": attempt.FoundSucceeded, // for a smaller sum, which is a conflict
	"Received":            attempt.FoundProcessing,
	"Pending":             attempt.FoundProcessing,
	"Refused":             attempt.FoundDeclined,
	"Cancelled":           attempt.FoundDeclined,
	"Error":               attempt.FoundDeclined,
	"RedirectShopper":     attempt.FoundActionRequired,
	"IdentifyShopper":     attempt.FoundActionRequired,
	"ChallengeShopper":    attempt.FoundActionRequired,
	"PresentToShopper":    attempt.FoundActionRequired,
}

// reply is the answer to a payment or to a refund.
type reply struct {
	PSPReference string `json:"pspReference"`
	Amount       amount `json:"amount"`

	ResultCode        string `json:"resultCode"`
	RefusalReasonCode string `json:"refusalReasonCode"`
	MerchantReference string `json:"merchantReference"`

	Status    string `json:"status"`
	Reference string `json:"reference"`
}

func classifyReply(op provider.Operation, body []byte) attempt.Result {
	var r reply
	if json.Unmarshal(body, &r) != nil {
		return unusable("is not valid JSON of the expected form")
	}
	e := attempt.Evidence{ProviderRef: firstWord(r.PSPReference), Amount: r.Amount.ifStated()}
	echoed := r.MerchantReference
	if op.Kind == attempt.Refund {
		echoed = r.Reference
		if r.Status == "received" {
			e.Finding = attempt.FoundProcessing
		}
	} else {
		e.Finding = findings[r.ResultCode]
	}

	switch {
	case e.Finding == "":
		return unusable("gives no result that payonce knows")
	case echoed != "" && !strings.EqualFold(echoed, string(op.ID)):
		// Adyen is not known to refuse a key that was used for another request.
		return unusable("is for another reference")
	case e.Finding == attempt.FoundSucceeded && e.ProviderRef == "":
		return unusable("has no PSP reference")
	case r.ResultCode == "PartiallyAuthorised" && (r.Amount.Value == 0 || e.Amount == op.Amount):
		return unusable("does not say which part was authorised")
	case e.Finding == attempt.FoundDeclined || e.Finding == attempt.FoundActionRequired:
		e.Code = firstWord(r.RefusalReasonCode, r.ResultCode)
		if e.Code == authenticationRequired {
			e.Finding = attempt.FoundActionRequired
		}
	}
	return attempt.Result{Class: attempt.Answered, Evidence: e}
}

func unusable(why string) attempt.Result {
	return attempt.Result{Class: attempt.Ambiguous, Detail: "Adyen's reply " + why}
}

// classifyError leaves out the error's message, which can quote the request.
func classifyError(status int, header http.Header, body []byte) attempt.Result {
	var problem struct {
		Code string `json:"errorCode"`
		Type string `json:"errorType"`
	}
	r := attempt.Result{
		Class:      attempt.Ambiguous,
		Detail:     fmt.Sprintf("Adyen answered %d", status),
		RetryAfter: provider.RetryAfter(header, time.Now()),
	}
	if json.Unmarshal(body, &problem) == nil && word.MatchString(problem.Code) {
		r.Code = problem.Code
		r.Detail += ", " + firstWord(problem.Type, "error") + " " + r.Code
	}

	switch {
	case r.Code == keyInUse, status == http.StatusConflict, status == http.StatusUnprocessableEntity && r.Code == "":
		// A twin of this request is running, or an unreadable body may have said so.
	case status == http.StatusTooManyRequests:
		r.Class, r.Throttled = attempt.Undelivered, true
	case status >= http.StatusBadRequest && strings.EqualFold(header.Get("Transient-Error"), "true"):
		r.Class = attempt.Undelivered
	case status == http.StatusUnauthorized:
		r.Class, r.Unauthorized = attempt.Refused, true
	case status == http.StatusBadRequest, status == http.StatusForbidden,
		status == http.StatusNotFound, status == http.StatusUnprocessableEntity:
		r.Class = attempt.Refused
	default:
		// Adyen asks that its own lasting errors not be retried. A proxy's page is
		// no response from Adyen at all, and the same key may be sent again.
		r.NoRetry = r.Code != ""
	}
	return r
}
