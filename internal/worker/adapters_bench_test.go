package worker_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"payonce/internal/api/wire"
	"payonce/internal/app/apptest"
	"payonce/internal/provider/adyen/adyentest"
	"payonce/internal/provider/stripe/stripetest"
	"payonce/internal/store"
)

// BenchmarkAdapters settles a run through each adapter, with its fake in this process and no rate limit.
func BenchmarkAdapters(b *testing.B) {
	const size = 10_000
	for _, p := range []struct {
		name, settings string
		fake           http.Handler
	}{
		{"stripe", "token: " + stripetest.Token, stripetest.New(stripetest.Options{})},
		{"adyen", fmt.Sprintf("token: %s, account: %s, webhook_secrets: [%q]", adyentest.APIKey, adyentest.Account, adyentest.HMACKey), adyentest.New(adyentest.Options{})},
	} {
		b.Run(p.name, func(b *testing.B) {
			server := httptest.NewServer(p.fake)
			b.Cleanup(server.Close)
			instance := apptest.Start(b, fmt.Sprintf("tenants: {acme: {providers: {p: {type: %s, url: %q, rate_limit: 0, %s}}}}", p.name, server.URL, p.settings))
			erp := instance.Client("acme", store.RoleClient, "erp")
			runs := 0
			for ; b.Loop(); runs++ {
				items := make([]string, size)
				for i := range items {
					key := strconv.Itoa(runs*size + i)
					items[i] = apptest.Payment(key, key, "pm_1", `,"customer":"cus_1"`)
				}
				run := apptest.Expect[wire.AcceptedRun](erp.Do("POST /payment-runs", `{"items":[`+strings.Join(items, ",")+`]}`, "Idempotency-Key: "+strconv.Itoa(runs)), http.StatusAccepted)
				require.Zero(b, run.Items[0].Problem)
				apptest.Until(b, func() (bool, string) {
					pending := apptest.Expect[wire.AttemptList](erp.Do("GET /payment-attempts?status=pending&limit=1", ""), http.StatusOK)
					return len(pending.Data) == 0, "attempts are still pending"
				})
				require.EqualValues(b, size, apptest.Expect[wire.RunTotals](erp.Do("GET /payment-runs/"+run.ID, ""), http.StatusOK).Counts.Succeeded)
			}
			b.ReportMetric(float64(runs*size)/b.Elapsed().Seconds(), "settled/s")
		})
	}
}
