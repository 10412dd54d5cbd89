package app_test

import (
	"fmt"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"payonce/internal/app"
	"payonce/internal/app/apptest"
	"payonce/internal/postgres/pgtest"
	"payonce/internal/sandbox"
	"payonce/internal/store"
)

func runPostgresTool(t *testing.T, name string, args ...string) {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), pgtest.Tool(t, name), args...).CombinedOutput()
	require.NoError(t, err, "%s", output)
}

// restorableBank is a provider, and a config that lets 4 calls run at once. A forgetful one executes every send.
func restorableBank(t *testing.T, forgetful bool) (*sandbox.Sandbox, string) {
	t.Helper()
	box, err := sandbox.New(sandbox.Options{Manual: true, ForgetKeys: forgetful})
	require.NoError(t, err)
	server := httptest.NewServer(box)
	t.Cleanup(func() {
		box.Close()
		server.Close()
	})
	cfg := bankConfig(&apptest.Sandbox{Sandbox: box, URL: server.URL}, "fence: true, max_in_flight: 4, call_timeout: 3s, min_budget: 1s, breaker_failures: 0")
	if forgetful {
		cfg = strings.Replace(cfg, "key_window: 24h", "key_window: 0s", 1)
	}
	return box, cfg
}

func TestARestoreFromMidTrafficChargesNothingTwice(t *testing.T) {
	for _, forgetful := range []bool{false, true} {
		t.Run(fmt.Sprint("provider forgets keys ", forgetful), func(t *testing.T) {
			t.Parallel()
			bank, cfg := restorableBank(t, forgetful)
			first := apptest.Start(t, cfg)
			erp := first.Client("acme", store.RoleClient, "erp")
			var ids []string
			pay := func(n int) {
				for range n {
					ids = append(ids, erp.Pay(fmt.Sprint("key-", len(ids)), "pm_123", "").ID)
				}
			}
			settle := func() {
				for _, id := range ids {
					erp.Await(id, "succeeded/confirmed")
				}
			}
			pay(5)
			settle()

			// The dump sees attempts that are settled, in mid-call and queued. It misses the last five.
			gate := bank.Hold(sandbox.AfterCommit, sandbox.AnyKey)
			pay(15)
			<-gate.Entered
			dump := filepath.Join(t.TempDir(), "dump")
			runPostgresTool(t, "pg_dump", "--format=custom", "--file="+dump, first.DatabaseURL)
			gate.Release()
			pay(5)
			settle()
			_, ahead := followFeed(erp, "")
			first.Stop()

			restored := pgtest.URL(t)
			runPostgresTool(t, "pg_restore", "--single-transaction", "--dbname="+restored, dump)
			require.Equal(t, []int{20, 15}, queryValue[[]int](t, restored, `SELECT ARRAY[count(*), count(*) - count(resolved_at)] FROM attempts`))
			sends := bank.Totals().Sends
			second := apptest.StartAt(t, restored, cfg)
			erp = erp.At(second.URL)
			before := ids
			ids = nil
			pay(25)
			require.Equal(t, before, ids, "a repeated key names the same attempt")
			settle()
			require.Equal(t, 25, bank.Totals().Charges)
			if forgetful {
				require.Equal(t, sends, bank.Totals().Sends)
			}

			replayed, _ := followFeed(erp, ahead)
			var told []string
			for _, event := range replayed {
				if event.Type == "payment_attempt.succeeded" {
					told = append(told, event.Data.ID)
				}
			}
			require.ElementsMatch(t, ids[5:], told, "a reader that was ahead is replayed from the restore point")

			one, two := second.Client("acme", store.RoleOperator, "one"), second.Client("acme", store.RoleOperator, "two")
			cases := listOpenCases(one)
			require.Len(t, cases, 1)
			require.EqualValues(t, "recovery", cases[0].Kind)
			dismissCase(one, two, cases[0].ID)
			fresh := erp.Await(erp.Pay("fresh", "pm_123", "").ID, "succeeded/confirmed")
			require.Equal(t, sandbox.Totals{Charges: 1, Sends: 1}, bank.Entry(fresh.ID).Totals, "recovery is over")
		})
	}
}

func TestRecoverDoubtsOpenAttemptsWhereTheIdentityIsUnchanged(t *testing.T) {
	t.Parallel()
	bank, cfg := restorableBank(t, true)
	front := apptest.Start(t, cfg, func(o *app.Options) { o.Worker = false })
	erp := front.Client("acme", store.RoleClient, "erp")
	queued := erp.Pay("queued", "pm_123", "")

	require.NoError(t, store.Recover(t.Context(), front.Store.Pool))
	apptest.StartAt(t, front.DatabaseURL, cfg)
	erp.Await(queued.ID, "failed/fenced")
	require.Zero(t, bank.Totals().Sends, "a forgotten send could have charged, and this provider would charge again")
	require.EqualValues(t, "recovery", listOpenCases(front.Client("acme", store.RoleOperator, "one"))[0].Kind)
}
