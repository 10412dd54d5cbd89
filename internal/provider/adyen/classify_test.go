package adyen_test

import (
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/provider/adyen/adyentest"
)

func answer(status int, transient bool, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if transient {
			w.Header().Set("transient-error", "true")
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body) // a failed write fails the caller's comparison
	}
}

func TestResultCodes(t *testing.T) {
	const psp = `"pspReference":"P1",`
	for members, want := range map[string]attempt.Evidence{
		psp + `"resultCode":"Authorised"`: {Finding: attempt.FoundSucceeded, ProviderRef: "P1"},
		psp + `"resultCode":"Authorised","amount":{"currency":"EUR","value":999}`: {
			Finding: attempt.FoundSucceeded, ProviderRef: "P1", Amount: euros(999)},
		psp + `"resultCode":"PartiallyAuthorised","amount":{"currency":"EUR","value":600}`: {
			Finding: attempt.FoundSucceeded, ProviderRef: "P1", Amount: euros(600)},
		psp + `"resultCode":"Received"`:                         {Finding: attempt.FoundProcessing, ProviderRef: "P1"},
		`"resultCode":"Pending"`:                                {Finding: attempt.FoundProcessing},
		psp + `"resultCode":"Refused","refusalReasonCode":"6"`:  {Finding: attempt.FoundDeclined, ProviderRef: "P1", Code: "6"},
		psp + `"resultCode":"Refused","refusalReasonCode":"38"`: {Finding: attempt.FoundActionRequired, ProviderRef: "P1", Code: "38"},
		`"resultCode":"Refused","refusalReasonCode":"\u0000"`:   {Finding: attempt.FoundDeclined, Code: "Refused"},
		`"resultCode":"Cancelled"`:                              {Finding: attempt.FoundDeclined, Code: "Cancelled"},
		`"resultCode":"Error"`:                                  {Finding: attempt.FoundDeclined, Code: "Error"},
		`"resultCode":"RedirectShopper"`:                        {Finding: attempt.FoundActionRequired, Code: "RedirectShopper"},
		`"resultCode":"IdentifyShopper"`:                        {Finding: attempt.FoundActionRequired, Code: "IdentifyShopper"},
		`"resultCode":"ChallengeShopper"`:                       {Finding: attempt.FoundActionRequired, Code: "ChallengeShopper"},
		`"resultCode":"PresentToShopper"`:                       {Finding: attempt.FoundActionRequired, Code: "PresentToShopper"},
	} {
		result := send(t, connect(t, answer(http.StatusOK, false, "{"+members+"}")), payment("token"))
		require.Equal(t, attempt.Result{Class: attempt.Answered, Evidence: want}, result, members)
	}
}

func TestRepliesThatProveNothingAreAmbiguous(t *testing.T) {
	for _, body := range []string{
		`{"resultCode":"Authorised"}`,
		`{"pspReference":"P1","resultCode":"Success"}`,
		`{"pspReference":"P1","resultCode":"AuthenticationFinished"}`,
		`{"pspReference":"P1","resultCode":"PartiallyAuthorised"}`,
		`{"pspReference":"P1","resultCode":"Authorised","merchantReference":"another"}`,
		`{"pspReference":"P1","resultCode":"Refused","merchantReference":"another"}`,
		`{"pspReference":"P1","resultCode":"Refused","resultCode":"Authorised"}`,
		`{"pspReference":"P1","status":"received"}`,
	} {
		require.Equal(t, attempt.Ambiguous, send(t, connect(t, answer(http.StatusOK, false, body)), payment("token")).Class, body)
	}
	for _, body := range []string{
		`{"pspReference":"R1","resultCode":"Authorised"}`,
		`{"pspReference":"R1","status":"received","reference":"another"}`,
	} {
		require.Equal(t, attempt.Ambiguous, send(t, connect(t, answer(http.StatusCreated, false, body)), refund("P1")).Class, body)
	}
}

