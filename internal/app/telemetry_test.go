package app_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"payonce/internal/api/wire"
	"payonce/internal/app"
	"payonce/internal/app/apptest"
	"payonce/internal/store"
)

func fetchText(ctx context.Context, t *testing.T, method, url, body string) (int, string) {
	t.Helper()
	req, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	require.NoError(t, err)
	req.Close = true
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	res, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	text, err := io.ReadAll(res.Body)
	require.NoError(t, err)
	require.NoError(t, res.Body.Close())
	return res.StatusCode, string(text)
}

func withMetrics(t *testing.T) (option func(*app.Options), scrape func() string) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	return func(o *app.Options) { o.MetricsListener = listener }, func() string {
		status, text := fetchText(t.Context(), t, http.MethodGet, "http://"+listener.Addr().String()+"/metrics", "")
		require.Equal(t, http.StatusOK, status, text)
		return text
	}
}

func withSpans() (func(*app.Options), *tracetest.SpanRecorder) {
	spans := tracetest.NewSpanRecorder()
	return func(o *app.Options) { o.Tracing = sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)) }, spans
}

const (
	hushEndpointSecret = "whsec_aHVzaC1odXNoLWh1c2gtaHVzaC1odXNoLWh1c2gtISE="
	hushCard           = "4242424242424242"
)

// busyInstance has been through successes, doubts, refusals and failing notifications. Every secret of its has "hush" in it or is listed.
func busyInstance(t *testing.T, scrape func() string, adjust ...func(*app.Options)) (_ *apptest.Instance, secrets []string) {
	t.Helper()
	bank := apptest.NewSandbox(t)
	// Both peers quote all that they were sent.
	parrot := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short body quotes less
		http.Error(w, fmt.Sprint(r.Header, r.URL, string(body)), http.StatusUnauthorized)
	}))
	t.Cleanup(parrot.Close)
	instance := apptest.Start(t, fmt.Sprintf(`tenants: {acme: {default_provider: bank, providers: {bank: %s,
  locked: {type: http, url: %[2]q, token: hush-key, key_window: 1h}},
  notify: [{name: erp, url: "%[2]s/hush-path?code=hush", secrets: [%[3]q]}]}}`,
		bank.Provider("max_sends: 1, case_after: 0s, breaker_failures: 0"), parrot.URL, hushEndpointSecret), adjust...)
	bank.SetWebhookURL(instance.URL + "/provider-webhooks/acme/bank")
	erp := instance.Client("acme", store.RoleClient, "erp")

	const details = `,"customer":"cus_hush","description":"hush","metadata":{"hush":"hush"}`
	paid := erp.Await(erp.Pay("hush-1", "pm_hush", details).ID, "succeeded/confirmed")
	require.NoError(t, bank.Deliver(t.Context(), paid.ID))
	erp.Await(erp.Pay("hush-2", "pm_stuck", details).ID, "unknown/no_answer")
	erp.Await(erp.Pay("hush-3", "pm_slow", details).ID, "pending/processing")
	erp.Await(erp.Pay("hush-4", "pm_hush", details+`,"provider":"locked"`).ID, "failed/rejected")
	awaitRunPaid(erp, postRun(erp, "hush-run", 1, details))
	for _, bad := range []string{apptest.Payment("hush-5", "hush", hushCard, details), apptest.Payment("hush-1", "hush", "pm_hush", ""), `{"hush`} {
		require.GreaterOrEqual(t, erp.Do("POST /payment-attempts", bad).Status, 400)
	}
	erp.Do("GET /payment-attempts?reference=hush", "")
	erp.Do("GET /payment-attempts/hush", "")
	stranger := &apptest.Client{T: t, URL: instance.URL, Token: "hush-token"}
	require.Equal(t, http.StatusUnauthorized, stranger.Do("GET /events", "").Status)
	for _, path := range []string{"/hush", "/provider-webhooks/acme/bank", "/provider-webhooks/hush/hush", "/console/sign-in"} {
		fetchText(t.Context(), t, http.MethodPost, instance.URL+path+"?hush", "token=hush")
	}

	failing := regexp.MustCompile(`payonce_notification_failing_seconds{endpoint="erp",tenant="acme"} 0?\.?0*[1-9]`)
	apptest.Until(t, func() (bool, string) { return failing.MatchString(scrape()), "the endpoint is not seen to fail" })
	return instance, []string{"hush", hushCard, "pm_stuck", "pm_slow", "pm_123", "test-token", erp.Token, hushEndpointSecret[6:], apptest.WebhookSecret[6:]}
}

