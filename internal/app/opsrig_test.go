package app_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"payonce/internal/api/wire"
	"payonce/internal/app/apptest"
)

func bankConfig(bank *apptest.Sandbox, settings string) string {
	return "tenants: {acme: {providers: {bank: " + bank.Provider(settings) + "}}}"
}

// queryValue runs one statement on a connection of its own.
func queryValue[T any](t *testing.T, databaseURL, sql string, args ...any) (value T) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), databaseURL)
	require.NoError(t, err)
	defer func() { require.NoError(t, conn.Close(t.Context())) }()
	require.NoError(t, conn.QueryRow(t.Context(), sql, args...).Scan(&value))
	return value
}

// postRun posts n payments, whose keys and references are the run's key and a number.
func postRun(c *apptest.Client, key string, n int, more string) wire.AcceptedRun {
	c.T.Helper()
	items := make([]string, n)
	for i := range items {
		name := fmt.Sprint(key, "-", i)
		items[i] = apptest.Payment(name, name, "pm_123", more)
	}
	body := fmt.Sprintf(`{"idempotency_key":%q,"items":[%s]}`, key, strings.Join(items, ","))
	return apptest.Expect[wire.AcceptedRun](c.Do("POST /payment-runs", body), http.StatusAccepted)
}

func awaitRunPaid(c *apptest.Client, run wire.AcceptedRun) {
	c.T.Helper()
	apptest.Until(c.T, func() (bool, string) {
		counts := apptest.Expect[wire.RunTotals](c.Do("GET /payment-runs/"+run.ID, ""), http.StatusOK).Counts
		return counts.Succeeded == len(run.Items), fmt.Sprintf("the run is at %+v", counts)
	})
}

// followFeed reads the feed from a cursor to its end.
func followFeed(c *apptest.Client, cursor string) (events []wire.Event, next string) {
	c.T.Helper()
	for {
		route := "GET /events?limit=1000"
		if cursor != "" {
			route += "&cursor=" + cursor
		}
		page := apptest.Expect[wire.EventList](c.Do(route, ""), http.StatusOK)
		if events, cursor = append(events, page.Data...), page.NextCursor; !page.HasMore {
			return events, cursor
		}
	}
}

func listOpenCases(operator *apptest.Client) []wire.Case {
	operator.T.Helper()
	return apptest.Expect[wire.CaseList](operator.Do("GET /cases?status=open", ""), http.StatusOK).Data
}

func dismissCase(proposer, approver *apptest.Client, id string) {
	proposer.T.Helper()
	proposed := proposer.Do("POST /cases/"+id+"/proposal", `{"action":"dismiss","reason":"Checked."}`)
	require.Less(proposer.T, proposed.Status, 300, "%s", proposed.Body)
	proposal := apptest.Expect[struct {
		ID string `json:"proposal_id"`
	}](proposed, proposed.Status)
	apptest.Expect[struct{}](approver.Do("POST /cases/"+id+"/approval", fmt.Sprintf(`{"proposal_id":%q}`, proposal.ID)), http.StatusOK)
}