func TestErrors(t *testing.T) {
	for _, c := range []struct {
		status    int
		transient bool
		want      attempt.Result // with no Code, the body is a proxy's page
	}{
		{400, false, attempt.Result{Code: "702", Class: attempt.Refused}},
		{401, false, attempt.Result{Code: "000", Class: attempt.Refused, Unauthorized: true}},
		{403, false, attempt.Result{Code: "901", Class: attempt.Refused}},
		{404, false, attempt.Result{Class: attempt.Refused}},
		{422, false, attempt.Result{Code: "14_030", Class: attempt.Refused}},
		{422, false, attempt.Result{Class: attempt.Ambiguous}},
		{422, false, attempt.Result{Code: "704", Class: attempt.Ambiguous}},
		{422, true, attempt.Result{Code: "704", Class: attempt.Ambiguous}},
		{409, true, attempt.Result{Code: "704", Class: attempt.Ambiguous}},
		{409, true, attempt.Result{Class: attempt.Ambiguous}},
		{429, false, attempt.Result{Class: attempt.Undelivered, Throttled: true}},
		{503, true, attempt.Result{Code: "703", Class: attempt.Undelivered}},
		{500, true, attempt.Result{Code: "903", Class: attempt.Undelivered}},
		{500, false, attempt.Result{Code: "905", Class: attempt.Ambiguous, NoRetry: true}},
		{502, false, attempt.Result{Class: attempt.Ambiguous}},
	} {
		body := "<html>secret-token</html>"
		if c.want.Code != "" {
			body = fmt.Sprintf(`{"errorCode":%q,"errorType":"validation","message":"no secret-token"}`, c.want.Code)
		}
		result := send(t, connect(t, answer(c.status, c.transient, body)), payment("secret-token"))
		require.Contains(t, result.Detail, fmt.Sprint(c.status))
		require.NotContains(t, result.Detail, "secret-token")
		result.Detail = ""
		require.Equal(t, c.want, result, "%+v", c)
	}
}

func TestEveryFaultThenAResendChargesOnce(t *testing.T) {
	for fault, class := range map[adyentest.Fault]attempt.Class{
		adyentest.LoseRequest: attempt.Ambiguous, adyentest.LoseResponse: attempt.Ambiguous,
		adyentest.KeyStoreDown: attempt.Undelivered, adyentest.Throttled: attempt.Undelivered,
		adyentest.Unauthorized: attempt.Refused,
	} {
		var requests, webhooks atomic.Int32
		fake := adyentest.New(adyentest.Options{
			Fault: func(attempt.ID) adyentest.Fault {
				if requests.Add(1) == 1 {
					return fault
				}
				return adyentest.NoFault
			},
			OnWebhook: func(attempt.ID, []byte) { webhooks.Add(1) },
		})
		adapter := connect(t, fake)
		require.Equal(t, class, send(t, adapter, payment("token")).Class)
		require.Equal(t, fault == adyentest.LoseResponse, fake.Charges(paymentID) == 1)
		require.Equal(t, attempt.FoundSucceeded, send(t, adapter, payment("token")).Evidence.Finding)
		require.Equal(t, 1, fake.Charges(paymentID))
		require.EqualValues(t, 1, webhooks.Load())

		// The ledger can see a second charge, so the counts above mean something.
		fake.ExpireKeys()
		send(t, adapter, payment("token"))
		require.Equal(t, 2, fake.Charges(paymentID))
	}
}

func TestRefundIsProcessingUntilItsWebhook(t *testing.T) {
	fake := adyentest.New(adyentest.Options{SettleRefunds: true})
	adapter := connect(t, fake)
	paid := send(t, adapter, payment("token")).Evidence.ProviderRef

	// The third refund of 4.00 is more than is left of 10.00.
	for i, want := range []attempt.Finding{attempt.FoundSucceeded, attempt.FoundSucceeded, attempt.FoundDeclined} {
		order := refund(paid)
		order.ID = attempt.NewID(nil, fmt.Sprint(i))
		received := send(t, adapter, order).Evidence
		require.Equal(t, attempt.FoundProcessing, received.Finding)
		require.NotEqual(t, paid, received.ProviderRef)

		notices := read(t, fake.Webhooks(order.ID)...)
		require.Len(t, notices, 1)
		require.Equal(t, order.ID, notices[0].AttemptID)
		require.Equal(t, attempt.Evidence{Finding: want, ProviderRef: received.ProviderRef, Amount: order.Amount}, notices[0].Evidence)
	}
}
