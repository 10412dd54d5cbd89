package api_test

import (
	"encoding/csv"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/api/wire"
)

func TestAttemptsAreFilteredAndPaged(t *testing.T) {
	r := start(t)
	a, b, c := r.pay("INV-A", "pm_1"), r.pay("INV-B", "pm_decline"), r.pay("50% & more", "pm_1")
	second := b.CreatedAt.In(time.FixedZone("", 3600)).Format(time.RFC3339Nano)
	for query, want := range map[string][]wire.Attempt{
		"limit=1":                                     {c, b, a},
		"cursor=&provider=bank":                       {c, b, a},
		"status=succeeded&limit=1":                    {c, a},
		"reference=+inv-a":                            {a},
		"reference=" + url.QueryEscape(c.Reference):   {c},
		"idempotency_key=" + b.IdempotencyKey:         {b},
		"provider_reference=" + a.ProviderReference:   {a},
		"created_from=" + url.QueryEscape(second):     {c, b},
		"created_to=" + second:                        {a}, // its plus is not escaped
		"status=unknown":                              nil,
		"reference=" + url.QueryEscape("' OR '1'='1"): nil,
	} {
		require.Equal(t, want, all[wire.Attempt](r.viewer, "/payment-attempts?"+query), query)
	}
	for query, parameter := range map[string]string{
		"refrence=INV-A": "refrence", "reference=": "reference", "reference=%00": "reference", "reference=%ff": "reference",
		"status=paid": "status", "status=failed&status=unknown": "status", "limit=0": "limit", "limit=1001": "limit",
		"limit=ten": "limit", "created_from=2030-01-01T00:00:00": "created_from",
	} {
		p := r.client.do("GET /payment-attempts?"+query, "").problem(400, "invalid_parameter")
		require.Equal(t, parameter, p.Errors[0].Parameter)
	}
	r.client.do("GET /payment-attempts?reference=50%", "").problem(400, "invalid_parameter")
	for _, list := range []string{"/payment-attempts", "/payment-attempts/" + a.ID + "/history", "/events", "/payment-runs", "/cases", "/audit-log", "/deliveries", "/reconciliations"} {
		r.viewer.do("GET "+list+"?cursor=nonsense", "").problem(400, "invalid_cursor")
	}
}

func TestAReaderOfTheFeedLearnsEverything(t *testing.T) {
	r := start(t)
	empty := expect[wire.EventList](r.client.do("GET /events", ""), 200)
	require.Empty(t, empty.Data)
	paid := r.pay("INV-1", "pm_1")
	require.NoError(t, r.sandbox.Reverse(paid.ID, 500))

	first := expect[wire.EventList](r.client.do("GET /events?limit=1&cursor="+empty.NextCursor, ""), 200)
	require.True(t, first.HasMore)
	require.Equal(t, wire.EventTypePaymentAttemptPending, first.Data[0].Type)
	require.Equal(t, wire.StatusPending, first.Data[0].Data.Status)
	second := expect[wire.EventList](r.client.do("GET /events?cursor="+first.NextCursor, ""), 200)
	require.False(t, second.HasMore)
	require.Equal(t, paid, second.Data[0].Data)

	delivered := make(chan error, 1)
	go func() { delivered <- r.sandbox.Deliver(t.Context(), paid.ID) }()
	third := expect[wire.EventList](r.client.do("GET /events?cursor="+second.NextCursor, "", "Prefer: wait=30"), 200)
	require.NoError(t, <-delivered)
	require.Equal(t, wire.EventTypePaymentAttemptReversed, third.Data[0].Type)
	require.Equal(t, "5.00", third.Data[0].Data.Reversals[0].Amount)
}

func TestTheExportIsACSVFileOfThePeriod(t *testing.T) {
	r := start(t)
	paid := r.pay("=1+1", "pm_1")
	kiritimati, err := time.LoadLocation("Pacific/Kiritimati")
	require.NoError(t, err)
	day := paid.CreatedAt.In(kiritimati).Format(time.DateOnly)

	res := r.client.do("GET /export?from="+day+"&to="+day+"&time_zone=Pacific/Kiritimati", "")
	require.Equal(t, 200, res.status, res.body)
	require.Equal(t, `attachment; filename="payonce-`+day+"-"+day+`.csv"`, res.header.Get("Content-Disposition"))
	rows, err := csv.NewReader(strings.NewReader(res.body)).ReadAll()
	require.NoError(t, err)
	require.Len(t, rows, 2)
	require.Subset(t, rows[1], []string{paid.ID, day, "'=1+1", "120.00", "succeeded"})

	for query, parameter := range map[string]string{
		"to=" + day: "from", "from=March&to=" + day: "from", "from=" + day + "&to=2001-01-01": "to",
		"from=" + day + "&to=" + day + "&time_zone=Mars": "time_zone",
	} {
		require.Equal(t, parameter, r.client.do("GET /export?"+query, "").problem(400, "invalid_parameter").Errors[0].Parameter)
	}
}
