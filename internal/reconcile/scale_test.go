//go:build linux

package reconcile_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"payonce/internal/api/wire"
	"payonce/internal/app"
	"payonce/internal/app/apptest"
	"payonce/internal/attempt"
	"payonce/internal/store"
)

var reportRows = flag.Int("rows", 1_000_000, "attempts and report rows in BenchmarkReport; a multiple of 1,000")

// Of each thousand attempts, one is unknown, one has another amount in the report, and one gives its row to a stranger.
const (
	seedSQL = `INSERT INTO attempts SELECT clone.* FROM attempts a, generate_series(1, $2::integer) i,
		LATERAL (SELECT now() - interval '31 days' + interval '30 days' * i / $2 AS at) t,
		LATERAL jsonb_populate_record(a, jsonb_build_object(
			'no', nextval('attempt_numbers'), 'id', 'pa_' || md5('id' || i), 'key', 'seed-' || i, 'reference', 'INV-' || i,
			'reference_key', '\x' || md5('INV-' || i), 'provider_reference', 'ch_' || left(md5('ch' || i), 24), 'amount_minor', 100 + i % 90000,
			'created_at', at, 'updated_at', at, 'first_send_at', at, 'resolved_at', at, 'deadline', at + interval '15 minutes'
		) || CASE WHEN i % 1000 = 1 THEN jsonb_build_object(
			'status', 'unknown', 'reason', 'no_answer', 'resolved_at', NULL, 'resolved_by', '', 'ambiguous', true,
			'doubt_since', now(), 'timer_at', now() + interval '1 day'
		) ELSE '{}' END) clone WHERE a.id = $1`
	reportSQL = `COPY (SELECT CASE WHEN i % 1000 = 3 THEN 'order-' || i ELSE id END AS key,
			CASE WHEN i % 1000 = 3 THEN 'ch_' || i ELSE provider_reference END AS id, 'succeeded' AS status,
			((amount_minor + (i % 1000 = 2)::integer) / 100.0)::numeric(12, 2) AS amount, currency, 0.25 AS fee,
			to_char(created_at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS') AS date
		FROM attempts, LATERAL (SELECT substr(key, 6)::integer AS i) n WHERE key LIKE 'seed-%') TO STDOUT (FORMAT csv, HEADER)`
	// A row that is written again gets a new xmin.
	stateSQL = `SELECT concat_ws(' ', (SELECT sum(xmin::text::bigint) FROM attempts WHERE key LIKE 'seed-%'),
		(SELECT sum(xmin::text::bigint) FROM settlements), (SELECT sum(xmin::text::bigint) FROM cases))`
)

// BenchmarkReport reconciles a report over HTTP while payments flow, then times the lists and pages.
// The memory is the whole process's, the sandbox and the clients included.
func BenchmarkReport(b *testing.B) {
	require.Equal(b, 1, b.N, "run it with -benchtime 1x")
	rig := apptest.NewRig(b, "", func(o *app.Options) { o.Log = slog.New(slog.DiscardHandler) })
	operator := rig.Client("acme", store.RoleOperator, "operator")
	path := seed(b, rig)
	state := func() (sums string) {
		require.NoError(b, rig.Store.Pool.QueryRow(b.Context(), stateSQL).Scan(&sums))
		return sums
	}

	stopPaying := pay(b, rig.ERP)
	b.ResetTimer()
	first := upload(b, operator, path, "")
	b.StopTimer()
	waits := stopPaying()
	odd := *reportRows / 1000
	require.Equal(b, map[string]int{"matched": *reportRows - 2*odd, "mismatched": odd, "provider_only": odd, "ours_only": odd}, nonZero(first.Counts))
	require.Equal(b, odd, first.Resolved)
	b.ReportMetric(b.Elapsed().Seconds(), "s/report")
	b.ReportMetric(float64(len(waits))/b.Elapsed().Seconds(), "payments/s")
	b.ReportMetric(milliseconds(waits, 0.5), "ms/payment-p50")
	b.ReportMetric(milliseconds(waits, 0.99), "ms/payment-p99")

	timePages(b, operator, first.ID)

	before := state()
	require.Equal(b, first.ID, upload(b, operator, path, "").ID)
	start := time.Now()
	second := upload(b, operator, path, "\n") // other bytes, so that every row is matched again
	b.ReportMetric(time.Since(start).Seconds(), "s/second-report")
	require.Equal(b, first.Counts, second.Counts)
	require.Equal(b, before, state())

	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	b.ReportMetric(float64(usage.Maxrss)*1024/1e6, "MB-peak-RSS")
}

func nonZero(counts map[string]int) map[string]int {
	some := map[string]int{}
	for class, n := range counts {
		if n > 0 {
			some[class] = n
		}
	}
	return some
}

