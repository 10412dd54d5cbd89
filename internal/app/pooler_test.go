package app_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"payonce/internal/api/wire"
	"payonce/internal/app"
	"payonce/internal/app/apptest"
	"payonce/internal/postgres/pgtest"
	"payonce/internal/store"
)

// poolerConfig wipes each server session after every transaction, so that nothing can lean on one by luck.
const poolerConfig = `[databases]
pooled = host=%s port=%d dbname=%s user=%s password='%s'
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 8
server_reset_query_always = 1
log_connections = 0
log_disconnections = 0
`

// startPooler puts PgBouncer in front of a database, and returns the URL that goes through it.
func startPooler(t *testing.T, databaseURL string) string {
	t.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		t.Skip("pgbouncer is not on the PATH")
	}
	db, err := pgconn.ParseConfig(databaseURL)
	require.NoError(t, err)
	free, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	port := free.Addr().(*net.TCPAddr).Port
	require.NoError(t, free.Close())

	args := []string{filepath.Join(t.TempDir(), "pgbouncer.ini")}
	require.NoError(t, os.WriteFile(args[0], fmt.Appendf(nil, poolerConfig, db.Host, db.Port, db.Database, db.User, db.Password, port), 0o600))
	if os.Geteuid() == 0 {
		args = append([]string{"--user", "nobody"}, args...)
	}
	cmd := exec.Command(program, args...) //nolint:noctx // it must outlive the test's context, until the instances have stopped
	log, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		require.NoError(t, cmd.Process.Kill())
		require.Error(t, cmd.Wait())
	})
	for lines := bufio.NewScanner(log); lines.Scan(); t.Log(lines.Text()) {
		if strings.Contains(lines.Text(), "process up") {
			go func() { _, _ = io.Copy(io.Discard, log) }() // ends when the process does
			return fmt.Sprintf("postgresql://%s@127.0.0.1:%d/pooled?sslmode=disable", db.User, port)
		}
	}
	t.Fatal("pgbouncer did not start")
	return ""
}

func TestEverythingWorksBehindPgBouncerInTransactionMode(t *testing.T) {
	t.Parallel()
	direct, bank := pgtest.URL(t), apptest.NewSandbox(t)
	pooled, cfg := startPooler(t, direct), bankConfig(bank, "fence: true, rate_limit: 500")
	require.NoError(t, openTogether(t, 3, pooled, cfg))
	requireMigratedOnce(t, direct)

	// The roles are apart, so each must learn of the other's commits through the database.
	metrics, scrape := withMetrics(t)
	front := apptest.StartAt(t, pooled, cfg, metrics, func(o *app.Options) { o.Worker = false })
	apptest.StartAt(t, pooled, cfg, func(o *app.Options) { o.API = false })
	require.True(t, front.Store.Pooled)
	bank.SetWebhookURL(front.URL + "/provider-webhooks/acme/bank")
	erp := front.Client("acme", store.RoleClient, "erp")

	paid := apptest.Expect[wire.Attempt](erp.Do("POST /payment-attempts", apptest.Payment("one", "one", "pm_lose_response", ""), "Prefer: wait=60"), http.StatusAccepted)
	require.Equal(t, "succeeded/confirmed", apptest.State(paid))
	refund := apptest.Expect[wire.Attempt](erp.Do("POST /payment-attempts/"+paid.ID+"/refunds", `{"idempotency_key":"back","amount":"1.00"}`, "Prefer: wait=60"), http.StatusAccepted)
	require.Equal(t, "succeeded/confirmed", apptest.State(refund))
	erp.Await(erp.Pay("hooked", "pm_webhook_early", "").ID, "succeeded/confirmed")
	awaitRunPaid(erp, postRun(erp, "run", 50, ""))

	events, cursor := followFeed(erp, "")
	require.Len(t, events, 2*53)
	last := erp.Pay("last", "pm_123", "")
	for _, want := range []string{"pending/queued", "succeeded/confirmed"} {
		page := apptest.Expect[wire.EventList](erp.Do("GET /events?limit=1&cursor="+cursor, "", "Prefer: wait=60"), http.StatusOK)
		require.Equal(t, []string{last.ID, want}, []string{page.Data[0].Data.ID, apptest.State(page.Data[0].Data)})
		cursor = page.NextCursor
	}
	require.Equal(t, 54, bank.Totals().Charges)
	require.Len(t, apptest.Expect[wire.AttemptList](erp.Do("GET /payment-attempts?provider=bank&limit=100", ""), http.StatusOK).Data, 54)
	require.Contains(t, scrape(), "payonce_database_up 1")
	require.Contains(t, examine(t, pooled, cfg).String(), "a pooler is in front")
}
