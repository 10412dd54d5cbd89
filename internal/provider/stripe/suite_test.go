package stripe_test

import (
	"strings"
	"testing"
	"time"

	"payonce/internal/attempt"
	"payonce/internal/provider"
	"payonce/internal/provider/providertest"
	"payonce/internal/provider/stripe"
	"payonce/internal/provider/stripe/stripetest"
)

func TestProviderSuite(t *testing.T) {
	providertest.Run(t, func(*testing.T) providertest.Fake {
		return &suiteFake{Server: stripetest.New(stripetest.Options{})}
	})
}

type suiteFake struct {
	*stripetest.Server
	seen []stripetest.Webhook
}

func (*suiteFake) Adapter(url string) (provider.Adapter, error) { return stripe.New(settings(url)) }

func (*suiteFake) Method(b providertest.Behaviour) (string, string) {
	return map[providertest.Behaviour]string{
		providertest.Succeeds:       card,
		providertest.Declines:       stripetest.Declined,
		providertest.Processes:      stripetest.Debit,
		providertest.ChargesThen500: stripetest.ChargesThen500,
	}[b], "cus_1"
}

func (f *suiteFake) Charges(id attempt.ID) int { return len(f.Executions(string(id))) }

func (f *suiteFake) Hold(id attempt.ID) (<-chan struct{}, func()) { return f.Server.Hold(string(id)) }

func (f *suiteFake) Settle(id attempt.ID) error {
	ref := f.Ref(string(id))
	if strings.HasPrefix(ref, "re_") {
		return f.SettleRefund(ref, true)
	}
	return f.Server.Settle(ref, true)
}

func (f *suiteFake) Reverse(id attempt.ID) error {
	paid := f.Executions(string(id))[0]
	if paid.Kind == stripetest.Refund {
		return f.SettleRefund(paid.ID, false)
	}
	_, err := f.Dispute(paid.ID, paid.Amount, time.Now())
	return err
}

func (f *suiteFake) Webhooks(id attempt.ID) (hooks []providertest.Webhook) {
	f.seen = append(f.seen, f.Server.Webhooks()...)
	for _, hook := range f.seen {
		if hook.Attempt == string(id) {
			hooks = append(hooks, providertest.Webhook{Header: hook.Header(), Body: hook.Body})
		}
	}
	return hooks
}
