package stripe_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/config"
	"payonce/internal/provider/stripe"
	"payonce/internal/provider/stripe/stripetest"
)

func TestAccountIsAskedForOnlyWhenTheConfigLacksIt(t *testing.T) {
	r := newRig(t)
	r.fake.Inject(stripetest.GetAccount, stripetest.Unauthorized)
	_, err := r.Identify(t.Context())
	require.ErrorContains(t, err, "HTTP 401")
	require.NotContains(t, err.Error(), stripetest.Token)
	id, err := r.Identify(t.Context())
	require.NoError(t, err)
	require.Equal(t, stripetest.Account, id)

	cfg := settings("http://127.0.0.1:0")
	cfg.Account = "acct_named"
	adapter, err := stripe.New(cfg)
	require.NoError(t, err)
	id, err = adapter.Identify(t.Context())
	require.NoError(t, err)
	require.Equal(t, "acct_named", id)
}

func TestSettings(t *testing.T) {
	defaults := offline(t).Traits()
	require.Equal(t, 24*time.Hour, defaults.KeyWindow)
	require.Positive(t, defaults.RateLimit)
	require.Less(t, defaults.RateLimit, 25.0)

	adapter, err := stripe.New(config.Provider{Token: "rk_test_1", KeyWindow: new(time.Hour), RateLimit: new(0.0)})
	require.NoError(t, err)
	require.Equal(t, time.Hour, adapter.Traits().KeyWindow)
	require.Zero(t, adapter.Traits().RateLimit)

	for want, cfg := range map[string]config.Provider{
		"token":       {},
		"publishable": {Token: "pk_test_1"},
		"key_window":  {Token: "sk_test_1", KeyWindow: new(25 * time.Hour)},
	} {
		_, err := stripe.New(cfg)
		require.ErrorContains(t, err, want)
	}
}
