package stripe_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/api/wire"
	"payonce/internal/app/apptest"
	"payonce/internal/attempt"
	"payonce/internal/postgres/pgtest"
	"payonce/internal/provider/stripe/stripetest"
	"payonce/internal/store"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// service is a whole instance whose one provider is the fake.
type service struct {
	*apptest.Client
	instance *apptest.Instance
	fake     *stripetest.Server
}

func startService(t *testing.T, options stripetest.Options) *service {
	t.Parallel()
	fake := stripetest.New(options)
	server := httptest.NewServer(fake)
	t.Cleanup(server.Close)
	instance := apptest.Start(t, fmt.Sprintf("tenants: {acme: {providers: {stripe: {type: stripe, url: %q, token: %s, webhook_secrets: [%s], max_sends: 2}}}}",
		server.URL, stripetest.Token, stripetest.WebhookSecret))
	return &service{Client: instance.Client("acme", store.RoleClient, "erp"), instance: instance, fake: fake}
}

// deliver posts the waiting webhooks newest first, and then all of them again.
func (s *service) deliver() {
	hooks := s.fake.Webhooks()
	require.NotEmpty(s.T, hooks)
	for i := range 2 * len(hooks) {
		hook := hooks[len(hooks)-1-i%len(hooks)]
		require.NoError(s.T, hook.Post(s.T.Context(), http.DefaultClient, s.URL+"/provider-webhooks/acme/stripe"))
	}
}

func (s *service) requireNoCases() {
	viewer := s.instance.Client("acme", store.RoleViewer, "auditor")
	cases := apptest.Expect[struct {
		Data []wire.Case `json:"data"`
	}](viewer.Do("GET /cases", ""), http.StatusOK)
	require.Empty(s.T, cases.Data)
}

func TestLostConfirmsSettleWithNoWebhookAndNoOperator(t *testing.T) {
	type faults = []stripetest.Fault
	var mu sync.Mutex
	plans := map[string]faults{}
	s := startService(t, stripetest.Options{Plan: func(req stripetest.Request) (fault stripetest.Fault) {
		if req.Call != stripetest.Confirm {
			return stripetest.NoFault
		}
		mu.Lock()
		defer mu.Unlock()
		if plan := plans[req.Attempt]; len(plan) > 0 {
			fault, plans[req.Attempt] = plan[0], plan[1:]
		}
		return fault
	}})
	const request, response = stripetest.LoseRequest, stripetest.LoseResponse
	cases := []struct {
		method  string
		faults  faults
		end     string
		charges int
	}{
		{card, faults{request}, "succeeded/confirmed", 1},
		{card, faults{response}, "succeeded/confirmed", 1},
		{card, faults{request, request}, "failed/fenced", 0},
		{card, faults{request, response}, "succeeded/confirmed", 1},
		{card, faults{response, stripetest.Unauthorized}, "succeeded/confirmed", 1},
		{card, faults{stripetest.Crash}, "failed/fenced", 0},
		{card, faults{stripetest.CrashAfter}, "succeeded/confirmed", 1},
		{stripetest.Declined, faults{response, response}, "failed/declined", 0},
		{stripetest.NeedsAuth, faults{response, request}, "failed/action_required", 0},
		{stripetest.NeedsAction, faults{response, response}, "failed/action_required", 0},
		{stripetest.DebitSlowPay, faults{response, response}, "succeeded/confirmed", 1},
	}
	ids := make([]string, len(cases))
	func() {
		mu.Lock() // no confirm is answered before its faults are planned
		defer mu.Unlock()
		for i, c := range cases {
			ids[i] = s.Pay(fmt.Sprint("inv-", i), c.method, "").ID
			plans[ids[i]] = c.faults
		}
	}()
	for i, c := range cases {
		s.Await(ids[i], c.end)
		require.Len(t, s.fake.Executions(ids[i]), c.charges, "%+v", c)
	}
	s.requireNoCases()
}

func TestPaymentThatIsNeverCreatedIsNotExecuted(t *testing.T) {
	s := startService(t, stripetest.Options{})
	s.fake.Inject(stripetest.Create, stripetest.LoseResponse, stripetest.LoseResponse)
	require.Zero(t, s.Await(s.Pay("inv", card, "").ID, "failed/not_executed").Sends)
	require.Empty(t, s.fake.Ledger())
}

func TestDisputesAndBouncesArriveByWebhookAndCountOnce(t *testing.T) {
	s := startService(t, stripetest.Options{})
	payment := s.Await(s.Pay("inv", card, "").ID, "succeeded/confirmed")
	s.fake.Inject(stripetest.CreateRefund, stripetest.CrashAfter)
	refund := apptest.Expect[wire.Attempt](s.Do("POST /payment-attempts/"+payment.ID+"/refunds", `{"idempotency_key":"back","amount":"3.00"}`), http.StatusAccepted)
	s.Await(refund.ID, "succeeded/confirmed")
	require.Len(t, s.fake.Executions(refund.ID), 1)

	require.NoError(t, s.fake.SettleRefund(s.fake.Ref(refund.ID), false))
	dispute, err := s.fake.Dispute(s.fake.Ref(payment.ID), 500, time.Now())
	require.NoError(t, err)
	s.deliver()

	payment, refund = s.Get(payment.ID), s.Get(refund.ID)
	require.Len(t, payment.Reversals, 1)
	require.Equal(t, dispute, payment.Reversals[0].ID)
	require.EqualValues(t, 500, payment.Reversals[0].AmountMinor)
	require.Len(t, refund.Reversals, 1)
	require.EqualValues(t, 300, refund.Reversals[0].AmountMinor)
	s.requireNoCases()
}

func TestAnInvoiceWhoseDisputeIsWonCannotBePaidAgain(t *testing.T) {
	s := startService(t, stripetest.Options{})
	payment := s.Await(s.Pay("inv", card, "").ID, "succeeded/confirmed")
	_, err := s.fake.Dispute(payment.ProviderReference, payment.AmountMinor, time.Now())
	require.NoError(t, err)
	require.NoError(t, s.fake.WinDisputes(payment.ProviderReference, time.Now()))
	s.deliver()

	again := s.Do("POST /payment-attempts", apptest.Payment("again", "inv", card, ""))
	require.Equal(t, "reference_paid", apptest.Expect[wire.Problem](again, http.StatusConflict).Code)
	require.NotEmpty(t, s.Get(payment.ID).CaseID)
}

func TestOtherSoftwaresEventsOpenNoCase(t *testing.T) {
	s := startService(t, stripetest.Options{})
	other := rigOn(t, s.fake)
	op := other.payment(card, eur)
	op.Body = []byte("amount=1042&currency=eur&payment_method=" + card + "\noff_session=true")
	op.ProviderRef = other.expect(attempt.Prepare, op, attempt.FoundNothing).ProviderRef
	other.expect(attempt.Send, op, attempt.FoundSucceeded)
	_, err := s.fake.Dispute(op.ProviderRef, 1042, time.Now())
	require.NoError(t, err)
	s.deliver()
	s.requireNoCases()
}