func TestNoSecretOrPaymentDetailReachesLogsTracesOrMetrics(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	metrics, scrape := withMetrics(t)
	tracing, spans := withSpans()
	instance, secrets := busyInstance(t, scrape, metrics, tracing, func(o *app.Options) {
		o.Log = slog.New(slog.NewJSONHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	})
	scraped := scrape()
	instance.Stop()

	traced := fmt.Sprint(tracetest.SpanStubsFromReadOnlySpans(spans.Ended()))
	for _, span := range spans.Ended() {
		for _, a := range span.Attributes() {
			traced += fmt.Sprintln(a.Key, a.Value.AsInterface())
		}
	}
	require.Contains(t, log.String(), `"level":"DEBUG"`)
	require.Contains(t, traced, "payonce.result rejected")
	for _, secret := range secrets {
		require.NotContains(t, log.String(), secret)
		require.NotContains(t, traced, secret)
		require.NotContains(t, scraped, secret)
	}
}

func TestMetricsTellWhatHappenedAndHaveEveryNameThatIsUsed(t *testing.T) {
	t.Parallel()
	metrics, scrape := withMetrics(t)
	busyInstance(t, scrape, metrics)
	scraped := scrape()
	for _, line := range []string{
		`payonce_events_total{event="accepted",provider="bank",tenant="acme"} 4`,
		`payonce_events_total{event="succeeded",provider="bank",tenant="acme"} 2`,
		`payonce_events_total{event="unknown",provider="bank",tenant="acme"} 1`,
		`payonce_events_total{event="unknown",provider="locked",tenant="acme"} 0`,
		`payonce_open_attempts{provider="bank",status="pending",tenant="acme"} 1`,
		`payonce_open_attempts{provider="bank",status="unknown",tenant="acme"} 1`,
		`payonce_open_attempts{provider="locked",status="unknown",tenant="acme"} 0`,
		`payonce_open_cases{kind="unknown",tenant="acme"} 1`,
		`payonce_provider_unauthorized_total{provider="locked",tenant="acme"} 1`,
		`payonce_provider_calls_total{provider="bank",result="ambiguous",step="send",tenant="acme"} 1`,
		`payonce_http_requests_total{code="202",route="POST /payment-attempts"} 4`,
		`payonce_notifications_pending{endpoint="erp",tenant="acme"} 9`,
		`payonce_database_up 1`,
	} {
		require.Contains(t, scraped, line+"\n")
	}

	for _, file := range []string{"deploy/alerts.yaml", "deploy/grafana-dashboard.json", "docs/monitoring.md"} {
		text, err := os.ReadFile("../../" + file)
		require.NoError(t, err)
		names := regexp.MustCompile(`\b(payonce|process|go)_\w+`).FindAllString(string(text), -1)
		require.NotEmpty(t, names)
		for _, name := range names {
			require.True(t, regexp.MustCompile(`(?m)^(# TYPE )?`+name+`\b`).MatchString(scraped), "%s names %s", file, name)
		}
	}
}

func TestATraceRunsFromTheCallerThroughTheJobToEachProviderCall(t *testing.T) {
	t.Parallel()
	tracing, spans := withSpans()
	rig := apptest.NewRig(t, "", tracing, func(o *app.Options) { o.Worker = false })
	worker := apptest.StartAt(t, rig.DatabaseURL, rig.Config, tracing)
	const traceID, callerID = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
	reply := rig.ERP.Do("POST /payment-attempts", apptest.Payment("one", "one", "pm_500_before", ""), "Traceparent: 00-"+traceID+"-"+callerID+"-01")
	rig.ERP.Await(apptest.Expect[wire.Attempt](reply, http.StatusAccepted).ID, "succeeded/confirmed")
	rig.Stop()
	worker.Stop()

	names := map[string]string{callerID: "caller"}
	for _, span := range spans.Ended() {
		names[span.SpanContext().SpanID().String()] = span.Name()
	}
	var links []string
	for _, span := range spans.Ended() {
		if span.SpanContext().TraceID().String() == traceID {
			links = append(links, names[span.Parent().SpanID().String()]+" > "+span.Name())
		}
	}
	require.ElementsMatch(t, []string{
		"caller > POST /payment-attempts", "POST /payment-attempts > job send", "POST /payment-attempts > job send",
		"job send > provider send", "job send > provider send",
	}, links)
}
