package adyen_test

import (
	"testing"

	"payonce/internal/attempt"
	"payonce/internal/provider"
	"payonce/internal/provider/adyen"
	"payonce/internal/provider/adyen/adyentest"
	"payonce/internal/provider/providertest"
)

func TestProviderSuite(t *testing.T) {
	providertest.Run(t, func(*testing.T) providertest.Fake { return suiteFake{adyentest.New(adyentest.Options{})} })
}

type suiteFake struct{ *adyentest.Fake }

func (suiteFake) Adapter(url string) (provider.Adapter, error) {
	return adyen.New(adyentest.Config(url))
}

func (suiteFake) Method(b providertest.Behaviour) (paymentMethod, customer string) {
	return map[providertest.Behaviour]string{
		providertest.Succeeds:       adyentest.TokenAuthorised,
		providertest.Declines:       adyentest.TokenRefused,
		providertest.Processes:      adyentest.TokenReceived,
		providertest.ChargesThen500: adyentest.TokenChargesThen500,
	}[b], adyentest.Customer
}

func (f suiteFake) Webhooks(id attempt.ID) []providertest.Webhook {
	var hooks []providertest.Webhook
	for _, body := range f.Fake.Webhooks(id) {
		hooks = append(hooks, providertest.Webhook{Body: body})
	}
	return hooks
}