// seed clones one real payment over 30 days, without history, and writes their report.
func seed(b *testing.B, rig *apptest.Rig) (path string) {
	model := rig.ERP.Await(rig.ERP.Pay("model", "pm_ok", "").ID, "succeeded/confirmed")
	conn, err := rig.Store.Pool.Acquire(b.Context())
	require.NoError(b, err)
	defer conn.Release()
	_, err = conn.Exec(b.Context(), seedSQL, model.ID, *reportRows)
	require.NoError(b, err)
	for _, sql := range []string{"VACUUM ANALYZE attempts", "CHECKPOINT"} {
		_, err = conn.Exec(b.Context(), sql)
		require.NoError(b, err)
	}
	file, err := os.Create(filepath.Join(b.TempDir(), "report.csv"))
	require.NoError(b, err)
	_, err = conn.Conn().PgConn().CopyTo(b.Context(), file, reportSQL)
	require.NoError(b, err)
	require.NoError(b, file.Close())
	return file.Name()
}

func upload(b *testing.B, operator *apptest.Client, path, suffix string) (r wire.Reconciliation) {
	file, err := os.Open(path)
	require.NoError(b, err)
	defer func() { require.NoError(b, file.Close()) }()
	day := func(back int) string { return time.Now().UTC().AddDate(0, 0, -back).Format(time.DateOnly) }
	reply, err := call(b.Context(), http.DefaultClient, operator, http.MethodPost, "/reconciliations?provider=bank&from="+day(32)+"&to="+day(1),
		io.MultiReader(file, strings.NewReader(suffix)), "Content-Type", "text/csv")
	require.NoError(b, err)
	require.NoError(b, json.Unmarshal(reply, &r))
	for poll := time.Tick(200 * time.Millisecond); r.Status == "running"; {
		<-poll
		r = apptest.Expect[wire.Reconciliation](operator.Do("GET /reconciliations/"+r.ID, ""), http.StatusOK)
	}
	require.EqualValues(b, "done", r.Status, r.Error)
	return r
}

// pay offers 100 payments a second. Stopping it gives the time that each took to succeed.
func pay(b *testing.B, erp *apptest.Client) (stop func() []time.Duration) {
	ctx, cancel := context.WithCancel(b.Context())
	ticks := time.Tick(10 * time.Millisecond)
	waits := make([][]time.Duration, 16)
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: len(waits)}}
	var payers errgroup.Group
	for payer := range waits {
		payers.Go(func() error {
			for n := 0; ; n++ {
				select {
				case <-ctx.Done():
					return nil
				case <-ticks:
				}
				key, start := fmt.Sprint("live-", payer, "-", n), time.Now()
				reply, err := call(b.Context(), client, erp, http.MethodPost, "/payment-attempts",
					strings.NewReader(apptest.Payment(key, key, "pm_ok", "")), "Prefer", "wait=60", "Content-Type", "application/json")
				var a wire.Attempt
				if err != nil || json.Unmarshal(reply, &a) != nil || string(a.Status) != string(attempt.Succeeded) {
					return fmt.Errorf("payment %s did not succeed: %s: %w", key, reply, err)
				}
				waits[payer] = append(waits[payer], time.Since(start))
			}
		})
	}
	return func() []time.Duration {
		cancel()
		require.NoError(b, payers.Wait())
		client.CloseIdleConnections()
		return slices.Concat(waits...)
	}
}

func timePages(b *testing.B, operator *apptest.Client, id string) {
	jar, err := cookiejar.New(nil)
	require.NoError(b, err)
	browser := &http.Client{Jar: jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	_, err = call(b.Context(), browser, operator, http.MethodPost, "/console/sign-in",
		strings.NewReader(url.Values{"token": {operator.Token}}.Encode()), "Content-Type", "application/x-www-form-urlencoded")
	require.ErrorContains(b, err, "303")

	var slowest float64
	for _, path := range []string{
		"/payment-attempts", "/payment-attempts?status=succeeded", "/payment-attempts?status=unknown", "/payment-attempts?provider=bank",
		"/payment-attempts?reference=INV-500", "/payment-attempts?idempotency_key=seed-500", "/cases?status=open", "/events",
		"/reconciliations", "/reconciliations/" + id, "/reconciliations/" + id + "/findings?class=matched",
		"/console", "/console/cases", "/console/attempts", "/console/attempts?q=INV-nowhere", "/console/runs",
		"/console/reports", "/console/reports/" + id, "/console/reports/" + id + "?class=matched", "/console/deliveries", "/console/audit",
	} {
		times := make([]time.Duration, 9)
		for i := range times {
			start := time.Now()
			_, err := call(b.Context(), browser, operator, http.MethodGet, path, nil)
			require.NoError(b, err)
			times[i] = time.Since(start)
		}
		slowest = max(slowest, milliseconds(times, 0.5))
		fmt.Printf("%7.1f ms median, %7.1f ms at most  GET %s\n", milliseconds(times, 0.5), milliseconds(times, 1), strings.Replace(path, id, "{id}", 1))
	}
	b.ReportMetric(slowest, "ms/slowest-page")
}

func call(ctx context.Context, client *http.Client, as *apptest.Client, method, path string, body io.Reader, headers ...string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, as.URL+path, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+as.Token)
	for header := range slices.Chunk(headers, 2) {
		request.Header.Set(header[0], header[1])
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode/100 != 2 {
		err = fmt.Errorf("%s %s: %s: %.300s", method, path, response.Status, reply)
	}
	return reply, err
}

func milliseconds(times []time.Duration, quantile float64) float64 {
	slices.Sort(times)
	return float64(times[int(quantile*float64(len(times)-1))]) / float64(time.Millisecond)
}
